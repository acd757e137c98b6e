#!/usr/bin/env python3
"""Writes the C++ file that defines a table of compiled-in files: embed.py FUNCTION OUTPUT FILE..."""

import sys
from pathlib import Path


def entry(path: Path) -> str:
    content = path.read_bytes()
    literal = "".join(f"\\{byte:o}" for byte in content)
    return f'    {{"{path.name}", {{"{literal}", {len(content)}}}}},\n'


def main() -> None:
    function, output, *inputs = sys.argv[1:]
    Path(output).write_text(
        "#include <map>\n#include <string_view>\n\nnamespace raylite {\n"
        f"const std::map<std::string_view, std::string_view>& {function}() {{\n"
        "  static const std::map<std::string_view, std::string_view> files{\n"
        + "".join(entry(Path(name)) for name in inputs)
        + "  };\n  return files;\n}\n}\n"
    )


if __name__ == "__main__":
    main()
