"""Beam search over CTC's scores, with a language model or a list of allowed sentences."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

import numpy as np

from signscribe.core.types import BLANK, EDGE, Floats

Labels = tuple[int, ...]
Gain = Callable[[int, int], float]
"""What a sentence gains, in nats, when the second label follows the first."""

PLAUSIBLE, _CANDIDATES = math.exp(-8), 8
"""A gloss is tried only at steps where it has this probability, and only so many are."""
_FORCED = math.exp(-14)
"""A list of sentences may call for a gloss that the network hardly sees. None is less likely than this."""
_HOPELESS = math.exp(-16)
"""A sentence with less than this share of the best one's probability is dropped."""


class Allowed:
    """Some sentences, of which any number may follow one another."""

    def __init__(self, sentences: Iterable[Sequence[int]]) -> None:
        self._whole = set(map(tuple, sentences))
        self._next: dict[Labels, set[int]] = defaultdict(set)
        for sentence in self._whole:
            for length, label in enumerate(sentence):
                self._next[sentence[:length]].add(label)

    def onward(self, begun: frozenset[Labels]) -> dict[int, frozenset[Labels]]:
        """`begun` is the ways to be part of the way through one. Each next label gives new ways."""
        ways: dict[int, set[Labels]] = defaultdict(set)
        for start in begun:
            for label in self._next.get(start, ()):
                ways[label] |= {(*start, label), *[()] * ((*start, label) in self._whole)}
        return {label: frozenset(found) for label, found in ways.items()}


class Past(NamedTuple):
    """What a search needs to know of the stretch before its own."""

    last: int = EDGE
    begun: frozenset[Labels] = frozenset({()})
    """The parts of allowed sentences that it may have ended with."""


class _Prefix(NamedTuple):
    labels: Labels
    begun: frozenset[Labels]

    @property
    def whole(self) -> bool:
        return () in self.begun


def search(
    log_probs: Floats,
    gain: Gain,
    repeat_cost: float,
    past: Past,
    width: int,
    allowed: Allowed | None = None,
    ended: bool = True,
) -> list[Labels]:
    """Up to `width` likely sentences, by summing over all paths that spell each.

    An allowed sentence may be unfinished only if they have not `ended`, or leave no room for its end.
    """
    beam = {
        _Prefix((), past.begun): (1.0, 0.0)
    }  # The paths that end in a blank, and those that end in its last label.
    onward: dict[frozenset[Labels], dict[int, frozenset[Labels]]] = {}
    for row in np.exp(log_probs.astype(float)):
        likely = [label for label in np.flatnonzero(row > PLAUSIBLE).tolist() if label != BLANK]
        likely = nlargest(_CANDIDATES, likely, key=row.__getitem__)
        grown: dict[_Prefix, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (blank, held) in beam.items():
            labels, begun = prefix
            last = labels[-1] if labels else past.last
            grown[prefix][0] += (blank + held) * max(row.item(BLANK), _FORCED)
            grown[prefix][1] += held * row.item(last)
            if allowed and begun not in onward:
                onward[begun] = allowed.onward(begun)
            for label in nlargest(_CANDIDATES, onward[begun], key=row.item) if allowed else likely:
                before = blank * math.exp(-repeat_cost) if labels and label == last else blank + held
                longer = _Prefix((*labels, label), onward[begun][label] if allowed else begun)
                grown[longer][1] += before * max(row.item(label), _FORCED) * math.exp(gain(last, label))
        ranked = sorted(grown, key=lambda prefix: -sum(grown[prefix]))
        best = sum(grown[ranked[0]])
        kept = [
            p for p in ranked[:width] if sum(grown[p]) > best * _HOPELESS * (_FORCED**2 if allowed else 1)
        ]
        kept += islice((prefix for prefix in ranked if prefix.whole), 1)
        beam = {prefix: (grown[prefix][0] / best, grown[prefix][1] / best) for prefix in kept}
    whole = [prefix for prefix in beam if prefix.whole or not ended]
    return [prefix.labels for prefix in whole or beam]


def best_joins(costs: Sequence[Sequence[float]], count: int) -> list[list[int]]:
    """The cheapest ways to choose one reading of each stretch of a recording, as their indices."""
    totals, choices = np.zeros(1), []
    for readings in costs:
        joined = totals[:, None] + readings
        best = np.argsort(joined, axis=None, kind="stable")[:count]
        totals = joined.ravel()[best]
        choices.append(np.column_stack(np.divmod(best, len(readings))).tolist())
    ways = []
    for rank in range(len(totals)):
        way = []
        for choice in reversed(choices):
            rank, index = choice[rank]
            way.append(index)
        ways.append(way[::-1])
    return ways
