"""Wide & Deep's throughput in PyTorch or TensorFlow, with sparse embedding gradients and Adagrad.

Its encoded batches are already in memory. Start it with torchrun for several PyTorch workers.
"""

import argparse
import itertools
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Step = Callable[[Any, Any, Any], object]


def torch_step(rows: list[int], width: int, hidden: list[int], threads: int) -> tuple[str, Step, Step]:
    import torch
    from torch import distributed, nn

    class WideDeep(nn.Module):
        """All tables lie in one, which is several times quicker than one each."""

        def __init__(self) -> None:
            super().__init__()
            self.wide, self.deep = nn.Embedding(sum(rows), 1, sparse=True), nn.Embedding(sum(rows), width, sparse=True)
            self.linear = nn.Linear(13, 1)
            sizes = itertools.pairwise([13 + width * len(rows), *hidden])
            stack = [layer for pair in sizes for layer in (nn.Linear(*pair), nn.ReLU(True))]
            self.stack = nn.Sequential(*stack, nn.Linear(hidden[-1], 1))

        def forward(self, numbers: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
            deep = self.stack(torch.cat([numbers, self.deep(ids).flatten(1)], 1))
            return (deep + self.wide(ids).sum(1) + self.linear(numbers))[:, 0]

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    model: nn.Module = WideDeep()
    for table in (model.wide, model.deep):
        nn.init.uniform_(table.weight, -0.05, 0.05)
    optimizer = torch.optim.Adagrad(model.parameters(), 0.01, initial_accumulator_value=0.1)
    if "WORLD_SIZE" in os.environ:
        distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)

    def step(*batch: Any) -> None:
        numbers, ids, labels = map(torch.from_numpy, batch)
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(numbers, ids), labels).backward()
        optimizer.step()

    @torch.inference_mode()
    def evaluate(*batch: Any) -> None:
        model(*map(torch.from_numpy, batch[:2]))

    return f"PyTorch {torch.__version__}", step, evaluate


def tensorflow_step(rows: list[int], width: int, hidden: list[int], threads: int) -> tuple[str, Step, Step]:
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="1")
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    wide, deep = (tf.Variable(tf.random.uniform((sum(rows), size), -0.05, 0.05)) for size in (1, width))
    dense = tf.keras.layers.Dense
    stack, linear = tf.keras.Sequential([*(dense(units, "relu") for units in hidden), dense(1)]), dense(1)
    stack.build((None, 13 + width * len(rows)))
    linear.build((None, 13))
    variables = [wide, deep, *(variable.value for variable in stack.weights + linear.weights)]
    optimizer = tf.compat.v1.train.AdagradOptimizer(0.01)  # Keras 3's would update every row.

    @tf.function
    def evaluate(numbers: tf.Tensor, ids: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return forward(numbers, ids)

    def forward(numbers: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        inputs = tf.concat([numbers, tf.reshape(tf.gather(deep, ids), (-1, width * len(rows)))], 1)
        return stack(inputs) + tf.reduce_sum(tf.gather(wide, ids), 1) + linear(numbers)

    @tf.function
    def step(numbers: tf.Tensor, ids: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, forward(numbers, ids)[:, 0]))
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    return f"TensorFlow {tf.__version__}", step, evaluate


def predict_csv(path: str, rows: list[int], batch: int, evaluate: Step) -> float:
    """Rows a second in TensorFlow, from their text."""
    import tensorflow as tf

    def encode(lines: tf.Tensor) -> tuple[tf.Tensor, ...]:
        label, *cells = tf.io.decode_csv(lines, [0.0] * 14 + [""] * len(rows))
        ids = [tf.strings.to_hash_bucket_fast(cell, size) for cell, size in zip(cells[13:], rows, strict=True)]
        return tf.stack(cells[:13], 1), tf.stack(ids, 1) + np.cumsum([0, *rows[:-1]]), label

    batches = tf.data.TextLineDataset(path).skip(1).batch(batch).map(encode, 2).prefetch(1)
    began = time.perf_counter()
    return sum(len(np.asarray(evaluate(*parts))) for parts in batches) / (time.perf_counter() - began)


def write(stem: Path, rows: list[int], count: int) -> None:
    """Rows as Criteo's: a label, 13 counts, and ids whose frequencies follow a power law."""
    random = np.random.default_rng(0)
    ids = np.stack([(size ** random.random(count)).astype(np.int64) * 7919 % size for size in rows], 1)
    numbers = random.geometric(0.05, (count, 13))
    labels = random.random(count) < 0.1 + 0.3 * (ids[:, 0] % 2)
    header = ",".join(["label", *(f"I{i}" for i in range(13)), *(f"C{i}" for i in range(len(rows)))])
    formats = ["%d"] * 14 + ["%08x"] * len(rows)
    np.savetxt(f"{stem}.csv", np.hstack([labels[:, None], numbers, ids]), formats, ",", header=header, comments="")
    scaled = ((numbers - numbers.mean()) / numbers.std()).astype(np.float32)
    np.savez(stem, scaled, ids + np.cumsum([0, *rows[:-1]]), labels.astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["write", "torch", "tensorflow"])
    parser.add_argument("stem", type=Path)
    parser.add_argument("recipe", type=json.loads)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    rows, batch, steps = (arguments.recipe[key] for key in ("rows", "batch", "steps"))
    if arguments.what == "write":
        return write(arguments.stem, rows, batch * steps)

    make = torch_step if arguments.what == "torch" else tensorflow_step
    name, step, evaluate = make(rows, arguments.recipe["width"], arguments.recipe["hidden"], arguments.threads)
    arrays = list(np.load(f"{arguments.stem}.npz").values())
    rank, workers = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    rates = {}
    for key, work in (("samples_per_s", step), ("evaluated_per_s", evaluate)):
        for timed in (range(5), range(5, steps)):
            began = time.perf_counter()
            for index in timed:
                first = index * batch + rank * batch // workers
                work(*(array[first : first + batch // workers] for array in arrays))
        rates[key] = len(timed) * batch / (time.perf_counter() - began)
    if arguments.what == "tensorflow":
        rates["predicted_per_s"] = predict_csv(f"{arguments.stem}.csv", rows, batch, evaluate)
    if rank == 0:
        print(json.dumps({"peer": name} | rates))


main()
