"""Problems that take several rows to see: what would mislead training or a score, and slips of typing."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from signscribe.core.types import Sample
from signscribe.corpus.manifest import Problem
from signscribe.corpus.overlap import (
    MAX_BOUNDARY_OVERLAP_SECONDS,
    get_signing_key,
    get_span,
    get_subject,
    spans_overlap,
)
from signscribe.scoring import PROTOCOLS


def unseen_glosses(samples: Sequence[Sample], learned: Sequence[str]) -> Iterator[Problem]:
    """`learned` are the glosses of a model that training starts from."""
    known = {*learned, *(gloss for sample in samples if sample.split == "train" for gloss in sample.glosses)}
    scored = {name: PROTOCOLS[name].scored_as(known) for name in {sample.protocol for sample in samples}}
    for sample in samples:
        expected = PROTOCOLS[sample.protocol].reference(sample.glosses) if sample.split != "train" else ()
        if unseen := sorted(set(expected) - scored[sample.protocol]):
            message = f"no training row has {' '.join(unseen)}, which will count as errors"
            yield Problem(sample.row, message, fatal=False)


def lookalike_glosses(samples: Sequence[Sample], learned: Sequence[str]) -> Iterator[Problem]:
    """Glosses that differ only in case, a trailing comma or invisible characters."""
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for row, glosses in [(0, learned), *((sample.row, sample.glosses) for sample in samples)]:
        for gloss in glosses:
            visible = "".join(letter for letter in gloss if unicodedata.category(letter) not in ("Cc", "Cf"))
            spellings[visible.rstrip(",;.").casefold()].setdefault(gloss, row)
    for (first, first_row), *others in map(dict.items, spellings.values()):
        place = f"row {first_row}" if first_row else "the model"
        for gloss, row in others:
            if row:
                yield Problem(
                    row, f"{gloss!r} counts as another gloss than {first!r} in {place}", fatal=False
                )


def mistaken_signers(samples: Sequence[Sample]) -> Iterator[Problem]:
    """Yield an error for spans by two signers at once that select the same person. One label is wrong."""
    spans = [sample for sample in samples if sample.clip.end < math.inf]
    for sample, other in _pair_signers(spans):
        if _are_simultaneous(sample, other):
            yield Problem(sample.row, _describe_simultaneous_signers(sample, other))


def find_ambiguous_persons(samples: Sequence[Sample]) -> Iterator[Problem]:
    """Yield a warning, once per recording and person, for rows of two signers that may show only one.

    `auto` follows whoever is signing, so signers may take turns under it. A fixed person follows one of
    them throughout, unless the recording cuts between them.
    """
    reported = set()
    for sample, other in _pair_signers(samples):
        clip = sample.clip
        if _are_simultaneous(sample, other):
            if max(clip.end, other.clip.end) < math.inf or sample.glosses == other.glosses:
                continue
            message = (
                f"{_describe_simultaneous_signers(sample, other)} If they take turns, give start and end."
            )
        elif clip.person == other.clip.person != "auto":
            message = (
                f"{sample.signer} has person={clip.person} here, as {other.signer} has in row {other.row} of "
                "the same recording. Leave person empty to follow whoever is signing."
            )
        else:
            continue
        if (key := (clip.path, get_subject(clip))) not in reported:
            reported.add(key)
            yield Problem(sample.row, message, fatal=False)


def _pair_signers(samples: Sequence[Sample]) -> Iterator[tuple[Sample, Sample]]:
    """Pair each row with the last-ending earlier row of each other signer with its recording and subject."""
    latest_rows: dict[tuple[Path, str], dict[str, Sample]] = defaultdict(dict)
    for sample in sorted((one for one in samples if one.signer), key=lambda one: one.clip.start):
        by_signer = latest_rows[sample.clip.path, get_subject(sample.clip)]
        yield from ((sample, other) for other in by_signer.values() if other.signer != sample.signer)
        by_signer[sample.signer] = max(
            by_signer.get(sample.signer, sample), sample, key=lambda one: one.clip.end
        )


def _are_simultaneous(later: Sample, earlier: Sample) -> bool:
    return min(later.clip.end, earlier.clip.end) - later.clip.start > MAX_BOUNDARY_OVERLAP_SECONDS


def _describe_simultaneous_signers(sample: Sample, other: Sample) -> str:
    return (
        f"{sample.signer} signs here while {other.signer} does in row {other.row}, in the same recording. "
        "Say where each is in the column person, which prepare's --person fills, or in the column region."
    )


def leaks(samples: Sequence[tuple[Sample, str]], trained_in: str = "training") -> Iterator[Problem]:
    """Dev and test rows that show the same signing as a training row, given each row's content's digest."""
    trained = defaultdict(list)
    for sample, content in samples:
        if sample.split == "train":
            trained[get_signing_key(sample.clip, content)].append(sample)
    for sample, content in samples:
        for other in trained[get_signing_key(sample.clip, content)] if sample.split != "train" else ():
            if spans_overlap(get_span(sample.clip), get_span(other.clip)):
                message = (
                    f"this {sample.split} clip is, in whole or part, the same as {trained_in} row {other.row}"
                )
                yield Problem(sample.row, message, fatal=False)
                break
