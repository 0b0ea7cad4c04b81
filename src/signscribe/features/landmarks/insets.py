"""Finds the lower border of an inset, or of a call's tile, around a person.

The body network takes what lies below that border for more of the body, and invents arms and hands there.
"""

import numpy as np

from signscribe.core import points
from signscribe.core.types import Floats, Pixels
from signscribe.features.landmarks.body import get_chest_position, get_shoulder_width
from signscribe.features.landmarks.networks import Measurement

_SAMPLE_COUNT = 40
_MIN_EDGE_LEVELS = 12
# A border is an edge along this fraction of exactly one row or column, which filmed edges seldom are.
_NEW_BORDER_FRACTION = 0.87
# One that is already known may be partly hidden by matching colours.
_KNOWN_BORDER_FRACTION = 0.6
# In shoulder widths from the chest: the rows to search, their half length, and how far a side border can be.
_ROW_RANGE = (0.5, 2.5)
_HALF_ROW_LENGTH = 0.85
_MAX_SIDE_DISTANCE = 3


def find_inset_bottom(image: Pixels, body: Measurement, known_bottom: int | None) -> int | None:
    """Return the number of rows above the lower border of `body`'s inset, or None if it has none."""
    chest, width = get_chest_position(body), get_shoulder_width(body)
    first_row, last_row = (max(0, round(chest.imag + distance * width)) for distance in _ROW_RANGE)
    columns = _sample_indices(
        chest.real - _HALF_ROW_LENGTH * width, chest.real + _HALF_ROW_LENGTH * width, image.shape[1]
    )
    fractions = _measure_edge_fractions(image[first_row:last_row, columns])
    if (
        known_bottom
        and 0 <= known_bottom - first_row < len(fractions)
        and fractions[known_bottom - first_row] >= _KNOWN_BORDER_FRACTION
    ):
        return known_bottom
    if not len(candidates := np.flatnonzero(fractions >= _NEW_BORDER_FRACTION)):
        return None
    bottom = first_row + int(candidates[0])
    # A caption bar or a table has no side border that rises past the head.
    rows = _sample_indices(body.points[points.NOSE].imag - 0.3 * width, bottom - 1, len(image))
    left, right = (max(0, round(chest.real + side * _MAX_SIDE_DISTANCE * width)) for side in (-1, 1))
    side_fractions = _measure_edge_fractions(image[rows, left:right].swapaxes(0, 1))
    return bottom if bottom and (side_fractions >= _NEW_BORDER_FRACTION).any() else None


def _sample_indices(start: float, stop: float, length: int) -> list[int]:
    return np.linspace(start, stop, _SAMPLE_COUNT).clip(0, length - 1).astype(int).tolist()


def _measure_edge_fractions(lines: Pixels) -> Floats:
    """Return the fraction of each of (lines, samples, 3) `lines` that differs from the next but one."""
    differences = np.abs(lines[2:].astype(np.int16) - lines[:-2]).max(-1, initial=0)
    return (differences > _MIN_EDGE_LEVELS).mean(1)
