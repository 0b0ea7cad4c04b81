"""Cuts and resizes pictures for networks."""

from typing import Any

import cv2
import numpy as np

from signscribe.core.types import Pixels


def resized(pixels: Any, width: int, height: int) -> Pixels:
    """Halving averages pixels, so that fingers do not alias, and is far faster than averaging to any size."""
    while pixels.shape[1] >= 2 * width or pixels.shape[0] >= 2 * height:
        sides = zip(pixels.shape[1::-1], (width, height), strict=True)
        pixels = cv2.resize(pixels, [now // 2 if now >= 2 * wanted else now for now, wanted in sides])
    return np.asarray(cv2.resize(pixels, (width, height)), np.uint8)


def cut(pixels: Pixels, left: int, top: int, right: int, bottom: int) -> Pixels:
    """A rectangle, black beyond the picture. It is empty if none of it is in the picture."""
    height, width = pixels.shape[:2]
    if not (crop := pixels[max(0, top) : max(0, bottom), max(0, left) : max(0, right)]).size:
        return crop
    borders = (max(0, beyond) for beyond in (-top, bottom - height, -left, right - width))
    return np.asarray(cv2.copyMakeBorder(crop, *borders, cv2.BORDER_CONSTANT), np.uint8)  # type: ignore[call-overload]
