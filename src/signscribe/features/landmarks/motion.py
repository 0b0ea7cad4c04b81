"""Detects cuts, and movement that no tracked person accounts for, from differences between thumbnails."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from signscribe.core.types import Pixels
from signscribe.features.landmarks.regions import Region

_THUMBNAIL_SIDE = 96
# A cell has changed if it differs by a quarter of its own level, within these limits.
_CHANGE_LEVEL_RANGE = (6, 16)
# A cut changes this fraction of the cells at once. A pan does too, but in one frame after another.
_CUT_FRACTION = 0.25
_MIN_MOVING_CELL_COUNT = 5
# Movement where a search found nobody, such as a shadow's, is ignored for a time that grows with
# each such search.
_SUPPRESSION_SECONDS = np.array([0.25, 2.0, 4.0])


class Capsule(NamedTuple):
    """All points within `radius` of the line from `start` to `end`, in pixels."""

    start: complex
    end: complex
    radius: float


class MotionDetector:
    """Compares each image of one stream with the one before. All images must have the same size."""

    def __init__(self) -> None:
        self.is_cut = False
        """Whether the latest image starts a new shot."""
        self._thumbnail: cv2.typing.MatLike | None = None
        self._changed = np.zeros((1, 1), np.uint8)
        self._suppressed_until = np.zeros((1, 1))
        self._search_counts = np.zeros((1, 1), int)
        self._changed_fraction = 0.0
        self._scale = 1.0

    def update(self, image: Pixels) -> None:
        self._scale = _THUMBNAIL_SIDE / max(image.shape[:2])
        height, width = (max(1, round(side * self._scale)) for side in image.shape[:2])
        # Averaging four samples for each cell suppresses noise, at a fraction of the cost of all pixels.
        thumbnail = cv2.resize(cv2.resize(image, (2 * width, 2 * height)), (width, height))
        if self._thumbnail is None:
            self._thumbnail = thumbnail
            self._suppressed_until = np.full((height, width), -math.inf)
            self._search_counts = np.zeros((height, width), int)
        difference = cv2.cvtColor(cv2.absdiff(thumbnail, self._thumbnail), cv2.COLOR_RGB2GRAY)
        self._thumbnail = thumbnail
        thresholds = (cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY) // 4).clip(*_CHANGE_LEVEL_RANGE)
        self._changed = (difference > thresholds).view(np.uint8)
        fraction = cv2.countNonZero(self._changed) / self._changed.size
        self.is_cut = fraction > max(_CUT_FRACTION, 2.5 * self._changed_fraction)
        self._changed_fraction = fraction

    def get_changed_fraction(self, center: complex, radius: float) -> float:
        """Return the fraction of a square that changed in the latest image, or 0 if it is outside."""
        left, right = (max(0, round((center.real + offset) * self._scale)) for offset in (-radius, radius))
        top, bottom = (max(0, round((center.imag + offset) * self._scale)) for offset in (-radius, radius))
        cells = self._changed[top : bottom + 1, left : right + 1]
        return int(np.count_nonzero(cells)) / max(1, cells.size)

    def take_unexplained_motion(self, time: float, explained: Iterable[Capsule]) -> Region | None:
        """Return a square around the largest moving area outside `explained`, and ignore it for a while."""
        moving = self._changed & (self._suppressed_until <= time)
        if cv2.countNonZero(moving) < _MIN_MOVING_CELL_COUNT:
            return None
        for start, end, radius in explained:
            thickness = min(max(1, round(2 * radius * self._scale)), 4 * _THUMBNAIL_SIDE)
            cv2.line(moving, self._to_cell(start), self._to_cell(end), (0,), thickness)
        if cv2.countNonZero(moving) < _MIN_MOVING_CELL_COUNT:
            return None
        _, labels, statistics, _ = cv2.connectedComponentsWithStats(
            cv2.dilate(moving, np.ones((7, 7), np.uint8))
        )
        cell_counts = np.bincount(labels[moving > 0].astype(np.intp))
        label = int(cell_counts.argmax())
        if cell_counts[label] < _MIN_MOVING_CELL_COUNT:
            return None
        cells = labels == label
        search_count = min(int(np.median(self._search_counts[cells])), len(_SUPPRESSION_SECONDS) - 1)
        self._suppressed_until[cells] = time + _SUPPRESSION_SECONDS[search_count]
        self._search_counts[cells] += 1
        left, top, width, height, _ = statistics[label].tolist()
        return Region(
            complex(left + width / 2, top + height / 2) / self._scale, max(width, height) / self._scale
        )

    def _to_cell(self, point: complex) -> tuple[int, int]:
        return round(point.real * self._scale), round(point.imag * self._scale)
