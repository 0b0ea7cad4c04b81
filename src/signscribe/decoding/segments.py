"""Cuts a network's scores into segments, so that neither search nor memory grows with the recording."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from signscribe.core.types import BLANK, Floats, Timing

_LONGEST = 20.0
"""Seconds. Without a pause by then, any rest will do, later any blank, and at twice this any step."""


class Segment(NamedTuple):
    step: int
    """Of its first log-probabilities, in the whole recording."""
    frame: int
    """Of its first timing scores."""
    log_probs: Floats
    timing_scores: Floats
    ended: bool = True
    """False if it was cut off for its length, perhaps within a sentence."""

    def longer(self, log_probs: Floats, timing_scores: Floats) -> Segment:
        if len(self.log_probs):
            log_probs = np.concatenate([self.log_probs, log_probs])
            timing_scores = np.concatenate([self.timing_scores, timing_scores])
        return Segment(self.step, self.frame, log_probs, timing_scores)


class Segmenter(ABC):
    """Divides a recording's scores, as they are computed, into segments that are read one at a time."""

    def __init__(self, timing: Timing, label_count: int) -> None:
        self._timing = timing
        no_scores = np.zeros((0, label_count), np.float32)
        self.open = Segment(0, 0, no_scores, no_scores)
        """All since the last cut."""

    def add(self, log_probs: Floats, timing_scores: Floats) -> list[Segment]:
        """Take the next steps with their frames, and return the segments that they close."""
        self.open = self.open.longer(log_probs, timing_scores)
        closed = []
        while found := self._first_cut():
            (step, frame, log_probs, timing_scores, _), (cut, paused) = self.open, found
            frames = max(0, self._timing.first_frame(step + cut) - frame)
            closed.append(Segment(step, frame, log_probs[:cut], timing_scores[:frames], paused))
            self.open = Segment(step + cut, frame + frames, log_probs[cut:], timing_scores[frames:])
        return closed

    @abstractmethod
    def _first_cut(self) -> tuple[int, bool] | None:
        """Return the next cut, in steps from the start of the open segment, and whether it is at a pause."""


class LengthSegmenter(Segmenter):
    """For a network that is not causal: cuts after about `step_count` steps, where a blank is surest."""

    def __init__(self, timing: Timing, label_count: int, step_count: int) -> None:
        super().__init__(timing, label_count)
        self._step_count = step_count

    def _first_cut(self) -> tuple[int, bool] | None:
        if len(self.open.log_probs) <= 2 * self._step_count:
            return None
        blank_scores = self.open.log_probs[self._step_count :, BLANK][: self._step_count // 2]
        return self._step_count + int(blank_scores.argmax()), False


class PauseSegmenter(Segmenter):
    """For a causal network: cuts at pauses, so that what lies before one can be settled for good.

    A cut depends only on the scores up to half a pause after it. So a stream, however it is chunked, is cut
    where the whole recording would be.
    """

    def __init__(self, timing: Timing, rate: float, label_count: int, pause: float) -> None:
        super().__init__(timing, label_count)
        self._pause, self._longest = (max(2, round(s * rate / timing.stride)) for s in (pause, _LONGEST))

    def _first_cut(self) -> tuple[int, bool] | None:
        """A step rests if neither head sees a sign."""
        step, frame, log_probs, timing_scores, _ = self.open
        rested = 0
        for count, row in enumerate(log_probs, 1):
            own = self._timing.first_frame(step + count - 1) - frame
            blank = row.argmax() == BLANK
            rested = rested + 1 if blank and (own < 0 or timing_scores[own].argmax() == BLANK) else 0
            if rested == self._pause:
                return count - self._pause // 2, True
            if count >= self._longest * (1 if rested else 1.5 if blank else 2):
                return count, False
        return None
