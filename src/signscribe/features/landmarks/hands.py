"""Follows two hands from frame to frame, finds them again when lost, and keeps left and right apart."""

import math
from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np

from signscribe.core import points as layout
from signscribe.core.types import Pixels
from signscribe.features.landmarks import networks, regions
from signscribe.features.landmarks.body import get_chest_position, get_shoulder_width
from signscribe.features.landmarks.networks import Measurement
from signscribe.features.landmarks.regions import Glance, Region

_PRESENT, _WORTH_ANOTHER_LOOK = 0.4, 0.1
_OFF_ARM = 0.9
"""A hand this many shoulder widths from an arm's end is not on that arm."""
_SAME_HAND = 0.12
"""Two measurements whose points are this close, as a share of the hand's extent, are of one hand."""
_FITS = 0.06
# In shoulder widths: the usual size of a palm as `_measure_palm` gives it, and an arm's length.
_PALM_SIZE = 0.29
_ARM_LENGTH = 1.5
# A palm under this fraction of the usual size is somebody else's, further away or in an inset.
_MIN_PALM_RATIO = 0.42
_MOMENTUM = 0.65
"""The share of its last move that a hand is expected to make again."""
_PALM_CORNERS = [0, 5, 17]
_WRIST = layout.WRISTS.start
"""The left wrist among the body's points. The right one follows, then the pinkies and index fingers."""


def _extent(hand: Measurement) -> float:
    return float(np.abs(hand.points - hand.points[0]).max())


def _same(first: Measurement, second: Measurement, within: float = _SAME_HAND) -> bool:
    return float(np.abs(first.points - second.points).mean()) < within * max(_extent(first), _extent(second))


def _arm_gap(hand: Measurement, body: Measurement, side: int) -> float:
    """How far a hand is from the end of one arm, in shoulder widths."""
    return abs(hand.points[0] - body.points[_WRIST + side]) / get_shoulder_width(body)


def _measure_palm(hand: Measurement) -> float:
    """Return the palm's length in pixels. Depth is included, so that it changes little as the hand turns."""
    knuckles = [5, 9, 13, 17]
    spans = np.abs(hand.points[knuckles] - hand.points[0])
    return max(float(np.hypot(spans, hand.depth[knuckles] - hand.depth[0]).max()), 1e-3)


def _measure_mismatch(hand: Measurement, body: Measurement) -> float:
    """Return how unlikely it is that `hand` is on `body`, by size and position. 0 is a perfect fit."""
    width = get_shoulder_width(body)
    shoulder_distance = float(np.abs(body.points[layout.SHOULDERS] - hand.points[0]).min()) / width
    return (
        2 * abs(math.log(_measure_palm(hand) / (_PALM_SIZE * width)))
        + 2 * max(0, shoulder_distance - _ARM_LENGTH)
        + min(1, _arm_gap(hand, body, 0), _arm_gap(hand, body, 1))
    )


def arm_in_view(body: Measurement, side: int, pixels: Pixels, beyond: float) -> bool:
    """Whether that arm's knuckles are in the picture, or within so many shoulder widths of it."""
    tip = body.points[_WRIST + 4 + side]
    height, width = pixels.shape[:2]
    margin = beyond * get_shoulder_width(body)
    inside = -margin < tip.real < width + margin and -margin < tip.imag < height + margin
    return inside and body.confidence[_WRIST + side] > 0.1


class HandTracker:
    """`hands` holds the signer's left and right hand, as measured in the latest frame.

    With `skip_still`, a place whose picture has not changed keeps its last measurement.
    """

    def __init__(self, skip_still: bool) -> None:
        self._skip_still = skip_still
        self._measured: list[tuple[Measurement, Glance]] = []
        self._empty: list[Glance | None] = [None, None]
        """Where each arm's hand was last sought in vain."""
        self.hands: list[Measurement | None] = [None, None]
        self._last_wrists: list[complex | None] = [None, None]
        self._moves: list[tuple[Measurement, complex]] = []
        self._turns = cycle((1, 1j, 1, -1j))
        self.other_bodies: Sequence[Measurement] = ()
        """The other people in view, whose hands are not to be taken."""

    def missing(self) -> list[int]:
        return [side for side, hand in enumerate(self.hands) if hand is None]

    def start(self, pixels: Pixels) -> Callable[[], None]:
        """Start measuring each hand where it last was. The function returned takes the results."""
        looks = {side: self._expected(hand) for side, hand in enumerate(self.hands) if hand}
        before = list(self.hands)
        self._measured = [
            (hand, glance)
            for hand, glance in self._measured
            if any(hand is held for held in self.hands) and glance.unchanged(pixels)
        ]
        waits = {
            side: networks.start_hand(pixels, region)
            for side, region in looks.items()
            if not any(self.hands[side] is still for still, _ in self._measured)
        }

        def take() -> None:
            for side, wait in waits.items():
                self.hands[side] = self._settled(pixels, looks[side], wait())
            pairs = zip(before, self.hands, strict=True)
            self._moves = [
                (new, (new.points - old.points)[_PALM_CORNERS].mean()) for old, new in pairs if old and new
            ]
            left, right = self.hands
            if left and right and _same(left, right):
                # Both tracks slid onto one hand. It belongs to the track that had less far to go.
                moved = [abs(left.points[9] - looks[side].centre) for side in range(2)]
                self.hands[int(np.argmax(moved))] = None

        return take

    def _expected(self, hand: Measurement) -> Region:
        """With frames skipped, a quick hand would leave a crop that stayed where it was."""
        move = next((move for moved, move in self._moves if moved is hand and self._skip_still), 0)
        return regions.around_hand(hand.points + _MOMENTUM * move)

    def _settled(self, pixels: Pixels, region: Region, hand: Measurement) -> Measurement | None:
        """A hand that sat badly in its crop is measured again in a crop that fits."""
        if hand.presence < _WORTH_ANOTHER_LOOK:
            return None
        better = regions.around_hand(hand.points)
        moved = abs(better.centre - region.centre) > 0.25 * region.size
        turned = abs(better.across / region.across - 1) > 0.8
        if hand.presence < _PRESENT or moved or turned:
            again = networks.start_hand(pixels, better)()
            hand, region = (again, better) if again.presence > _PRESENT else (hand, region)
        if hand.presence <= _PRESENT:
            return None
        # A hand that has just arrived is measured roughly, which must not stand for as long as it is held.
        own = regions.around_hand(hand.points)
        misfit = max(abs(own.centre - region.centre), abs(own.across - region.across) / 2) / region.size
        if self._skip_still and misfit < _FITS:
            self._measured.append((hand, Glance(pixels, own.scaled(0.8))))
        return hand

    def _measure(self, pixels: Pixels, region: Region, apart: float = _SAME_HAND) -> Measurement | None:
        hand = self._settled(pixels, region, networks.start_hand(pixels, region)())
        return (
            None if hand is None or any(other and _same(hand, other, apart) for other in self.hands) else hand
        )

    def match_arms(self, body: Measurement) -> None:
        """Exchange the hands if the arms clearly say so, and let go of a hand that is on neither arm."""
        gaps = {
            side: (_arm_gap(hand, body, side), _arm_gap(hand, body, 1 - side))
            for side, hand in enumerate(self.hands)
            if hand
        }
        if sum(own - other for own, other in gaps.values()) > 0.25:
            self.hands.reverse()
        for side, hand in enumerate(self.hands):
            if hand and not self._is_own(hand, body, side):
                self.hands[side] = None

    def _is_own(self, hand: Measurement, body: Measurement, side: int) -> bool:
        if _arm_gap(hand, body, side) > _OFF_ARM:
            return False
        if _measure_palm(hand) < _MIN_PALM_RATIO * _PALM_SIZE * get_shoulder_width(body):
            return False
        return all(
            _measure_mismatch(hand, body) <= _measure_mismatch(hand, other) for other in self.other_bodies
        )

    def drop_other_peoples_hands(self) -> None:
        """While this person's body is lost, let go of any hand that fits somebody else's."""
        for side, hand in enumerate(self.hands):
            if hand and any(_measure_mismatch(hand, other) < 1 for other in self.other_bodies):
                self.hands[side] = None

    def search_arm(self, pixels: Pixels, body: Measurement, side: int) -> None:
        rough = regions.beyond_wrist(*body.points[_WRIST + side : _WRIST + 6 : 2])
        if (empty := self._empty[side]) and empty.covers(rough) and empty.unchanged(pixels):
            return
        hand = self._measure(pixels, networks.recrop_hand(pixels, rough))
        self.hands[side] = hand if hand and self._is_own(hand, body, side) else None
        self._empty[side] = Glance(pixels, rough) if self._skip_still and not self.hands[side] else None

    def search_palms(self, pixels: Pixels, body: Measurement | None) -> None:
        """Run the palm detector: around the person if there is one, else on the whole picture.

        With no arms to follow it is the only way to a hand. It then takes fainter palms, and turns the
        picture for each try, so that a hand which it misses once is not missed for as long as it is held.
        """
        region = Region.whole(pixels)
        if not body:
            region = Region(region.centre, region.across * next(self._turns))
        elif 3.5 * get_shoulder_width(body) < region.size:
            region = Region(get_chest_position(body), 3.5 * get_shoulder_width(body))
        for palm in networks.detect_palms(pixels, region, eager=not body)[:4]:
            free = self.missing()
            if not free:
                break
            if any(
                h and abs(h.points[_PALM_CORNERS].mean() - palm.centre) < 0.5 * palm.size for h in self.hands
            ):
                continue
            if hand := self._measure(pixels, palm.region, apart=0.3):
                self._place(hand, free, body)

    def _place(self, hand: Measurement, free: list[int], body: Measurement | None) -> None:
        if body:
            side = min(free, key=lambda side: _arm_gap(hand, body, side))
            if self._is_own(hand, body, side):
                self.hands[side] = hand
            return

        def cost(side: int) -> float:
            """Without arms, a hand's side comes from its looks and from where each hand was last seen."""
            last = self._last_wrists[side]
            gap = 1.0 if last is None else min(abs(hand.points[0] - last) / (_extent(hand) + 1), 1.0)
            return gap + (hand.leftness if side else 1 - hand.leftness) * 0.8

        self.hands[min(free, key=cost)] = hand

    def remember(self) -> None:
        for side, hand in enumerate(self.hands):
            if hand:
                self._last_wrists[side] = hand.points[0]
