"""A fixed rectangular area of the image in which to look for the signer."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from signscribe.core.errors import SignscribeError

RegionSpec = str | Sequence[float] | None
"""`LEFT,TOP,WIDTH,HEIGHT` as text or as four numbers. None is the whole image."""

_MIN_SIDE_PIXELS = 16


class Rectangle(NamedTuple):
    """An area of the displayed image, in pixels, or in fractions of its size if no value exceeds 1."""

    left: float
    top: float
    width: float
    height: float

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in self)

    @property
    def is_fractional(self) -> bool:
        return max(self) <= 1

    def to_pixel_bounds(self, image_width: int, image_height: int) -> tuple[int, int, int, int]:
        """Return (left, top, right, bottom) in pixels, clipped to an image of the given size.

        Raises:
            SignscribeError: The rectangle covers too little of the image to hold a signer.
        """
        x_scale, y_scale = (image_width, image_height) if self.is_fractional else (1, 1)
        left, top = round(self.left * x_scale), round(self.top * y_scale)
        right = min(image_width, round((self.left + self.width) * x_scale))
        bottom = min(image_height, round((self.top + self.height) * y_scale))
        if min(right - left, bottom - top) < _MIN_SIDE_PIXELS:
            raise SignscribeError(
                f"region {self} covers less than {_MIN_SIDE_PIXELS}×{_MIN_SIDE_PIXELS} pixels of the "
                f"{image_width}×{image_height} image. Its values are LEFT,TOP,WIDTH,HEIGHT."
            )
        return left, top, right, bottom

    def to_fractions(self, image_width: int, image_height: int) -> Rectangle:
        """Return the same area in fractions of an image of the given size, so that it follows a resize."""
        left, top, right, bottom = self.to_pixel_bounds(image_width, image_height)
        return Rectangle(
            left / image_width,
            top / image_height,
            (right - left) / image_width,
            (bottom - top) / image_height,
        )


def parse_region(region: RegionSpec) -> Rectangle | None:
    """Return the rectangle that `region` describes, or None for None or empty text.

    Raises:
        SignscribeError: `region` is not four non-negative numbers with a positive width and height.
    """
    if region is None or (isinstance(region, str) and not region.strip()):
        return None
    message = (
        "region must be LEFT,TOP,WIDTH,HEIGHT in pixels (700,350,240,180) or in fractions of the image "
        f"(0.5,0,0.5,1), with a positive width and height, not {region!r}"
    )
    try:
        values = re.split(r"[\s,;:]+", region.strip()) if isinstance(region, str) else region
        rectangle = Rectangle(*map(float, values))
    except (TypeError, ValueError) as error:
        raise SignscribeError(message) from error
    if not all(0 <= value < math.inf for value in rectangle) or not (rectangle.width and rectangle.height):
        raise SignscribeError(message)
    return rectangle
