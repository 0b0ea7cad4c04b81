"""A clip to the boxes of its hands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from signscribe.core import points
from signscribe.core.types import Clip, Features
from signscribe.features.cache import CachedClip, Extractor
from signscribe.features.hands.detection import Detector
from signscribe.features.hands.following import Sighting, follow
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.pictures.framing import Framer
from signscribe.features.resampling import Metronome
from signscribe.media import read_frames

_VERSION = 2
"""Raise this when a change to detection or tracking changes the boxes, so that the cache is redone."""
_SURE = 0.5
_TRACKED = 320
"""The signer's longer side, in the pictures that the tracker is given."""


@dataclass(frozen=True)
class DetectedHands:
    """The paper's way. The detector looks where the signer is, and compressive tracking fills its gaps."""

    detector: Detector
    rate: float
    weights: str
    """Names what the detector does."""

    def identity(self) -> str:
        return f"hands {_VERSION} {self.rate} {self.weights}"

    def measure(self, clip: Clip) -> Features:
        times, end = [], 0.0

        def sightings() -> Iterator[Sighting]:
            nonlocal end
            framer, beat = Framer(clip.person, clip.region), Metronome(self.rate)
            for frame in read_frames(clip):
                end = frame.end
                if beat.due(frame.time):
                    times.append(frame.time)
                    signer = framer(frame.time, pixels := frame.pixels(), upright=False)
                    boxes, scores = self.detector(signer)
                    middle, scale = (
                        framer.corner[0] + signer.shape[1] / 2,
                        _TRACKED / max(signer.shape),
                    )
                    yield Sighting(pixels, boxes[scores >= _SURE] + framer.corner * 2, middle, min(scale, 1))

        return Features(follow(sightings()), np.array(times), end)


def without_face(rate: float) -> LandmarkFeatures:
    """The landmarks that the hands' boxes are taken from."""
    names = tuple(name for name in points.NAMES if name not in points.NAMES[points.FACE])
    return LandmarkFeatures(rate, names)


@dataclass(frozen=True)
class _PixelLandmarks:
    """Landmarks where they are in the image, for the clips in which stabilization moves them."""

    config: LandmarkFeatures

    def identity(self) -> str:
        return f"in pixels {self.config.identity()}"

    def measure(self, clip: Clip) -> Features:
        return self.config.track_in_pixels(clip)


@dataclass(frozen=True)
class HandFinder:
    source: DetectedHands | LandmarkFeatures
    cached: bool = False

    def __call__(self, clip: Clip) -> Features:
        """(frames, 2, 4) boxes, NaN where a hand is missing."""

        def extract(source: Extractor) -> Features:
            return CachedClip.of(clip, source).features() if self.cached else source.measure(clip)

        found = extract(self.source)
        if isinstance(self.source, DetectedHands):
            return found
        if found.is_stabilized:
            found = extract(_PixelLandmarks(self.source))
        hands = found.values[:, points.HANDS].reshape(-1, 2, 21, 2)
        return replace(found, values=np.concatenate([hands.min(2), hands.max(2)], axis=-1))
