"""PyTorch's throughput on the MNIST network, with batches that are already on the device. Start it with torchrun."""

import argparse
import json
import os
import time

import torch
from torch import distributed, nn

BATCH, WARM_UP_STEPS = 128, 5


def network() -> nn.Module:
    features = [nn.Conv2d(1, 32, 3), nn.ReLU(True), nn.Conv2d(32, 64, 3), nn.ReLU(True), nn.MaxPool2d(2)]
    classifier = [nn.Linear(9216, 128), nn.ReLU(True), nn.Dropout(0.5), nn.Linear(128, 10)]
    return nn.Sequential(*features, nn.Dropout(0.25), nn.Flatten(), *classifier)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    arguments = parser.parse_args()
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo")
    workers = distributed.get_world_size()

    model = network().to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    if workers > 1:
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    if arguments.compile:
        model = torch.compile(model)
    images = torch.rand(BATCH, 1, 28, 28).to(memory_format=torch.channels_last)
    labels = torch.randint(10, (BATCH,))

    for count in (WARM_UP_STEPS, arguments.steps):
        began = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
    rate = BATCH * workers * arguments.steps / (time.perf_counter() - began)
    if distributed.get_rank() == 0:
        name = f"PyTorch {torch.__version__}, {'compiled' if arguments.compile else 'eager'}"
        print(json.dumps({"peer": name, "samples_per_s": rate}))
    distributed.destroy_process_group()


main()
