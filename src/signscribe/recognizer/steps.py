"""Runs a network that labels each step, over a recording of any length."""

import math
from collections.abc import Iterator

import numpy as np

from signscribe.core.parallel import raise_if_cancelled
from signscribe.core.types import Features, Floats
from signscribe.features.resampling import frame_count, sample
from signscribe.recognizer.model import Recognizer

_WINDOW = 1024
"""Output steps computed at a time."""
# With a large vocabulary the window is shorter, so that it holds about this many log-probabilities.
_WINDOW_VALUE_COUNT = 2**20
_MIN_WINDOW = 256
_LENGTH_STEP = 32
"""Causal inputs are padded to a multiple of this, since runtimes prepare kernels anew for each length."""


class StepScorer(Recognizer):
    def scores(self, features: Features) -> tuple[Floats, Floats]:
        """Log-probabilities (steps, labels), and timing scores (frames, labels) on the features' grid."""
        log_probs, timing_scores = zip(*self.score_windows(features), strict=True)
        return np.concatenate(log_probs), np.concatenate(timing_scores)

    def score_windows(self, features: Features) -> Iterator[tuple[Floats, Floats]]:
        """Yield `scores` in consecutive pieces of bounded size."""
        timing, frames = self.timing, frame_count(features.duration, self.features.vector_rate)
        step_count = timing.steps(timing.filled(frames))
        window = min(_WINDOW, max(_MIN_WINDOW, _WINDOW_VALUE_COUNT // (len(self.vocabulary) + 1)))
        for start in range(0, step_count, window):
            raise_if_cancelled()
            stop = min(start + window, step_count)
            log_probs, timing_scores = self.score_steps(
                features, features.times[0], frames, range(start, stop)
            )
            if not timing.causal:
                first_frame = timing.first_frame(start) if start else 0
                stop_frame = min(frames, timing.first_frame(stop)) if stop < step_count else frames
                steps = (np.arange(first_frame, stop_frame) - timing.first_frame(0)) // timing.stride
                timing_scores = timing_scores[steps.clip(0, step_count - 1) - start]
            yield log_probs, timing_scores

    def score_steps(
        self, features: Features, origin: float, frames: int, steps: range
    ) -> tuple[Floats, Floats]:
        """Some steps of a grid of so many frames from `origin`. A causal network gives timing scores for
        the frames that they describe, and the others for each step.

        They are run in pieces that overlap by the network's context. For a causal one that changes nothing.
        """
        timing, stride = self.timing, self.timing.stride
        overlap, log_probs, timing_scores = math.ceil(timing.context / stride), [], []
        for start in steps[::_WINDOW]:
            past, stop = min(start, overlap), min(start + _WINDOW, steps.stop)
            last = stop - 1 + (0 if timing.causal else overlap)
            piece = np.arange(
                (start - past) * stride, min(last * stride + timing.window, timing.filled(frames))
            )
            spare = timing.future + -(len(piece) + timing.future) % _LENGTH_STEP if timing.causal else 0
            padded = np.arange(piece[0], piece[-1] + 1 + spare)
            times = origin + padded.clip(max=frames - 1) / self.features.vector_rate
            outputs = self.run(self.features.network_input(sample(features, times))[None])
            own = slice(past, past + stop - start)
            log_probs.append(outputs["log_probs"][0, own])
            own_frames = slice(max(start * stride, timing.lookahead) - piece[0], len(piece))
            timing_scores.append(outputs["timing_scores"][0, own_frames if timing.causal else own])
        return np.concatenate(log_probs), np.concatenate(timing_scores)
