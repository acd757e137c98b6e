#!/usr/bin/env python3
"""Checks build/raylite against Keras on models' JSON: one training step, `predict`, and `export`. Needs TensorFlow.

Dropout is switched off, since the two draw different masks. Each figure is a relative error.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from safetensors.numpy import load_file

RAYLITE = Path(__file__).resolve().parent.parent / "build/raylite"
SAMPLES, RATE, OPEN_SIZE = 8, 0.01, 64


def raylite(*words: object) -> list[Any]:
    done = subprocess.run([RAYLITE, *map(str, words), "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def error(actual: Any, expected: Any) -> float:
    return float(np.linalg.norm(np.ravel(actual) - np.ravel(expected)) / np.linalg.norm(np.ravel(expected)))


def leaves(model: Any) -> list[Any]:
    return [leaf for layer in model.layers for leaf in (leaves(layer) if hasattr(layer, "layers") else [layer])]


def flat_weights(model: Any) -> Any:
    return np.concatenate([np.ravel(weight) for layer in leaves(model) for weight in layer.get_weights()])


def compare(path: Path, folder: Path) -> dict[str, float]:
    text = path.read_text()
    is_old = "keras_version" in json.loads(text)
    library = tf_keras if is_old else keras
    try:
        model = library.models.model_from_json(text)
    except (AttributeError, ValueError):
        print(f"{path.name}: Keras itself cannot load it")
        return {}
    shape = [length or OPEN_SIZE for length in model.input_shape[1:]]
    pixels = tf.image.resize(np.random.uniform(0, 255, (SAMPLES, 5, 5, shape[2])), shape[:2]).numpy().astype(np.uint8)
    labels = np.arange(SAMPLES) // (SAMPLES // 2)
    files = [folder / f"images/{label}/{index}.png" for index, label in enumerate(labels)]
    for file, image in zip(files, pixels, strict=True):
        tf.io.write_file(str(file), tf.io.encode_png(image))

    rescales = any(isinstance(layer, library.layers.Rescaling) for layer in leaves(model))
    inputs = pixels.astype(np.float32) / (1 if rescales else 255)
    for layer in leaves(model):
        if isinstance(layer, library.layers.Dropout):
            layer.rate = 0.0
        elif isinstance(layer, library.layers.BatchNormalization):
            layer.gamma.assign(np.random.uniform(0.2, 0.5, layer.gamma.shape))
            layer.beta.assign(np.random.uniform(-0.5, 0.5, layer.beta.shape))
        elif hasattr(layer, "kernel"):  # Glorot's start would fade to nothing in the deepest.
            layer.set_weights([layer.get_weights()[0] * np.sqrt(2), *layer.get_weights()[1:]])
    source = folder / ("start.h5" if is_old else "start.keras")
    model.save(source)

    before = flat_weights(model)
    loss = "binary_crossentropy" if model.output_shape[-1] == 1 else "sparse_categorical_crossentropy"
    model.compile(library.optimizers.SGD(RATE), loss, jit_compile=False)
    expected_loss = model.fit(inputs, labels, batch_size=SAMPLES, verbose=0).history["loss"][0]
    preprocess = "none" if rescales else "unit"

    (folder / "job.toml").write_text(f"""model.source = "{source.name}"
data = {{ format = "images", train = "images", image_size = {shape[:2]}, preprocess = "{preprocess}" }}
train = {{ steps = 1, workers = 1, device = "cpu" }}
optimizer = {{ name = "sgd", learning_rate = {RATE} }}""")
    events = raylite("submit", folder / "job.toml", "--out", folder / "run")
    tensors = load_file(folder / "run/model.safetensors")
    names = [
        (layer.name, weight.name.split("/")[-1].split(":")[0]) for layer in leaves(model) for weight in layer.weights
    ]
    after = np.concatenate([tensors[f"{layer}/{variable}"].ravel() for layer, variable in names])
    outputs = [line["outputs"] for line in raylite("predict", folder / "run", *files)]
    raylite("export", folder / "run", folder / "end.keras")
    return {
        "loss": error(next(event["loss"] for event in events if event["event"] == "step"), expected_loss),
        "step": error(after - before, flat_weights(model) - before),
        "predict": error(outputs, model(inputs, training=False)),
        "export": error(outputs, keras.saving.load_model(folder / "end.keras")(pixels.astype(np.float32))),
    }


def main() -> int:
    keras.utils.set_random_seed(0)
    worst = 0.0
    for path in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            errors = compare(path, Path(folder))
        if errors:
            print(f"{path.name}: " + ", ".join(f"{name} {value:.1e}" for name, value in errors.items()), flush=True)
        worst = float(np.max([worst, *errors.values()]))
    return 0 if worst < 0.01 else 1


sys.exit(main())
