"""Removes the comb pattern of interlaced video, in which odd and even rows are from different moments.

Each image is treated on its own, so frames that are never converted cost nothing. Combing is detected in
the pixels, because re-encoded footage often loses its interlacing flag, and progressive footage can have it.
"""

import cv2
import numpy as np

from signscribe.core.types import Pixels

_SAMPLED_COLUMN_COUNT = 100
# A pixel is combed if it differs by this many levels, in one direction, from both rows next to it.
_MIN_COMB_LEVELS = 10
# Text and thin lines alternate over a few rows only. A moving edge does so over many.
_MIN_COMB_ROWS = 7
_MIN_COMBED_FRACTION = 2e-4


def is_combed(image: Pixels) -> bool:
    """Return whether a (height, width, 3) `image` has rows that alternate as two fields of motion do."""
    column_step = max(1, image.shape[1] // _SAMPLED_COLUMN_COUNT)
    if len(image) < _MIN_COMB_ROWS + 2:
        return False
    gradient = np.diff(image[:, ::column_step, 1].astype(np.int16), axis=0)
    gradient[1::2] *= -1
    kernel = np.ones((_MIN_COMB_ROWS + 1, 1), np.uint8)
    combed_count = sum(
        cv2.countNonZero(cv2.erode(alternating.view(np.uint8), kernel, borderValue=(0,)))
        for alternating in (gradient > _MIN_COMB_LEVELS, gradient < -_MIN_COMB_LEVELS)
    )
    return combed_count > _MIN_COMBED_FRACTION * gradient.size


def deinterlace(image: Pixels) -> Pixels:
    """Return `image` with its odd rows interpolated from the even ones."""
    result = image.copy()
    even_rows = image[::2]
    if len(even_rows) > 1:
        result[1:-1:2] = cv2.addWeighted(even_rows[:-1], 0.5, even_rows[1:], 0.5, 0)
    result[-1] = even_rows[-1]
    return result
