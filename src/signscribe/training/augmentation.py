"""Random changes to a clip that leave its sentence the same."""

from typing import Annotated, NamedTuple

import cv2
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.random import Generator

from signscribe.core import points
from signscribe.core.types import Features, Floats, Pixels
from signscribe.features.pictures.kinds import ClipFeatures, PictureKind
from signscribe.features.resampling import grid, sample

Chance = Annotated[float, Meta(ge=0, le=1)]


class AugmentationSettings(Struct, frozen=True, forbid_unknown_fields=True):
    speed: Annotated[float, Meta(ge=1, le=4)] = 1.4
    """Clips play up to this many times faster or slower."""
    low_rate: Chance = 0.1
    """Of being filmed at 5 to 12 frames a second."""
    rotation: Annotated[float, Meta(ge=0, le=180)] = 15.0
    """Degrees, for the whole picture and again for each hand."""
    stretch: Annotated[float, Meta(ge=0, le=1)] = 0.2
    """Relative change of proportions: of the picture, and again of the hands."""
    camera: Chance = 0.5
    """For landmarks, the share of both that the whole picture gets."""
    sway: Annotated[float, Meta(ge=0, le=1)] = 0.045
    """How far a hand wanders from its path, in shoulder widths."""
    jitter: Annotated[float, Meta(ge=0, le=1)] = 0.06
    """Error of a hand's points, in hand radii."""
    gaps: Chance = 0.1
    """The share of frames in which a hand is lost."""
    garble: Chance = 0.1
    """The share of frames in which a hand is in the right place, but has a wrong shape."""
    one_hand: Chance = 0.4
    """Of the tracker's losing one of two hands for long stretches."""
    no_body: Chance = 0.15
    no_face: Chance = 0.5
    recombine: Chance = 0.5
    """Of being replaced by a new sentence, spliced from the same signer's signs."""
    idle: Chance = 0.03
    """Of being replaced by a clip in which nobody signs."""
    stray: Chance = 0.03
    """Of being replaced by made-up signs, which must give no gloss. With 0, idle hands do not fidget."""
    flip: Chance = 0.0
    """Of a picture's being mirrored."""
    light: Annotated[float, Meta(ge=0, le=1)] = 0.0
    """Relative change of a picture's gamma and brightness."""
    views: Annotated[int, Meta(ge=0, le=100)] = 0
    """Augmented copies of each training clip that frozen backbones also measure."""

    def halved(self) -> AugmentationSettings:
        names = ("rotation", "stretch", "sway", "garble", "one_hand", "stray")
        return replace(self, speed=self.speed**0.5, **{name: getattr(self, name) / 2 for name in names})


def retime(
    features: Features, rate: float, at_least: int, settings: AugmentationSettings, rng: Generator
) -> Floats:
    """Sample the clip at an uneven, random speed, in `at_least` frames or more."""
    whole_frames = features.shown is not None  # A blend of two pictures is a double exposure.
    if rng.random() < settings.low_rate:
        kept = np.arange(features.times[0], features.end, 1 / rng.uniform(5, 12))
        if len(kept) >= 2 * at_least:
            kept = _nearest(features, kept) if whole_frames else kept
            features = Features(sample(features, kept), kept, features.end)
    if settings.speed == 1 and len(times := grid(features, rate)) >= at_least:
        return sample(features, _nearest(features, times) if whole_frames else times)
    count = max(at_least, 1, round(features.duration * rate * settings.speed ** rng.uniform(-1, 1)))
    knots = 2 + int(features.duration * 2)
    pace = settings.speed ** rng.uniform(-0.6, 0.6, knots)
    elapsed = np.interp(np.linspace(0, knots - 1, count), np.arange(knots), pace).cumsum()
    share = (elapsed - elapsed[0] * rng.random()) / elapsed[-1]
    times = features.times[0] + share * features.duration
    # Blending would smooth away the tracker's noise, which the network must meet, so snap to near frames.
    nearest = _nearest(features, times)
    return sample(features, np.where(whole_frames | (np.abs(nearest - times) <= 0.3 / rate), nearest, times))


def _nearest(features: Features, times: Floats) -> Floats:
    return features.times[
        np.rint(np.interp(times, features.times, np.arange(len(features.times)))).astype(int)
    ]


def idle(frames: Floats, rng: Generator) -> Floats:
    """A clip as long as this one that stays at one of its frames: any, but mostly the first or last."""
    return np.repeat(frames[[rng.choice([0, -1, int(rng.integers(len(frames)))])]], len(frames), axis=0)


def _linear_maps(count: int, settings: AugmentationSettings, rng: Generator) -> Floats:
    """(count, 2, 2) random rotations with stretch and shear."""
    angle = np.radians(settings.rotation) * rng.uniform(-1, 1, count)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).transpose(2, 0, 1)
    warp = np.eye(2) + settings.stretch * rng.uniform(-1, 1, (count, 2, 2)) * [[1, 0.5], [0.5, 1]]
    return (warp @ turn).astype(np.float32)


class PictureChange(NamedTuple):
    """Another camera for a whole clip: it takes pictures with their margin to pictures of `size`."""

    size: int
    warp: list[list[float]]
    """2 × 3, from the old pixels to the new."""
    gamma: float
    gain: float

    @classmethod
    def random(cls, kind: PictureKind, settings: AugmentationSettings, rng: Generator) -> PictureChange:
        linear = _linear_maps(1, settings, rng)[0] * [[-1 if rng.random() < settings.flip else 1], [1]]
        middle = (kind.size - 1) / 2
        warp = np.column_stack([linear, middle - linear @ (middle + rng.integers(0, kind.margin + 1, 2))])
        return cls(
            kind.size, warp.tolist(), *((1 + settings.light) ** rng.uniform([-1, -0.5], [1, 0.5])).tolist()
        )

    def __call__(self, pictures: Pixels) -> Pixels:
        levels = (
            ((np.arange(256) / 255) ** self.gamma * self.gain * 255).round().clip(0, 255).astype(np.uint8)
        )
        warp, sides = np.array(self.warp), (self.size, self.size)
        warped = (
            cv2.warpAffine(picture, warp, sides, borderMode=cv2.BORDER_REPLICATE) for picture in pictures
        )
        return np.array([cv2.LUT(picture, levels) for picture in warped], np.uint8)


class PartsChange(NamedTuple):
    """The same for pictures in three parts. Each hand's patch is framed anew, and a mirror swaps them."""

    changes: list[PictureChange]
    sources: tuple[int, int, int]

    def __call__(self, pictures: Pixels) -> Pixels:
        return np.stack([change(pictures[:, part]) for change, part in zip(*self, strict=True)], axis=1)


def random_change(
    kind: PictureKind, settings: AugmentationSettings, rng: Generator
) -> PictureChange | PartsChange:
    if not isinstance(kind, ClipFeatures):
        return PictureChange.random(kind, settings, rng)
    flipped = rng.random() < settings.flip
    changes = [PictureChange.random(kind, replace(settings, flip=float(flipped)), rng) for _ in range(3)]
    return PartsChange(changes, (0, 2, 1) if flipped else (0, 1, 2))


def _mistrack(hands: Floats, settings: AugmentationSettings, rng: Generator) -> None:
    """Give (frames, 2, 21, 2) hands a poor tracker's faults, in place."""
    frames = len(hands)
    if settings.garble:
        when, side = np.nonzero(rng.random((frames, 2)) < settings.garble * 2 * rng.random())
        right, other = hands[when, side], hands[rng.integers(frames, size=len(when)), side]
        warps = rng.normal(0, 0.55, (len(when), 2, 2)).astype(np.float32)
        wrong = right[:, 9:10] + (other - other[:, 9:10]) @ warps
        hands[when, side] = np.where(np.isnan(wrong), right, wrong)
    for one in range(2):
        for start in np.flatnonzero(rng.random(frames) < settings.gaps / 3):
            hands[start : start + rng.integers(1, 6), one] = np.nan
    if settings.one_hand and rng.random() < settings.one_hand:
        both, lower = np.isnan(hands[:, :, 0, 0]).sum(1) == 0, hands[:, :, 9, 1].argmax(1)
        for start in np.flatnonzero(rng.random(frames) < 0.07):
            when = start + np.flatnonzero(both[start : start + rng.integers(4, 24)])
            both[when] = False
            hands[when, lower[when] if rng.random() < 0.7 else rng.integers(2, size=len(when))] = np.nan


def vary_landmarks(clip: Floats, settings: AugmentationSettings, rng: Generator) -> Floats:
    """Another build, camera and tracker for (frames, points, 2) landmarks."""
    frames = len(clip)
    picture, hand_map = _linear_maps(2, settings, rng)
    picture = picture * settings.camera + np.eye(2, dtype=np.float32) * (1 - settings.camera)
    clip = (clip.reshape(-1, 2) @ picture).reshape(clip.shape)

    hands = clip[:, points.HANDS].reshape(frames, 2, 21, 2)
    centre = hands[:, :, 9:10]
    shape = np.where(np.isnan(centre), 0, hands - centre)
    radius = np.sqrt(np.square(np.nan_to_num(shape)).mean((2, 3), keepdims=True) * 2)
    # A signer's own way of holding each finger lasts the whole clip; the tracker's error does not.
    error = rng.standard_normal((21, 2), np.float32) + rng.standard_normal((frames, 1, 21, 2), np.float32)
    varied = (shape.reshape(-1, 2) @ hand_map).reshape(shape.shape) + error * settings.jitter * radius
    hands = hands + varied - shape + radius * settings.stretch * rng.standard_normal(2, np.float32)

    _mistrack(hands, settings, rng)
    clip[:, points.HANDS] = hands.reshape(frames, 42, 2)
    # A corpus without hand points has only the body to learn from.
    if rng.random() < settings.no_body and not np.isnan(hands).all():
        clip[:, : points.HANDS.start] = np.nan
    if rng.random() < settings.no_face:
        clip[:, points.FACE] = np.nan
    return clip
