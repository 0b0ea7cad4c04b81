"""Overlapping windows of frames. Tensors are (batch, frames, channels)."""

import torch
from torch import Tensor, nn


def starts(x: Tensor, window: int, hop: int) -> Tensor:
    return torch.arange(0, x.shape[1] - window + 1, hop, device=x.device)


def windows(x: Tensor, window: int, hop: int) -> Tensor:
    """(batch, windows, window, ...). Unlike `Tensor.unfold`, it exports for any length."""
    return x[:, starts(x, window, hop)[:, None] + torch.arange(window, device=x.device)]


def clip_dropout(x: Tensor, share: float, training: bool) -> Tensor:
    """A dropout mask for whole clips of `x`: neighbouring frames are too alike for separate masks to bite."""
    return nn.functional.dropout(torch.ones_like(x[:, :1]), share, training)


class Neighbours(nn.Conv2d):
    """A convolution over time, with no padding.

    As a 2D convolution it reads (batch, frames, channels) in place and runs on oneDNN, which trains
    twice as fast as `nn.Linear` on AMD processors. Dilation would lose that path.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__(inputs, outputs, (kernel, 1), (stride, 1), groups=groups)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.unsqueeze(2).permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)
