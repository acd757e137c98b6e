"""Prints a run as TensorBoard's own reader sees it: {tag: {step: value}}, with a histogram as [min, max, count]."""

import json
import sys

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

run = EventAccumulator(sys.argv[1], size_guidance={"tensors": 0}).Reload()
tags = {}
for tag in run.Tags()["tensors"]:
    points = [(event.step, make_ndarray(event.tensor_proto)) for event in run.Tensors(tag)]
    assert [step for step, _ in points] == sorted(step for step, _ in points), f"{tag} goes back"
    tags[tag] = {
        step: float(value) if value.ndim == 0 else [float(value[0, 0]), float(value[-1, 1]), float(value[:, 2].sum())]
        for step, value in points
    }
print(json.dumps(tags))
