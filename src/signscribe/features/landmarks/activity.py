"""Scores how much one person's hands move as they do in signing."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from signscribe.core import points
from signscribe.core.types import Floats

# Hands are compared with where they were this long before. From frame to frame, jitter would dominate.
_LAG_SECONDS = 0.18
_PALM_LENGTHS_PER_SHOULDER_WIDTH = 3.5
# Displacements within the lag, in shoulder widths, that score 0 and 1: of the hand, and of its fingers on it.
_MOVEMENT_RANGE = (0.04, 0.2)
_SHAPE_CHANGE_RANGE = (0.025, 0.08)
# Distances below the shoulders, in shoulder widths, between which a hand goes from signing space to the lap.
_HEIGHT_RANGE = (0.8, 1.4)
_LAP_WEIGHT = 0.15
_APPEARANCE_SCORE = 0.3


def to_complex(landmarks: Floats) -> NDArray[np.complexfloating]:
    """Return (..., points) x + iy from (..., points, 2 or more) `landmarks`."""
    return landmarks[..., 0] + 1j * landmarks[..., 1]


class ActivityMeter:
    """Takes one person's frames in order."""

    def __init__(self) -> None:
        self._history: deque[tuple[float, NDArray[np.complexfloating]]] = deque()

    def measure(self, time: float, landmarks: Floats) -> float:
        """Return a score from 0 (at rest, or no hands) to 1 for (points, 2 or more) `landmarks`."""
        all_points = to_complex(landmarks)
        hands = all_points[points.HANDS].reshape(2, 21)
        hands = hands[~np.isnan(hands).any(1)]
        left, right = all_points[points.SHOULDERS]
        chest, has_body = (left + right) / 2, abs(left - right) > 0
        while len(self._history) > 1 and self._history[1][0] <= time - _LAG_SECONDS:
            self._history.popleft()
        self._history.append((time, hands))
        if not len(hands):
            return 0.0
        hand_based_width = _PALM_LENGTHS_PER_SHOULDER_WIDTH * np.abs(hands[:, 9] - hands[:, 0]).max()
        width = max(abs(left - right), 0.8 * hand_based_width) if has_body else max(hand_based_width, 1e-6)

        scores = np.full(len(hands), _APPEARANCE_SCORE)
        if len(earlier_hands := self._history[0][1]):
            # Either earlier hand will do, since trackers swap them.
            shifts = (hands[:, None] - earlier_hands) / width
            shifts = shifts[np.arange(len(hands)), np.abs(shifts).mean(-1).argmin(1)]
            movement = np.interp(np.abs(shifts).mean(1), _MOVEMENT_RANGE, (0, 1))
            finger_shifts = np.abs(shifts - shifts.mean(1, keepdims=True)).mean(1)
            scores = (movement + np.interp(finger_shifts, _SHAPE_CHANGE_RANGE, (0, 1))) / 2
        if has_body:
            # Down is away from the nose, so that sideways footage scores the same.
            down = chest - all_points[points.NOSE]
            down = down / abs(down) if abs(down) > 0 else 1j
            scores *= np.interp(((hands[:, 9] - chest) / down).real / width, _HEIGHT_RANGE, (1, _LAP_WEIGHT))
        return float(scores.max())
