"""Joins detections into a left and a right hand, and tracks a hand wherever the detector fails."""

from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from signscribe.core.types import Floats, Pixels
from signscribe.features.hands.compressive import CompressiveTracker
from signscribe.features.hands.detection import scaled

_CANDIDATES = 4
_ANOTHER_HAND = 2
"""A box more than this many of its sides from the only known hand is the other one."""


class Sighting(NamedTuple):
    pixels: Pixels
    boxes: Floats
    """The (hands, 4) detections that are sure enough, best first. There may be none."""
    middle: float
    """The x of the signer's middle."""
    scale: float = 1.0
    """Tracking reaches a fixed number of pixels, so it runs on pictures scaled by this."""


def follow(sightings: Iterable[Sighting]) -> Floats:
    """(frames, 2, 4) boxes, NaN until that hand is first detected.

    A signer faces the camera, so when both hands are first seen, the one on the picture's left is their
    right. After that each detection goes to the hand that was nearest to it.
    """
    hands, found = np.full((2, 4), np.nan), []
    trackers: dict[int, tuple[CompressiveTracker, float]] = {}
    previous = None
    for sighting in sightings:
        detected = _assign(hands, sighting.boxes[:_CANDIDATES], sighting.middle)
        for side in range(2):
            if side in detected:
                hands[side] = detected[side]
                trackers.pop(side, None)
            elif previous and not np.isnan(hands[side, 0]):
                if side not in trackers:
                    scale = previous.scale
                    trackers[side] = CompressiveTracker(_grey(previous, scale), hands[side] * scale), scale
                tracker, scale = trackers[side]
                hands[side] = tracker.push(_grey(sighting, scale)) / scale
        found.append(hands.copy())
        previous = sighting
    boxes = np.array(found)
    # The side of a lone first hand was a guess, which the first pair overrules.
    middles = _centres(boxes[~np.isnan(boxes).any((1, 2))])[..., 0]
    return boxes[:, ::-1] if len(middles) and middles[0, 0] < middles[0, 1] else boxes


def _grey(sighting: Sighting, scale: float) -> Pixels:
    return np.asarray(cv2.cvtColor(scaled(sighting.pixels, scale), cv2.COLOR_RGB2GRAY), np.uint8)


def _centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def _assign(hands: Floats, boxes: Floats, middle: float) -> dict[int, Floats]:
    """By side, as many of the boxes as there are hands for."""
    if not len(boxes):
        return {}
    if len(boxes) == 1 and np.isnan(hands).all():
        return {int(_centres(boxes[0])[0] < middle): boxes[0]}
    distances = np.linalg.norm(_centres(hands)[:, None] - _centres(boxes), axis=-1)
    # One cost for every box, so that of equal choices the first, which has the best scores, is taken.
    costs = np.nan_to_num(distances, nan=_ANOTHER_HAND * (boxes[0, 2:] - boxes[0, :2]).max())
    if len(boxes) == 1:
        return {int(costs.argmin()): boxes[0]}
    chosen = min(permutations(range(len(boxes)), 2), key=lambda pair: costs[(0, 1), pair].sum())
    return {side: boxes[index] for side, index in enumerate(chosen)}
