"""Ray Train's time from launch to a first step on two workers. The step is one allreduce; no model is loaded."""

import json
import os
import tempfile
import time
from pathlib import Path

LAUNCHED = time.time()
os.environ.update(RAY_USAGE_STATS_ENABLED="0", GLOO_SOCKET_IFNAME="lo")
import ray  # noqa: E402
import torch  # noqa: E402
from ray.train import RunConfig, ScalingConfig  # noqa: E402
from ray.train.torch import TorchTrainer  # noqa: E402


def train(config: dict[str, str]) -> None:
    torch.distributed.all_reduce(torch.ones(1))
    if torch.distributed.get_rank() == 1:
        Path(config["folder"], "first").write_text(str(time.time()))


with tempfile.TemporaryDirectory() as folder:
    ray.init(num_cpus=3, include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
    TorchTrainer(
        train,
        train_loop_config={"folder": folder},
        scaling_config=ScalingConfig(num_workers=2),
        run_config=RunConfig(storage_path=folder),
    ).fit()
    seconds = float(Path(folder, "first").read_text()) - LAUNCHED
    print(json.dumps({"peer": f"Ray Train {ray.__version__}", "seconds_to_first_step": seconds}))
