"""Takes validation rows from the training rows, for a corpus that has no `dev` split."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from signscribe.core.types import Sample

_ENOUGH_SIGNERS = 3
_SHARE = 0.1


def hold_out(samples: Sequence[Sample], seed: int) -> set[int]:
    """The row numbers to validate on: about a tenth of them, in whole signers when there are enough.

    Only a whole signer may take a rare gloss's last examples. With nothing to spare, the result is empty.
    """
    by_signer = defaultdict(list)
    for sample in samples:
        if sample.signer:  # Rows with a blank signer can be by any number of people.
            by_signer[sample.signer.casefold()].append(sample)
    named_row_count = sum(map(len, by_signer.values()))
    has_enough_signers = len(by_signer) >= _ENOUGH_SIGNERS and 2 * named_row_count >= len(samples)
    if has_enough_signers and (rows := _take(list(by_signer.values()), samples, seed, 0.05)):
        return rows
    return _take([[sample] for sample in samples], samples, seed, 0)


def _take(groups: list[list[Sample]], samples: Sequence[Sample], seed: int, unseen_share: float) -> set[int]:
    """Take whole groups. At most `unseen_share` of a group's signs may be ones that nobody else shows."""
    remaining = Counter(gloss for sample in samples for gloss in sample.glosses)
    rows: set[int] = set()
    for group in random.Random(seed).sample(groups, len(groups)):
        if len(rows) >= _SHARE * len(samples):
            break
        signs = Counter(gloss for sample in group for gloss in sample.glosses)
        unseen = sum(count for gloss, count in signs.items() if remaining[gloss] == count)
        if unseen <= unseen_share * signs.total() and len(rows) + len(group) <= len(samples) / 2:
            remaining.subtract(signs)
            rows.update(sample.row for sample in group)
    return rows
