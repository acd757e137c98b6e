#!/usr/bin/env python3
"""Times training and evaluation of networks of many shapes, beside TensorFlow and PyTorch."""

import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, PEERS, RAYLITE, Record, cluster, medians, on_cores, parse_arguments, print_table, run


class Case(NamedTuple):
    title: str
    model: str  # In peers/zoo.py.
    batch: int
    steps: int
    threads: int = 1


CASES = [
    Case("MNIST's network", "mnist", 8, 400),
    Case("MNIST's network", "mnist", 1024, 12),
    Case("Dense 512, 512", "dense", 8, 1000),
    Case("Dense 512, 512", "dense", 256, 200),
    Case("LeNet: 5×5, average pools", "lenet", 128, 80),
    Case("7, 19, 45 and 77 channels", "odd", 64, 40),
    Case("Strides and no pools", "strided", 64, 20),
    Case("VGG-like, to 256 channels", "vgg", 64, 8),
    Case("SiLU, GELU, tanh and ELU", "smooth", 64, 20),
    Case("Inception-like: 1×1, 5×5, 7×7", "inception", 32, 24),
    Case("MobileNetV2 0.5 at 96×96", "mobilenet", 32, 12),
    Case("ResNet-50 at 64×64", "resnet50", 16, 8),
    Case("AlexNet-like: 11×11, 5×5", "alexnet", 32, 24),
    Case("Dilated by 2, 4 and 8", "dilated", 32, 20),
    Case("Groups of 4 and 16 channels", "grouped", 32, 24),
    Case("1×7 and 7×1", "factored", 32, 24),
    Case("Dense with Mish and softplus", "mish", 64, 400),
    Case("EfficientNet-like", "efficient", 32, 16),
    Case("DenseNet-121 at 32×32", "densenet", 32, 8),
    Case("MNIST's network, two threads", "mnist", 128, 100, 2),
    Case("VGG-like, two threads", "vgg", 64, 12, 2),
    Case("MobileNetV2, two threads", "mobilenet", 32, 16, 2),
]
PEER_NAMES = {"tensorflow": "TensorFlow", "torch": "PyTorch"}


def raylite(folder: Path, case: Case) -> Record:
    job = folder / f"{case.model}.toml"
    job.write_text(f"""model.source = "{case.model}.json"
data = {{ format = "idx", train = "{case.model}-train-images", test = "{case.model}-test-images" }}
train = {{ batch = {case.batch}, steps = {case.steps}, workers = 1, threads = {case.threads}, device = "cpu", \
eval_every = {case.steps}, checkpoint_every = {case.steps}, log_every = 100 }}""")
    with cluster(prefix=on_cores(case.threads)) as home:
        events = {event["event"]: event for event in run([RAYLITE, "submit", job, "--json", "--out", home / "run"])}
    done = events["done"]
    return {"training": done["samples_per_s"], "evaluation": events["eval"]["samples"] / done["evaluation_seconds"]}


def measure(python: str, folder: Path, cases: list[Case]) -> dict[str, float]:
    records = {(case, "raylite"): raylite(folder, case) for case in cases}
    for threads in {case.threads for case in cases}:
        chosen = [case for case in cases if case.threads == threads]
        for peer in PEER_NAMES:
            words = [
                python,
                PEERS / "any_model.py",
                peer,
                threads,
                *(f"{folder / c.model}.json:{c.batch}" for c in chosen),
            ]
            records |= zip([(case, peer) for case in chosen], run([*on_cores(threads), *words]), strict=True)
    return {f"{case} {who} {work}": rate for (case, who), record in records.items() for work, rate in record.items()}


def main() -> None:
    arguments = parse_arguments(__doc__, lambda parser: parser.add_argument("--only", nargs="+", metavar="MODEL"))
    cases = [case for case in CASES if case.model in (arguments.only or [case.model])]
    with tempfile.TemporaryDirectory() as folder:
        operations = {record["model"]: record for record in run([arguments.python, PEERS / "zoo.py", folder])}
        rates = medians(arguments.rounds, functools.partial(measure, arguments.python, Path(folder), cases))
    peak = 1e9 * run([*on_cores(1), BUILD / "bench/peak"])[-1]["gflops"]
    print(f"A core's peak is {peak / 1e9:.0f} GFLOP/s.\n")
    for work in ("training", "evaluation"):
        rows = [[f"Samples a second in {work}", "Batch", "raylite", *PEER_NAMES.values(), "Over the faster", "Of peak"]]
        for case in cases:
            ours, *peers = (rates[f"{case} {who} {work}"] for who in ("raylite", *PEER_NAMES))
            rows.append(
                [
                    case.title,
                    f"{case.batch:,}",
                    *(f"{rate:,.0f}" for rate in (ours, *peers)),
                    f"{ours / max(peers):.1f}×",
                    f"{ours * operations[case.model][work] / peak / case.threads:.0%}",
                ]
            )
        print_table(rows)


if __name__ == "__main__":
    main()
