"""Writes networks of many shapes as Keras's JSON, each with random images and labels in IDX files: zoo.py FOLDER"""

import json
import math
import os
import struct
import sys
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import keras  # noqa: E402
import numpy as np  # noqa: E402
from keras import layers  # noqa: E402

SAMPLES = 2048


def chain(shape: tuple[int, ...], *body: layers.Layer) -> keras.Model:
    x = start = keras.Input(shape)
    for layer in [*body, layers.Dense(10, "softmax")]:
        x = layer(x)
    return keras.Model(start, x)


def conv(filters: int, size: int | tuple[int, int] = 3, strides: int = 1, **more: int) -> layers.Layer:
    return layers.Conv2D(filters, size, strides, "same", activation="relu", **more)


def dense(units: int) -> layers.Layer:
    return layers.Dense(units, "relu")


def inception() -> keras.Model:
    start = keras.Input((48, 48, 3))
    x = conv(32, 7, 2)(start)
    for width in (24, 40):
        pooled = layers.MaxPooling2D(3, 1, "same")(x)
        branches = [conv(width, 1)(x), conv(2 * width)(conv(width, 1)(x)), conv(width, 5)(conv(12, 1)(x))]
        x = layers.MaxPooling2D(3, 2, "same")(layers.Concatenate()([*branches, conv(width, 1)(pooled)]))
    return keras.Model(start, layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(x)))


def efficient() -> keras.Model:
    def settle(x: keras.KerasTensor) -> keras.KerasTensor:
        return layers.Activation("silu")(layers.BatchNormalization()(x))

    start = keras.Input((64, 64, 3))
    x = settle(layers.Conv2D(16, 3, 2, "same", use_bias=False)(start))
    for width, size, strides in ((24, 3, 2), (24, 3, 1), (40, 5, 2), (40, 5, 1), (80, 3, 2), (80, 5, 1)):
        y = settle(layers.Conv2D(6 * x.shape[-1], 1, use_bias=False)(x))
        y = settle(layers.DepthwiseConv2D(size, strides, "same", use_bias=False)(y))
        squeezed = layers.Conv2D(width // 4, 1, activation="silu")(layers.GlobalAveragePooling2D(keepdims=True)(y))
        y = layers.Multiply()([y, layers.Conv2D(y.shape[-1], 1, activation="sigmoid")(squeezed)])
        y = layers.BatchNormalization()(layers.Conv2D(width, 1, use_bias=False)(y))
        x = layers.Add()([x, y]) if strides == 1 else y
    return keras.Model(start, layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(x)))


def networks() -> dict[str, keras.Model]:
    pool, average, flat, mean = (
        layers.MaxPooling2D,
        layers.AveragePooling2D,
        layers.Flatten,
        layers.GlobalAveragePooling2D,
    )
    vgg = [layer for width in (64, 128, 256) for layer in (conv(width), conv(width), pool())]
    smooth = ("silu", "gelu", "tanh", "elu")
    fresh = {"weights": None, "classes": 10}
    mnist = [layers.Conv2D(filters, 3, activation="relu") for filters in (32, 64)]
    return {
        "mnist": chain((28, 28, 1), *mnist, pool(), layers.Dropout(0.25), flat(), dense(128), layers.Dropout(0.5)),
        "dense": chain((28, 28, 1), flat(), dense(512), dense(512)),
        "lenet": chain((28, 28, 1), conv(6, 5), average(2), conv(16, 5), average(2), flat(), dense(120), dense(84)),
        "odd": chain((37, 37, 3), conv(7), conv(19), pool(), conv(45), pool(), conv(77), flat(), dense(99)),
        "strided": chain((32, 32, 3), conv(48), conv(48, 3, 2), conv(96), conv(96, 3, 2), conv(96, 1), mean()),
        "vgg": chain((32, 32, 3), *vgg, flat(), dense(256)),
        "smooth": chain((32, 32, 3), *(layers.Conv2D(32, 3, activation=name) for name in smooth), mean()),
        "inception": inception(),
        "alexnet": chain(
            (99, 99, 3), conv(48, 11, 4), pool(3, 2), conv(128, 5), pool(3, 2), conv(192), flat(), dense(512)
        ),
        "dilated": chain((40, 40, 3), conv(32), *(conv(32, dilation_rate=rate) for rate in (2, 4, 8)), mean()),
        "grouped": chain((32, 32, 3), conv(64), conv(64, groups=16), conv(128, 1), conv(128, 3, 2, groups=8), mean()),
        "factored": chain((32, 32, 3), conv(40), conv(40, (1, 7)), conv(56, (7, 1)), pool(), conv(56, (1, 3)), mean()),
        "mish": chain((28, 28, 1), flat(), layers.Dense(300, "mish"), layers.Dense(100, "softplus")),
        "efficient": efficient(),
        "densenet": keras.applications.DenseNet121(input_shape=(32, 32, 3), **fresh),
        "mobilenet": keras.applications.MobileNetV2((96, 96, 3), 0.5, **fresh),
        "resnet50": keras.applications.ResNet50(input_shape=(64, 64, 3), **fresh),
    }


def write_idx(path: Path, array: np.ndarray) -> None:
    path.write_bytes(struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes())


def operations(model: keras.Model) -> dict[str, int]:
    """For one sample, in its kernels' products done directly. The first needs no gradient for its input."""
    each = [
        2 * math.prod(layer.kernel.shape) * math.prod(layer.output.shape[1:-1])
        for layer in model.layers
        if hasattr(layer, "kernel")
    ]
    return {"training": 3 * sum(each) - each[0], "evaluation": sum(each)}


random = np.random.default_rng(0)
for name, model in networks().items():
    stem = Path(sys.argv[1], name)
    stem.with_suffix(".json").write_text(model.to_json())
    print(json.dumps({"model": name} | operations(model)))
    for split, count in (("train", SAMPLES), ("test", SAMPLES // 2)):
        write_idx(Path(f"{stem}-{split}-images"), random.integers(0, 256, (count, *model.input_shape[1:]), np.uint8))
        write_idx(Path(f"{stem}-{split}-labels"), random.integers(0, 10, count, np.uint8))
