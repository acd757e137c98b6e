#!/usr/bin/env python3
"""Times recovery from a killed worker beside Ray Train's, and trains MNIST through 50 kills."""

import json
import os
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path

from harness import PEERS, RAYLITE, Record, cluster, medians, parse_arguments, print_table, run


def train(data: Path, workers: str, kills: int, *options: str) -> tuple[Record, bytes, list[float]]:
    """Gives the `done` event, the weights, and the seconds from each kill to the first step after a resize."""
    chance = random.Random(kills)
    recoveries: list[float] = []
    with cluster("--cpus", 2) as home:
        words = [RAYLITE, "submit", "mnist", "--json", "--device", "cpu", "--data", data, "--out", home / "run"]
        command = [*map(str, words), "--workers", workers, "--set", "train.log_every=1", *options]
        job = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        killed_at, has_resized, due = 0.0, False, 10
        for event in map(json.loads, job.stdout or []):
            has_resized |= event["event"] == "resize" and event["time"] > killed_at
            if event["event"] != "step":
                continue
            if killed_at and has_resized:
                recoveries.append(event["time"] - killed_at)
                killed_at, due = 0.0, event["step"] + chance.randint(2, 20)
            elif not killed_at and len(recoveries) < kills and event["step"] >= due and event["workers"] == 2:
                victim = chance.choice(run([RAYLITE, "status", "--json"])[0]["actors"])
                killed_at, has_resized = time.time(), False
                os.kill(victim["pid"], signal.SIGKILL)
        if job.wait() != 0 or len(recoveries) < kills:
            raise SystemExit(f"after {len(recoveries)} of {kills} kills the job ended with {event}")
        return event, (home / "run/model.safetensors").read_bytes(), recoveries


def recovery(python: str, data: Path) -> dict[str, float]:
    ray = run([python, PEERS / "ray_train.py"])[-1]
    return {
        "raylite, `--workers 1:2`": statistics.median(train(data, "1:2", 5, "--steps", "300")[2]),
        "raylite, `--workers 2`": statistics.median(train(data, "2", 5, "--steps", "300")[2]),
        f"{ray['peer']}, with no model": ray["seconds_to_recover"],
    }


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: parser.add_argument("data", type=Path, help="MNIST's folder"))
    times = medians(arguments.rounds, lambda: recovery(arguments.python, arguments.data))
    peer = list(times.values())[-1]
    rows = [[name, f"{seconds:.3g}", f"{peer / seconds:.0f}×"] for name, seconds in times.items()]
    print_table([["From SIGKILL to the next finished step", "Seconds", "Over Ray Train"], *rows])

    runs = {
        (workers, kills): train(arguments.data, workers, kills) for workers, kills in [("2", 0), ("2", 50), ("1:2", 50)]
    }
    rows = [
        [workers, str(kills), f"{done['accuracy']:.2%}", "yes" if weights == runs["2", 0][1] else "no"]
        for (workers, kills), (done, weights, _) in runs.items()
    ]
    print_table([["`--workers`", "Kills", "Test accuracy", "Bytes as undisturbed"], *rows])


if __name__ == "__main__":
    main()
