"""Refines the spans of a known sentence, by what is usual for a sign's length.

Frame scores alone let one gloss shrink to a frame while its neighbour takes the rest. Here each start and
end is the mean over all ways to lay out the sentence, which also places it between frames.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from signscribe.core.types import BLANK, Floats, Integers

_EVIDENCE = 0.1
"""The weight of a frame's scores. Neighbouring frames say much the same, and say it too surely."""
_SPREAD = 0.25
"""Of the logarithm of a sign's length, about the sentence's mean."""
_SPIKE, _GAP, _EDGE = 0.5, 3.0, 4.0
"""Nats: for a sign's lying its own length from its spike, for a gap, and for leaving `edges`."""
_LEEWAY = 15
"""Frames by which a sign may reach beyond its rough span."""
_NEVER = -1e9


def refined(
    rough: Integers, spikes: Floats, labels: Integers, scores: Floats, edges: Sequence[float | None]
) -> Floats:
    """(signs, 2) spans in frames, in order and apart.

    `spikes` are the frames at which the signs were recognised, and `scores` is (frames, labels). `edges`
    are where the hands are on their way up and down, if they are.
    """
    usual = max(2.0, float(np.diff(rough).mean()))
    windows = [np.arange(max(0, a - _LEEWAY), min(len(scores), b + _LEEWAY) + 1) for a, b in rough]
    totals = {label: np.r_[0, scores[:, label].cumsum()] * _EVIDENCE for label in {BLANK, *labels.tolist()}}

    def sign(index: int) -> Floats:
        start, end, total = windows[index][:, None], windows[index], totals[labels[index]]
        length = np.log((end - start).clip(1) / usual)
        astray = ((start + end) / 2 - spikes[index]) / usual
        prior = -0.5 * (length / _SPREAD) ** 2 - length - _SPIKE * np.log1p(astray**2)
        return np.where(end > start, total[end] - total[start] + prior, _NEVER)

    def gap(end: Integers, start: Integers) -> Floats:
        resting = totals[BLANK][start] - totals[BLANK][end] - _GAP * (start > end)
        return np.where(start >= end, resting, _NEVER)

    def near(frames: Integers, edge: float | None) -> Floats:
        return np.zeros(len(frames)) if edge is None else -_EDGE * np.log1p((frames - edge) ** 2 / 2)

    steps = [sign(0)]
    for index, (before, after) in enumerate(pairwise(windows), 1):
        steps += [gap(before[:, None], after), sign(index)]
    first = totals[BLANK][windows[0]] + near(windows[0], edges[0])
    last = near(windows[-1], edges[1]) - totals[BLANK][windows[-1]]
    forward = accumulate(steps, _through, initial=first)
    backward = list(accumulate((step.T for step in reversed(steps)), _through, initial=last))[::-1]
    means = []
    for index, (before, after) in enumerate(zip(forward, backward, strict=True)):
        shares = np.exp(before + after - (before + after).max())
        means.append(shares @ windows[index // 2] / shares.sum())
    return np.maximum.accumulate(means).reshape(-1, 2)


def _through(arrived: Floats, step: Floats) -> Floats:
    return np.logaddexp.reduce(arrived[:, None] + step, axis=0)
