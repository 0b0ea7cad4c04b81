"""Tracks everybody in view, and searches for people who appear later."""

import math
from collections.abc import Container, Iterator
from itertools import product

from signscribe.core.types import Floats, Pixels
from signscribe.features.landmarks.body import (
    find_people,
    get_chest_position,
    get_head_size,
    get_shoulder_width,
    has_face,
)
from signscribe.features.landmarks.motion import MotionDetector
from signscribe.features.landmarks.networks import Measurement
from signscribe.features.landmarks.person import PersonTracker
from signscribe.features.landmarks.regions import Region
from signscribe.features.resampling import Metronome

MAX_PEOPLE = 12
# While others are in view, a lost person is searched for this long, and then only where there is motion.
_LOST_TIMEOUT_SECONDS = 1.5
# The interval doubles after each search at a moving area that finds nobody.
_MIN_SEARCH_INTERVAL_SECONDS = 0.1
_MAX_SEARCH_INTERVAL_SECONDS = 0.8
# Somebody who shows no hands is measured only for this long after motion near them.
_MOTION_TIMEOUT_SECONDS = 0.5
# Somebody whose head changes less than this at a cut, such as an interpreter in an inset, is still there.
_UNCHANGED_HEAD_FRACTION = 0.4


def _has_same_framing(previous_bodies: list[Measurement], bodies: list[Measurement]) -> bool:
    """Return whether the same number of heads are in about the same positions."""
    return len(previous_bodies) == len(bodies) and all(
        abs(body.points[0] - previous.points[0]) < 0.5 * get_head_size(body)
        for previous, body in zip(previous_bodies, bodies, strict=True)
    )


class SceneTracker:
    """One track for each person in a stream of images of one size.

    A person keeps their id while they are in view. After a cut that changes everybody, or when all are lost
    at once, people get new ids. While no body is in view, one track follows hands alone.
    """

    def __init__(self, ids: Iterator[int], face: bool, thrifty: bool, exhaustive: bool) -> None:
        """`ids` names new tracks. An `exhaustive` tracker also searches for small people who do not move."""
        self._ids = ids
        self._face = face
        self._thrifty = thrifty
        self._exhaustive = exhaustive
        self._tracks = {next(ids): PersonTracker(face, thrifty)}
        self._seen_times: dict[int, float] = {}
        self._motion_times: dict[int, float] = {}
        self._motion = MotionDetector()
        self._search_sampler = Metronome(3)
        self._next_motion_search_time = -math.inf
        self._search_interval = _MIN_SEARCH_INTERVAL_SECONDS

    def push(
        self, time: float, image: Pixels, reserved_id: int | None, body_only_ids: Container[int]
    ) -> dict[int, Floats]:
        """Measure the next frame.

        Args:
            time: The timestamp of the frame, in seconds.
            image: (height, width, 3) RGB.
            reserved_id: A person whose track is kept while they are lost, so that they can return to it.
            body_only_ids: People whose hands and face are not needed.

        Returns:
            For each person's id, their landmarks as `PersonTracker.get_landmarks` gives them.
        """
        self._motion.update(image)
        previous_bodies = self._get_bodies()
        had_body = {person_id for person_id, track in self._tracks.items() if track.pose.body}
        skipped = {person_id for person_id in self._tracks if self._is_motionless(person_id, time)}
        self._share_bodies()
        running = [
            track.start(time, image, person_id in body_only_ids, self._motion.is_cut)
            for person_id, track in self._tracks.items()
            if person_id not in skipped
        ]
        for take_results in running:
            take_results()
        if self._motion.is_cut:
            self._handle_cut(image)
        just_lost = any(not self._tracks[person_id].pose.body for person_id in had_body & self._tracks.keys())
        self._search(time, image, just_lost, previous_bodies)
        self._expire_tracks(time, reserved_id)
        self._share_bodies()
        for person_id, track in self._tracks.items():
            if person_id not in skipped and person_id not in body_only_ids:
                track.find_missing_hands(image)
        return {person_id: track.get_landmarks(image) for person_id, track in self._tracks.items()}

    def get_inset_ids(self) -> set[int]:
        return {person_id for person_id, track in self._tracks.items() if track.is_in_inset}

    def _get_bodies(self) -> list[Measurement]:
        return [track.pose.body for track in self._tracks.values() if track.pose.body]

    def _share_bodies(self) -> None:
        bodies = self._get_bodies()
        for track in self._tracks.values():
            track.pose.other_bodies = [body for body in bodies if body is not track.pose.body]

    def _is_motionless(self, person_id: int, time: float) -> bool:
        track = self._tracks[person_id]
        if (len(self._tracks) == 1 and not self._thrifty) or not (body := track.pose.body):
            return False
        chest = get_chest_position(body)
        if (
            track.has_hands
            or self._motion.is_cut
            or self._motion.get_changed_fraction(chest, 1.3 * get_shoulder_width(body))
        ):
            self._motion_times[person_id] = time
        return time - self._motion_times.setdefault(person_id, time) > _MOTION_TIMEOUT_SECONDS

    def _handle_cut(self, image: Pixels) -> None:
        is_new_shot = True
        for track in self._tracks.values():
            if not (body := track.pose.body):
                continue
            if (
                self._motion.get_changed_fraction(body.points[0], 0.4 * get_head_size(body))
                < _UNCHANGED_HEAD_FRACTION
            ):
                is_new_shot = False
            elif not has_face(image, body):  # The body network can stay on whatever is now in that area.
                track.pose.set_body(None)
        if is_new_shot and len(self._tracks) > 1:
            tracks = [track for track in self._tracks.values() if track.pose.body]
            self._tracks = {
                next(self._ids): track for track in tracks or [PersonTracker(self._face, self._thrifty)]
            }

    def _search(
        self, time: float, image: Pixels, just_lost: bool, previous_bodies: list[Measurement]
    ) -> None:
        known_bodies = self._get_bodies()
        is_due = self._search_sampler.due(time) or just_lost
        lost_bodies = [
            track.pose.last_body
            for person_id, track in self._tracks.items()
            if track.pose.last_body
            and not track.pose.body
            and time - self._seen_times.get(person_id, time) < _LOST_TIMEOUT_SECONDS
        ]
        if len(known_bodies) >= MAX_PEOPLE:
            return
        if (is_due and not known_bodies) or (self._motion.is_cut and self._exhaustive):
            bodies = self._search_whole_image(image, known_bodies)
        elif self._motion.is_cut and known_bodies:
            # A jump cut keeps the framing. Anybody new in it is found once they move.
            if _has_same_framing(previous_bodies, known_bodies):
                return
            bodies = find_people(image, [Region.whole(image)], known_bodies, eager=False)
        elif is_due and lost_bodies:
            views = [Region(get_chest_position(body), 4 * get_shoulder_width(body)) for body in lost_bodies]
            bodies = find_people(image, views, known_bodies)
        elif known_bodies or not any(track.has_hands for track in self._tracks.values()):
            bodies = self._search_moving_area(time, image, known_bodies)
        else:
            return
        if bodies and not known_bodies and len(self._tracks) > 1:
            self._tracks = {}
        for body in bodies[: MAX_PEOPLE - len(known_bodies)]:
            self._find_or_add_track(body).attach_body(image, body)

    def _search_whole_image(self, image: Pixels, known_bodies: list[Measurement]) -> list[Measurement]:
        height, width = image.shape[:2]
        whole = Region.whole(image)
        bodies = [*known_bodies, *find_people(image, [whole], known_bodies)]
        views = []
        if width > 1.2 * height:
            # Somebody alone in the middle is the usual case, for which one more view is enough.
            is_centered = len(bodies) == 1 and abs(bodies[0].points[0].real - width / 2) < 0.12 * width
            side = max(height, width / 2)
            halves = [Region(complex(x, height / 2), side) for x in (side / 2, width - side / 2)]
            views += [whole] if is_centered and not self._exhaustive else halves
        if bodies and (self._exhaustive or len(bodies) > 1):
            quarters = product((0.25 * width, 0.75 * width), (0.25 * height, 0.75 * height))
            views += [Region(complex(x, y), 0.6 * whole.size) for x, y in quarters]
        bodies += find_people(image, views, bodies)
        return bodies[len(known_bodies) :]

    def _search_moving_area(
        self, time: float, image: Pixels, known_bodies: list[Measurement]
    ) -> list[Measurement]:
        if time < self._next_motion_search_time:
            return []
        outlines = (capsule for track in self._tracks.values() for capsule in track.get_outline())
        if not (area := self._motion.take_unexplained_motion(time, outlines)):
            self._next_motion_search_time = time + _MIN_SEARCH_INTERVAL_SECONDS
            return []
        # What moves is mostly a hand, so the view has room for the face that it belongs to.
        height, width = image.shape[:2]
        side = min(max(4 * area.size, 0.5 * max(height, width)), max(height, width))
        x, y = (
            min(max(center, min(side, length) / 2), length - min(side, length) / 2)
            for center, length in ((area.centre.real, width), (area.centre.imag - 0.1 * side, height))
        )
        bodies = find_people(image, [Region(complex(x, y), side)], known_bodies, eager=False)
        doubled_interval = min(2 * self._search_interval, _MAX_SEARCH_INTERVAL_SECONDS)
        self._search_interval = _MIN_SEARCH_INTERVAL_SECONDS if bodies else doubled_interval
        self._next_motion_search_time = time + self._search_interval
        return bodies

    def _find_or_add_track(self, body: Measurement) -> PersonTracker:
        """Return the track of the lost person that `body` resembles most, or else a new one."""

        def measure_mismatch(track: PersonTracker) -> float:
            if not (last_body := track.pose.last_body) or len(self._tracks) == 1:
                return 0.0
            distance = abs(body.points[0] - last_body.points[0]) / get_shoulder_width(last_body)
            return distance / 2 + abs(math.log(get_head_size(body) / get_head_size(last_body)))

        lost_tracks = [track for track in self._tracks.values() if not track.pose.body]
        track = min(lost_tracks, key=measure_mismatch, default=None)
        if track is None or measure_mismatch(track) > 1:
            track = self._tracks[next(self._ids)] = PersonTracker(self._face, self._thrifty)
        return track

    def _expire_tracks(self, time: float, reserved_id: int | None) -> None:
        for person_id, track in list(self._tracks.items()):
            if track.pose.body:
                self._seen_times[person_id] = time
            is_expired = time - self._seen_times.setdefault(person_id, time) > _LOST_TIMEOUT_SECONDS
            if is_expired and len(self._tracks) > 1 and (person_id != reserved_id or not self._get_bodies()):
                del self._tracks[person_id]
        for times in (self._seen_times, self._motion_times):
            for person_id in times.keys() - self._tracks.keys():
                del times[person_id]
