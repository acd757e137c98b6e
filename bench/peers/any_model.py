"""A peer's training and evaluation on a batch in memory: any_model.py tensorflow|torch THREADS MODEL:BATCH..."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

Work = Callable[[], object]
os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="1")


def in_tensorflow(path: Path, batch: int, threads: int) -> tuple[Work, Work]:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    model, optimizer = tf.keras.models.model_from_json(path.read_text()), tf.keras.optimizers.Adam()
    images = tf.random.uniform((batch, *model.input_shape[1:]))
    labels = tf.random.uniform((batch,), 0, 10, tf.int64)
    loss_of = tf.keras.losses.SparseCategoricalCrossentropy()

    @tf.function
    def train(images: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = loss_of(labels, model(images, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    evaluate = tf.function(lambda images: loss_of(labels, model(images)))
    return lambda: train(images).numpy(), lambda: evaluate(images).numpy()


def in_torch(path: Path, batch: int, threads: int) -> tuple[Work, Work]:
    import torch
    from keras_in_torch import Network

    torch.set_num_threads(threads)
    model = Network(path)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    images, labels = torch.rand(batch, *model.shape).to(memory_format=torch.channels_last), torch.randint(10, (batch,))

    def train() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    def evaluate() -> None:
        if model.training:
            model.eval()
        with torch.inference_mode():
            torch.nn.functional.cross_entropy(model(images), labels)

    return train, evaluate


def calls_per_second(work: Work) -> float:
    for least_seconds in (0.2, 1):  # The first round warms up.
        began, calls = time.perf_counter(), 0
        while calls < 2 or time.perf_counter() - began < least_seconds:
            work()
            calls += 1
    return calls / (time.perf_counter() - began)


peer, threads, *cases = sys.argv[1:]
for path, batch in (case.rsplit(":", 1) for case in cases):
    works = (in_torch if peer == "torch" else in_tensorflow)(Path(path), int(batch), int(threads))
    training, evaluation = (int(batch) * calls_per_second(work) for work in works)
    print(json.dumps({"training": training, "evaluation": evaluation}))
