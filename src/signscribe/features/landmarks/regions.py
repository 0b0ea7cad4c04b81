"""The tilted squares that the networks look at. Points are complex here: x + iy, in pixels, y down.

The proportions are those of MediaPipe's own graphs, because the networks were trained on such crops.
"""

from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from signscribe.core.types import Pixels
lazy from signscribe.media.exposure import compute_gain

Points = NDArray[np.complexfloating]
_NOISE = 20
"""Grey levels."""
_PALM = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


class Region(NamedTuple):
    centre: complex
    across: complex
    """From the square's left edge to its right edge."""

    @classmethod
    def upright(cls, centre: complex, up: complex, size: float) -> Region:
        """The square whose top lies in the direction `up`."""
        return cls(complex(centre), complex(1j * _direction(up) * max(size, 1)))

    @classmethod
    def whole(cls, pixels: Pixels) -> Region:
        height, width = pixels.shape[:2]
        return cls(complex(width, height) / 2, max(width, height))

    @property
    def size(self) -> float:
        return abs(self.across)

    def raised(self, share: float) -> Region:
        return Region(self.centre - 1j * self.across * share, self.across)

    def scaled(self, factor: float) -> Region:
        return Region(self.centre, self.across * factor)

    def crop(self, pixels: Pixels, side: int, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        """(1, side, side, 3)."""
        step = self.across / side
        corner = self.centre - self.across * (0.5 + 0.5j)
        matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(pixels, matrix, (side, side), flags=flags, borderMode=border), np.uint8
        )[None]

    def to_picture(self, points: Points, side: int) -> Points:
        """Points of a crop, back in the picture."""
        return self.centre + (points / side - (0.5 + 0.5j)) * self.across


class Glance:
    """A thumbnail of a region, for telling cheaply whether anything in it has moved since."""

    def __init__(self, pixels: Pixels, region: Region) -> None:
        self._region = region
        self._thumbnail = self._shrunk(pixels)
        self._threshold = _NOISE / compute_gain(np.asarray(self._thumbnail, np.uint8))

    def _shrunk(self, pixels: Pixels) -> MatLike:
        return cv2.resize(self._region.crop(pixels, 64)[0], (16, 16), interpolation=cv2.INTER_AREA)

    def covers(self, region: Region) -> bool:
        return abs(region.centre - self._region.centre) < 0.2 * self._region.size

    def unchanged(self, pixels: Pixels) -> bool:
        """A cell is about a finger wide, so one moving finger counts and the camera's noise does not."""
        return cv2.norm(self._shrunk(pixels), self._thumbnail, cv2.NORM_INF) < self._threshold


def _direction(vector: complex) -> complex:
    return vector / abs(vector) if vector else -1j


def _around(points: Points, up: complex, scale: float) -> Region:
    """The tightest square about the points, enlarged."""
    turn = 1j * _direction(up)
    level = points / turn
    low, high = complex(level.real.min(), level.imag.min()), complex(level.real.max(), level.imag.max())
    return Region.upright((low + high) / 2 * turn, up, max((high - low).real, (high - low).imag) * scale)


def around_body(hips: complex, above_head: complex) -> Region:
    return Region.upright(hips, above_head - hips, 2.5 * abs(above_head - hips))


def around_face(body: Points) -> Region:
    """From the body network's nose, eyes, ears and mouth."""
    return _around(body[:11], -1j * (body[2] - body[5]), 1.8).scaled(1.05)


def around_mesh(mesh: Points) -> Region:
    return _around(mesh, -1j * (mesh[263] - mesh[33]), 1.5)


def around_hand(hand: Points) -> Region:
    knuckles = (hand[5] + hand[13]) / 4 + hand[9] / 2
    return _around(hand[_PALM], knuckles - hand[0], 2).raised(0.05)


def beyond_wrist(wrist: complex, pinky: complex, index: complex) -> Region:
    """A rough place for a hand, from the body network's three points on it."""
    middle = (2 * index + pinky) / 3
    return Region.upright(middle, middle - wrist, 2 * abs(middle - wrist)).raised(0.1).scaled(2.7)
