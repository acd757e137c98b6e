"""Writes the benchmarks' data sets, and times tf.data on one.

tf_data.py write FOLDER
tf_data.py images|tfrecord PATH HEIGHT WIDTH THREADS
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import tensorflow as tf  # noqa: E402


def picture(height: int, width: int) -> tf.Tensor:
    """Smooth shapes with some grain, which compress about as photographs do."""
    shapes = tf.image.resize(tf.random.uniform((9, 9, 3), 20, 235), (height, width), "bicubic")
    return tf.saturate_cast(shapes + tf.random.normal((height, width, 1), 0, 6), tf.uint8)


def write_records(folder: Path, images: list[bytes], count: int) -> None:
    folder.mkdir()
    for shard in range(4):
        with tf.io.TFRecordWriter(str(folder / f"{shard}.tfrecord")) as writer:
            for index in range(shard, count, 4):
                image = tf.train.Feature(bytes_list={"value": [images[index % len(images)]]})
                label = tf.train.Feature(int64_list={"value": [index % len(images) % 10]})
                writer.write(
                    tf.train.Example(features={"feature": {"image": image, "label": label}}).SerializeToString()
                )


def write(folder: Path) -> None:
    tf.random.set_seed(0)
    photographs = [tf.io.encode_jpeg(picture(375, 500), quality=90).numpy() for _ in range(64)]
    write_records(folder / "small", [tf.io.encode_png(picture(32, 32)).numpy() for _ in range(1000)], 50_000)
    write_records(folder / "jpeg", photographs, 2000)
    write_records(folder / "jpeg-tenfold", photographs, 20_000)
    for index in range(320):
        tf.io.write_file(str(folder / f"large/{index % 2}/{index}.png"), tf.io.encode_png(picture(416, 804)))


def read(kind: str, path: Path, height: int, width: int, threads: int) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)

    def decode(item: tf.Tensor) -> tf.Tensor:
        schema = {"image": tf.io.FixedLenFeature((), tf.string), "label": tf.io.FixedLenFeature((), tf.int64)}
        encoded = tf.io.read_file(item) if kind == "images" else tf.io.parse_single_example(item, schema)["image"]
        image = (tf.io.decode_jpeg if "jpeg" in path.name else tf.io.decode_png)(encoded, 3)
        return tf.image.resize(image, (height, width)) if "jpeg" in path.name else image

    files = [str(file) for file in path.rglob("*.*")]
    items = tf.data.Dataset.from_tensor_slices(files) if kind == "images" else tf.data.TFRecordDataset(files)
    batches = items.shuffle(1000).map(decode, threads).batch(32).prefetch(1)
    next(iter(batches))
    began = time.perf_counter()
    count = batches.reduce(0, lambda total, batch: total + tf.shape(batch)[0]).numpy()
    print(json.dumps({"samples_per_s": int(count) / (time.perf_counter() - began)}))


if sys.argv[1] == "write":
    write(Path(sys.argv[2]))
else:
    read(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
