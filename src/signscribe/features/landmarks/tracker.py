"""Images to the landmarks of the person to follow."""

from array import array
from collections.abc import Generator
from contextlib import closing
from itertools import count
from typing import NamedTuple

import numpy as np

from signscribe.core import points
from signscribe.core.parallel import ahead
from signscribe.core.region import Rectangle
from signscribe.core.types import Clip, Floats, Person, Pixels
from signscribe.features.landmarks.diagnosis import FootageStatistics
from signscribe.features.landmarks.networks import compile_early
from signscribe.features.landmarks.people import Selection, create_selector
from signscribe.features.landmarks.scene import SceneTracker
from signscribe.features.landmarks.tint import tinted
from signscribe.features.resampling import Metronome
from signscribe.media import read_frames
from signscribe.media.canvas import Size, get_size, place_on_canvas
from signscribe.media.exposure import brighten


class Tracker:
    """Landmarks of one person in one stream of images.

    They are (points, 4) x, y, depth and confidence, with x and y NaN where missing. Coordinates are pixels
    of the first image. If later images have another size, it is as if they were letterboxed to that.
    """

    def __init__(
        self,
        person: Person = "auto",
        region: Rectangle | None = None,
        face: bool = True,
        thrifty: bool = False,
    ) -> None:
        """Without `face`, lips and brows are not measured. `thrifty` is as in `PersonTracker`."""
        self.latest: Floats = np.full((points.COUNT, 4), (np.nan, np.nan, 0, 0), np.float32)
        """The landmarks, in the latest image, of the person who is most likely the one to follow."""
        self.person_count = 0
        """How many people are tracked in the latest image."""
        self.canvas_size: Size = (0, 0)
        self.statistics = FootageStatistics(region)
        self._person = person
        self._region = region
        self._face = face
        self._thrifty = thrifty
        self._selector = create_selector(person)
        self._ids = count()
        self._scene: SceneTracker | None = None
        self._image_size: Size = (0, 0)

    def push(self, time: float, image: Pixels, hands_if_alone: bool = True) -> list[Selection]:
        """Measure the next frame, and return the frames for which the person is now decided.

        Among several people, that is up to 1.5 s later. Without `hands_if_alone`, hands are measured only
        while they are needed to tell who signs.
        """
        if self._scene is None or get_size(image) != self._image_size:
            self._scene = self._start_scene(get_size(image))
        left, top = 0, 0
        if self._region:
            left, top, right, bottom = self._region.to_pixel_bounds(*self._image_size)
            image = np.ascontiguousarray(image[top:bottom, left:right])
        selector = self._selector
        body_only_ids = selector.ignored_ids if hands_if_alone or self.person_count > 1 else range(2**62)
        people = self._scene.push(time, tinted(brighten(image)), selector.reserved_id, body_only_ids)
        self.statistics.add(image, people)
        if left or top or self._image_size != self.canvas_size:
            placement = place_on_canvas(self._image_size, self.canvas_size)
            for landmarks in people.values():
                landmarks[:, :2] += (left, top)
                landmarks[:, :3] *= placement.scale
                landmarks[:, :2] += (placement.left, placement.top)
        selections = selector.push(time, people, self._scene.get_inset_ids())
        assert selector.followed_id is not None
        self.latest = people[selector.followed_id]
        self.person_count = len(people)
        return selections

    def flush(self) -> list[Selection]:
        """Return the frames that were still undecided, at the end of the stream."""
        return self._selector.flush()

    def describe_unread_people(self) -> str:
        return self._selector.describe_unread_people()

    def _start_scene(self, image_size: Size) -> SceneTracker:
        if self._scene is None:
            self._region = self._region and self._region.to_fractions(*image_size)
            self.canvas_size = image_size
            left, top, width, height = self._region or (0, 0, 1, 1)
            center = complex((left + width / 2) * image_size[0], (top + height / 2) * image_size[1])
            self._selector = create_selector(self._person, center)
        self._image_size = image_size
        exhaustive = self._person in ("left", "centre", "right")
        return SceneTracker(self._ids, self._face, self._thrifty, exhaustive)


class Track(NamedTuple):
    landmarks: Floats
    """(frames, points, channels), as `Tracker` gives them."""
    times: Floats
    end: float
    size: Size
    """Of the first image."""
    no_hands_reason: str
    """What probably explains it, if the landmarks have no hands."""
    unread_people_note: str


def track(clip: Clip, beat: Metronome | None, face: bool, channel_count: int = 4) -> Track:
    """Measure the frames of a clip that fall on the beat, skipping still hands; or, with no beat, everything.

    Of each point, the first `channel_count` values are kept. Decoding runs ahead in another thread.
    """
    end = 0.0

    def decode_images() -> Generator[tuple[float, Pixels]]:
        nonlocal end
        for frame in read_frames(clip, beat.together if beat else None, fixed_size=False):
            end = frame.end
            if beat is None or beat.due(frame.time):
                yield frame.time, frame.pixels()

    tracker = Tracker(clip.person, clip.region, face, thrifty=beat is not None)
    # A buffer grows in place. Stacking a list of frames would hold hours of landmarks twice.
    values, times = bytearray(), array("d")

    def store(selections: list[Selection]) -> None:
        for time, landmarks in selections:
            values.extend(landmarks[:, :channel_count].tobytes())
            times.append(time)

    with closing(ahead(decode_images(), 3)) as images:
        for frame_index, (time, image) in enumerate(images):
            if frame_index == 0:
                compile_early()
            store(tracker.push(time, image))
    store(tracker.flush())
    landmarks = np.frombuffer(values, np.float32).reshape(-1, points.COUNT, channel_count)
    return Track(
        landmarks,
        np.array(times),
        end,
        tracker.canvas_size,
        tracker.statistics.explain_missing_hands(),
        tracker.describe_unread_people(),
    )
