"""A Keras model's layers as PyTorch's own modules, in the layout that is quickest on the CPU."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

Config = dict[str, Any]


def padding(config: Config, size: str) -> list[int]:
    """Keras pads a strided layer on one side only, which is the same work."""
    sides = zip(config[size], config.get("dilation_rate", (1, 1)), strict=True)
    return [side // 2 * rate if config["padding"] == "same" else 0 for side, rate in sides]


def convolution(config: Config, channels: int, filters: int, groups: int) -> nn.Module:
    window = config["kernel_size"], config["strides"], padding(config, "kernel_size"), config["dilation_rate"]
    return nn.Conv2d(channels, filters, *window, groups, config["use_bias"])


class Calling(nn.Module):
    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.forward = function


def pad(x: torch.Tensor, config: Config) -> torch.Tensor:
    return nn.functional.pad(x, (*config["padding"][1], *config["padding"][0]))


ACTIVATIONS = {"relu": nn.ReLU(True), "silu": nn.SiLU(), "gelu": nn.GELU(), "tanh": nn.Tanh(), "elu": nn.ELU()}
ACTIVATIONS |= {"sigmoid": nn.Sigmoid(), "mish": nn.Mish(), "softplus": nn.Softplus()}
MAKERS: dict[str, Callable[[Config, int], nn.Module]] = {
    "Conv2D": lambda config, channels: convolution(config, channels, config["filters"], config["groups"]),
    "DepthwiseConv2D": lambda config, channels: convolution(config, channels, channels, channels),
    "Dense": lambda config, channels: nn.Linear(channels, config["units"]),
    "BatchNormalization": lambda config, channels: nn.BatchNorm2d(channels),
    "MaxPooling2D": lambda config, _: nn.MaxPool2d(
        config["pool_size"], config["strides"], padding(config, "pool_size")
    ),
    "AveragePooling2D": lambda config, _: nn.AvgPool2d(config["pool_size"], config["strides"]),
    "GlobalAveragePooling2D": lambda config, _: nn.Sequential(
        nn.AdaptiveAvgPool2d(1), nn.Identity() if config["keepdims"] else nn.Flatten()
    ),
    "Dropout": lambda config, _: nn.Dropout(config["rate"]),
    "Flatten": lambda *_: Calling(lambda x: x.permute(0, 2, 3, 1).flatten(1)),
    "ZeroPadding2D": lambda config, _: Calling(lambda x: pad(x, config)),
    "Add": lambda *_: Calling(torch.add),
    "Multiply": lambda *_: Calling(torch.mul),
    "Concatenate": lambda *_: Calling(lambda *parts: torch.cat(parts, 1)),
    "ReLU": lambda *_: nn.ReLU6(True),
    "Activation": lambda *_: nn.Identity(),
}


def sources_in(node: object) -> list[str]:
    if isinstance(node, dict) and "keras_history" in node:
        return [node["keras_history"][0]]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return [name for child in children for name in sources_in(child)]


class Network(nn.Module):
    """From a Functional model. It gives logits."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        first, *layers = json.loads(path.read_text())["config"]["layers"]
        height, width, channels = first["config"]["batch_shape"][1:]
        self.input, self.shape = first["name"], (channels, height, width)
        self.parts, self.sources = nn.ModuleDict(), {}
        values = {self.input: torch.zeros(2, *self.shape)}
        for layer in layers:
            name, config = layer["name"], layer["config"]
            self.sources[name] = sources_in(layer["inbound_nodes"])
            inputs = [values[source] for source in self.sources[name]]
            part = MAKERS[layer["class_name"]](config, inputs[0].shape[1])
            activation = ACTIVATIONS.get(config.get("activation"))
            self.parts[name] = nn.Sequential(part, activation) if activation else part
            values[name] = self.parts[name](*inputs)
        self.to(memory_format=torch.channels_last)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        values = {self.input: x}
        for name, part in self.parts.items():
            values[name] = x = part(*(values[source] for source in self.sources[name]))
        return x
