"""PyTorch's throughput on the MNIST network or ResNet-20, with a batch that is already on the device.

Start it with torchrun for several workers.
"""

import argparse
import itertools
import json
import os
import time
from collections.abc import Callable

import torch
from torch import distributed, nn

BATCH, WARM_UP_STEPS = 128, 10


def mnist_cnn() -> nn.Module:
    features = [nn.Conv2d(1, 32, 3), nn.ReLU(True), nn.Conv2d(32, 64, 3), nn.ReLU(True), nn.MaxPool2d(2)]
    classifier = [nn.Linear(9216, 128), nn.ReLU(True), nn.Dropout(0.5), nn.Linear(128, 10)]
    return nn.Sequential(*features, nn.Dropout(0.25), nn.Flatten(), *classifier)


def normalized(channels: int, filters: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, filters, size, stride, size // 2, bias=False), nn.BatchNorm2d(filters))


class Block(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.body = nn.Sequential(
            normalized(channels, filters, 3, stride), nn.ReLU(True), normalized(filters, filters, 3, 1)
        )
        self.shortcut = nn.Identity() if stride == 1 else normalized(channels, filters, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu_(self.body(x).add_(self.shortcut(x)))


def resnet20() -> nn.Module:
    blocks = [Block(*pair) for pair in itertools.pairwise([16] * 4 + [32] * 3 + [64] * 3)]
    return nn.Sequential(
        normalized(3, 16, 3, 1), nn.ReLU(True), *blocks, nn.AvgPool2d(8), nn.Flatten(), nn.Linear(64, 10)
    )


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """The whole step as one CUDA graph. Capturing needs a few steps on a side stream first."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], None] = graph.replay
    return replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["mnist-cnn", "resnet20"], default="mnist-cnn")
    parser.add_argument("--mode", choices=["eager", "compiled", "graph"], default="eager")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--tf32", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    arguments = parser.parse_args()
    device, on_gpu = arguments.device, arguments.device == "cuda"
    workers = int(os.environ.get("WORLD_SIZE", "1"))
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = arguments.tf32

    network, shape = (resnet20, (3, 32, 32)) if arguments.model == "resnet20" else (mnist_cnn, (1, 28, 28))
    model = network().to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(model.parameters(), fused=True, capturable=arguments.mode == "graph")
    if workers > 1:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    if arguments.mode == "compiled":
        model = torch.compile(model, mode="reduce-overhead" if on_gpu else None)
    images = torch.rand(BATCH, *shape, device=device).to(memory_format=torch.channels_last)
    labels = torch.randint(10, (BATCH,), device=device)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, arguments.precision == "bfloat16", cache_enabled=False):
            loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()

    take_step = captured(step) if arguments.mode == "graph" else step
    for count in (WARM_UP_STEPS, arguments.steps):
        began = time.perf_counter()
        for _ in range(count):
            take_step()
        if on_gpu:
            torch.cuda.synchronize()
    rate = BATCH * workers * arguments.steps / (time.perf_counter() - began)
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps({"peer": f"PyTorch {torch.__version__}, {arguments.mode}", "samples_per_s": rate}))
    if workers > 1:
        distributed.destroy_process_group()


main()
