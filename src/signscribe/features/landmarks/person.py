"""Schedules the networks for one person in each frame, and gathers what they measure."""

from collections.abc import Callable, Iterator

import numpy as np

from signscribe.core import points as layout
from signscribe.core.types import Floats, Pixels
from signscribe.features.landmarks.body import (
    BodyTracker,
    get_chest_position,
    get_head_size,
    get_shoulder_width,
)
from signscribe.features.landmarks.hands import HandTracker, arm_in_view
from signscribe.features.landmarks.insets import find_inset_bottom
from signscribe.features.landmarks.motion import Capsule
from signscribe.features.landmarks.networks import Measurement
from signscribe.features.resampling import Metronome

_FACE_MESH = list(layout.FACE_MESH)
_MIN_JOINT_CONFIDENCE = 0.5
_MAX_CONSECUTIVE_SEARCHES = 4


class PersonTracker:
    """Landmarks of one person. For each frame, call `start`, its result, and then `find_missing_hands`.

    Hands are measured in every frame. The body moves less and costs more, so it is measured a few times
    a second, and at once when it is needed to find a hand. In between it keeps its last measurement.

    A `thrifty` tracker, which recognition uses, skips still hands, and seeks lost ones less often and only
    within the image.
    """

    def __init__(self, face: bool, thrifty: bool) -> None:
        self.pose = BodyTracker()
        self._hands = HandTracker(skip_still=thrifty)
        self._tracks_face = face
        self._thrifty = thrifty
        self._body_sampler = Metronome(3 if thrifty else 7.5)
        self._face_sampler = Metronome(7.5)
        self._arm_sampler = Metronome(5 if thrifty else 15)
        self._palm_sampler = Metronome(3)
        self._miss_counts = [0, 0]
        self._inset_sampler = Metronome(1)
        self._inset_bottom: int | None = None
        self._arm_due = self._palm_due = self._body_is_fresh = self._hand_just_lost = False

    @property
    def has_hands(self) -> bool:
        return any(self._hands.hands)

    @property
    def is_in_inset(self) -> bool:
        return self._inset_bottom is not None

    def start(self, time: float, image: Pixels, body_only: bool, is_cut: bool) -> Callable[[], None]:
        """Start measuring every part where it last was. The function returned takes the results."""
        if self._inset_sampler.due(time) or is_cut:
            self._locate_inset(image)
        image = image[: self._inset_bottom]
        if body_only:
            self._hands.hands = [None, None]
            self.pose.face = None
        missing_count = len(self._hands.missing())
        self._arm_due = self._arm_sampler.due(time)
        self._palm_due = self._palm_sampler.due(time)
        body_due = self._body_sampler.due(time)
        # While a hand is missing, its arm is watched more closely for its return.
        self._body_is_fresh = is_cut or (self._arm_due if missing_count and not body_only else body_due)

        running = [self._hands.start(image)]
        if self._body_is_fresh:
            running.append(self.pose.start(image))
        if self._tracks_face and not body_only and self._face_sampler.due(time):
            running.append(self.pose.start_face(image))

        def take_results() -> None:
            for take in running:
                take()
            self._hand_just_lost = len(self._hands.missing()) > missing_count
            if self._hand_just_lost and not self._body_is_fresh:
                self.pose.start(image)()
                self._body_is_fresh = True

        return take_results

    def attach_body(self, image: Pixels, body: Measurement) -> None:
        """Continue from a `body` that a search of this frame's `image` found."""
        self.pose.set_body(body)
        self._locate_inset(image)
        if self._inset_bottom:
            self.pose.start(image[: self._inset_bottom])()
        self._body_is_fresh = self._palm_due = True
        if self._tracks_face:
            self.pose.start_face(image)()

    def _locate_inset(self, image: Pixels) -> None:
        body = self.pose.body
        self._inset_bottom = find_inset_bottom(image, body, self._inset_bottom) if body else None

    def find_missing_hands(self, image: Pixels) -> None:
        image = image[: self._inset_bottom]
        hands, body = self._hands, self.pose.body
        hands.other_bodies = self.pose.other_bodies
        if body:
            if self._body_is_fresh:
                hands.match_arms(body)
            self._search_arms(image, body)
        elif self.pose.other_bodies:
            hands.drop_other_peoples_hands()
        elif hands.missing() and (self._arm_due or self._hand_just_lost):
            hands.search_palms(image, None)
        hands.remember()

    def _search_arms(self, image: Pixels, body: Measurement) -> None:
        margin = 0 if self._thrifty else 0.15
        sides = [side for side in self._hands.missing() if arm_in_view(body, side, image, margin)]
        for side in sides:
            # After several failures, a hand is searched for only when its arm has been measured anew.
            if (
                self._body_is_fresh
                or not self._thrifty
                or self._miss_counts[side] < _MAX_CONSECUTIVE_SEARCHES
            ):
                self._hands.search_arm(image, body, side)
        missing_sides = set(sides) & set(self._hands.missing())
        self._miss_counts = [
            count + 1 if side in missing_sides else 0 for side, count in enumerate(self._miss_counts)
        ]
        palms_due = self._palm_due or (not self._thrifty and (self._arm_due or self._hand_just_lost))
        if palms_due and missing_sides:
            self._hands.search_palms(image, body)

    def get_outline(self) -> Iterator[Capsule]:
        """Yield shapes that cover the person, with room for their movement since they were measured."""
        if body := self.pose.body:
            points, width = body.points, get_shoulder_width(body)
            chest = get_chest_position(body)
            yield Capsule(points[0], chest, 0.8 * get_head_size(body))
            yield Capsule(chest, chest + 1.5 * (points[33] - chest), 0.75 * width)
            for side in range(2):
                shoulder, elbow, wrist = points[layout.SHOULDERS.start + side : layout.WRISTS.stop : 2]
                yield Capsule(shoulder, elbow, 0.35 * width)
                if hand := self._hands.hands[side]:
                    yield Capsule(elbow, hand.points[0], 0.45 * width)
                elif body.confidence[layout.WRISTS.start + side] > _MIN_JOINT_CONFIDENCE:
                    yield Capsule(elbow, wrist + 0.5 * (wrist - elbow), 0.45 * width)
        for hand in filter(None, self._hands.hands):
            wrist, knuckle = hand.points[[0, 9]]
            yield Capsule(wrist, knuckle, 1.6 * float(np.abs(hand.points - wrist).max()))

    def get_landmarks(self, image: Pixels) -> Floats:
        """Return (points, 4): x, y, depth and confidence. Where a point is missing, x and y are NaN."""
        landmarks = np.zeros((layout.COUNT, 4), np.float32)

        def put(target: slice, part: Measurement | None, source: slice | list[int]) -> None:
            if part:
                points = part.points[source]
                landmarks[target].T[:] = points.real, points.imag, part.depth[source], part.confidence[source]

        put(layout.BODY, self.pose.body, layout.BODY)
        # The body network also guesses at joints that are hidden or outside the image.
        x, y, _, confidence = landmarks[layout.BODY].T
        outside = (x < 0) | (y < 0) | (x > image.shape[1]) | (y > (self._inset_bottom or len(image)))
        landmarks[layout.BODY][outside | (confidence < _MIN_JOINT_CONFIDENCE)] = 0
        put(layout.FACE, self.pose.face, _FACE_MESH)
        for side, target in enumerate((layout.LEFT_HAND, layout.RIGHT_HAND)):
            put(target, hand := self._hands.hands[side], slice(None))
            if hand and self.pose.body:
                # The body has four points on each hand, which the hand's own are fresher than.
                on_body = slice(layout.WRISTS.start + side, layout.WRISTS.start + 8, 2)
                landmarks[on_body, :2] = landmarks[target][[0, 17, 5, 2], :2]
                landmarks[on_body, 3] = hand.presence
        landmarks[landmarks[:, 3] == 0, :2] = np.nan
        return landmarks
