"""TensorFlow's throughput on a Keras model, with oneDNN. Without --images its batch is already in memory."""

import argparse
import itertools
import json
import os
import resource
import time
from collections.abc import Iterator
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="1")
import tensorflow as tf  # noqa: E402

MNIST_CNN = Path(__file__).parents[2] / "trainer/builtin/mnist-cnn.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--model", type=Path, default=MNIST_CNN)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--images", type=Path)
    arguments = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(arguments.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    model = tf.keras.models.model_from_json(arguments.model.read_text())
    optimizer = tf.keras.optimizers.Adam()
    images = tf.random.uniform((arguments.batch, *model.input_shape[1:]))
    labels = tf.random.uniform((arguments.batch,), 0, model.output_shape[-1], tf.int64)

    batches: Iterator[tuple[tf.Tensor, tf.Tensor]] = itertools.repeat((images, labels))
    if arguments.images:
        size = model.input_shape[1:3]
        data = tf.keras.utils.image_dataset_from_directory(
            arguments.images, image_size=size, batch_size=None, shuffle=False
        )
        batches = iter(
            data.repeat().batch(arguments.batch).map(lambda pixels, label: (pixels / 255, label)).prefetch(1)
        )

    @tf.function
    def step(images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.keras.losses.SparseCategoricalCrossentropy()(labels, model(images, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    for count in (arguments.steps // 6 + 2, arguments.steps):
        began = time.perf_counter()
        for _ in range(count):
            step(*next(batches)).numpy()
    rate = arguments.batch * arguments.steps / (time.perf_counter() - began)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(json.dumps({"peer": f"TensorFlow {tf.__version__}", "samples_per_s": rate, "peak_mb": peak_mb}))


main()
