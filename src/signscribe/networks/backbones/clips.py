"""The 3D ResNet-18 of Hara, Kataoka and Satoh (2018), with their names for its tensors."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MakeConvolution = Callable[[int, int, int, tuple[int, int, int]], nn.Module]

KINETICS_COLOURS = {
    # Checkpoints with type A shortcuts are from their first release, which did not scale the bytes.
    "kinetics-a": ((114.7748 / 255, 107.7354 / 255, 99.4750 / 255), (1 / 255,) * 3),
    "kinetics-b": ((0.4345, 0.4051, 0.3775), (0.2768, 0.2713, 0.2737)),
}
"""The mean and standard deviation that each was trained with."""


def _convolution(inputs: int, outputs: int, kernel: int, stride: tuple[int, int, int]) -> nn.Module:
    return nn.Conv3d(inputs, outputs, kernel, stride, kernel // 2, bias=False)


class Inflated(nn.Conv3d):
    """A 2D kernel, repeated over time and divided by the repeats, on a clip whose ends are repeated.

    That is the 2D convolution of a moving average, which is a third of the work.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: tuple[int, int, int]) -> None:
        edge = kernel // 2
        super().__init__(inputs, outputs, (1, kernel, kernel), (1, *stride[1:]), (0, edge, edge), bias=False)
        self.span, self.hop = kernel, stride[0]

    def forward(self, input: Tensor) -> Tensor:
        channels, frames, *sides = (int(side) for side in input.shape[1:])
        if frames > 1:
            # In NumPy, so that an exported graph holds it as a constant.
            taps = np.arange(0, frames, self.hop)[:, None] + np.arange(self.span) - self.span // 2
            shares = input.new_tensor(np.eye(frames)[taps.clip(0, frames - 1)].mean(1))
            input = (shares @ input.flatten(3)).reshape(-1, channels, len(taps), *sides)
        return super().forward(input)


class _Subsample(nn.Module):
    """A type A shortcut: every other position, and zeros for the new channels."""

    def forward(self, x: Tensor) -> Tensor:
        kept = x[:, :, ::2, ::2, ::2]
        return torch.cat([kept, torch.zeros_like(kept)], dim=1)


class _Block(nn.Module):
    def __init__(self, convolution: MakeConvolution, learned_shortcut: bool, inputs: int, width: int) -> None:
        super().__init__()
        step = width // inputs
        self.conv1, self.bn1 = convolution(inputs, width, 3, (step, step, step)), nn.BatchNorm3d(width)
        self.conv2, self.bn2 = convolution(width, width, 3, (1, 1, 1)), nn.BatchNorm3d(width)
        self.downsample: nn.Module = nn.Identity() if step == 1 else _Subsample()
        if step > 1 and learned_shortcut:
            self.downsample = nn.Sequential(convolution(inputs, width, 1, (2, 2, 2)), nn.BatchNorm3d(width))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet3d(nn.Module):
    """(clips, 3, frames, height, width) to (clips, 512). `layout` is `inflated` or one for Kinetics."""

    def __init__(self, layout: str) -> None:
        super().__init__()
        convolution: MakeConvolution = Inflated if layout == "inflated" else _convolution
        block = partial(_Block, convolution, layout != "kinetics-a")
        self.conv1, self.bn1 = convolution(3, 64, 7, (1, 2, 2)), nn.BatchNorm3d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(block(max(64, width // 2), width), block(width, width))
            for width in (64, 128, 256, 512)
        )
        self.pool: nn.Module = nn.AdaptiveAvgPool3d(1)

    def forward(self, clips: Tensor) -> Tensor:
        x = functional.max_pool3d(self.bn1(self.conv1(clips)).relu(), 3, 2, 1)
        return self.pool(self.layer4(self.layer3(self.layer2(self.layer1(x))))).flatten(1)
