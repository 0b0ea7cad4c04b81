"""Places images of changing size on a canvas of one size, keeping their proportions."""

from typing import NamedTuple

import cv2
import numpy as np

from signscribe.core.types import Pixels

Size = tuple[int, int]
"""Width and height in pixels."""


class Placement(NamedTuple):
    """Canvas coordinates are image coordinates times `scale`, plus (`left`, `top`)."""

    scale: float
    left: int
    top: int


def get_size(image: Pixels) -> Size:
    return image.shape[1], image.shape[0]


def place_on_canvas(image_size: Size, canvas_size: Size) -> Placement:
    """Return the largest centered placement at which the whole image fits on the canvas."""
    (width, height), (canvas_width, canvas_height) = image_size, canvas_size
    scale = min(canvas_width / width, canvas_height / height)
    return Placement(
        scale, round((canvas_width - width * scale) / 2), round((canvas_height - height * scale) / 2)
    )


def letterbox(image: Pixels, canvas_size: Size) -> Pixels:
    """Return `image` at `canvas_size`, with black bars where the proportions differ."""
    if get_size(image) == canvas_size:
        return image
    scale, left, top = place_on_canvas(get_size(image), canvas_size)
    width, height = max(1, canvas_size[0] - 2 * left), max(1, canvas_size[1] - 2 * top)
    canvas = np.zeros((canvas_size[1], canvas_size[0], 3), np.uint8)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    canvas[top : top + height, left : left + width] = cv2.resize(
        image, (width, height), interpolation=interpolation
    )
    return canvas
