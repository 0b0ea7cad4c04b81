"""Finds the sign in a clip of one sign, between the rests and the movements from and to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from signscribe.core import points
from signscribe.core.types import Features, Floats
from signscribe.features.resampling import grid, sample

_RATE = 30
_HANDS_PER_SHOULDER_WIDTH = 2.2
_LIFT, _WAIST = 0.4, 0.9
"""Shoulder widths: how far above a rest a sign is at least, and how far below the shoulders one surely is."""
_RISING, _SLOWED = 0.7, 0.3
"""A hand is on its way up at so many shoulder widths a second, until it has this share of its top speed."""
_LONGEST_LIFT = 0.35
"""As a share of the time for which the hands are up."""
_RESTED = 1 / 3


class Stance(NamedTuple):
    """Where the signer stands in a clip, in pixels."""

    chest: Floats
    width: float


class Phases(NamedTuple):
    """Times. Where a clip starts or ends within its sign, the two on that side are its edge."""

    lift: float
    start: float
    end: float
    rest: float

    @classmethod
    def whole(cls, features: Features) -> Phases:
        return cls(features.times[0], features.times[0], features.end, features.end)


def stance(landmarks: Floats) -> Stance | None:
    shoulders = landmarks[:, points.SHOULDERS]
    shoulders = shoulders[~np.isnan(shoulders).any((1, 2))]
    if not len(shoulders) or not (width := np.median(np.linalg.norm(np.diff(shoulders, axis=1), axis=-1))):
        return None
    return Stance(np.median(shoulders.mean(1), axis=0), float(width))


def unit_of(landmarks: Floats) -> float:
    """The shoulders' width, or the best stand-in for it."""
    if body := stance(landmarks):
        return body.width
    sizes = np.ptp(landmarks[:, points.HANDS].reshape(-1, 21, 2), axis=1).max(-1)
    if (sizes > 0).any():
        return float(np.median(sizes[sizes > 0])) * _HANDS_PER_SHOULDER_WIDTH
    seen = landmarks[~np.isnan(landmarks[..., 0])]
    return float(np.ptp(seen, axis=0).max(initial=1)) / 2 if len(seen) else 1.0


def phases(features: Features) -> Phases:
    """A rest is told by the hands' being out of view, or low. A held letter has none, and stays whole."""
    times = grid(features, _RATE)
    heights, waist = _heights(sample(features, times))
    if np.isnan(heights).all():
        return Phases.whole(features)
    # One end may be low because the sign starts there, but hardly both.
    low = np.nan_to_num(heights[[0, -1]], nan=-np.inf)
    lifted = low < np.nanmax(heights) - _LIFT
    resting = np.isinf(low) | (lifted & (lifted.all() | (low < waist)))
    (lift, start), (rest, end) = (
        _way_up(side) if rests else (0, 0)
        for side, rests in zip((heights, heights[::-1]), resting, strict=True)
    )
    most = _LONGEST_LIFT * (len(times) - lift - rest)
    before, after = np.array([[lift, min(start, lift + most)], [min(end, rest + most), rest]]) / _RATE
    return Phases(*(times[0] + before), *(features.end - after))


def phases_of_all(clips: Iterable[Features]) -> list[Phases]:
    """For one signer's clips. If few seem to have a rest, those are the tracker's or the sign's doing."""
    found = [(phases(features), Phases.whole(features)) for features in clips]
    rested = sum(not np.allclose(own, whole) for own, whole in found) >= _RESTED * len(found)
    return [own if rested else whole for own, whole in found]


def _heights(landmarks: Floats) -> tuple[Floats, float]:
    """Of the higher hand in each frame, and of the waist, in shoulder widths."""
    hands, body = landmarks[:, points.HANDS].reshape(-1, 2, 21, 2), stance(landmarks)
    wrists = np.where(np.isnan(hands[:, :, 0, 1]), landmarks[:, points.WRISTS, 1], hands[:, :, 0, 1])
    waist = -body.chest[1] / body.width - _WAIST if body else -np.inf
    return -np.fmin(*wrists.T) / unit_of(landmarks), waist


def _way_up(heights: Floats) -> tuple[int, int]:
    """The frames at which a hand leaves its rest, and first slows down."""
    first = int(np.flatnonzero(~np.isnan(heights))[0])
    speeds = np.nan_to_num(np.diff(heights, append=np.nan)) * _RATE
    risen = np.flatnonzero(heights > heights[first] + _LIFT / 2)
    if not len(risen) or (first and risen[0] > first + _RATE / 3):
        return first, first
    lift = start = int(risen[0]) - 1
    while lift > first and speeds[lift - 1] > _RISING:
        lift -= 1
    while speeds[start] > max(0, _SLOWED * speeds[lift : start + 1].max()):
        start += 1
    return lift, start
