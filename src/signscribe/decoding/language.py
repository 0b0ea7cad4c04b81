"""A bigram model of which gloss follows which."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct

from signscribe.core.types import EDGE

_LEAST_BACKOFF = 0.05
"""However rigid the training sentences are, this much is left for orders that they never use."""
_NEW_SENTENCE = 0.3
"""The chance that a recording goes on after a sentence."""


class LanguageModel(Struct, frozen=True, dict=True):
    pairs: tuple[tuple[int, int, int], ...] = ()
    """Label, next label, and how often."""
    weight: float = 0.0
    """0 leaves the network's own reading."""
    bonus: float = 0.0
    """Nats for each gloss, beyond what an average gloss costs."""

    @classmethod
    def estimate(cls, sentences: Iterable[Sequence[int]], weight: float, bonus: float) -> LanguageModel:
        """Each different sentence counts once: that many signers read one script says nothing of grammar.
        Nor does a sign that was filmed alone."""
        different = {tuple(labels) for labels in sentences if len(labels) > 1}
        counts = Counter(pair for labels in different for pair in pairwise((EDGE, *labels, EDGE)))
        return cls(tuple(sorted((*pair, count) for pair, count in counts.items())), weight, bonus)

    @cached_property
    def _counts(self) -> tuple[Counter[tuple[int, int]], Counter[int], Counter[int], int]:
        pairs, seen, followers = Counter[tuple[int, int]](), Counter[int](), Counter[int]()
        for first, second, count in self.pairs:
            pairs[first, second] = count
            seen[first] += count
            followers[first] += 1
        return pairs, seen, followers, seen.total() + len(seen)

    def probability(self, first: int, second: int) -> float:
        """Witten-Bell smoothing: the more different glosses follow one, the likelier another new one is."""
        pairs, seen, followers, total = self._counts
        alone = (seen[second] + 1) / total
        if not seen[first]:
            return alone
        backoff = max(_LEAST_BACKOFF, followers[first] / (followers[first] + seen[first]))
        return (1 - backoff) * pairs[first, second] / seen[first] + backoff * alone

    @cached_property
    def _average(self) -> float:
        logs = [math.log(self.probability(first, second)) for first, second, _ in self.pairs]
        return float(np.average(logs, weights=[count for _, _, count in self.pairs]))

    def score(self, first: int, second: int) -> float:
        """What a path gains, in nats, when `second` follows `first`.

        A gloss that no sentence had, as one from a dictionary, may stand anywhere.
        """
        if not self.weight or first == second == EDGE:
            return 0.0
        if not (self._counts[1][first] and self._counts[1][second]):
            return self.bonus * (second != EDGE)
        chance = self.probability(first, second)
        if EDGE not in (first, second):
            chance += self.probability(first, EDGE) * _NEW_SENTENCE * self.probability(EDGE, second)
        return self.weight * (math.log(chance) - self._average) + self.bonus * (second != EDGE)
