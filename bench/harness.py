"""What the benchmarks share: isolation, running commands, and printing medians."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
RAYLITE = BUILD / "raylite"
PEERS = ROOT / "bench/peers"

Record = dict[str, Any]
Words = Sequence[object]


def parse_arguments(description: str | None, add: Callable[[argparse.ArgumentParser], object]) -> argparse.Namespace:
    """Also moves the benchmark into a network namespace with only loopback, so that no peer can reach anything."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--python", default=sys.executable, help="a Python that has the peers")
    parser.add_argument("--rounds", type=int, default=3)
    add(parser)
    arguments = parser.parse_args()
    if "RAYLITE_BENCH_ISOLATED" not in os.environ:
        os.environ["RAYLITE_BENCH_ISOLATED"] = "1"
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp("unshare", ["unshare", *as_root, "--net", sys.executable, *sys.argv])
    run(["ip", "link", "set", "lo", "up"])
    model = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    print(f"{model.split(': ')[1]}, {len(os.sched_getaffinity(0))} cores; medians of {arguments.rounds} rounds\n")
    return arguments


def on_cores(count: int) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))]


def run(words: Words) -> list[Record]:
    """The JSON lines that a command prints."""
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def seconds_of(words: Words) -> float:
    began = time.perf_counter()
    subprocess.run([str(word) for word in words], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


@contextlib.contextmanager
def cluster(*options: object, prefix: Words = ()) -> Iterator[Path]:
    """A head in a temporary home, which commands use until it ends."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["RAYLITE_HOME"] = home
        run([*prefix, RAYLITE, "start", "--head", "--port", 0, *options])
        try:
            yield Path(home)
        finally:
            run([RAYLITE, "stop"])


def memory_mb(pid: int, field: str) -> float:
    line = next(line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6


def medians(rounds: int, measure: Callable[[], dict[str, float]]) -> dict[str, float]:
    """Each round measures everything once, so that a noisy minute hits all contestants."""
    results = [measure() for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in results[0]}


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print(flush=True)
