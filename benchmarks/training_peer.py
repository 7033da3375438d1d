"""Our two networks in PyTorch. Each line of JSON names one, its batch's shape and a step count."""

import functools
import json
import sys
import time

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_norm(inputs: int, outputs: int, size: int = 1) -> nn.Module:
    """As `vision_jax.layers.ConvNorm`."""
    conv = nn.Conv2d(inputs, outputs, size, padding="same", bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def conv_relu_norm(inputs: int, outputs: int) -> nn.Module:
    """As `cpnet_jax.model.ConvReluNorm`."""
    conv = nn.Conv2d(inputs, outputs, 3, padding=1)
    return nn.Sequential(conv, nn.ReLU(inplace=True), nn.BatchNorm2d(outputs))


class Glance(nn.Module):
    """`GlanceNet`, frozen down to stride 8."""

    def __init__(self, width: int = 112) -> None:
        """With random weights."""
        super().__init__()
        trunk = timm.create_model("mobilenetv4_conv_small")
        early = nn.Sequential(trunk.conv_stem, trunk.bn1, *trunk.blocks[:2])
        self.early, self.fine = early.requires_grad_(False).eval(), trunk.blocks[2]
        self.coarse, self.scene = trunk.blocks[3:], nn.Linear(960, width)
        self.reduce, self.lateral = conv_norm(960, width), conv_norm(96, width)
        self.context, *head = (conv_norm(width, width, 3) for _ in range(3))
        self.head, self.last = nn.ModuleList(head), nn.Conv2d(width, 24, 1)

    def forward(self, x: Tensor) -> Tensor:
        coarse = self.coarse(fine := self.fine(self.early(x)))
        scene, coarse = self.scene(coarse.mean((2, 3)))[..., None, None], self.reduce(coarse)
        x = functional.interpolate(coarse + self.context(coarse + scene), scale_factor=2)
        x = x + self.lateral(fine)
        for layer in self.head:
            x = x + layer(x)
        return self.last(x)


class Summed(nn.Module):
    """Two convolutions, plus the context."""

    def __init__(self, inputs: int, outputs: int) -> None:
        """With random weights."""
        super().__init__()
        self.both = nn.Sequential(conv_relu_norm(inputs, outputs), conv_relu_norm(outputs, outputs))
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        return self.norm((self.both(x) + context).relu())


class CPNet(nn.Module):
    """`cpnet_jax.model.CPNet` at full width."""

    def __init__(self) -> None:
        """With random weights."""
        super().__init__()
        widths = [512, 256, 128, 64, 32]
        self.stem, self.bridge = conv_relu_norm(3, 16), conv_relu_norm(1024, 512)
        self.down = nn.ModuleList(Summed(16 * 2**n, 32 * 2**n) for n in range(6))
        self.up = nn.ModuleList(nn.ConvTranspose2d(min(2 * c, 512), c, 3, 2, 1, 1) for c in widths)
        self.mix = nn.ModuleList(Summed(2 * c, c) for c in widths)
        self.last = nn.Conv2d(32, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        x, skips = self.stem(x), []
        for block in self.down:
            x = functional.max_pool2d(x, 2) if skips else x
            skips.append(x := block(x, torch.cat([x, x], 1)))
        x = self.bridge(skips.pop())
        for up, mix, skip in zip(self.up, self.mix, reversed(skips), strict=True):
            x = mix(torch.cat([up(x), skip], 1), skip)
        return self.last(x)


@functools.cache
def trainer(name: str) -> tuple[nn.Module, torch.optim.Optimizer]:
    """Channels last, which is the faster layout on a CPU."""
    network = {"glance_fast": Glance, "cpnet_sbu": CPNet}[name]()
    network = network.to(memory_format=torch.channels_last)
    return network, torch.optim.AdamW(network.parameters(), 1e-4)


for name, shape, steps in map(json.loads, sys.stdin):
    (network, optimiser), seconds = trainer(name), []
    images = torch.rand(shape).permute(0, 3, 1, 2)
    for _ in range(steps):
        start = time.perf_counter()
        optimiser.zero_grad()
        logits = network(images)
        functional.binary_cross_entropy_with_logits(logits, torch.zeros_like(logits)).backward()
        optimiser.step()
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds), flush=True)
