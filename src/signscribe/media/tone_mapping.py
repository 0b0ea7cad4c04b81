"""Converts high dynamic range video (ITU-R BT.2100's HLG and PQ) to ordinary RGB.

FFmpeg's scaler can do this too, but it takes seconds to build its table for each file, and clips highlights.
"""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

from signscribe.core.types import Floats, Pixels

HDR_TRANSFERS = frozenset({ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67})

# ITU-R BT.2408: the luminance of white paper, which ordinary video shows as white.
_REFERENCE_WHITE_NITS = 203
# Light above this fraction of reference white is compressed, so that highlights keep their detail.
_KNEE = 0.6
_DISPLAY_GAMMA = 2.4
# ITU-R BT.2407: linear BT.2020 primaries to BT.709.
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_STRIP_HEIGHT = 32


def _decode_pq(signal: Floats) -> Floats:
    """Return the luminance in nits of PQ `signal` values from 0 to 1."""
    root = signal ** (32 / 2523)
    return 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def _decode_hlg(signal: Floats) -> Floats:
    """Return the luminance in nits of HLG `signal` values from 0 to 1, on a display of 1,000 nits."""
    highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return 1000 * np.where(signal <= 0.5, signal**2 / 3, highlights) ** 1.2


@cache
def _build_lookup_table(transfer: int) -> Floats:
    """Return, for each 8-bit signal value, the square of its 8-bit value in ordinary video."""
    decode = _decode_pq if transfer == ColorTrc.SMPTE2084 else _decode_hlg
    light = decode(np.linspace(0, 1, 256)) / _REFERENCE_WHITE_NITS
    excess = np.maximum(light - _KNEE, 0)
    compressed = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (excess + 1 - _KNEE)
    return (255**2 * compressed ** (2 / _DISPLAY_GAMMA)).astype(np.float32)


def tone_map(image: Pixels, transfer: int) -> Pixels:
    """Return the BT.709 version of a (height, width, 3) BT.2020 `image` with a transfer in HDR_TRANSFERS."""
    table = _build_lookup_table(transfer)
    result = np.empty(image.shape, np.uint8)
    # Strips keep the floating-point intermediates in the processor's cache. Squared values are nearly
    # linear light, and a square root is several times faster than a power.
    for top in range(0, len(image), _STRIP_HEIGHT):
        rows = slice(top, top + _STRIP_HEIGHT)
        squared = cv2.transform(cv2.LUT(image[rows], table), _BT2020_TO_BT709)
        result[rows] = cv2.convertScaleAbs(np.sqrt(np.maximum(squared, 0)))
    return result
