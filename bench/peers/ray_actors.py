"""Ray Core's figures for what bench/actors.cpp measures."""

import json
import os
import statistics
import timeit
from collections.abc import Callable
from typing import Any

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
import numpy as np  # noqa: E402
import ray  # noqa: E402


class Echo:
    def ping(self) -> int:
        return 1

    def total(self, array: Any) -> float:
        return float(array.sum())


def median_seconds(count: int, work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=count))


def ping_all(actors: list[Any]) -> None:
    ray.get([actor.ping.remote() for actor in actors])


ray.init(num_cpus=2, include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
spawn = ray.remote(num_cpus=0)(Echo).remote
echo = spawn()
ping_all([echo] * 1000)
numbers = np.full(8 << 20, 0.5)
figures = {
    "round_trip_us": 1e6 * median_seconds(2000, lambda: ray.get(echo.ping.remote())),
    "pipelined_calls_per_s": 1000 / median_seconds(10, lambda: ping_all([echo] * 1000)),
    "argument_64mb_gb_per_s": numbers.nbytes / 1e9 / median_seconds(20, lambda: ray.get(echo.total.remote(numbers))),
    "actors_started_per_s": 20 / median_seconds(1, lambda: ping_all([spawn() for _ in range(20)])),
}
print(json.dumps(figures))
