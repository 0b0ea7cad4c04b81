"""Turns landmarks upright, and removes the jumps of cuts and of changes of signer.

A network measures the hands against the signer's recent size and position, so it would take such a jump
for movement, and misread the seconds that follow.
"""

import cmath
import math

import numpy as np

from signscribe.core import points
from signscribe.core.types import Floats
from signscribe.features.landmarks.activity import to_complex

# Nobody's chest moves by this fraction of their size, or grows by this ratio, between two measurements.
_JUMP_DISTANCE = 0.6
_JUMP_RATIO = 1.35
# The rotation changes only once the head leans further than this, so that bowing does not turn the image.
_MAX_LEAN = math.radians(65)
_MAX_SHOULDER_TILT = math.radians(35)
_MAX_SCALE = 16
# Other sizes are from a damaged file, and would overflow.
_SIZE_RANGE = (1e-6, 1e6)
_CHUNK_LENGTH = 4096


class Stabilizer:
    """Takes one stream's landmarks in order. The result does not depend on how they are chunked."""

    def __init__(self) -> None:
        self._rotation: complex = 1
        self._scale = 1.0
        self._offset = 0j
        self._chest = 0j
        self._size = 0.0

    def apply(self, landmarks: Floats) -> bool:
        """Transform (frames, points, 2) `landmarks` in place, and return whether that changed any."""
        is_changed = False
        for start in range(0, len(landmarks), _CHUNK_LENGTH):
            chunk = landmarks[start : start + _CHUNK_LENGTH]
            anchors = to_complex(chunk[:, [points.NOSE, *range(points.COUNT)[points.SHOULDERS]]])
            factors, offsets = np.array([self._update(*frame) for frame in anchors.tolist()]).T
            changed = (factors != 1) | (offsets != 0)
            if changed.any():
                moved = to_complex(chunk[changed]) * factors[changed, None] + offsets[changed, None]
                chunk[changed] = np.stack([moved.real, moved.imag], axis=-1)
                is_changed = True
        return is_changed

    def _update(
        self, nose: complex, left_shoulder: complex, right_shoulder: complex
    ) -> tuple[complex, complex]:
        """Return the factor and the offset that map this frame's points."""
        chest, shoulders = (left_shoulder + right_shoulder) / 2, left_shoulder - right_shoulder
        neck = nose - chest
        # With the neck's length in it, the size changes little when the signer turns.
        size = math.hypot(abs(shoulders), abs(neck))
        if _SIZE_RANGE[0] < size < _SIZE_RANGE[1]:  # False for NaN.
            previous_chest = self._chest * self._rotation * self._scale + self._offset
            rotation = find_upright_rotation(neck, shoulders, self._rotation)
            has_jumped = self._size > 0 and (
                rotation != self._rotation
                or abs(chest - self._chest) > _JUMP_DISTANCE * size
                or not 1 / _JUMP_RATIO < size / self._size < _JUMP_RATIO
            )
            self._rotation = rotation
            if has_jumped:
                self._scale = min(max(self._scale * self._size / size, 1 / _MAX_SCALE), _MAX_SCALE)
                self._offset = previous_chest - chest * rotation * self._scale
            self._chest, self._size = chest, size
        return self._rotation * self._scale, self._offset


def find_upright_rotation(neck: complex, shoulders: complex, current: complex = 1) -> complex:
    """Return the quarter turn (1, 1j, -1 or -1j) that makes a person upright, or `current` if unclear.

    Args:
        neck: The vector from the middle of the shoulders to the nose.
        shoulders: The vector from one shoulder to the other.
        current: The rotation so far.
    """
    if not abs(neck) > 0.25 * abs(shoulders) or abs(cmath.phase(neck * current * 1j)) < _MAX_LEAN:
        return current
    rotation = min((1, 1j, -1, -1j), key=lambda turn: (neck * turn).imag)
    level = shoulders * rotation
    return rotation if math.atan2(abs(level.imag), abs(level.real)) < _MAX_SHOULDER_TILT else current
