"""Beam search over a decoder that gives a sentence one gloss at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from signscribe.core.types import EDGE, Floats, Integers

Step = Callable[[Integers, Floats], tuple[Floats, Floats]]
"""From each sentence's latest label and state to (sentences, labels) log-probabilities and new states."""


class Hypothesis(NamedTuple):
    labels: tuple[int, ...] = ()
    log_probs: tuple[float, ...] = ()
    """Of each label, given those before it."""
    total: float = 0.0
    """Of the whole sentence, with its end."""
    cut: bool = False
    """Whether it was ended at the limit, when the decoder would have gone on."""


def beam_search(step: Step, state: Floats, width: int, longest: int) -> list[Hypothesis]:
    """Up to `width` sentences of at most `longest` glosses, the likeliest first. A width of 1 is greedy."""
    growing, ended = [Hypothesis()], list[Hypothesis]()
    labels, states = np.array([EDGE]), state[None]
    while growing:
        log_probs, states = step(labels, states)
        totals = np.array([sentence.total for sentence in growing])[:, None] + log_probs
        if len(growing[0].labels) == longest:
            ended += [
                sentence._replace(total=float(row[EDGE]), cut=bool(row.argmax() != EDGE))
                for sentence, row in zip(growing, totals, strict=True)
            ]
            break
        best = np.argsort(-totals, axis=None, kind="stable")[: width - len(ended)]
        parents, labels = np.divmod(best, totals.shape[1])
        before, growing = growing, []
        for parent, label in zip(parents.tolist(), labels.tolist(), strict=True):
            so_far, total = before[parent], float(totals[parent, label])
            if label == EDGE:
                ended.append(so_far._replace(total=total))
            else:
                chances = (*so_far.log_probs, float(log_probs[parent, label]))
                growing.append(Hypothesis((*so_far.labels, label), chances, total))
        labels, states = labels[labels != EDGE], states[parents[labels != EDGE]]
    return sorted(ended, key=lambda sentence: -sentence.total)
