"""Finds the sentences in a recording, for a network that can only read one at a time."""

from collections.abc import Callable

import numpy as np

from signscribe.core.types import Features
from signscribe.features.kinds import FeatureKind, LandmarkFeatures
from signscribe.features.landmarks.movement import hands_move
from signscribe.features.resampling import grid, sample, skips

_PLACES = 6
"""Places for a cut, at most, within the length of the longest sentence."""
_PAUSE = 0.5
"""Seconds over which movement is averaged."""
_KEPT = 0.6
"""Seconds of rest on either side of a sentence."""


class Rest:
    """Where a recording's hands rest. Pictures have had their stillness cut already."""

    def __init__(self, kind: FeatureKind, features: Features) -> None:
        times, self._kept = grid(features, kind.vector_rate), round(_KEPT * kind.vector_rate)
        self._moving = np.arange(len(times))
        if isinstance(kind, LandmarkFeatures):
            moving = np.flatnonzero(hands_move(sample(features, times), kind.rate))
            # With no movement at all, the network says whether what is held is a sign.
            self._moving = moving if len(moving) else self._moving

    def trimmed(self, first: int, stop: int) -> tuple[int, int]:
        """That stretch of the grid, without long rest at its ends. It is empty if all of it is rest."""
        moving = self._moving[slice(*np.searchsorted(self._moving, (first, stop)))]
        if not len(moving):
            return first, first
        return max(first, int(moving[0]) - self._kept), min(stop, int(moving[-1]) + 1 + self._kept)


def split_sentences(
    kind: FeatureKind,
    features: Features,
    whole: tuple[int, int],
    longest: float,
    cost: Callable[[int, int], float],
) -> list[tuple[int, int]]:
    """The stretches, of that part of the features' grid, whose costs add up to least. Each is a sentence.

    A recording of up to `longest` seconds is one. Otherwise the cuts are chosen among its stillest places.
    """
    (first, last), most = whole, max(_PLACES, round(longest * kind.vector_rate))
    if last - first <= most:
        return [whole]
    inner = _still_places(kind, features, most // _PLACES)
    places, best = [first, *(place for place in inner if first < place < last), last], {first: (0.0, first)}
    for index, stop in enumerate(places[1:], 1):
        starts = (
            start for start in places[max(0, index - 2 * _PLACES) : index] if stop - start <= 1.5 * most
        )
        best[stop] = min((best[start][0] + cost(start, stop), start) for start in starts)
    pieces = [(best[last][1], last)]
    while (stop := pieces[-1][0]) > first:
        pieces.append((best[stop][1], stop))
    return pieces[::-1]


def _still_places(kind: FeatureKind, features: Features, apart: int) -> list[int]:
    """The stillest first, leaving out those that are too near to one already taken."""
    times = grid(features, kind.vector_rate)
    pieces = (times[start : start + 1025] for start in range(0, len(times) - 1, 1024))
    changes = (np.abs(np.diff(kind.network_input(sample(features, piece)), axis=0)) for piece in pieces)
    moved = np.concatenate([change.reshape(len(change), -1).mean(1) for change in changes])
    span = max(1, round(_PAUSE * kind.vector_rate))
    moved = np.convolve(np.pad(moved, span, "edge"), np.ones(span), "same")[span:-span]
    if features.shown is not None:
        moved[skips(features.shown)] = -1
    free, places = np.ones(len(times), bool), []
    free[:apart] = free[len(times) - apart + 1 :] = False
    for place in (np.argsort(moved, kind="stable") + 1).tolist():
        if free[place]:
            places.append(place)
            free[max(0, place - apart + 1) : place + apart] = False
    return sorted(places)
