"""Tells signing from rest, by whether the hands' points move."""

import numpy as np

from signscribe.core import points
from signscribe.core.types import Flags, Floats
from signscribe.features.landmarks.rests import unit_of

_LAG = 0.4
"""Seconds. A hand is compared with where hands were this long before, and must differ for half as long."""
_MOVED = 0.12
"""The mean distance of its fingers, as a share of its size."""


def hands_move(landmarks: Floats, rate: float) -> Flags:
    """For (frames, points, 2) landmarks. A hand that has just come into view moves; an absent one does not.

    Either earlier hand will do, since trackers swap them. Among wrists alone, any change counts.
    """
    lag, frames = max(1, round(_LAG * rate)), np.arange(len(landmarks))
    hands = landmarks[:, points.HANDS].reshape(-1, 2, 21, 2)
    hands = np.where(np.isnan(hands), landmarks[:, points.WRISTS, None], hands)
    sizes = np.ptp(hands, axis=2).max(-1)
    if (sizes > 0).any():
        sizes[sizes == 0] = np.median(sizes[sizes > 0])
    # A finger's middle shakes less than its points do.
    hands = hands[:, :, 1:].reshape(-1, 2, 5, 4, 2).mean(3)
    earlier = hands[(frames - lag).clip(0)]
    gaps = [np.linalg.norm(hands - earlier[:, [side]], axis=-1).mean(-1) for side in range(2)]
    moved = (np.nan_to_num(np.fmin(*gaps), nan=np.inf) > _MOVED * sizes).any(1)
    return np.convolve(moved, np.ones(lag))[lag - 1 :] > lag / 2


def measure_hand_speed(landmarks: Floats, rate: float) -> float:
    """Return the speed that hands exceed a tenth of the time in (frames, points, 2) `landmarks`.

    It is in shoulder widths a second, and 0 if there are no hands.
    """
    centers = landmarks[:, points.HANDS].reshape(-1, 2, 21, 2).mean(2)
    speeds = np.linalg.norm(centers[2:] - centers[:-2], axis=-1) * rate / 2
    speeds = speeds[~np.isnan(speeds)]
    return float(np.percentile(speeds, 90)) / unit_of(landmarks) if len(speeds) else 0.0
