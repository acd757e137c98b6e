#!/usr/bin/env python3
"""Times the MNIST job beside TensorFlow and PyTorch, and its start beside Ray Train's."""

import functools
import json
import subprocess
import time
from pathlib import Path

from harness import PEERS, RAYLITE, cluster, medians, memory_mb, on_cores, parse_arguments, print_table, run

DATA_MB = 70_000 * (28 * 28 + 4) / 1e6


def submit(data: Path, home: Path, workers: int, *options: str) -> list[str]:
    words = [RAYLITE, "submit", "mnist", "--json", "--device", "cpu", "--data", data, "--out", home / "run"]
    return [str(word) for word in [*words, "--workers", workers, *options]]


def throughput(python: str, data: Path, cores: int) -> dict[str, float]:
    """raylite runs the whole job, with its input pipeline. The peers get batches ready-made."""
    pinned = on_cores(cores)
    with cluster(prefix=pinned) as home:
        done = run(submit(data, home, cores))[-1]
    results = {
        "raylite, its training steps": done["samples_per_s"],
        "raylite, with its start, evaluations and checkpoints": done["samples"] / done["seconds"],
    }
    torchrun = [python, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--nproc-per-node", cores]
    for command in (
        [python, PEERS / "train_tensorflow.py", "--threads", cores, "--batch", 128 * cores],
        [*torchrun, PEERS / "train_torch.py"],
        [*torchrun, PEERS / "train_torch.py", "--mode", "compiled"],
    ):
        record = run([*pinned, *command])[-1]
        results[record["peer"]] = record["samples_per_s"]
    return results


def start_and_memory(python: str, data: Path) -> dict[str, float]:
    began = time.time()
    with cluster() as home:
        job = subprocess.Popen(submit(data, home, 2), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        events = map(json.loads, job.stdout or [])
        first_step = next(event for event in events if event["event"] == "step")["time"] - began
        next(event for event in events if event["event"] == "eval")
        status = run([RAYLITE, "status", "--json"])[0]
        worker_mb = max(memory_mb(actor["pid"], "VmHWM") for actor in status["actors"])
        job.terminate()
        job.communicate()
        idle_mb = memory_mb(status["head_pid"], "VmRSS") + memory_mb(status["nodes"][0]["pid"], "VmRSS")
    ray = run([python, PEERS / "ray_train.py"])[-1]
    return {
        "raylite: `start --head` to the first step, s": first_step,
        f"{ray['peer']}: launch to the first step, with no model, s": ray["seconds_to_first_step"],
        "An idle head and agent, resident MB": idle_mb,
        "A worker's peak beyond its data, resident MB": worker_mb - DATA_MB,
    }


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: parser.add_argument("data", type=Path, help="MNIST's folder"))
    measure = functools.partial(throughput, arguments.python, arguments.data)
    columns = [medians(arguments.rounds, functools.partial(measure, cores)) for cores in (1, 2)]
    rows = [[name, *(f"{column[name]:,.0f}" for column in columns)] for name in columns[0]]
    ratios = [
        f"{steps / max(peers):.1f}× and {whole / max(peers):.1f}×"
        for steps, whole, *peers in (column.values() for column in columns)
    ]
    print_table([["Samples a second", "1 core", "2 cores"], *rows, ["raylite over the fastest peer", *ratios]])

    figures = medians(arguments.rounds, lambda: start_and_memory(arguments.python, arguments.data))
    print_table([["Start and memory", ""], *([name, f"{value:.3g}"] for name, value in figures.items())])


if __name__ == "__main__":
    main()
