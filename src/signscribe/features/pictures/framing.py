"""Crops the signer out of wide footage."""

import math

import numpy as np

from signscribe.core import points
from signscribe.core.region import Rectangle
from signscribe.core.types import Person, Pixels
from signscribe.features.landmarks.activity import to_complex
from signscribe.features.landmarks.stabilization import find_upright_rotation
from signscribe.features.landmarks.tracker import Tracker
from signscribe.features.pictures.resizing import cut
from signscribe.media.exposure import brighten

_WIDE = 1.2
# An image this much taller than wide may be a wide one that is stored sideways. PHOENIX's are not.
_TALL = 1.3
_HALF_WIDTH, _ABOVE, _BELOW = 1.5, 1.5, 2.2
"""In shoulder widths from the chest. Together they have the proportions of PHOENIX's 210×260 pictures."""
# Seconds between measurements of one person, and of several, whose hands show who signs.
_TRACKING_INTERVAL_SECONDS = 0.5
_CROWD_TRACKING_INTERVAL_SECONDS = 0.09
_MOVED = 0.5
"""Shoulder widths. For less the crop stays as it is, since a moving crop would pass for a moving signer."""
_SIDES = ("left", "centre", "right")


class Framer:
    """Takes one stream's images in order, and returns the signer in each, upright and well exposed.

    Until a face is found they are left whole, or cut to a square on the side of the chosen person.
    """

    def __init__(self, person: Person, region: Rectangle | None = None) -> None:
        self._tracker = Tracker(person, face=False, thrifty=True)
        self._person = person
        self._region = region
        self._next_tracking_time = -math.inf
        self._chest = 0j
        self._unit = 0.0
        self._rotation: complex = 1
        self.corner = 0, 0
        """Where the latest crop's top left corner is in its image."""

    def __call__(self, time: float, pixels: Pixels, upright: bool = True) -> Pixels:
        """Without `upright`, a sideways signer's crop is not turned, so that its axes are the image's."""
        region_left, region_top = 0, 0
        if self._region:
            region_left, region_top, right, bottom = self._region.to_pixel_bounds(*pixels.shape[1::-1])
            pixels = np.ascontiguousarray(pixels[region_top:bottom, region_left:right])
        height, width = pixels.shape[:2]
        follows_person = self._person in _SIDES or width > _WIDE * height or self._rotation != 1
        is_first = self._next_tracking_time == -math.inf
        if time >= self._next_tracking_time and (follows_person or (is_first and height > _TALL * width)):
            self._locate_signer(time, pixels)
        crop, left, top = self._crop(pixels) if follows_person or self._rotation != 1 else (pixels, 0, 0)
        self.corner = region_left + left, region_top + top
        if upright and self._rotation != 1:
            crop = np.ascontiguousarray(np.rot90(crop, round(-np.angle(self._rotation) / (np.pi / 2))))
        return brighten(crop)

    def _crop(self, pixels: Pixels) -> tuple[Pixels, int, int]:
        """Return the crop, and its left and top in `pixels`."""
        extent = np.array([complex(-_HALF_WIDTH, -_ABOVE), complex(_HALF_WIDTH, _BELOW)])
        corners = self._chest + extent * self._unit / self._rotation
        left, right = sorted(round(x) for x in corners.real.tolist())
        top, bottom = sorted(round(y) for y in corners.imag.tolist())
        # Black beyond the image, so that the signer has one size and position at any distance.
        if (crop := cut(pixels, left, top, right, bottom)).size:
            return crop, left, top
        height, width = pixels.shape[:2]
        if self._person not in _SIDES or width <= _WIDE * height:
            return pixels, 0, 0
        left = _SIDES.index(self._person) * (width - height) // 2
        return pixels[:, left : left + height], left, 0

    def _locate_signer(self, time: float, pixels: Pixels) -> None:
        self._tracker.push(time, pixels, hands_if_alone=False)
        is_alone = self._tracker.person_count == 1
        self._next_tracking_time = time + (
            _TRACKING_INTERVAL_SECONDS if is_alone else _CROWD_TRACKING_INTERVAL_SECONDS
        )
        landmarks = to_complex(self._tracker.latest)
        left, right = landmarks[points.SHOULDERS]
        chest, unit = complex(left + right) / 2, float(abs(left - right))
        if abs(chest - self._chest) + abs(unit - self._unit) > _MOVED * self._unit:
            self._chest, self._unit = chest, unit
            self._rotation = find_upright_rotation(
                landmarks[points.NOSE] - chest, left - right, self._rotation
            )
