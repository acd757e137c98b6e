#!/usr/bin/env python3
"""Times saving and loading checkpoints, and `predict` on images, beside TensorFlow and PyTorch."""

import functools
import json
import subprocess
import tempfile
import time
from pathlib import Path

from harness import PEERS, RAYLITE, cluster, medians, parse_arguments, print_table, run, seconds_of

STORED = PEERS / "storing.py"
SAVED = {"mnist": "MNIST's network, 14 MB", "resnet50": "ResNet-50, 282 MB"}
LABELLED = {"vgg": "VGG-like", "mobilenet": "MobileNetV2"}
IMAGES = 2048
MEASURES = {"stall": "training stops for", "save": "it is on disk after", "load": "loading"}


def submit(folder: Path, model: str, out: Path) -> list[str]:
    job = folder / f"{model}.toml"
    job.write_text(f"""model.source = "{model}.json"
data = {{ format = "idx", train = "{model}-train-images" }}
train = {{ batch = 32, steps = 2, workers = 1, device = "cpu", log_every = 1 }}""")
    return [str(word) for word in (RAYLITE, "submit", job, "--json", "--out", out)]


def checkpoints(python: str, folder: Path, model: str) -> dict[str, float]:
    """raylite's save lasts from the last step to the file on disk, and its load is a resumed job's whole start."""
    with cluster() as home:
        words = [*submit(folder, model, home / "run"), "--trace"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
            events = {event["event"]: event | {"seen": time.time()} for event in map(json.loads, job.stdout or [])}
        spans = json.loads((home / "run/trace.json").read_text())["traceEvents"]
        resumed = run([*words, "--resume"])[-1]
    records = {
        "raylite": {
            "stall": next(span["dur"] for span in spans if span["name"] == "take a checkpoint") / 1e6,
            "save": events["checkpoint"]["seen"] - events["step"]["time"],
            "load": resumed["start_seconds"],
        }
    }
    for peer in ("tensorflow", "torch"):
        with tempfile.TemporaryDirectory() as scratch:
            records[peer] = run([python, STORED, peer, folder / f"{model}.json", scratch])[-1]
    return {f"{who} {what}": seconds for who, record in records.items() for what, seconds in record.items()}


def labelling(python: str, folder: Path, model: str) -> dict[str, float]:
    began = time.perf_counter()
    warm = run([python, STORED, "predict", folder / f"{model}.json", folder / model])[-1]["seconds"]
    cold = time.perf_counter() - began
    return {
        "raylite": seconds_of([RAYLITE, "predict", folder / f"{model}-run", folder / model]),
        "cold": cold,
        "warm": warm,
    }


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run([arguments.python, PEERS / "zoo.py", folder])
        rows = [["Seconds", "raylite", "TensorFlow", "PyTorch", "Over the faster"]]
        for model, title in SAVED.items():
            times = medians(arguments.rounds, functools.partial(checkpoints, arguments.python, folder, model))
            for what, label in MEASURES.items():
                ours, *peers = (times[f"{who} {what}"] for who in ("raylite", "tensorflow", "torch"))
                rows.append(
                    [f"{title}: {label}", *(f"{each:.3f}" for each in (ours, *peers)), f"{min(peers) / ours:.1f}×"]
                )
        print_table(rows)

        rows = [[f"Seconds to label {IMAGES:,} PNGs", "`raylite predict`", "TensorFlow", "TensorFlow, once warm"]]
        for model, title in LABELLED.items():
            run([arguments.python, STORED, "write", folder / f"{model}.json", folder / model, IMAGES])
            with cluster():
                run(submit(folder, model, folder / f"{model}-run"))
            times = medians(arguments.rounds, functools.partial(labelling, arguments.python, folder, model))
            rows.append([title, *(f"{each:.2f}" for each in times.values())])
        print_table(rows)


if __name__ == "__main__":
    main()
