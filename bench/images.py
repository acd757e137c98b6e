#!/usr/bin/env python3
"""Times ResNet-20, a network on large images, and the readers, beside TensorFlow and PyTorch, on one core."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BUILD, PEERS, RAYLITE, ROOT, cluster, medians, on_cores, parse_arguments, print_table, run

WATERFALL_CNN = ROOT / "examples/models/waterfall-cnn.json"
RECORDS = 'format = "tfrecord", image_key = "image", label_key = "label"'
READERS = {
    "TFRecords of 32×32 PNGs": ("tfrecord", "small", 32, 32),
    "TFRecords of 375×500 JPEGs, resized to 224×224": ("tfrecord", "jpeg", 224, 224),
    "A folder of 416×804 PNGs": ("images", "large", 416, 804),
}


def resident_mb(pid: int) -> float:
    """Of a process and all that descend from it."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    return pages * 4096 / 1e6 + sum(resident_mb(int(child)) for child in children)


def train(folder: Path, source: object, data: str, batch: int, steps: int) -> tuple[float, float]:
    """Samples a second, input included; and the peak of the agent, the driver and the worker together."""
    (folder / "job.toml").write_text(f'model.source = "{source}"\ndata = {{ {data} }}\ntrain.batch = {batch}')
    with cluster(prefix=on_cores(1)) as home:
        agent = run([RAYLITE, "status", "--json"])[0]["nodes"][0]["pid"]
        words = [
            RAYLITE,
            "submit",
            folder / "job.toml",
            "--json",
            "--device",
            "cpu",
            "--steps",
            steps,
            "--out",
            home / "run",
        ]
        job = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peak_mb = 0.0
        while job.poll() is None:
            peak_mb = max(peak_mb, resident_mb(agent))
            time.sleep(0.01)
        (home / "run/model.json").replace(folder / "model.json")
        return json.loads((home / "run/metrics.jsonl").read_text().splitlines()[-1])["samples_per_s"], peak_mb


def resnet(python: str, folder: Path) -> dict[str, float]:
    results = {"raylite": train(folder, "resnet20", f'{RECORDS}, train = "small"', 128, 40)[0]}
    for command in (
        [PEERS / "train_tensorflow.py", "--model", folder / "model.json"],
        [PEERS / "train_torch.py", "--model", "resnet20"],
        [PEERS / "train_torch.py", "--model", "resnet20", "--mode", "compiled"],
    ):
        record = run([*on_cores(1), python, *command, "--steps", 12])[-1]
        results[record["peer"]] = record["samples_per_s"]
    return results


def large_images(python: str, folder: Path) -> dict[str, float]:
    rate, peak_mb = train(folder, WATERFALL_CNN, 'format = "images", train = "large"', 32, 10)
    results = {"raylite|rate": rate, "raylite|peak_mb": peak_mb}
    command = [python, PEERS / "train_tensorflow.py", "--model", folder / "model.json", "--batch", 32, "--steps", 4]
    for who, source in (("TensorFlow", ["--images", folder / "large"]), ("TensorFlow, with its batch in memory", [])):
        peer = run([*on_cores(1), *command, *source])[-1]
        results |= {f"{who}|rate": peer["samples_per_s"], f"{who}|peak_mb": peer["peak_mb"]}
    return results


def reading(python: str, folder: Path) -> dict[str, float]:
    return {
        f"{name}|{who}": run([*on_cores(1), *command, kind, folder / path, height, width, 1])[-1]["samples_per_s"]
        for name, (kind, path, height, width) in READERS.items()
        for who, command in (("raylite", [BUILD / "bench/reading"]), ("tf.data", [python, PEERS / "tf_data.py"]))
    }


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run([arguments.python, PEERS / "tf_data.py", "write", folder])

        rates = medians(arguments.rounds, lambda: resnet(arguments.python, folder))
        rows = [[who, f"{rate:,.0f}", f"{rates['raylite'] / rate:.1f}×"] for who, rate in rates.items()]
        print_table([["ResNet-20 at batch 128", "Samples a second", "raylite over it"], *rows])

        figures = medians(arguments.rounds, lambda: large_images(arguments.python, folder))
        names = dict.fromkeys(key.split("|")[0] for key in figures)
        rows = [[who, f"{figures[who + '|rate']:.1f}", f"{figures[who + '|peak_mb']:,.0f}"] for who in names]
        print_table([["416×804×3 images at batch 32", "Samples a second", "Peak resident MB"], *rows])

        rates = medians(arguments.rounds, lambda: reading(arguments.python, folder))
        rows = [[what, *(f"{rates[f'{what}|{who}']:,.0f}" for who in ("raylite", "tf.data"))] for what in READERS]
        print_table([["Samples a second", "raylite", "tf.data"], *rows])

        tiny = [
            {"class_name": "InputLayer", "config": {"batch_shape": [None, 224, 224, 3]}},
            {"class_name": "GlobalAveragePooling2D", "config": {}},
            {"class_name": "Dense", "config": {"units": 10}},
        ]
        (folder / "tiny.json").write_text(json.dumps({"class_name": "Sequential", "config": {"layers": tiny}}))
        sizes = {"jpeg": 2000, "jpeg-tenfold": 20_000}
        peaks = {
            count: train(folder, "tiny.json", f'{RECORDS}, train = "{path}"', 50, count // 50)[1]
            for path, count in sizes.items()
        }
        print_table(
            [
                ["JPEG records in an epoch", "Peak resident MB"],
                *([f"{count:,}", f"{mb:.0f}"] for count, mb in peaks.items()),
            ]
        )


if __name__ == "__main__":
    main()
