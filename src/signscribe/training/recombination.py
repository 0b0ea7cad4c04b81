"""New sentences from old signs.

A corpus repeats its phrases, and a network that can guess a sign from its neighbours stops looking at
it. So the partly trained model cuts each training clip into its signs, and these are spliced in
random orders. That is also where the model meets repeated signs and pauses between sentences, and all
that it knows of sentences if its rows hold one sign each.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from signscribe.core.types import ROUNDING, Features, Flags, Floats
from signscribe.features.landmarks.movement import hands_move
from signscribe.features.landmarks.rests import Phases, Stance, phases_of_all, stance
from signscribe.recognizer import Recognizer
from signscribe.training.preparation import Example
from signscribe.training.strays import STRAY_RATE, stray

_REPEAT, _PAUSE = 0.15, 0.06
"""Chances, after each sign."""
_MADE_UP = 0.5
"""The same, in a sentence that is to have such signs."""
_TRIM, _TRIM_AT_REPEAT = (0, 0.2), (0.12, 0.36)
"""Shares of a piece. Its edges are movements to and from other signs, which a real repetition lacks."""
_TRANSITION, _TRANSITION_AT_REPEAT = (0, 0.15), (0.12, 0.3)
"""Seconds."""
_SINGLE_TRANSITION = (0.0, 0.3)
_SINGLE_TRIM = 0.1
_HALTING = 0.55
"""The chance that a sentence of single signs keeps their rests and pace, as a learner's would."""
_HASTE, _SHORTEST_HOLD, _SHORTEST_SIGN = 1.6, 0.1, 0.2
"""In a fluent one, signs are up to so many times faster, and holds shrink to as little as this share."""
_VARIED, _BORROWED = 8, 0.3
"""A signer who shows fewer different signs borrows everybody's, as a single sign does with this chance."""

Cuts = dict[int, list[float]]
"""By row: the times at which its first sign starts, one sign gives way to the next, and the last ends."""


def find_cuts(model: Recognizer, example: Example) -> list[float]:
    features = example.read_by(model)
    frames = model.boundaries(features, model.vocabulary.encode(example.sample.glosses))
    return [float(features.times[0] + frame / model.features.vector_rate) for frame in frames]


class _Piece(NamedTuple):
    example: Example
    start: float
    end: float
    glosses: tuple[str, ...] = ()
    alone: Phases | None = None
    """For a sign that was filmed alone."""
    made_up: bool = False
    """Whether it only lends its signer and its length to a random movement."""

    def trimmed(self, repeats: tuple[bool, bool], halting: bool, rng: Generator) -> tuple[float, float]:
        seconds = (self.end - self.start) * bool(self.glosses)
        if not self.alone:
            first, last = (seconds * rng.uniform(*(_TRIM_AT_REPEAT if edge else _TRIM)) for edge in repeats)
            return self.start + first, self.end - last
        lift, start, end, rest = self.alone
        if halting:
            return lift - rng.exponential(0.3), rest + rng.exponential(0.3)
        inward = seconds * _SINGLE_TRIM * rng.random(2) ** 2
        outward = np.array([start - lift, rest - end]) * rng.random(2) ** 2
        return start + inward[0] - outward[0], end - inward[1] + outward[1]


def _made_up(frames: Floats, period: float, rng: Generator) -> Floats:
    step = max(1, round(1 / (period * STRAY_RATE)))
    return stray(frames[::step], rng).repeat(step, axis=0)[: len(frames)]


class _Pool:
    """Signs to draw from. Rare ones come up more often than in the corpus."""

    def __init__(self, pieces: list[_Piece]) -> None:
        counts = Counter(piece.glosses for piece in pieces)
        self.variety, self._pieces = len(counts), pieces
        self._edges = np.cumsum([counts[piece.glosses] ** -0.5 for piece in pieces])

    def draw(self, rng: Generator) -> _Piece:
        return self._pieces[np.searchsorted(self._edges, rng.random() * self._edges[-1])]


class Splicer:
    def __init__(self, examples: Sequence[Example], cuts: Cuts, landmarks: bool) -> None:
        """Rows without `cuts` are left out, except for single signs as `landmarks`, which need none."""
        self._signs: dict[int, list[_Piece]] = {}
        self._stances: dict[int, Stance | None] = {}
        self._movements: dict[int, Flags] = {}
        singles, by_signer = defaultdict(list), defaultdict[str, list[_Piece]](list)
        for example in examples:
            row, glosses = example.sample.row, example.sample.glosses
            if landmarks and len(glosses) == 1:
                singles[example.sample.signer].append(example)
            elif glosses and row in cuts:
                stretches = zip(glosses, pairwise(cuts[row]), strict=True)
                self._signs[row] = [_Piece(example, *span, (gloss,)) for gloss, span in stretches]
        for own in singles.values():
            for one, alone in zip(own, phases_of_all(one.cached.features() for one in own), strict=True):
                self._signs[one.sample.row] = [_Piece(one, alone.start, alone.end, one.sample.glosses, alone)]
        for pieces in self._signs.values():
            by_signer[pieces[0].example.sample.signer] += pieces
        self._all = everybody = _Pool([piece for pieces in by_signer.values() for piece in pieces])
        pools = {signer: _Pool(pieces) for signer, pieces in by_signer.items()}
        enough = min(_VARIED, everybody.variety) if landmarks else 0
        self._pools = {name: pool if pool.variety >= enough else everybody for name, pool in pools.items()}

    def has(self, example: Example) -> bool:
        return example.sample.row in self._signs

    def rest(self, example: Example, own: Features) -> Floats:
        """Its frames in which nobody signs: those at its ends, unless it is a sign that fills its clip."""
        if not (self.has(example) and (alone := self._signs[example.sample.row][0].alone)):
            return own.values[[0, -1]]
        return own.values[(own.times < alone.lift - ROUNDING) | (own.times >= alone.rest)]

    def sentence(
        self, example: Example, read: Callable[[Example], Features], rng: Generator, made_up: bool = False
    ) -> tuple[Features, list[str]]:
        """Random signs by this example's signer, between its own lead-in and ending.

        `made_up` puts random movements among them, which get no gloss.
        """
        own = read(example)
        pieces = self._order(example, own, made_up, rng)
        halting = rng.random() < _HALTING
        haste, hold = (1, 1) if halting else (_HASTE ** rng.random(), _SHORTEST_HOLD ** rng.random())

        # Resampling blends across the gaps left here, so that a cut does not give away where a sign starts.
        values, times, clock = [], [], 0.0
        repeats = [False, *(first is second for first, second in pairwise(pieces)), False]
        for piece, edges in zip(pieces, pairwise(repeats), strict=True):
            source = own if piece.example is example else read(piece.example)
            first, stop = np.searchsorted(source.times, piece.trimmed(edges, halting, rng))
            first = min(first, len(source.times) - 1)
            kept = slice(first, max(stop, first + 1))
            period = source.duration / len(source.times)
            lasting = np.diff(source.times[kept], append=source.times[kept][-1] + period)
            if piece.alone and not halting:
                hurried = lasting * np.where(self._moving(piece.example, source)[kept], 1, hold) / haste
                lasting = hurried * max(1, _SHORTEST_SIGN / hurried.sum())
            frames = self._moved(source, kept, piece.example, own, example)
            values.append(_made_up(frames, period, rng) if piece.made_up else frames)
            times.append(clock + lasting.cumsum() - lasting)
            gap = _TRANSITION_AT_REPEAT if edges[1] else _SINGLE_TRANSITION if piece.alone else _TRANSITION
            clock += float(lasting.sum()) + rng.uniform(*gap)
        starts = np.concatenate(times)
        shown = None if own.shown is None else np.append(starts, starts[-1] + period)[:, None] + [0, period]
        spliced = Features(np.concatenate(values), starts, starts[-1] + period, shown)
        return spliced, [gloss for piece in pieces for gloss in piece.glosses]

    def _order(self, example: Example, own: Features, made_up: bool, rng: Generator) -> list[_Piece]:
        signs, pool = self._signs[example.sample.row], self._pools[example.sample.signer]
        pool = self._all if signs[0].alone and rng.random() < _BORROWED else pool
        start, end = (
            (alone.lift, alone.rest) if (alone := signs[0].alone) else (signs[0].start, signs[-1].end)
        )
        lead_in, ending = _Piece(example, own.times[0], start), _Piece(example, end, own.end)
        length = rng.integers(max(1, len(signs) - 1), max(3, len(signs) + 1) + 1)
        # A sign that has a row to itself may be too rare to wait for.
        pieces, own_place = [lead_in], rng.integers(length) if len(signs) == 1 else -1
        for place in range(length):
            if place and rng.random() < _PAUSE:
                pieces += [ending, lead_in]
            if place == own_place:
                pieces.append(signs[0])
            else:
                repeat = pieces[-1].glosses and rng.random() < _REPEAT
                pieces.append(pieces[-1] if repeat else pool.draw(rng))
            if made_up and rng.random() < _MADE_UP:
                pieces.append(pool.draw(rng)._replace(glosses=(), made_up=True))
        pieces.append(ending)
        if alone or own.shown is not None:
            # An empty rest would be a frame from within a sign.
            pieces = [piece for piece in pieces if piece.glosses or piece.end > piece.start + ROUNDING]
        return pieces

    def _moving(self, example: Example, features: Features) -> Flags:
        if (row := example.sample.row) not in self._movements:
            rate = len(features.times) / features.duration
            self._movements[row] = hands_move(features.values, rate)
        return self._movements[row]

    def _moved(
        self, source: Features, kept: slice, origin: Example, own: Features, example: Example
    ) -> Floats:
        """The frames, with their signer's shoulders where the example has its own."""
        if origin is example or source.values.ndim != 3:
            return source.values[kept]
        for one, features in ((origin, source), (example, own)):
            if one.sample.row not in self._stances:
                self._stances[one.sample.row] = stance(features.values)
        theirs, ours = self._stances[origin.sample.row], self._stances[example.sample.row]
        if not (theirs and ours):
            return source.values[kept]
        return (source.values[kept] - theirs.chest) * np.float32(ours.width / theirs.width) + ours.chest
