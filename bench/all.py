#!/usr/bin/env python3
"""Runs every benchmark in turn. Each prints its medians and ratios as Markdown tables."""

import subprocess
import sys
from pathlib import Path

from harness import ROOT, parse_arguments

BENCHMARKS = ("mnist", "models", "images", "tables", "stored", "recovery", "actors", "allreduce", "dashboard")
ON_MNIST = {"mnist", "recovery", "dashboard"}


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: parser.add_argument("data", type=Path, help="MNIST's folder"))
    failed = []
    for name in BENCHMARKS:
        print(f"## {name}\n", flush=True)
        words = [
            sys.executable,
            ROOT / f"bench/{name}.py",
            "--python",
            arguments.python,
            f"--rounds={arguments.rounds}",
        ]
        if subprocess.call([*words, arguments.data] if name in ON_MNIST else words) != 0:
            failed.append(name)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
