"""Gives black-and-white footage the colour of skin, without which the networks miss many hands."""

import cv2
import numpy as np

from signscribe.core.types import Pixels

_NEUTRAL = 6
"""Levels by which compression may part a grey pixel's channels."""
_LEVELS = np.linspace(0, 1, 256)[None, :, None]
_SKIN = (255 * (_LEVELS + _LEVELS * (1 - _LEVELS) * [0.56, -0.2, -0.44])).round().astype(np.uint8)
"""Black and white stay as they are."""


def tinted(pixels: Pixels) -> Pixels:
    """A picture with any colour in it is returned as it is."""
    few = pixels[:: -(-pixels.shape[0] // 24), :: -(-pixels.shape[1] // 24)]
    return pixels if np.ptp(few, axis=2).max() > _NEUTRAL else np.asarray(cv2.LUT(pixels, _SKIN), np.uint8)
