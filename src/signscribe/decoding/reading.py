"""Ranks the sentences that CTC's scores may spell, and says how sure each gloss of one is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from operator import eq
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from signscribe.core.types import BLANK, EDGE, Floats
from signscribe.decoding.ctc import Span, force_align, greedy, likelihoods, spans
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.search import PLAUSIBLE, Allowed, Gain, Labels, Past, search

_WIDTH, _ALLOWED_WIDTH = 12, 48
_START = Past()
_NEGLIGIBLE = -16.0
_SUREST = 7.0
"""Log-odds. Beyond them, more says nothing."""


class Scoring(Struct, frozen=True):
    """Corrections to what the network's main head says. With none, it is taken at its word."""

    timing: float = 0.0
    """The weight of the sentence's likelihood under the timing head."""
    gloss_cost: float = 0.0
    repeat_cost: float = 0.0
    """Nats more for a gloss that follows itself, since a long sign is easily read as two."""
    calibration: tuple[float, float, float, float] | None = None
    """From a gloss's `evidence` to the log-odds that it is right."""
    sign_seconds: float | None = None
    """The median duration of a sign in the validation sentences, against which slow signing is told."""

    def confidence(self, evidence: Floats) -> Floats:
        odds = evidence @ self.calibration if self.calibration else evidence[:, 1]
        return 1 / (1 + np.exp(-odds))


class Reading(NamedTuple):
    labels: Labels
    log_probability: float
    """Among those that were found."""


class Candidates(NamedTuple):
    sentences: list[Labels]
    main: Floats
    timing: Floats
    """The log-likelihood of each under the two heads."""

    @classmethod
    def of(cls, sentences: list[Labels], log_probs: Floats, timing_scores: Floats) -> Candidates:
        both = (likelihoods(scores, sentences).clip(-1e9) for scores in (log_probs, timing_scores))
        return cls(sentences, *both)


@dataclass(frozen=True)
class Decoder:
    language: LanguageModel = field(default_factory=LanguageModel)
    scoring: Scoring = field(default_factory=Scoring)
    allowed: Allowed | None = None
    beam: int = 1
    """How many sentences are wanted."""

    @property
    def searches(self) -> bool:
        """If not, it takes the likeliest label at each step."""
        return bool(self.language.weight or self.scoring != Scoring() or self.allowed or self.beam > 1)

    @cached_property
    def _gain(self) -> Gain:
        language, cost = self.language, self.scoring.gloss_cost
        return lru_cache(2**16)(lambda first, second: language.score(first, second) - cost * (second != EDGE))

    def sentences(self, log_probs: Floats, past: Past = _START, ended: bool = True) -> list[Labels]:
        width = max(2 * self.beam, _ALLOWED_WIDTH if self.allowed else _WIDTH)
        return search(log_probs, self._gain, self.scoring.repeat_cost, past, width, self.allowed, ended)

    def totals(self, found: Candidates, past: Past = _START, ended: bool = True) -> Floats:
        priors = [
            sum(self._gain(*pair) for pair in pairwise((past.last, *labels, *[EDGE] * ended)))
            - self.scoring.repeat_cost * sum(map(eq, labels, labels[1:], strict=False))
            for labels in found.sentences
        ]
        return found.main + self.scoring.timing * found.timing + priors

    def read(self, log_probs: Floats, timing_scores: Floats, past: Past, ended: bool) -> list[Reading]:
        """The best first. `ended` says that a sentence ends with these steps."""
        silent = () in past.begun and not (log_probs[:, BLANK + 1 :] > np.log(PLAUSIBLE)).any()
        if silent or not self.searches:
            return [Reading(tuple(span.label for span in greedy(log_probs)), 0.0)]
        found = Candidates.of(self.sentences(log_probs, past, ended), log_probs, timing_scores)
        totals = self.totals(found, past, ended)
        shares = (totals - np.logaddexp.reduce(totals)).tolist()
        readings = [Reading(found.sentences[n], shares[n]) for n in np.argsort(-totals, kind="stable")]
        return [one for one in readings if one.log_probability > _NEGLIGIBLE or not self.allowed]

    def past(self, before: Past, labels: Labels, last: int, ended: bool) -> Past:
        """After a stretch that was read as these labels. `last` is the latest that became a sign."""
        if ended or not self.allowed:
            return Past(last)
        begun = before.begun
        for label in labels:
            begun = self.allowed.onward(begun)[label]
        return Past(last, begun)

    def spikes(self, log_probs: Floats, labels: Labels) -> list[Span]:
        return spans(force_align(log_probs, labels)) if self.searches else greedy(log_probs)


def evidence(labels: Labels, readings: Sequence[Reading], peaks: Floats, covering: Floats) -> Floats:
    """(glosses, 4): 1, then the log-odds of each gloss's peak, of the readings that agree on it, and of the
    timing head's probability over its sign."""
    doubt = np.zeros(len(labels))
    for other, log_probability in readings:
        front = _shared(labels, other)
        back = _shared(labels[front:][::-1], other[front:][::-1])
        doubt[front : len(labels) - back] += np.exp(log_probability)
    chances = np.column_stack([peaks, 1 - doubt, covering]).clip(1e-9, 1 - 1e-9)
    return np.column_stack([np.ones(len(labels)), np.log(chances / (1 - chances)).clip(-_SUREST, _SUREST)])


def _shared(first: Labels, second: Labels) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b),
        min(len(first), len(second)),
    )
