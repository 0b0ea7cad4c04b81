"""Decides, frame by frame, which of several tracked people to follow."""

from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Container, Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from signscribe.core import points
from signscribe.core.types import Floats, Person
from signscribe.features.landmarks.activity import ActivityMeter, to_complex

People = Mapping[int, Floats]
"""One frame's (points, 2 or more) landmarks by person id, with x and y NaN where missing."""

# A change of signer is decided from this much of what follows, so that it precedes their first sign.
_LOOKAHEAD_SECONDS = 1.5
# The change is made at most this long before the new signer's hands start to move.
_LEAD_SECONDS = 0.35
# The decision for the latest frame, which cannot wait, is made from this much of the past.
_PROVISIONAL_SECONDS = 0.5
_HISTORY_SECONDS = 8.0
_PAUSE_SECONDS = 0.7
# Activity is summed over time, so these are in seconds of full activity.
_IDLE_ACTIVITY = 0.08
_TURN_ACTIVITY = 0.2
# Somebody who is active at the same time as the signer takes over only with this many times their activity.
_DOMINANCE_RATIO = 1.5
_MAX_FRAME_SECONDS = 0.2
# Somebody in an inset is usually the interpreter, so their activity outweighs a presenter's gestures.
_INSET_WEIGHT = 2.5
# The user is told once people who are not followed have had this much activity.
_REPORTED_ACTIVITY = 1.0
# Under `largest`, a newcomer takes over only with a head this many times as large.
_LARGER_RATIO = 1.25


class Selection(NamedTuple):
    time: float
    landmarks: Floats


class _ScoredFrame(NamedTuple):
    time: float
    people: People
    activity: dict[int, float]


def is_visible(landmarks: Floats) -> bool:
    return not np.isnan(landmarks[:, 0]).all()


def measure_sizes(people: People) -> dict[int, float]:
    """Return the size of each visible person's head, or of all their points if a head is missing."""
    visible = {
        person_id: landmarks[:, :2] for person_id, landmarks in people.items() if is_visible(landmarks)
    }
    heads = {person_id: landmarks[: points.SHOULDERS.start] for person_id, landmarks in visible.items()}
    parts = heads if all((~np.isnan(head[:, 0])).sum() >= 3 for head in heads.values()) else visible
    return {
        person_id: float(np.linalg.norm(np.nanmax(part, 0) - np.nanmin(part, 0)))
        for person_id, part in parts.items()
    }


class Selector(ABC):
    """Takes the people of each frame in order, and gives the followed person's landmarks for each."""

    def __init__(self) -> None:
        self.followed_id: int | None = None
        """The best guess for the latest frame."""
        self.reserved_id: int | None = None
        """A person who stays the followed one while they are out of view."""
        self.ignored_ids: set[int] = set()
        """People whose hands cannot change the choice."""
        self._meters: dict[int, ActivityMeter] = {}
        self._last_time: float | None = None

    @abstractmethod
    def push(self, time: float, people: People, inset_ids: Container[int] = ()) -> list[Selection]:
        """Take a frame with at least one person, and return the frames that are now decided, in order."""

    @abstractmethod
    def describe_unread_people(self) -> str:
        """Return a note if the choice so far may have left somebody's signing unread, or else nothing."""

    def flush(self) -> list[Selection]:
        """Return the frames that were still undecided, at the end of the stream."""
        return []

    def _score(self, time: float, people: People, inset_ids: Container[int] = ()) -> _ScoredFrame:
        duration = 0.0 if self._last_time is None else min(time - self._last_time, _MAX_FRAME_SECONDS)
        self._last_time = time
        self._meters = {person_id: self._meters.get(person_id) or ActivityMeter() for person_id in people}
        activity = {
            person_id: duration * meter.measure(time, people[person_id])
            for person_id, meter in self._meters.items()
        }
        if not all(person_id in inset_ids for person_id in people):
            activity |= {key: value * _INSET_WEIGHT for key, value in activity.items() if key in inset_ids}
        return _ScoredFrame(time, people, activity)


def _sum_activity(frames: Iterable[_ScoredFrame], end_time: float = np.inf) -> Counter[int]:
    total = Counter[int]()
    for frame in takewhile(lambda frame: frame.time <= end_time, frames):
        total.update(frame.activity)
    return total


class SignerSelector(Selector):
    """Follows whoever is signing, and the largest person until somebody does.

    With one person in view, every frame is decided at once.
    """

    def __init__(self) -> None:
        super().__init__()
        self._pending: deque[_ScoredFrame] = deque()
        self._history: deque[_ScoredFrame] = deque()
        self._signer_id: int | None = None
        self._unscored: deque[tuple[float, People]] = deque()
        self._unread_activity = 0.0
        self._first_unread_time: float | None = None

    def push(self, time: float, people: People, inset_ids: Container[int] = ()) -> list[Selection]:
        if len(people) == 1 and not self._pending:
            return [self._follow_only_person(time, people)]
        self._update_history()
        frame = self._score(time, people, inset_ids)
        self._pending.append(frame)
        selections = []
        while self._pending and self._can_decide(time):
            selections.append(self._decide_next())
        if len(people) == 1:
            (self.followed_id,) = people
        else:
            frames = [*self._history, *self._pending]
            recent_count = sum(one.time >= time - _PROVISIONAL_SECONDS for one in frames)
            self.followed_id = _choose_signer(
                self.followed_id, people, frames[:-recent_count], frames[-recent_count:]
            )
        return selections

    def flush(self) -> list[Selection]:
        return [self._decide_next() for _ in range(len(self._pending))]

    def describe_unread_people(self) -> str:
        if self._unread_activity < _REPORTED_ACTIVITY:
            return ""
        return (
            f"from {self._first_unread_time:.1f} s on, several people sign or gesture at once, and only "
            "one is read at a time. To choose one, give a person or a region"
        )

    def _follow_only_person(self, time: float, people: People) -> Selection:
        """Somebody alone is scored only if another person appears, so that one-person footage costs less."""
        self._unscored.append((time, people))
        while self._unscored[0][0] < time - _HISTORY_SECONDS:
            self._unscored.popleft()
        (self.followed_id,) = (self._signer_id,) = people
        return Selection(time, people[self._signer_id])

    def _update_history(self) -> None:
        self._history.extend(self._score(*frame) for frame in self._unscored)
        self._unscored.clear()
        while self._history and self._history[0].time < self._history[-1].time - _HISTORY_SECONDS:
            self._history.popleft()

    def _can_decide(self, now: float) -> bool:
        frame = self._pending[0]
        if len(frame.people) == 1 or now >= frame.time + _LOOKAHEAD_SECONDS:
            return True
        if now < frame.time + _LEAD_SECONDS or self._signer_id not in frame.people:
            return False
        activity = _sum_activity(self._pending, frame.time + _LEAD_SECONDS)
        return not any(total for person_id, total in activity.items() if person_id != self._signer_id)

    def _decide_next(self) -> Selection:
        self._signer_id = _choose_signer(
            self._signer_id, self._pending[0].people, self._history, self._pending
        )
        frame = self._pending.popleft()
        if unread := max(
            (value for key, value in frame.activity.items() if key != self._signer_id), default=0
        ):
            self._unread_activity += unread
            self._first_unread_time = min(frame.time, self._first_unread_time or frame.time)
        self._history.append(frame)
        return Selection(frame.time, frame.people[self._signer_id])


def _choose_signer(
    signer_id: int | None,
    people: People,
    past: Iterable[_ScoredFrame],
    upcoming: deque[_ScoredFrame] | list[_ScoredFrame],
) -> int:
    """Return the one of `people` to follow at the start of `upcoming`, given that `signer_id` was before."""
    if len(people) == 1:
        return next(iter(people))
    start_time = upcoming[0].time
    future = _sum_activity(upcoming)
    if signer_id is None or signer_id not in people:
        sizes = measure_sizes(people)
        return max(
            people, key=lambda person_id: (max(future[person_id], _TURN_ACTIVITY), sizes.get(person_id, 0))
        )
    imminent = _sum_activity(upcoming, start_time + _LEAD_SECONDS)
    candidate_ids = [
        person_id
        for person_id in people
        if person_id != signer_id
        and imminent[person_id]
        and future[person_id] > max(_TURN_ACTIVITY, future[signer_id])
    ]
    if not candidate_ids:
        return signer_id
    best_id = max(candidate_ids, key=future.__getitem__)
    is_pausing = _sum_activity(upcoming, start_time + _PAUSE_SECONDS)[signer_id] < _IDLE_ACTIVITY
    takes_turn = is_pausing and future[best_id] > 2 * future[signer_id]
    overall = _sum_activity(past) + future
    return best_id if takes_turn or overall[best_id] > _DOMINANCE_RATIO * overall[signer_id] else signer_id


class PositionSelector(Selector):
    """Follows the largest person, or the one on the left, in the centre or on the right.

    The choice is made again when somebody appears, and when everybody is replaced, as at a cut. It is not
    when people change places or leave. A passer-by does not interrupt a signer: a newcomer takes over
    from somebody who has signed only once they sign too.
    """

    def __init__(self, person: Person, image_center: complex | None) -> None:
        super().__init__()
        self._image_center = image_center
        self._max_person_count = 0
        self._has_followed_a_signer = False
        self._person = person
        self._positions: dict[int, complex] = {}
        self._sizes: dict[int, float] = {}
        self._total_activity = Counter[int]()
        self._candidate_ids: set[int] = set()
        self._up = -1j

    def push(self, time: float, people: People, inset_ids: Container[int] = ()) -> list[Selection]:
        activity = self._score(time, people).activity
        self._total_activity = Counter({key: self._total_activity[key] + activity[key] for key in people})
        self._candidate_ids &= people.keys()
        if len(people) == 1:
            self._candidate_ids = set(people)
            (self.followed_id,) = people
        self._locate(people)
        can_be_replaced = self.followed_id not in people or not self._has_signed(self.followed_id)
        newcomer_ids = {
            person_id
            for person_id in self._positions.keys() - self._candidate_ids
            if can_be_replaced or self._has_signed(person_id)
        }
        self._candidate_ids |= newcomer_ids
        if self.followed_id is None or self.followed_id not in people:
            self.followed_id = (
                self._choose() if self._candidate_ids & self._positions.keys() else next(iter(people))
            )
            self.reserved_id = self.followed_id
        elif newcomer_ids:
            self.followed_id = self._choose()
        if self._has_signed(self.followed_id):
            self.reserved_id = self.followed_id
            self._has_followed_a_signer = True
        self._max_person_count = max(self._max_person_count, len(self._positions))
        self.ignored_ids = self._candidate_ids - {self.followed_id}
        return [Selection(time, people[self.followed_id])]

    def describe_unread_people(self) -> str:
        if self._has_followed_a_signer or self._max_person_count < 2:
            return ""
        return (
            f"{self._max_person_count} people are in view, and the one chosen by {self._person!r} does not "
            "sign. With the person 'auto', whoever signs is followed"
        )

    def _has_signed(self, person_id: int | None) -> bool:
        return person_id is not None and self._total_activity[person_id] > _TURN_ACTIVITY

    def _locate(self, people: People) -> None:
        """Update each person's position and size. One who is out of view keeps the last."""
        self._positions = {key: value for key, value in self._positions.items() if key in people}
        self._sizes = {key: value for key, value in self._sizes.items() if key in people} | measure_sizes(
            people
        )
        for person_id, landmarks in people.items():
            if is_visible(landmarks):
                all_points = to_complex(landmarks)
                nose = all_points[points.NOSE]
                self._positions[person_id] = complex(np.nanmean(all_points) if np.isnan(nose) else nose)
                if not np.isnan(up := nose - all_points[points.SHOULDERS].mean()):
                    self._up = 1j ** round(np.angle(up) / (np.pi / 2))

    def _choose(self) -> int:
        candidate_ids = sorted(self._candidate_ids & self._positions.keys())
        if self._person == "largest":
            return max(
                candidate_ids,
                key=lambda key: self._sizes[key] * (_LARGER_RATIO if key == self.followed_id else 1),
            )
        # Left and right are as seen with the people upright.
        xs = {key: (self._positions[key] / (1j * self._up)).real for key in candidate_ids}
        candidate_ids.sort(key=xs.__getitem__)
        if self._person != "centre":
            return candidate_ids[0 if self._person == "left" else -1]
        # An even count has two middle people, and a gallery a middle column. The image's centre decides.
        low, high = candidate_ids[(len(xs) - 1) // 2], candidate_ids[len(xs) // 2]
        middle_ids = [
            key
            for key in candidate_ids
            if xs[low] - self._sizes[low] <= xs[key] <= xs[high] + self._sizes[high]
        ]
        center = self._positions[low] if self._image_center is None else self._image_center
        return min(middle_ids, key=lambda key: abs(self._positions[key] - center))


def create_selector(person: Person, image_center: complex | None = None) -> Selector:
    return SignerSelector() if person == "auto" else PositionSelector(person, image_center)
