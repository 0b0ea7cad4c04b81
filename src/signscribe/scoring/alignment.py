"""The edit alignment and its counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from signscribe.core.errors import SignscribeError

# The costs and the order of ties are NIST sclite's, which the field's published figures come from.
SUBSTITUTION_COST, INSERTION_COST, DELETION_COST = 4, 3, 3
MOST_CELLS = 10_000**2
"""The product of two sentences' lengths. The table of costs takes 4 bytes for each."""

Pair = tuple[str | None, str | None]


@dataclass(frozen=True)
class Errors:
    """Counts over one sentence or, added up, over many."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Errors:
        wrong = [pair for pair in pairs if pair[0] != pair[1]]
        deletions = sum(found is None for _, found in wrong)
        insertions = sum(expected is None for expected, _ in wrong)
        return cls(len(pairs) - insertions, len(wrong) - deletions - insertions, deletions, insertions)

    def __add__(self, other: Errors) -> Errors:
        return Errors(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        """In percent. With no reference words there is no rate."""
        return 100 * self.total / self.words if self.words else None

    @property
    def accuracy(self) -> float | None:
        """Equation 15 of LS-HAN's paper, as a share. Insertions can take it below 0."""
        return 1 - self.total / self.words if self.words else None


def check_lengths(reference_length: int, hypothesis_length: int) -> None:
    """Raise if the cost table for sentences of these lengths would exceed `MOST_CELLS`."""
    if reference_length * hypothesis_length > MOST_CELLS:
        raise SignscribeError(
            f"{reference_length:,} glosses against {hypothesis_length:,} is past the limit of "
            "10,000 against 10,000 for one sentence"
        )


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """The cheapest pairing of the two, with None opposite a deleted or inserted gloss."""
    i, j = len(reference), len(hypothesis)
    check_lengths(i, j)
    numbers = {gloss: number for number, gloss in enumerate(hypothesis)}
    found = np.array([numbers[gloss] for gloss in hypothesis], np.int32)
    expected = np.array([numbers.get(gloss, -1) for gloss in reference], np.int32)
    # Costs are kept less those of deleting and inserting everything so far. Only a diagonal step then
    # changes one, and each row is a running minimum.
    match, mismatch = -INSERTION_COST - DELETION_COST, SUBSTITUTION_COST - INSERTION_COST - DELETION_COST
    steps = np.where(expected[:, None] == found, np.int8(match), np.int8(mismatch))
    cost = np.zeros((i + 1, j + 1), np.int32)
    for above, row, step in zip(cost[:-1], cost[1:, 1:], steps, strict=True):
        np.minimum.accumulate(np.minimum(above[:-1] + step, above[1:]), out=row)

    pairs: list[Pair] = []
    while i or j:
        if i and j and cost[i, j] == cost[i - 1, j - 1] + steps[i - 1, j - 1]:
            i, j = i - 1, j - 1
            pairs.append((reference[i], hypothesis[j]))
        elif j and cost[i, j] == cost[i, j - 1]:
            j -= 1
            pairs.append((None, hypothesis[j]))
        else:
            i -= 1
            pairs.append((reference[i], None))
    return pairs[::-1]
