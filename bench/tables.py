#!/usr/bin/env python3
"""Times Wide & Deep on generated Criteo-shaped rows, beside TensorFlow and PyTorch, on two cores."""

import itertools
import json
import tempfile
from pathlib import Path

from harness import (
    BUILD,
    PEERS,
    RAYLITE,
    Record,
    cluster,
    medians,
    on_cores,
    parse_arguments,
    print_table,
    run,
    seconds_of,
)

# The sizes of Criteo's 26 tables, with the largest cut to a million rows.
ROWS = [1460, 583, 1_000_000, 220_000, 305, 24, 12_517, 633, 3, 93_145, 5683, 830_000, 3194, 27, 14_992, 540_000]
ROWS += [10, 5652, 2173, 4, 700_000, 18, 15, 286_181, 105, 142_572]
SMALL: Record = {"rows": ROWS, "width": 16, "hidden": [256, 128], "batch": 2048, "steps": 200}
LARGE = SMALL | {"hidden": [1024] * 5, "steps": 20}
TENFOLD = SMALL | {"rows": [10 * size for size in ROWS]}
WORKS = ("samples_per_s", "evaluated_per_s", "predicted_per_s")


def raylite(stem: Path, recipe: Record) -> Record:
    tables = [f"C{i} = {{ hash = {size}, dim = {recipe['width']} }}" for i, size in enumerate(recipe["rows"])]
    job = stem.with_suffix(".toml")
    job.write_text(f"""model = {{ source = "wide-deep", hidden = {recipe["hidden"]} }}
data = {{ format = "csv", train = "{stem.name}.csv", test = "{stem.name}.csv" }}
features = {{ numeric = {[f"I{i}" for i in range(13)]}, categorical = {{ {", ".join(tables)} }} }}
train = {{ steps = {recipe["steps"]}, batch = {recipe["batch"] // 2}, workers = 2, device = "cpu", eval_every = 1000 }}
optimizer = {{ name = "adagrad", learning_rate = 0.01 }}""")
    with cluster(prefix=on_cores(2)) as home:
        events = {event["event"]: event for event in run([RAYLITE, "submit", job, "--json", "--out", home / "run"])}
        rows = events["eval"]["samples"]
        return {
            "samples_per_s": events["done"]["samples_per_s"],
            "evaluated_per_s": rows / events["done"]["evaluation_seconds"],
            "predicted_per_s": rows / seconds_of([*on_cores(2), RAYLITE, "predict", home / "run", f"{stem}.csv"]),
        }


def contest(python: str, stem: Path, recipe: Record) -> dict[str, float]:
    script = [PEERS / "wide_deep.py"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"]
    records = {"raylite, two workers": raylite(stem, recipe)}
    for how, start, what, threads in (
        ("two threads", script, "tensorflow", 2),
        ("two threads", script, "torch", 2),
        ("two workers", torchrun + script, "torch", 1),
    ):
        record = run([*on_cores(2), python, *start, what, stem, json.dumps(recipe), "--threads", threads])[-1]
        records[f"{record.pop('peer')}, {how}"] = record
    return {f"{who}|{work}": rate for who, record in records.items() for work, rate in record.items()}


def operations(recipe: Record) -> int:
    """For one sample, in the three products of each Dense layer."""
    sizes = [13 + recipe["width"] * len(recipe["rows"]), *recipe["hidden"], 1]
    return sum(6 * inputs * units for inputs, units in itertools.pairwise(sizes))


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: None)
    with tempfile.TemporaryDirectory() as folder:
        stem, tenfold = Path(folder, "clicks"), Path(folder, "tenfold")
        for path, recipe in ((stem, SMALL), (tenfold, TENFOLD)):
            run([arguments.python, PEERS / "wide_deep.py", "write", path, json.dumps(recipe)])
        peak = run([*on_cores(2), BUILD / "bench/peak"])[-1]["gflops"]
        for recipe in (SMALL, LARGE):
            rates = medians(arguments.rounds, lambda recipe=recipe: contest(arguments.python, stem, recipe))  # type: ignore[misc]
            rows = [
                [f"Samples a second, Dense {recipe['hidden']}", "Training", "Evaluation", "From CSV to predictions"]
            ]
            names = list(dict.fromkeys(key.split("|")[0] for key in rates))
            columns = [[rates.get(f"{who}|{work}", 0) for who in names] for work in WORKS]
            rows += [
                [who, *(f"{rate:,.0f}" if rate else "" for rate in row)]
                for who, *row in zip(names, *columns, strict=True)
            ]
            print_table(
                [*rows, ["raylite over the fastest", *(f"{ours / max(peers):.1f}×" for ours, *peers in columns)]]
            )
            share = columns[0][0] * operations(recipe) / 1e9 / peak
            print(f"The Dense layers train at {share:.0%} of {peak:.0f} GFLOP/s.\n")

        cases = {
            "1,000,000": (stem, SMALL),
            "10,000,000": (stem, TENFOLD),
            "10,000,000, all in use": (tenfold, TENFOLD),
        }
        rates = medians(
            arguments.rounds, lambda: {name: raylite(*case)["samples_per_s"] for name, case in cases.items()}
        )
        rows = [[name, f"{1000 * SMALL['batch'] / rate:.1f}"] for name, rate in rates.items()]
        print_table([["Rows in the largest table", "Milliseconds a step"], *rows])


if __name__ == "__main__":
    main()
