"""Explains why no hands, or no signs, were found in some footage."""

import numpy as np

from signscribe.core import points
from signscribe.core.region import Rectangle
from signscribe.core.types import Features, Pixels
from signscribe.features.landmarks.movement import hands_move
from signscribe.features.landmarks.people import People
from signscribe.features.resampling import grid, sample
lazy from signscribe.media.exposure import is_dark, measure_highlight_level

_BLACK_LEVEL = 8
# Below this, a hand is under about 15 pixels long.
_MIN_SHOULDER_WIDTH_PIXELS = 30
_MIN_SIGN_SECONDS = 0.3
_MOVEMENT_CHUNK_LENGTH = 4096


def explain_no_signs(features: Features, rate: float) -> str:
    """Return why no sign was found in landmarks that show a hand or a wrist, read at `rate`."""
    if features.duration < _MIN_SIGN_SECONDS:
        return f"the input lasts only {features.duration:.2f} s"
    times = grid(features, rate)
    chunks = np.split(times, range(_MOVEMENT_CHUNK_LENGTH, len(times), _MOVEMENT_CHUNK_LENGTH))
    if not any(hands_move(sample(features, chunk), rate).any() for chunk in chunks):
        return "the hands do not move"
    if features.no_hands_reason and np.isnan(features.values[:, points.HANDS.start :: 21, 0]).all():
        return features.no_hands_reason
    return "the hands move, but not like any sign that the model knows"


class FootageStatistics:
    """What the frames of one stream showed."""

    def __init__(self, region: Rectangle | None) -> None:
        self._region = region
        self._max_highlight_level = 0
        self._max_shoulder_width = 0.0

    def add(self, image: Pixels, people: People) -> None:
        """Take an `image` as it was decoded, and the `people` that were found in it."""
        if is_dark(self._max_highlight_level):
            self._max_highlight_level = max(self._max_highlight_level, measure_highlight_level(image))
        if self._max_shoulder_width < _MIN_SHOULDER_WIDTH_PIXELS:
            for landmarks in (one for one in people.values() if one[points.BODY, 3].any()):
                width = np.linalg.norm(np.diff(landmarks[points.SHOULDERS, :2], axis=0))
                # A person whose shoulders are outside the image is not too small.
                self._max_shoulder_width = max(
                    self._max_shoulder_width, float(np.nan_to_num(width, nan=np.inf))
                )

    def explain_missing_hands(self) -> str:
        area = f"region {self._region}" if self._region else "the video"
        if not self._max_shoulder_width:
            if self._max_highlight_level < _BLACK_LEVEL:
                return f"{area} is black"
            if is_dark(self._max_highlight_level):
                return f"{area} is too dark to find anybody in"
            return f"nobody was found in {area}"
        if self._max_shoulder_width < _MIN_SHOULDER_WIDTH_PIXELS:
            return f"the person is too small, at {self._max_shoulder_width:.0f} pixels across the shoulders"
        return f"somebody is in {area}, but their hands are outside it or hidden"
