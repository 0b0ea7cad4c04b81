"""The one owner of frame rate: which frames are measured, and how measurements reach a network's rate."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from signscribe.core import points
from signscribe.core.types import ROUNDING, Features, Flags, Floats, Integers

Rate = Annotated[float, Meta(ge=1, le=120)]
# Containers round timestamps, often to a millisecond, so a frame may come this share of a tick early.
_EARLY = 0.2
# A frame that shows for longer than this many seconds is a pause, not one end of a slow movement.
_LONGEST_BLEND = 0.25


class Metronome:
    """Picks the first frame of each 1/rate seconds, counting from the first frame that it is shown."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._origin: float | None = None
        self._tick = -1

    def due(self, time: float) -> bool:
        if self._origin is None:
            self._origin = time
        previous, self._tick = self._tick, self._tick_at(time - self._origin)
        return self._tick > previous

    def together(self, earlier: float, later: float) -> bool:
        """Whether it is already known that, with a frame at the earlier time, the later will not be due."""
        if self._origin is None or earlier < self._origin:
            return False
        return self._tick_at(earlier - self._origin) == self._tick_at(later - self._origin)

    def _tick_at(self, seconds: float) -> int:
        return math.floor(seconds * self._rate + _EARLY)


def frame_count(seconds: float, rate: float) -> int:
    return max(1, math.ceil(seconds * rate - _EARLY))


def grid(features: Features, rate: float) -> Floats:
    """Evenly spaced times from the first frame to the end."""
    return features.times[0] + np.arange(frame_count(features.duration, rate)) / rate


def skips(shown: Floats) -> Flags:
    """For each frame of `Features.shown` but the last, whether a stillness was cut out after it."""
    return shown[1:-1, 0] > shown[:-2, 1] + ROUNDING


def in_seconds(features: Features, spans: Integers | Floats, rate: float) -> Floats:
    """(count, 2) spans of the grid's frames, in the recording's time. None crosses skipped stillness."""
    if features.shown is None:
        return (features.times[0] + spans / rate).clip(max=features.end)
    shown = features.shown[:-1]
    edges = np.r_[0, np.flatnonzero(skips(features.shown)) + 1, len(shown)]
    first, last = (spans.astype(int) - [0, 1]).clip(0, len(shown) - 1).T
    stretch = np.searchsorted(edges, (first + last) // 2, "right")
    first, last = np.maximum(first, edges[stretch - 1]), np.minimum(last, edges[stretch] - 1)
    return np.column_stack([shown[first, 0], shown[last, 1]])


def sample(features: Features, times: Floats) -> Floats:
    """The features at other times, blended linearly from the frames on either side."""
    later = np.searchsorted(features.times, times).clip(max=len(features.times) - 1)
    earlier = np.maximum(later - 1, 0)
    gap = (features.times[later] - features.times[earlier]).clip(1e-9, _LONGEST_BLEND)
    place = later - (later - earlier) * ((features.times[later] - times) / gap).clip(0, 1)
    nearest = np.rint(place).astype(int)
    values = features.values[nearest]
    share = np.abs(place - nearest).astype(np.float32)
    if not len(blend := np.flatnonzero(share > 0.05)):
        return values
    near, far = values[blend], features.values[nearest[blend] + np.sign(place - nearest)[blend].astype(int)]
    if values.ndim == 3:
        _pair_hands(near, far)
    change = (far - near) * share[blend].reshape(-1, *[1] * (values.ndim - 1))
    values[blend] = near + np.where(np.isnan(change), 0, change)
    return values


def _pair_hands(near: Floats, far: Floats) -> None:
    """Give each hand in `near` the closer hand of `far`, so that one is never blended into the other."""
    ours = near[:, points.HANDS].reshape(-1, 2, 21, 2)[:, :, 9]
    theirs = far[:, points.HANDS].reshape(-1, 2, 21, 2)
    distance = np.abs(ours[:, :, None] - theirs[:, None, :, 9]).sum(-1)
    closer = np.where(np.isnan(distance), np.inf, distance).argmin(-1)
    paired = theirs[np.arange(len(far))[:, None], closer]
    # If both would go to the same hand, the further one has no partner and stays where it is.
    gap = np.take_along_axis(distance, closer[..., None], -1)[..., 0]
    paired[(closer == closer[:, ::-1]) & (gap > gap[:, ::-1])] = np.nan
    far[:, points.HANDS] = paired.reshape(-1, 42, 2)
