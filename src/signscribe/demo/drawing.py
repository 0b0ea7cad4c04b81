"""Draws the signer around their landmarks."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from signscribe.core import points as layout
from signscribe.core.types import Pixels
from signscribe.demo.motion import SIDE, Colour, Performance, Signer
from signscribe.features.landmarks.regions import Points

_BITS = 3
"""OpenCV takes fractions of a pixel as this many extra bits."""


def pictures(performance: Performance) -> Iterator[Pixels]:
    """(SIDE, SIDE, 3) RGB, one for each frame."""
    signer = performance.signer
    light = np.linspace(1.06, 0.86, SIDE)[:, None, None] * np.ones((1, SIDE, 1))
    backdrop = (light * signer.backdrop).clip(0, 255).astype(np.uint8)
    for frame in performance.landmarks:
        points = frame[:, 0] + 1j * frame[:, 1]
        pen = _Pen(backdrop.copy(), signer.width)
        _trunk(pen, points, signer)
        _head(pen, points, signer)
        for side, hand in enumerate((points[layout.LEFT_HAND], points[layout.RIGHT_HAND])):
            shoulder, elbow = points[layout.SHOULDERS][side], points[layout.ELBOWS][side]
            pen.limb([shoulder + 0.04j * signer.width, elbow], 0.25, signer.shirt)
            pen.limb([elbow, hand[0]], 0.16, signer.skin)
            _hand(pen, hand, signer.skin)
        yield pen.canvas


def _shade(colour: Colour, light: float) -> list[float]:
    return [min(255, channel * light) for channel in colour]


def _fixed(points: Points | list[complex]) -> np.ndarray:
    return np.rint(np.stack([np.real(points), np.imag(points)], -1) * 2**_BITS).astype(np.int32)


class _Pen:
    """Takes places in pixels and thicknesses in shoulder widths."""

    def __init__(self, canvas: Pixels, unit: float) -> None:
        self.canvas, self.unit = canvas, unit

    def line(
        self, points: Points | list[complex], thickness: float, colour: Colour, light: float = 1
    ) -> None:
        width = max(1, round(thickness * self.unit))
        cv2.polylines(self.canvas, [_fixed(points)], False, _shade(colour, light), width, cv2.LINE_AA, _BITS)

    def limb(self, points: Points | list[complex], thickness: float, colour: Colour) -> None:
        """A capsule, dark at its edges and light along its middle."""
        for share, light in ((1, 0.68), (0.78, 0.92), (0.4, 1.04)):
            self.line(points, thickness * share, colour, light)

    def patch(self, points: Points | list[complex], colour: Colour, light: float = 1) -> None:
        cv2.fillPoly(self.canvas, [_fixed(points)], _shade(colour, light), cv2.LINE_AA, _BITS)

    def oval(self, centre: complex, radii: complex, colour: Colour, light: float = 1) -> None:
        middle, axes = _fixed([centre, radii * self.unit]).tolist()
        cv2.ellipse(self.canvas, middle, axes, 0, 0, 360, _shade(colour, light), -1, cv2.LINE_AA, _BITS)


def _trunk(pen: _Pen, points: Points, signer: Signer) -> None:
    chest = complex(points[layout.SHOULDERS].mean())
    half = np.array([0.14 - 0.16j, 0.52 - 0.06j, 0.48 + 0.7j, 0.44 + 1.5j, 0.5 + 2.4j])
    pen.patch(chest + np.concatenate([half, -half.conj()[::-1]]) * pen.unit, signer.shirt)
    pen.line([chest - 0.4j * pen.unit, chest - 0.14j * pen.unit], 0.24, signer.skin, 0.85)


def _head(pen: _Pen, points: Points, signer: Signer) -> None:
    nose, unit, face = points[layout.NOSE], pen.unit, points[layout.FACE]
    pen.oval(nose - 0.17j * unit, 0.3 + 0.32j, signer.hair)
    for ear in points[7:9]:
        pen.oval(ear, 0.04 + 0.07j, signer.skin, 0.88)
    pen.oval(nose - 0.05j * unit, 0.265 + 0.33j, signer.skin, 0.9)
    pen.oval(nose - 0.06j * unit, 0.23 + 0.3j, signer.skin)
    pen.oval(nose - 0.36j * unit, 0.22 + 0.09j, signer.hair)
    for eye in points[[2, 5]]:
        pen.oval(eye, 0.052 + 0.026j, (245, 245, 240))
        pen.oval(eye, 0.024 + 0.026j, (44, 30, 24))
    for brow in (face[16:21], face[21:26]):
        pen.line(brow, 0.018, signer.hair)
    pen.line(nose + np.array([-0.04, 0.015j, 0.04]) * unit, 0.016, signer.skin, 0.68)
    pen.patch(face[:8], (176, 84, 84))
    pen.line(face[[8, 12]], 0.008, (96, 36, 40))


def _hand(pen: _Pen, hand: Points, skin: Colour) -> None:
    across = (hand[17] - hand[5]) * 0.22
    palm = [hand[0], hand[1], hand[5], hand[9], hand[13], hand[17], hand[0] + across, hand[0]]
    pen.line(palm, 0.075, skin, 0.72)
    for root in (17, 13, 9, 5):
        pen.limb(hand[root : root + 4], 0.062, skin)
    pen.line(palm, 0.055, skin, 0.95)
    pen.patch(palm, skin)
    pen.line([(hand[2] + hand[5]) / 2, (hand[0] + hand[9]) / 2 - across * 0.4, hand[0]], 0.007, skin, 0.82)
    # Whatever is curled in front of the palm is drawn over it.
    for root in (17, 13, 9, 5):
        if abs(hand[root + 3] - hand[0]) < 1.3 * abs(hand[root] - hand[0]):
            for bone in pairwise(hand[root + 1 : root + 4]):
                pen.limb(list(bone), 0.062, skin)
    pen.line(hand[1:3], 0.085, skin, 0.97)
    pen.limb(hand[2:5], 0.068, skin)
