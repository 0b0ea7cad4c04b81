"""What a hand detector is given and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from signscribe.core.types import Floats, Pixels
from signscribe.features.pictures.resizing import resized

OUTPUTS = ("boxes", "scores")
BORDER = 114
"""The grey that fills the square around a picture."""
_SUPPRESSED, _AVERAGED = 0.35, 0.5
"""Intersections over union."""
_UNLIKELY = 0.05
"""A box with no higher score is no detection."""


@dataclass(frozen=True)
class Detector:
    size: int
    run: Callable[[NDArray[Any]], dict[str, Floats]]
    """Takes (1, size, size, 3) RGB bytes, and gives the `OUTPUTS`."""

    def __call__(self, pixels: Pixels) -> tuple[Floats, Floats]:
        """(hands, 4) boxes in the picture's own pixels, and their scores, best first."""
        height, width = pixels.shape[:2]
        small = scaled(pixels, self.size / max(height, width))
        right, below = self.size - small.shape[1], self.size - small.shape[0]
        square = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(BORDER,) * 3)
        boxes, scores = map(self.run(square[None]).__getitem__, OUTPUTS)
        boxes = (boxes * max(height, width) / self.size).clip(0, [width, height] * 2)
        real = (scores > _UNLIKELY) & ((boxes[:, 2:] - boxes[:, :2]).min(1) >= 1)
        kept = [n for n in np.argsort(-scores, kind="stable") if real[n]]
        return _merged(boxes[kept], scores[kept])


def _merged(boxes: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Of boxes that are best first, each suppresses those that it overlaps and is averaged with them."""
    overlap, kept = overlaps(boxes, boxes), list[int]()
    for index in range(len(boxes)):
        kept += [index] if (overlap[index, kept] < _SUPPRESSED).all() else []
    weights = (overlap[kept] >= _AVERAGED) * scores
    return weights @ boxes / weights.sum(1, keepdims=True), scores[kept]


def scaled(pixels: Pixels, factor: float) -> Pixels:
    height, width = (max(1, round(side * factor)) for side in pixels.shape[:2])
    return resized(pixels, width, height)


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union, for each of (n, 4) boxes with each of (m, 4)."""
    corners = np.maximum(first[:, None, :2], second[:, :2]), np.minimum(first[:, None, 2:], second[:, 2:])
    shared = (corners[1] - corners[0]).clip(0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(-1) for boxes in (first, second)]
    return shared / (areas[0][:, None] + areas[1] - shared)


def average_precision(found: list[tuple[Floats, Floats]], marked: list[Floats]) -> float:
    """AP50 as PASCAL VOC has computed it since 2010, from each picture's detections, best first."""
    judged = []
    for (boxes, scores), truth in zip(found, marked, strict=True):
        taken = set()
        for score, overlap in zip(scores, overlaps(boxes, truth), strict=True):
            hit = overlap.max(initial=0) >= 0.5 and overlap.argmax() not in taken
            taken |= {overlap.argmax()} if hit else set()
            judged.append((score, hit))
    hits = np.array([hit for _, hit in sorted(judged, key=lambda pair: -pair[0])], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(1, sum(map(len, marked))))
