"""Greedy CTC decoding and CTC forced alignment."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from signscribe.core.types import BLANK, Floats, Integers


class Span(NamedTuple):
    """One gloss, over the steps from `start` up to but not including `end`."""

    label: int
    start: int
    end: int


def steps_needed(glosses: Sequence[object]) -> int:
    """The shortest path that spells them: a step for each, and a blank between equal neighbours."""
    return len(glosses) + sum(first == second for first, second in pairwise(glosses))


def spans(path: Integers) -> list[Span]:
    """Merge runs, then drop blanks. In that order, A blank A stays two glosses."""
    edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1)).tolist()
    return [Span(int(path[start]), start, end) for start, end in pairwise(edges) if path[start] != BLANK]


def greedy(log_probs: Floats) -> list[Span]:
    return spans(log_probs.argmax(-1))


def force_align(scores: Floats, labels: Sequence[int]) -> Integers:
    """The best-scoring path, a label for each step, that spells exactly `labels`.

    The scores need not be normalised. Raises ValueError if there is no such path.
    """
    states = np.full(2 * len(labels) + 1, BLANK)
    states[1::2] = labels
    count = len(states)
    skip_cost = np.full(count, -np.inf)
    skip_cost[3::2][states[3::2] != states[1:-2:2]] = 0

    # best[2 + s] is the score of the best path that is now in state s; the two in front are never reached.
    best = np.full(2 + count, -np.inf)
    best[2] = 0
    moves = np.empty((len(scores), count), np.int8)
    for step, row in enumerate(scores):
        options = np.stack([best[2:], best[1:-1], best[:-2] + skip_cost])
        moves[step] = options.argmax(0)
        best[2:] = options.max(0) + row[states]

    state = count - 1 if best[-1] >= best[-2] else count - 2
    if best[2 + state] == -np.inf:
        raise ValueError(f"{len(labels)} glosses cannot be aligned to {len(scores)} steps")
    path = np.empty(len(scores), int)
    for step in reversed(range(len(scores))):
        path[step] = states[state]
        state -= int(moves[step, state])
    return path


def likelihoods(log_probs: Floats, sentences: Sequence[Sequence[int]]) -> Floats:
    """The log of the summed probability of all paths that spell each sentence."""
    states = np.full((len(sentences), 2 * max(map(len, sentences)) + 1), BLANK)
    for row, labels in zip(states, sentences, strict=True):
        row[1 : 2 * len(labels) : 2] = labels
    skip_cost = np.full(states.shape, -np.inf)
    skip_cost[:, 2:][states[:, 2:] != states[:, :-2]] = 0
    total = np.full((len(states), 2 + states.shape[1]), -np.inf)
    total[:, 2] = 0
    for row in log_probs:
        arriving = np.logaddexp(np.logaddexp(total[:, 2:], total[:, 1:-1]), total[:, :-2] + skip_cost)
        total[:, 2:] = arriving + row[states]
    ends = np.array([2 + 2 * len(labels) for labels in sentences])
    return np.logaddexp(*(total[np.arange(len(ends)), ends - back] for back in (0, 1)))
