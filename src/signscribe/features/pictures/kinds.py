"""The settings of features that a picture encoder computes. The encoder is part of the model."""

import re
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from signscribe.core.types import Features, Flags, Floats, check_hop
from signscribe.features.resampling import Rate

NO_HANDS, STILL = "no hands were seen", "nothing moves in it"
RESNET_WIDTH = 512
CORRELATED_STAGES = 3
"""Each one lets a frame's vector depend on one more frame to either side."""
_CHUNK = 48
"""Frames that are encoded in one call."""

_C3D_VALUES = 2**26
"""About how many its first layer may hold in one call."""


def check_timm_name(name: str, setting: str) -> None:
    """Not a path, and not timm's `hf-hub:` form, so that opening a model never fetches anything."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{setting} must be a plain timm name, such as resnet18.a1_in1k, with no timm/")


class DetectorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Of a Faster R-CNN that finds hands."""

    backbone: str = "resnet18.tv_in1k"
    size: Annotated[int, Meta(ge=64, le=1024, multiple_of=32)] = 320
    """A picture's longer side is resized to this."""
    width: Annotated[int, Meta(ge=8, le=4096)] = 256
    """Of the two layers that judge a proposal."""

    def __post_init__(self) -> None:
        check_timm_name(self.backbone, "hands.network.backbone")


class FromPictures(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    rate: Rate = 30.0
    """The most frames a second. Training lowers it to the rate of its corpus."""
    size: Annotated[int, Meta(ge=32, le=1024)] = 224
    """The side of the square that the encoder sees."""
    margin: Annotated[int, Meta(ge=0, le=256)] = 0
    """Pictures are resized to `size` + `margin`, and then cropped."""

    @property
    def vector_rate(self) -> float:
        return self.rate

    def network_input(self, values: Floats) -> Floats:
        return values

    def active(self, features: Features) -> Flags:
        return np.ones(len(features.times), bool)

    def absence(self, features: Features) -> str:
        """A clip in which nothing moves has been cut to one frame."""
        return "" if len(features.times) > 1 else STILL


class FromBackbone(FromPictures, frozen=True):
    backbone: str = "resnet18.tv_in1k"

    def __post_init__(self) -> None:
        check_timm_name(self.backbone, "features.backbone")


class PictureFeatures(FromBackbone, frozen=True, tag="pictures"):
    """Any timm backbone, trained together with the network."""

    correlation: bool = True
    width: Annotated[int, Meta(ge=0, le=65536)] = 0
    """Of a frame's vector. Training sets it from the backbone."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.width,)

    @property
    def chunk(self) -> int:
        return 2 * _CHUNK if self.correlation else _CHUNK

    @property
    def halo(self) -> tuple[int, int]:
        """How many frames before and after a chunk its vectors depend on."""
        return (CORRELATED_STAGES, CORRELATED_STAGES) if self.correlation else (0, 0)

    def filled(self, frames: int) -> int:
        """The length that the encoder needs the last chunk to have."""
        return frames


class BackboneFeatures(FromBackbone, frozen=True, tag="backbones"):
    """CTM's frozen pair. Each frame has its 2D feature, then the 3D feature of the latest clip to start."""

    window: Annotated[int, Meta(ge=2, le=64)] = 8
    hop: Annotated[int, Meta(ge=1, le=64)] = 4
    layers: Literal[3, 4] = 4
    """With 3, both backbones stop a layer early, and give its maxima as well as its means."""
    clips: Literal["inflated", "kinetics-a", "kinetics-b"] = "inflated"
    """The 3D network, and for Hara et al.'s its type of shortcut. Training sets it from the weights."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_hop(self.hop, self.window)

    @property
    def shape(self) -> tuple[int, ...]:
        return (2 * RESNET_WIDTH,)

    @property
    def chunk(self) -> int:
        return -(-_CHUNK // self.hop) * self.hop

    @property
    def halo(self) -> tuple[int, int]:
        return 0, self.window - self.hop

    def filled(self, frames: int) -> int:
        return (frames - 1) // self.hop * self.hop + self.window


class ClipFeatures(FromPictures, frozen=True, tag="c3d"):
    """LS-HAN's frozen two-stream C3D. There is a vector for each clip, and not for each frame."""

    size: Annotated[int, Meta(ge=32, le=256)] = 227
    window: Annotated[int, Meta(ge=2, le=32)] = 16
    hop: Annotated[int, Meta(ge=1, le=32)] = 8
    channels: Annotated[int, Meta(ge=2, le=64)] = 64
    """Of the first convolution. The last has eight times as many."""
    width: Annotated[int, Meta(ge=8, le=4096)] = 4096
    """Of both fully connected layers."""
    hands_only: bool = False
    batch_norm: bool = False
    detector: DetectorSettings | None = None
    """Training sets it from `[hands]`. Without one, the hands' boxes come from their landmarks."""

    def __post_init__(self) -> None:
        check_hop(self.hop, self.window)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.width,)

    @property
    def vector_rate(self) -> float:
        return self.rate / self.hop

    @property
    def chunk(self) -> int:
        clips = min(_CHUNK // self.hop, _C3D_VALUES // (self.channels * self.window * self.size**2))
        return max(1, clips, -(-self.halo[0] // self.hop)) * self.hop

    @property
    def halo(self) -> tuple[int, int]:
        before = (self.window - self.hop) // 2
        return before, self.window - self.hop - before

    def filled(self, frames: int) -> int:
        return (frames - 1) // self.hop * self.hop + self.window

    def absence(self, features: Features) -> str:
        if not features.values.any():
            return NO_HANDS
        one_frame = features.shown is not None and np.ptp(features.shown[:-1]) < 1.5 / self.rate
        return STILL if one_frame else ""


PictureKind = PictureFeatures | BackboneFeatures | ClipFeatures
