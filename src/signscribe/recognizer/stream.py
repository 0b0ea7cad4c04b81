"""Recognition of frames as they come."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signscribe.core import points
from signscribe.core.errors import SignscribeError
from signscribe.core.region import Rectangle
from signscribe.core.types import (
    PAUSE,
    Features,
    Floats,
    Person,
    Sign,
    Transcript,
    check_person,
)
from signscribe.decoding.search import Past
from signscribe.features.kinds import ArrayFeatures, LandmarkFeatures
from signscribe.features.landmarks.movement import hands_move
from signscribe.features.landmarks.stabilization import Stabilizer
from signscribe.features.resampling import Metronome, frame_count, sample
from signscribe.recognizer.ctc import CtcRecognizer
from signscribe.recognizer.model import Recognizer
lazy from signscribe.features.landmarks.networks import compile_all
lazy from signscribe.features.landmarks.tracker import Tracker
lazy from signscribe.media.live import live_frames

Input = NDArray[Any] | Callable[[], NDArray[Any]]
"""A picture, landmarks or a vector. A function is called only if its frame is to be measured."""
_LONGEST_SENTENCE, _LONGEST_GAP = 30.0, 3600.0
"""Seconds."""


@dataclass(frozen=True)
class Update:
    time: float
    """How far the stream has come."""
    final: tuple[Sign, ...] = ()
    """The signs that have just become final. They never change, and are not given again."""
    provisional: tuple[Sign, ...] = ()
    """The present reading of all that follows the final signs. The next update replaces it."""


class _Recent:
    """The measurements that are still needed."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.values: list[Floats] = []

    def features(self, end: float) -> Features:
        return Features(np.stack(self.values), np.array(self.times), end)

    def forget(self, before: float) -> None:
        """The last one before that time stays, to blend from."""
        count = max(0, bisect_right(self.times, before) - 2)
        del self.times[:count], self.values[:count]


class _StepByStep:
    """For a causal network: a step is kept once its future has come, and signs settle by the segment."""

    def __init__(self, model: CtcRecognizer, recent: _Recent) -> None:
        self._model, self._recent, self._segmenter = model, recent, model.segmenter()
        self._origin, self._steps, self._past, self._active = math.nan, 0, Past(), list[float]()
        self._scored = 0
        self._provisional: tuple[Sign, ...] = ()

    def measured(self) -> None:
        time, values = self._recent.times[-1], self._recent.values[-1]
        self._origin = time if math.isnan(self._origin) else self._origin
        if self._model.features.active(Features(values[None], np.zeros(1), 0))[0]:
            self._active.append(time)

    def update(self, now: float, finished: bool) -> Update:
        model, origin, timing = self._model, self._origin, self._model.timing
        rate = model.features.vector_rate
        frames = frame_count(now - origin, rate)
        # A frame of the grid is blended from the measurements on either side, so it waits for the later.
        while not finished and origin + (frames - 1) / rate > self._recent.times[-1]:
            frames -= 1
        stop = timing.steps(timing.filled(frames)) if finished else frames // timing.stride
        if stop == self._scored and not finished:
            return Update(now, (), self._provisional)
        steps, self._scored = range(self._steps, stop), stop
        # The latest steps have not seen all of their future. They are scored again next time.
        self._steps = stop if finished else max(0, (frames - timing.future) // timing.stride)
        closed, unsettled, features = [], self._segmenter.open, self._recent.features(now)
        if steps:
            log_probs, timing_scores = model.score_steps(features, origin, frames, steps)
            settled = self._steps - steps.start
            own = max(0, timing.first_frame(self._steps)) - max(0, timing.first_frame(steps.start))
            closed = self._segmenter.add(log_probs[:settled], timing_scores[:own])
            unsettled = self._segmenter.open.longer(log_probs[settled:], timing_scores[own:])
        clock, active, final = Features(np.zeros(0), np.array([origin]), now), np.array(self._active), []
        for segment in [*closed, *[self._segmenter.open] * finished]:
            _, found, self._past = model.read_segment(segment, self._past, clock, active, features)
            final += [one.sign for one in found]
        rest = (
            []
            if finished
            else model.read_segment(unsettled._replace(ended=False), self._past, clock, active, features)[1]
        )
        self._provisional = tuple(one.sign for one in rest)
        # The open segment's frames stay too, since it may be read again at another speed.
        first_needed = min((self._steps - 1) * timing.stride - timing.context, self._segmenter.open.frame)
        self._recent.forget(origin + first_needed / rate)
        del self._active[: bisect_right(self._active, origin + self._segmenter.open.frame / rate - PAUSE)]
        return Update(now, tuple(final), self._provisional)


class _SentenceBySentence:
    """For a network that needs a whole sentence: it is given one each time that the hands come to rest."""

    def __init__(self, model: Recognizer, recent: _Recent) -> None:
        self._model, self._recent, self._beat = model, recent, Metronome(4)
        self._moved, self._final = False, list[Sign]()

    def measured(self) -> None:
        times, rate = self._recent.times, self._model.features.rate
        if len(times) > 1 and times[-1] - times[-2] > PAUSE:  # A gap ends a sentence too.
            time, values = times.pop(), self._recent.values.pop()
            if self._moved:
                self._answer(times[-1] + 1 / rate)
            times[:], self._recent.values[:], self._moved = [time], [values], False
        if not self._beat.due(now := times[-1]):
            return
        lately = sample(self._recent.features(now), now + np.arange(-round(PAUSE * rate), 1) / rate)
        moving = bool(hands_move(lately, rate).any())
        if self._moved and (not moving or now - times[0] > _LONGEST_SENTENCE):
            self._answer(now)
            self._recent.forget(now)
        elif not (self._moved or moving):
            self._recent.forget(now - PAUSE)
        self._moved = moving

    def _answer(self, end: float) -> None:
        self._final += self._model.recognize(self._recent.features(end))

    def update(self, now: float, finished: bool) -> Update:
        if finished and self._moved:
            self._answer(now)
        final, self._final = tuple(self._final), []
        return Update(now, final)


class Stream:
    """One signer's frames, in order of time. It holds the state, and its model holds the weights."""

    def __init__(self, model: Recognizer, person: Person = "auto", region: Rectangle | None = None) -> None:
        check_person(person)
        self._region = region
        self._model, self._person, self._recent = model, person, _Recent()
        self._reader: _StepByStep | _SentenceBySentence
        if isinstance(model, CtcRecognizer) and model.timing.causal:
            self._reader = _StepByStep(model, self._recent)
        elif isinstance(model.features, LandmarkFeatures):
            self._reader = _SentenceBySentence(model, self._recent)
        else:
            raise SignscribeError("A stream needs a model of the default recipe, or one that reads landmarks")
        self._beat = Metronome(model.features.rate)
        self._tracker: Tracker | None = None
        self._stabilizer = Stabilizer()
        self._latest: Floats | None = None
        self._now, self._period, self._finished, self._signs = math.nan, 1 / 25, False, list[Sign]()

    @property
    def transcript(self) -> Transcript:
        """All final signs so far."""
        return Transcript(tuple(self._signs), spellings=self._model.vocabulary.spellings)

    @property
    def measured(self) -> Floats | None:
        """What was last measured: for pictures, their (93, 2) landmarks."""
        return self._latest

    def push(self, frame: Input, time: float) -> Update:
        """Take an RGB picture (height, width, 3) of bytes, or (93, 2) landmarks in pixels with NaN where
        missing, or for a model of `.npy` features a vector. `time` is in seconds."""
        return self.extend([(frame, time)])

    def extend(self, frames: Iterable[tuple[Input, float]]) -> Update:
        """`push` for several frames, with one update for them all."""
        if self._finished:
            raise SignscribeError("This stream is finished. Start another with the model's `stream`.")
        for frame, time in frames:
            if not (isinstance(time, Real) and math.isfinite(time)):
                raise SignscribeError(f"A frame's time must be a number of seconds, not {time!r}")
            if time <= self._now or time > self._now + _LONGEST_GAP:
                raise SignscribeError(
                    f"Times must be seconds that rise by at most an hour, and {time} follows {self._now}"
                )
            measurements = self._measure(frame, float(time))
            self._period, self._now = self._period if math.isnan(self._now) else time - self._now, float(time)
            self._append(measurements)
        return self._update(self._now)

    def _append(self, measurements: Iterable[tuple[float, Floats]]) -> None:
        for time, values in measurements:
            if isinstance(self._model.features, LandmarkFeatures):
                values = values[:, :2].copy()
                self._stabilizer.apply(values[None])
            self._recent.times.append(time)
            self._recent.values.append(values)
            self._reader.measured()

    def watch(
        self, source: int | str | PathLike[str] = 0, *, fps: float | None = None, stop: Event | None = None
    ) -> Iterator[Update]:
        """Follow a camera, by its number, or a video at its own pace, until it ends or `stop` is set.

        Frames are dropped rather than fallen behind. If the source fails, what was read is made final first.
        """
        if not isinstance(self._model.features, LandmarkFeatures):
            raise SignscribeError("This model reads .npy features, so it cannot watch a camera or a video")
        compile_all()
        try:
            with closing(live_frames(str(source), fps, stop or Event())) as frames:
                for frame in frames:
                    yield self.push(frame.pixels, frame.time)
        except SignscribeError:
            if self._latest is not None:
                yield self.finish()
            raise
        yield self.finish()

    def finish(self) -> Update:
        """Make the rest final."""
        already, self._finished = self._finished, True
        self._append(self._tracker.flush() if self._tracker else ())
        return Update(self._now) if already else self._update(self._now + self._period)

    def _update(self, now: float) -> Update:
        update = (
            self._reader.update(now, self._finished)
            if self._recent.times
            else Update(0.0 if math.isnan(now) else now)
        )
        self._signs += update.final
        return update

    def _measure(self, frame: Input, time: float) -> Sequence[tuple[float, Floats]]:
        """Return the measurements that are now known. Among several people, they are of earlier frames."""
        kind = self._model.features
        if isinstance(kind, LandmarkFeatures) and (callable(frame) or _is_picture(frame)):
            if not self._beat.due(time):
                return []
            self._tracker = self._tracker or kind.create_tracker(self._person, self._region)
            selections = self._tracker.push(time, np.ascontiguousarray(frame() if callable(frame) else frame))
            self._latest = self._tracker.latest[:, :2]
            return selections
        expected = kind.shape if isinstance(kind, ArrayFeatures) else (points.COUNT, 2)
        given = np.asarray(frame() if callable(frame) else frame)
        if given.shape != expected or given.dtype.kind not in "fiu":
            pictures = "" if isinstance(kind, ArrayFeatures) else " or RGB bytes of shape (height, width, 3)"
            raise SignscribeError(
                f"A frame must be numbers of shape {expected}{pictures}, "
                f"not {given.dtype} of shape {given.shape}"
            )
        values = given.astype(np.float32)
        if isinstance(kind, ArrayFeatures) and not np.isfinite(values).all():
            raise SignscribeError(f"The frame at {time} s holds NaN or infinite values")
        self._latest = np.where(np.isfinite(values).all(-1, keepdims=True), values, np.float32("nan"))
        return [*(self._tracker.flush() if self._tracker else ()), (time, self._latest)]


def _is_picture(frame: object) -> bool:
    return (
        isinstance(frame, np.ndarray)
        and frame.dtype == np.uint8
        and frame.shape[2:] == (3,)
        and frame.size > 0
    )
