"""One frame's features to one vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.core import points
from signscribe.networks import geometry
from signscribe.networks.causal import Convolution, with_past
from signscribe.networks.default import POOL

_BARE_NOISE = 0.3


class LandmarkEncoder(nn.Module):
    """(batch, frames, points, 3) to (batch, frames, width).

    Both hands go through one network and are pooled, so swapped hands give the same vector. The
    maximum also spans the last few frames, which bridges a tracker that flickers between the hands.
    """

    def __init__(self, width: int, place_noise: float) -> None:
        super().__init__()
        self.place_noise = place_noise
        self.hand = nn.Sequential(
            Convolution(geometry.HAND_WIDTH, width), nn.GELU(), Convolution(width, width), nn.GELU()
        )
        self.join = Convolution(2 * width + geometry.BODY_WIDTH, width)

    def forward(self, landmarks: Tensor) -> Tensor:
        shapes, places, present, body = geometry.describe(landmarks)
        if self.training:
            # Signers differ in where and how far they move, and consistently so within a clip.
            # Without the hands' shapes, places are all that there is to go by.
            shaped = landmarks[:, :, points.HANDS, 2].amax((1, 2)).clamp(min=_BARE_NOISE).reshape(-1, 1, 1, 1)
            places = places + torch.randn_like(places[:, :1, :1]) * self.place_noise * shaped
        hands = self.hand(torch.cat([shapes, places], dim=-1).flatten(1, 2))
        present = present.to(hands.dtype)
        hands = hands.reshape(landmarks.shape[0], -1, 2, hands.shape[-1]) * present
        mean = hands.sum(2) / present.sum(2).clamp(min=1)
        peak = functional.max_pool2d(with_past(hands, POOL - 1).permute(0, 3, 1, 2), (POOL, 2), stride=1)
        return self.join(torch.cat([mean, peak.permute(0, 2, 3, 1).flatten(2), body.to(hands.dtype)], dim=-1))


class VectorEncoder(nn.Module):
    """(batch, frames, size) features, on any scale, to (batch, frames, width)."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(size)
        self.project = nn.Sequential(Convolution(size, width), nn.GELU())

    def forward(self, features: Tensor) -> Tensor:
        return self.project(self.standardise(features.transpose(1, 2)).transpose(1, 2))


def frame_encoder(shape: tuple[int, ...], width: int, place_noise: float) -> nn.Module:
    return LandmarkEncoder(width, place_noise) if len(shape) == 2 else VectorEncoder(shape[0], width)
