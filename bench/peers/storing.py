"""Seconds to save and load a model with Adam's state, and in TensorFlow to label a folder of PNGs.

storing.py torch|tensorflow MODEL FOLDER
storing.py write MODEL FOLDER COUNT
storing.py predict MODEL FOLDER
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="1")
what, path, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def report(save: Callable[[], object], load: Callable[[], object]) -> None:
    def flush() -> None:
        for file in folder.iterdir():
            with file.open() as opened:
                os.fsync(opened.fileno())

    stall = seconds_of(save)
    print(json.dumps({"stall": stall, "save": stall + seconds_of(flush), "load": seconds_of(load)}))


def in_torch() -> None:
    import torch
    from keras_in_torch import Network

    model = Network(path)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    model(torch.rand(2, *model.shape)).sum().backward()
    optimizer.step()

    def load() -> None:
        for part, state in zip((model, optimizer), torch.load(folder / "state"), strict=True):
            part.load_state_dict(state)

    report(lambda: torch.save([model.state_dict(), optimizer.state_dict()], folder / "state"), load)


def in_tensorflow() -> None:
    import tensorflow as tf

    model = tf.keras.models.model_from_json(path.read_text())
    if what == "write":
        shapes = tf.random.uniform((int(sys.argv[4]), 9, 9, 3), 20, 235)
        for index, picture in enumerate(tf.saturate_cast(tf.image.resize(shapes, model.input_shape[1:3]), tf.uint8)):
            tf.io.write_file(str(folder / f"{index}.png"), tf.io.encode_png(picture))
    elif what == "predict":
        files = tf.data.Dataset.from_tensor_slices([str(file) for file in folder.iterdir()])
        batches = files.map(lambda file: tf.io.decode_png(tf.io.read_file(file), 3), 2).batch(32).prefetch(1)
        forward = tf.function(lambda images: model(images / 255))
        forward(next(iter(batches)))
        print(json.dumps({"seconds": seconds_of(lambda: [forward(batch).numpy() for batch in batches])}))
    else:
        optimizer = tf.keras.optimizers.Adam()
        optimizer.build(model.trainable_variables)
        state = tf.train.Checkpoint(variables=[variable.value for variable in model.variables + optimizer.variables])
        report(lambda: state.write(folder / "state"), lambda: state.read(folder / "state").assert_consumed())


folder.mkdir(exist_ok=True)
in_torch() if what == "torch" else in_tensorflow()
