"""The recogniser for LS-HAN: a decoder gives the sentence, and DTW in the latent space its times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from signscribe.core.types import BLANK, EDGE, Alternative, Features, Floats, Integers, Sign, Transcript
from signscribe.decoding.beam import Hypothesis, beam_search
from signscribe.decoding.dtw import match
from signscribe.decoding.search import best_joins
from signscribe.features.resampling import grid, in_seconds, sample
from signscribe.networks.lshan import DECODER_OUTPUTS, GLOSSES_PER_CLIP, LshanSettings
from signscribe.recognizer.model import Fit, Recognizer, Runner
from signscribe.recognizer.sentences import Rest, split_sentences

_FIT = 0.3
"""How much latent distance counts, against log-probability, in choosing where a long recording is cut."""


class _Reading(NamedTuple):
    sentence: Hypothesis
    distance: float
    words: Integers
    """For each clip, the place in the sentence of its gloss."""


@dataclass(frozen=True)
class AttentionRecognizer(Recognizer):
    settings: LshanSettings
    step: Runner
    """The decoder."""

    def boundaries(self, features: Features, labels: Sequence[int]) -> list[float]:
        times = grid(features, self.features.vector_rate)
        distances, _ = self.encode(features, times)
        return self._edges(match(distances[:, labels])[1], len(times)).tolist()

    def _fit(self, features: Features, labels: Sequence[int]) -> Fit | None:
        times = grid(features, self.features.vector_rate)
        first, stop = Rest(self.features, features).trimmed(0, len(times))
        if len(labels) > self.timing.steps(stop - first):
            return None
        distances, state = self.encode(features, times[first:stop])
        edges = np.rint(first + self._edges(match(distances[:, labels])[1], stop - first)).astype(int)
        log_probs, states = [], state[None]
        for before, label in pairwise([EDGE, *labels, EDGE]):
            found = self.step(np.array([before], np.int64), states)
            log_probs.append(float(found[DECODER_OUTPUTS[0]][0, label]))
            states = found[DECODER_OUTPUTS[1]]
        best = max(reading.sentence.total for reading in self._search(distances, state))
        return Fit(np.array(list(pairwise(edges))), np.exp(log_probs[:-1]).tolist(), best - sum(log_probs))

    def encode(self, features: Features, times: Floats) -> tuple[Floats, Floats]:
        """For a stretch of the grid: each clip's distance from each label, and the decoder's first state."""
        filled = np.pad(times, (0, self.timing.filled(len(times)) - len(times)), mode="edge")
        outputs = self.run(self.features.network_input(sample(features, filled))[None])
        return outputs["distances"][0], outputs["state"][0]

    def _read(self, features: Features) -> Transcript:
        times, rest = grid(features, self.features.vector_rate), Rest(self.features, features)

        def read(first: int, stop: int) -> list[_Reading]:
            first, stop = rest.trimmed(first, stop)
            if first == stop:
                return [_Reading(Hypothesis(), 0.0, np.zeros(0, int))]
            return self._search(*self.encode(features, times[first:stop]))

        def cost(first: int, stop: int) -> float:
            return min(_FIT * distance - sentence.total for sentence, distance, _ in read(first, stop))

        pieces = split_sentences(
            self.features, features, rest.trimmed(0, len(times)), self.settings.longest, cost
        )
        sentences, signs = [read(*piece) for piece in pieces], list[Sign]()
        middles = self.timing.first_frame(0) + self.timing.stride * (
            0.5 + np.arange(self.timing.steps(len(times)))
        )
        path, chances = np.full(len(middles), BLANK), np.ones(len(middles))
        for piece, ((sentence, _, words), *_) in zip(pieces, sentences, strict=True):
            if sentence.labels:
                first, stop = rest.trimmed(*piece)
                edges = first + self._edges(words, stop - first)
                signs += self._signs(features, sentence, edges)
                own = slice(*np.searchsorted(middles.clip(max=len(times) - 0.5), (first, stop)))
                places = np.searchsorted(edges[1:-1], middles[own])
                path[own], chances[own] = np.take(sentence.labels, places), np.exp(sentence.log_probs)[places]
        note = "" if signs else self.explain_no_signs(features)
        if any(readings[0].sentence.cut for readings in sentences):
            note = "the decoder did not end its sentence, which was cut off"
        alternatives = tuple(self._alternatives(sentences)) if self.settings.beam > 1 else ()
        return Transcript(tuple(signs), note, self._labels(features, path, chances), alternatives)

    def _search(self, distances: Floats, state: Floats) -> list[_Reading]:
        def step(labels: Integers, states: Floats) -> tuple[Floats, Floats]:
            found = self.step(labels.astype(np.int64), states)
            return found[DECODER_OUTPUTS[0]], found[DECODER_OUTPUTS[1]]

        found = beam_search(step, state, self.settings.beam, GLOSSES_PER_CLIP * len(distances))
        readings = [_Reading(one, *match(distances[:, one.labels])) for one in found if one.labels]
        # No glosses have no distance. With the likeliest sentence's, the decoder alone decides between them.
        neutral = readings[0].distance if readings else float(distances[:, 1:].min(1).sum())
        readings += [_Reading(one, neutral, np.zeros(0, int)) for one in found if not one.labels]
        return sorted(readings, key=self._cost)

    def _cost(self, reading: _Reading) -> float:
        return self.settings.rerank * reading.distance - reading.sentence.total

    def _alternatives(self, sentences: list[list[_Reading]]) -> Iterator[Alternative]:
        """The best ways to choose a reading of each sentence."""
        for way in best_joins(
            [list(map(self._cost, readings)) for readings in sentences], self.settings.beam
        ):
            chosen = [readings[index] for readings, index in zip(sentences, way, strict=True)]
            yield Alternative(
                tuple(self.vocabulary.gloss(label) for one in chosen for label in one.sentence.labels),
                round(sum(one.sentence.total for one in chosen), 4),
                round(sum(one.distance for one in chosen), 4),
            )

    def _edges(self, words: Integers, frames: int) -> Floats:
        """The frame at which each gloss starts, and the end. More glosses than clips share them evenly."""
        if len(words) > self.timing.steps(frames):
            return np.linspace(0, frames, len(words) + 1)
        inner = self.timing.first_frame(0) + (np.flatnonzero(np.diff(words)) + 1) * self.timing.stride
        return np.r_[0.0, inner.clip(max=frames - 1), frames]

    def _signs(self, features: Features, sentence: Hypothesis, edges: Floats) -> Iterator[Sign]:
        frames, rate = np.array(list(pairwise(np.rint(edges))), int), self.features.vector_rate
        if (np.diff(edges) >= 1).all():
            times = in_seconds(features, frames, rate).tolist()
        else:
            start, end = in_seconds(features, np.array([[frames[0, 0], frames[-1, 1]]]), rate)[0]
            times = list(pairwise(np.linspace(start, end, len(edges)).tolist()))
        for label, log_prob, span in zip(sentence.labels, sentence.log_probs, times, strict=True):
            yield Sign(self.vocabulary.gloss(label), *(round(x, 3) for x in (*span, math.exp(log_prob))))
