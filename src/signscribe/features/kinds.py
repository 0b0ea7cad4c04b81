"""The kinds of features. Each turns measurements into a network's input, and these two also make them."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from signscribe.core import points as layout
from signscribe.core.errors import SignscribeError
from signscribe.core.region import Rectangle
from signscribe.core.types import MAX_SECONDS, RATES, ROUNDING, Clip, Features, Flags, Floats, Person, Pixels
from signscribe.features.landmarks.association import follow_person
from signscribe.features.landmarks.people import create_selector
from signscribe.features.landmarks.stabilization import Stabilizer
from signscribe.features.landmarks.weights import FILES
from signscribe.features.pictures.kinds import NO_HANDS, PictureKind
from signscribe.features.resampling import Metronome, Rate
lazy from signscribe.features.landmarks.tracker import Tracker, track
lazy from signscribe.formats.arrays import read_array, stack_frame_arrays
lazy from signscribe.formats.pose import read_pose
lazy from signscribe.media import frame_files

_TRACKER = 5
"""Raise this when a change to the tracker changes what it measures, so that cached features are redone."""
_LEAST_SEEN = 0.05
"""A point that a smaller share of the training clips show is too rare to learn from."""
_IS_HAND_POINT = np.isin(np.arange(layout.COUNT), np.r_[layout.WRISTS, layout.HANDS])


class LandmarkFeatures(Struct, frozen=True, forbid_unknown_fields=True, tag="landmarks", tag_field="kind"):
    rate: Rate = 15.0
    """Frames a second that are measured, and that the network reads."""
    points: tuple[str, ...] = layout.NAMES
    """The points that the network is shown. Training narrows them to those that its corpus has."""

    widen: Annotated[float, Meta(ge=0, le=10)] = 0.0
    """The network sees x times this. Training replaces 0 with what makes hands as wide as they are tall
    on average, since squeezed footage would hide half of their shape."""

    def __post_init__(self) -> None:
        if unknown := set(self.points) - set(layout.NAMES):
            raise ValueError(f"there is no point {min(unknown)!r}")

    @property
    def shape(self) -> tuple[int, ...]:
        return layout.COUNT, 3

    @property
    def vector_rate(self) -> float:
        """How many vectors a second the network reads."""
        return self.rate

    @property
    def _face(self) -> bool:
        return bool(_mask(self.points)[layout.FACE].any())

    def fitted(self, clips: Iterable[Floats]) -> LandmarkFeatures:
        """These settings, with `points` and `widen` fitted to the training clips."""
        shown, proportions = [], []
        for values in clips:
            shown.append(~np.isnan(values[..., 0]).all(0))
            width, height = np.nansum(values[:, layout.HANDS].reshape(-1, 21, 2).var(1), axis=0)
            proportions += [(height / width) ** 0.5] if width > 0 else []
        common = (np.mean(shown, axis=0) >= _LEAST_SEEN) & _mask(self.points)
        widen = self.widen or round(float(np.clip(np.median(proportions or [1]), 0.25, 4)), 2)
        return replace(self, points=tuple(compress(layout.NAMES, common)), widen=widen)

    def identity(self) -> str:
        """Everything but the clip that `measure` depends on."""
        weights = hashlib.sha256("".join(FILES.values()).encode()).hexdigest()
        return f"landmarks {_TRACKER} {self.rate} {self._face} {weights}"

    def measure(self, clip: Clip) -> Features:
        clip.require()
        match clip.holds:
            case ".npy":
                raise SignscribeError(
                    f"{clip.path}: this model reads videos and .pose files, not .npy features"
                )
            case ".pose":
                features = _read_keypoints(clip, self.rate)
            case _:
                features = self.track_in_pixels(clip)
        return dataclasses.replace(features, is_stabilized=Stabilizer().apply(features.values))

    def track_in_pixels(self, clip: Clip) -> Features:
        """Return the landmarks of a video or frame directory, in pixels of its first image."""
        result = track(clip, Metronome(self.rate), self._face, channel_count=2)
        return Features(
            result.landmarks,
            result.times,
            result.end,
            no_hands_reason=result.no_hands_reason,
            unread_people_note=result.unread_people_note,
        )

    def create_tracker(self, person: Person, region: Rectangle | None = None) -> Tracker:
        """Return a tracker that measures one stream's images as `track_in_pixels` does a clip's."""
        return Tracker(person, region, self._face, thrifty=True)

    def follower(self, person: Person, region: Rectangle | None = None) -> Callable[[float, Pixels], Floats]:
        """Return a function from a stream's next time and image to its (points, 2) landmarks at once."""
        tracker = self.create_tracker(person, region)

        def track_image(time: float, image: Pixels) -> Floats:
            tracker.push(time, image)
            return tracker.latest[:, :2]

        return track_image

    def network_input(self, values: Floats) -> Floats:
        """(..., points, 2) with NaN to (..., points, 3): x, y, and 1 if seen; all 0 if not."""
        seen = ~np.isnan(values[..., 0]) & _mask(self.points)
        packed = np.empty((*seen.shape, 3), np.float32)
        packed[..., 0] = np.where(seen, values[..., 0], 0) * (self.widen or 1)
        packed[..., 1] = np.where(seen, values[..., 1], 0)
        packed[..., 2] = seen
        return packed

    def active(self, features: Features) -> Flags:
        """For each frame, whether it can be part of a sign: the network is shown a hand or a wrist."""
        shown = _mask(self.points) & _IS_HAND_POINT
        return ~np.isnan(np.fmax.reduce(features.values[..., 0], axis=1, where=shown, initial=np.nan))

    def absence(self, features: Features) -> str:
        """Why the clip can hold no signs. Empty if it can."""
        if self.active(features).any():
            return ""
        return f"{NO_HANDS}: {features.no_hands_reason}" if features.no_hands_reason else NO_HANDS


class ArrayFeatures(Struct, frozen=True, forbid_unknown_fields=True, tag="arrays", tag_field="kind"):
    """Features that the user computed, as `.npy` files of shape (frames, size)."""

    rate: Rate = 15.0
    size: Annotated[int, Meta(ge=0, le=65536)] = 0
    """Training sets it from the corpus."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def vector_rate(self) -> float:
        return self.rate

    def identity(self) -> str:
        return f"arrays {self.size}"

    def measure(self, clip: Clip) -> Features:
        clip.require()
        if clip.holds != ".npy":
            raise SignscribeError(f"{clip.path}: this model reads only .npy features")
        values = stack_frame_arrays(frame_files(clip.path)) if clip.path.is_dir() else read_array(clip.path)
        if values.ndim != 2 or values.dtype.kind not in "fiub" or self.size not in (0, values.shape[1]):
            raise SignscribeError(
                f"{clip.path}: expected numbers of shape (frames, {self.size or 'size'}), "
                f"but it holds {values.dtype} of shape {values.shape}"
            )
        features = _indexed(clip, values, clip.stated_rate())
        features = dataclasses.replace(features, values=np.array(features.values))  # Release the file.
        if not np.isfinite(features.values).all():
            raise SignscribeError(f"{clip.path}: it holds NaN or infinite values")
        return features

    def network_input(self, values: Floats) -> Floats:
        return values

    def active(self, features: Features) -> Flags:
        return np.ones(len(features.times), bool)

    def absence(self, features: Features) -> str:
        return ""


FeatureKind = LandmarkFeatures | ArrayFeatures | PictureKind


def _read_keypoints(clip: Clip, min_rate: float) -> Features:
    """Return the landmarks of the person to follow in the clip's span of a `.pose` file."""
    poses = clip.once("poses", lambda: read_pose(clip.path, min_rate))
    rate = poses.rate or clip.stated_rate()
    features = _indexed(clip, poses.xy, rate)
    # Later steps change the values in place. They are copied only if other spans will read them too.
    values = features.values if clip.shared is None else features.values.copy()
    if clip.region:
        _drop_people_outside(values, clip.region, poses.image_size, clip.path)
    landmarks = values[:, 0]
    selector = create_selector(clip.person, complex(*poses.image_size) / 2 or None)
    if values.shape[1] > 1:
        followed = follow_person(values, rate, selector)
        landmarks = np.fromiter(followed, np.dtype((np.float32, landmarks.shape[1:])), len(values))
    reason = f"the file has no hand points in region {clip.region}" if clip.region else ""
    return dataclasses.replace(
        features,
        values=landmarks,
        no_hands_reason=reason,
        unread_people_note=selector.describe_unread_people(),
    )


def _drop_people_outside(values: Floats, region: Rectangle, image_size: tuple[int, int], path: Path) -> None:
    """Set to NaN, in (frames, people, points, 2) `values`, each person whose center is outside `region`."""
    if not all(image_size) and region.is_fractional:
        raise SignscribeError(f"{path}: the file states no image size, so region {region} must be in pixels")
    left, top, right, bottom = region.to_pixel_bounds(*(side or 2**31 for side in image_size))
    centers = (np.fmin.reduce(values, axis=2) + np.fmax.reduce(values, axis=2)) / 2
    values[~((centers >= (left, top)) & (centers < (right, bottom))).all(-1)] = np.nan


@cache
def _mask(points: tuple[str, ...]) -> Flags:
    return np.isin(layout.NAMES, points)


def _indexed(clip: Clip, values: Floats, rate: float) -> Features:
    """The clip's span of frames that have no timestamps of their own."""
    if not RATES[0] <= rate <= RATES[1]:
        raise SignscribeError(
            f"{clip.path}: its rate, {rate:g} frames a second, is not from {RATES[0]} to {RATES[1]}"
        )
    times = np.arange(len(values)) / rate
    first, stop = np.searchsorted(times, [clip.start - ROUNDING, clip.end - ROUNDING])
    if first == stop:
        raise clip.empty()
    if (stop - first) / rate > MAX_SECONDS:
        raise clip.too_long()
    return Features(np.asarray(values[first:stop], np.float32), times[first:stop], stop / rate)
