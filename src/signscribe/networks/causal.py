"""Layers over time that read a fixed stretch of the past, and at most a little of the future.

Tensors are (batch, frames, channels). A clip's first frame is taken to have been there all along, and its
last one to stay. So stillness in front of a clip changes nothing but the clock.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.networks.windows import Neighbours, clip_dropout


def with_past(x: Tensor, frames: int) -> Tensor:
    """Put `frames` copies of the first frame in front."""
    return torch.cat([x[:, :1].expand(-1, frames, *[-1] * (x.dim() - 2)), x], dim=1)


def delayed(x: Tensor, frames: int) -> Tensor:
    return with_past(x, frames)[:, :-frames] if frames else x


def with_future(x: Tensor, frames: int) -> Tensor:
    return torch.cat([x, x[:, -1:].expand(-1, frames, -1)], dim=1) if frames else x


def recent_mean(x: Tensor, weight: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """The weighted mean over the last `frames` frames, and 1 where there was anything to average."""
    stacked = with_past(torch.cat([x * weight, weight], dim=-1), frames - 1)
    pooled = functional.avg_pool1d(stacked.transpose(1, 2), frames, stride=1).transpose(1, 2)
    total = pooled[..., -1:]
    return pooled[..., :-1] / total.clamp(min=1e-6), (total > 1e-6).to(x.dtype)


class Convolution(Neighbours):
    """A causal convolution over time; with the default kernel, a linear layer."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(
            with_past(input, self.kernel_size[0] - 1) if self.kernel_size[0] > 1 else input
        )


class CausalBlock(nn.Module):
    """A residual block: mix each channel over time, then the channels with each other.

    `ahead` of its kernel's frames are later ones.
    """

    def __init__(self, width: int, kernel: int, dropout: float, ahead: int = 0) -> None:
        super().__init__()
        self.change = nn.Sequential(
            Convolution(width, width, kernel, groups=width),
            nn.LayerNorm(width),
            Convolution(width, 2 * width),
            nn.GELU(),
            Convolution(2 * width, width),
        )
        self.dropout, self.ahead = dropout, ahead

    def forward(self, x: Tensor) -> Tensor:
        mix, *layers = self.change
        change = mix(with_future(x, self.ahead))[:, self.ahead :]
        for layer in layers:
            change = layer(change)
        return x + change * clip_dropout(x, self.dropout, self.training)
