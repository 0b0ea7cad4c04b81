"""Raises the exposure of dark images."""

import math

import cv2
import numpy as np

from signscribe.core.types import Pixels

_SAMPLES_PER_SIDE = 40
# The brightest samples are ignored, so that a few hot pixels do not set the exposure. Only a few are,
# because a signer in black against a black backdrop shows little else than a face and hands.
_IGNORED_VALUE_COUNT = 8
_DARK_LEVEL = 90
_TARGET_LEVEL = 200
_MAX_GAIN = 24


def measure_highlight_level(image: Pixels) -> int:
    """Return the level, from 0 to 255, of the bright parts of a (height, width, 3) `image`."""
    row_step, column_step = (math.ceil(side / _SAMPLES_PER_SIDE) for side in image.shape[:2])
    values = image[::row_step, ::column_step].ravel()
    rank = max(0, len(values) - 1 - _IGNORED_VALUE_COUNT)
    return int(np.partition(values, rank)[rank])


def is_dark(highlight_level: int) -> bool:
    return highlight_level < _DARK_LEVEL


def compute_gain(image: Pixels) -> float:
    """Return the factor that raises a dark `image`'s highlights to an ordinary level, or 1 for any other."""
    # Most images are bright, which a few samples show in a tenth of the time.
    if (
        np.count_nonzero(image[:: len(image) // 8 + 1, :: image.shape[1] // 8 + 1] >= _DARK_LEVEL)
        > _IGNORED_VALUE_COUNT
    ):
        return 1
    level = measure_highlight_level(image)
    return min(_MAX_GAIN, _TARGET_LEVEL / max(level, 1)) if is_dark(level) else 1


def brighten(image: Pixels) -> Pixels:
    gain = compute_gain(image)
    return image if gain == 1 else np.asarray(cv2.convertScaleAbs(image, alpha=gain), np.uint8)
