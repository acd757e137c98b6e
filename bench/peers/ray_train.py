"""Ray Train's times on two workers: from launch to a first step, and from a worker's SIGKILL to the next step.

A step is one allreduce, and no model or checkpoint is loaded, so both are the least that it can take.
"""

import json
import os
import signal
import tempfile
import time
from pathlib import Path

LAUNCHED = time.time()
os.environ.update(RAY_USAGE_STATS_ENABLED="0", GLOO_SOCKET_IFNAME="lo")
import ray  # noqa: E402
import torch  # noqa: E402
from ray.train import FailureConfig, RunConfig, ScalingConfig  # noqa: E402
from ray.train.torch import TorchTrainer  # noqa: E402


def train(config: dict[str, str]) -> None:
    step_times = Path(config["log"])
    torch.distributed.all_reduce(torch.ones(1))
    if torch.distributed.get_rank() == 1:
        is_first_life = not step_times.exists()
        with step_times.open("a") as log:
            print(time.time(), file=log)
        if is_first_life:
            os.kill(os.getpid(), signal.SIGKILL)
    torch.distributed.barrier()


with tempfile.TemporaryDirectory() as folder:
    ray.init(num_cpus=3, include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
    TorchTrainer(
        train,
        train_loop_config={"log": f"{folder}/steps"},
        scaling_config=ScalingConfig(num_workers=2),
        run_config=RunConfig(storage_path=folder, failure_config=FailureConfig(max_failures=1)),
    ).fit()
    first, second = map(float, Path(folder, "steps").read_text().split())
    times = {"seconds_to_first_step": first - LAUNCHED, "seconds_to_recover": second - first}
    print(json.dumps({"peer": f"Ray Train {ray.__version__}", **times}))
