"""Gloo's figures for what bench/allreduce.cpp measures. Start it with torchrun, and give it the sizes in bytes."""

import json
import os
import sys
import time

import torch
from torch import distributed


def microseconds(size: int) -> float:
    data = torch.zeros(size // 4)
    calls = max(1, min((4 << 20) // size, 50))
    batches = torch.zeros(5 if size >= 16 << 20 else 15)
    distributed.all_reduce(data)
    for batch in range(len(batches)):
        distributed.barrier()
        began = time.perf_counter()
        for _ in range(calls):
            distributed.all_reduce(data)
        batches[batch] = 1e6 * (time.perf_counter() - began) / calls
    distributed.all_reduce(batches, distributed.ReduceOp.MAX)
    return float(batches.median())


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.set_num_threads(1)
distributed.init_process_group("gloo")
figures = {size: microseconds(int(size)) for size in sys.argv[1:]}
if distributed.get_rank() == 0:
    print(json.dumps(figures))
distributed.destroy_process_group()
