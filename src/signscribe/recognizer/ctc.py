"""The recogniser for networks that label each step, under CTC."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from signscribe.core.errors import some
from signscribe.core.types import (
    BLANK,
    PAUSE,
    ROUNDING,
    Alternative,
    Features,
    Floats,
    Integers,
    Sign,
    Transcript,
)
from signscribe.decoding.ctc import Span, force_align, spans, steps_needed
from signscribe.decoding.durations import refined
from signscribe.decoding.reading import Decoder, Reading, evidence
from signscribe.decoding.search import Labels, Past, best_joins
from signscribe.decoding.segments import LengthSegmenter, PauseSegmenter, Segment, Segmenter
from signscribe.decoding.timing import cover
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.landmarks.movement import measure_hand_speed
from signscribe.features.landmarks.rests import phases
from signscribe.features.resampling import frame_count, in_seconds, sample
from signscribe.recognizer.model import Fit, Recognizer
from signscribe.recognizer.steps import StepScorer
from signscribe.recognizer.tempo import (
    SPEED_FACTORS,
    Scores,
    group_slow_signs,
    is_slow_and_doubtful,
    rerank_slow_segment,
)

_BLINK = 0.5
"""A sign needs a hand to be seen within this many seconds of it."""
_FLICKER = 0.05
"""A gloss with less confidence, for which the timing head has only one frame, is no sign at all."""
_REACH = 3.0
"""How many seconds from the moment at which it is recognised a sign may begin or end."""
_LISTED_PAUSE = 3.0
"""Seconds. An allowed sentence must lie between two pauses, so a hesitation should not be taken for one."""
# Segment lengths for a network that is not causal. Without a search, only memory limits them.
_SEARCHED_STEP_COUNT = 150
_GREEDY_STEP_COUNT = 1024

_Choices = list[tuple[tuple[str, ...], float]]
"""One segment's distinct readings, each with its cost in nats."""


class Found(NamedTuple):
    sign: Sign
    spike: Span
    """In steps of the whole recording."""
    evidence: Floats


@dataclass(frozen=True)
class CtcRecognizer(StepScorer):
    decoder: Decoder = field(default_factory=Decoder)

    def boundaries(self, features: Features, labels: Sequence[int]) -> list[float]:
        signs = spans(force_align(self.scores(features)[1], labels))
        return [signs[0].start, *((a.end + b.start) / 2 for a, b in pairwise(signs)), signs[-1].end]

    def rivals(self, features: Features, signs: Sequence[Sign], count: int) -> list[list[str]]:
        frames = np.arange(frame_count(features.duration, self.features.vector_rate))
        frame_starts = in_seconds(features, frames[:, None] + [0, 1], self.features.vector_rate)[:, 0]
        windows = (timing_scores[:, BLANK + 1 :] for _, timing_scores in self.score_windows(features))
        scores, offset = next(windows), 0
        rivals = []
        for sign in signs:
            first, stop = np.searchsorted(frame_starts, np.array([sign.start, sign.end]) - ROUNDING)
            while offset + len(scores) < stop:
                passed_count = min(first - offset, len(scores))
                scores = np.concatenate([scores[passed_count:], next(windows)])
                offset += passed_count
            ranked = np.argsort(-scores[first - offset : stop - offset].sum(0))[: count + 1]
            glosses = (self.vocabulary.glosses[index] for index in ranked)
            rivals.append([gloss for gloss in glosses if gloss != sign.gloss][:count])
        return rivals

    def timed(self, features: Features, labels: Sequence[int]) -> Transcript:
        return Recognizer.timed(self._unlisted(), features, labels)

    def _unlisted(self) -> CtcRecognizer:
        return replace(self, decoder=replace(self.decoder, allowed=None, beam=1))

    def _fit(self, features: Features, labels: Sequence[int]) -> Fit | None:
        log_probs, timing_scores = self.scores(features)
        if steps_needed(labels) > min(len(log_probs), len(timing_scores)):
            return None
        path = force_align(log_probs, labels)
        spikes, lost = spans(path), log_probs.max(1) - log_probs[np.arange(len(path)), path]
        frames = self._covered(Segment(0, 0, log_probs, timing_scores), spikes)
        fit = Fit(frames, _peaks(log_probs, spikes).tolist(), float(lost.sum()))
        if not self.timing.causal or features.shown is not None:
            return fit
        middles = (
            np.array([self.timing.first_frame(a) + self.timing.first_frame(b) for _, a, b in spikes]) / 2
        )
        edges: list[float | None] = [None, None]
        if isinstance(self.features, LandmarkFeatures):
            lift, start, end, rest = (np.array(phases(features)) - features.times[0]) * self.features.rate
            edges = [(a + b) / 2 if a < b else None for a, b in ((lift, start), (end, rest))]
        return fit._replace(frames=refined(frames, middles, np.array(labels), timing_scores, edges))

    def _covered(self, segment: Segment, spikes: list[Span]) -> Integers:
        """(spikes, 2): the frames of the whole recording that each one's sign takes."""
        (step, frame, _, timing_scores, _), timing = segment, self.timing
        in_frames = [
            Span(label, *(timing.first_frame(step + edge) - frame for edge in edges))
            for label, *edges in spikes
        ]
        reach, slack = (
            round(_REACH * self.features.vector_rate),
            timing.lookahead if timing.causal else timing.stride,
        )
        return np.array([span[1:] for span in cover(in_frames, timing_scores, reach, slack)], int) + frame

    def segmenter(self) -> Segmenter:
        label_count = len(self.vocabulary) + 1
        if not self.timing.causal:
            step_count = _SEARCHED_STEP_COUNT if self.decoder.searches else _GREEDY_STEP_COUNT
            return LengthSegmenter(self.timing, label_count, step_count)
        pause = _LISTED_PAUSE if self.decoder.allowed else PAUSE
        return PauseSegmenter(self.timing, self.features.vector_rate, label_count, pause)

    def _read(self, features: Features) -> Transcript:
        """Each segment's scores are dropped once it is read, since hours of them would not fit in memory."""
        active = features.times[self.features.active(features)]
        signs, paths, probabilities, choices = list[Sign](), [], [], []
        for segment, readings, found in self._read_windows(features, self.score_windows(features)):
            path = np.full(len(segment.log_probs), BLANK)
            for sign, spike, _ in found:
                path[spike.start - segment.step : spike.end - segment.step] = spike.label
                signs.append(sign)
            paths.append(path)
            probabilities.append(np.exp(segment.log_probs[np.arange(len(path)), path].clip(max=0)))
            if self.decoder.beam > 1:
                choices.append(self._list_choices(segment, readings, found, features, active))
        note = "" if signs else self.explain_no_signs(features)
        if self.decoder.allowed:
            glosses = self._unlisted()._read(features).glosses
            if glosses != [sign.gloss for sign in signs]:
                note = f"without the list of sentences, the model reads {some(glosses, 20) or 'no signs'}"
        labels = self._labels(features, np.concatenate(paths), np.concatenate(probabilities))
        return Transcript(tuple(signs), note, labels, self._join_choices(choices) if choices else ())

    def readings(
        self, features: Features, log_probs: Floats, timing_scores: Floats
    ) -> Iterator[tuple[Segment, list[Reading], list[Found]]]:
        """Each segment of a recording whose `scores` are known, its readings, and the signs of the best."""
        return self._read_windows(features, [(log_probs, timing_scores)])

    def _read_windows(
        self, features: Features, windows: Iterable[tuple[Floats, Floats]]
    ) -> Iterator[tuple[Segment, list[Reading], list[Found]]]:
        def split_segments() -> Iterator[Segment]:
            segmenter = self.segmenter()
            for window in windows:
                yield from segmenter.add(*window)
            yield segmenter.open

        past, active = Past(), features.times[self.features.active(features)]
        for segment in split_segments():
            readings, found, past = self.read_segment(segment, past, features, active, features)
            yield segment, readings, found

    def read_segment(
        self, segment: Segment, past: Past, clock: Features, active: Floats, features: Features
    ) -> tuple[list[Reading], list[Found], Past]:
        """`clock` and `active` are as in `signs_in`. `features` must cover at least the segment."""
        readings = self.decoder.read(segment.log_probs, segment.timing_scores, past, segment.ended)
        found = self._find_signs(segment, readings, clock, active)
        # The papers' networks, which are not causal, are read as the papers read them.
        if self.timing.causal and features.shown is None and not self.decoder.allowed:
            get_faster_scores = cache(partial(self._score_faster, segment, clock.times[0], features))
            usual_seconds = self.decoder.scoring.sign_seconds
            if usual_seconds and is_slow_and_doubtful([one.sign for one in found], usual_seconds):
                readings = rerank_slow_segment(self.decoder, segment, past, get_faster_scores())
                found = self._find_signs(segment, readings, clock, active)
            found = self._merge_slow_signs(found, features, get_faster_scores)
        last = found[-1].spike.label if found else past.last
        return readings, found, self.decoder.past(past, readings[0].labels, last, segment.ended)

    def _find_signs(
        self, segment: Segment, readings: list[Reading], clock: Features, active: Floats
    ) -> list[Found]:
        found = self.signs_in(segment, readings, clock, active)
        if self.decoder.scoring.calibration and not self.decoder.allowed:
            brief = 1.5 / self.features.vector_rate
            return [f for f in found if f.sign.confidence >= _FLICKER or f.sign.end - f.sign.start > brief]
        return found

    def _score_faster(self, segment: Segment, origin: float, features: Features) -> list[Scores]:
        """Return the segment's own scores at each of SPEED_FACTORS. `origin` is the time of frame 0."""
        rate, scores = self.features.vector_rate, []
        for factor in SPEED_FACTORS:
            frames = segment.frame + np.arange(0, len(segment.timing_scores) - 1, factor)
            values = sample(features, origin + frames / rate)
            scores.append(self.scores(Features(values, np.arange(len(frames)) / rate, len(frames) / rate)))
        return scores

    def _merge_slow_signs(
        self, found: list[Found], features: Features, get_faster_scores: Callable[[], list[Scores]]
    ) -> list[Found]:
        def get_hand_speed(start: float, end: float) -> float:
            if not isinstance(self.features, LandmarkFeatures):
                return 0.0
            rate = self.features.rate
            return measure_hand_speed(sample(features, np.arange(start, end - 1 / rate, 1 / rate)), rate)

        merged = []
        for group in group_slow_signs(
            [one.sign for one in found], [one.spike.label for one in found], get_faster_scores, get_hand_speed
        ):
            first, last = found[group[0]], found[group[-1]]
            surest = max((found[index] for index in group), key=lambda one: one.sign.confidence)
            sign = replace(surest.sign, start=first.sign.start, end=last.sign.end)
            merged.append(Found(sign, first.spike._replace(end=last.spike.end), surest.evidence))
        return merged

    def _list_choices(
        self, segment: Segment, readings: list[Reading], best: list[Found], features: Features, active: Floats
    ) -> _Choices:
        distinct: dict[tuple[str, ...], float] = {}
        for rank, reading in enumerate(readings[: self.decoder.beam]):
            found = self.signs_in(segment, [reading], features, active) if rank else best
            distinct.setdefault(tuple(one.sign.gloss for one in found), -reading.log_probability)
        return list(distinct.items())

    def _join_choices(self, choices: list[_Choices]) -> tuple[Alternative, ...]:
        sentences: dict[tuple[str, ...], float] = {}
        for way in best_joins([[cost for _, cost in choice] for choice in choices], self.decoder.beam):
            chosen = [choice[index] for choice, index in zip(choices, way, strict=True)]
            glosses = tuple(gloss for part, _ in chosen for gloss in part)
            sentences.setdefault(glosses, round(-sum(cost for _, cost in chosen), 4))
        return tuple(Alternative(*pair) for pair in sentences.items())

    def signs_in(
        self, segment: Segment, readings: list[Reading], clock: Features, active: Floats
    ) -> list[Found]:
        """The signs of the first reading. Of the whole recording, `clock`, only the times are read.

        `active` is when hands were seen.
        """
        rate, timing = self.features.vector_rate, self.timing
        (step, frame, log_probs, timing_scores, _), labels = segment, readings[0].labels
        if not (labels and len(timing_scores)):
            return []
        spikes = self.decoder.spikes(log_probs, labels)[: len(timing_scores)]
        frames = self._covered(segment, spikes)
        covering = _covering(timing_scores, labels, frames - frame)
        grounds = evidence(labels[: len(spikes)], readings, _peaks(log_probs, spikes), covering)
        if self.decoder.allowed:  # That the few sentences of a list agree on a gloss says nothing.
            grounds[:, 2] = grounds[:, 1:3].min(1)
        numbers = np.column_stack([in_seconds(clock, frames, rate), self.decoder.scoring.confidence(grounds)])
        # A stream has seen no more than this when it settles the segment.
        known = (
            clock.times[0] + (frame + len(timing_scores) + timing.lookahead - 1) / rate
            if timing.causal
            else math.inf
        )
        signs = []
        for spike, (start, end, confidence), ground in zip(spikes, numbers.tolist(), grounds, strict=True):
            # A corpus in which the hands never leave the picture cannot teach what their absence means.
            first, stop = np.searchsorted(active, [start - _BLINK, min(end + _BLINK, known)])
            if first < stop or clock.shown is not None:
                sign = Sign(
                    self.vocabulary.gloss(spike.label), *(round(x, 3) for x in (start, end, confidence))
                )
                signs.append(Found(sign, Span(spike.label, step + spike.start, step + spike.end), ground))
        return signs


def _peaks(log_probs: Floats, spikes: list[Span]) -> Floats:
    return np.exp([min(0.0, float(log_probs[start:end, label].max())) for label, start, end in spikes])


def _covering(timing_scores: Floats, labels: Labels, frames: Integers) -> Floats:
    """The timing head's mean probability for each label over its frames."""
    rows = (timing_scores[start:end] for start, end in frames)
    shares = (
        np.exp(row[:, label] - np.logaddexp.reduce(row, axis=1))
        for row, label in zip(rows, labels, strict=False)
    )
    return np.array([share.mean() for share in shares])
