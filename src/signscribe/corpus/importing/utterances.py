"""One signer's glosses, from a tier for each hand, grouped into sentences."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from signscribe.formats.elan.reading import Annotation, Tier

PAUSE = 0.7
LONGEST = 20.0
"""Seconds. Signing that goes on longer without a pause is cut at its longest gap."""
ONSET_SECONDS = 1.0
"""After so many seconds, a sign is only being held."""


class Utterance(NamedTuple):
    start: float
    end: float
    glosses: list[str]
    signs: tuple[Annotation, ...] = ()
    """The annotation of each gloss. Empty if the glosses have no times of their own."""

    @classmethod
    def from_signs(cls, start: float, end: float, signs: Sequence[Annotation]) -> Utterance:
        return cls(start, end, [sign.text for sign in signs], tuple(signs))

    @classmethod
    def around(cls, signs: Sequence[Annotation], *also: Annotation) -> Utterance:
        spans = (*signs, *also)
        return cls.from_signs(min(one.start for one in spans), max(one.end for one in spans), signs)


def get_overlap(first: Annotation, second: Annotation) -> float:
    return min(first.end, second.end) - max(first.start, second.start)


def merge_hands(tiers: Sequence[Tier]) -> list[Annotation]:
    """In order of start. The same gloss at the same time on two tiers is one sign, made with two hands."""
    signs: list[Annotation] = []
    hands: list[set[int]] = []
    latest: dict[str, int] = {}
    for sign, hand in sorted(
        ((sign, n) for n, tier in enumerate(tiers) for sign in tier.filled), key=lambda p: p[0][:2]
    ):
        if (index := latest.get(sign.text)) is not None and hand not in hands[index]:
            other = signs[index]
            # Repeats by alternate hands may overlap a little.
            if get_overlap(sign, other) >= min(one.end - one.start for one in (sign, other)) / 4:
                signs[index] = other._replace(end=max(other.end, sign.end))
                hands[index].add(hand)
                continue
        latest[sign.text] = len(signs)
        signs.append(sign)
        hands.append({hand})
    return signs


def in_sentences(
    signs: Sequence[Annotation], sentences: Sequence[Annotation]
) -> tuple[list[Utterance], list[Annotation]]:
    """Each sign goes to the sentence in which it is made, which grows to hold it. Also those in none."""
    starts, reaches = [one.start for one in sentences], list(accumulate((one.end for one in sentences), max))
    held, outside = defaultdict(list), []
    for sign in signs:
        near = range(bisect_left(reaches, sign.start), bisect_right(starts, sign.end))
        onset = sign._replace(end=min(sign.end, sign.start + ONSET_SECONDS))
        best = max(near, key=lambda index: get_overlap(onset, sentences[index]), default=None)
        if best is None or (sign.end > sign.start and get_overlap(sign, sentences[best]) <= 0):
            outside.append(sign)
        else:
            held[best].append(sign)
    return _apart([Utterance.around(held[index], sentences[index]) for index in sorted(held)]), outside


def _apart(utterances: list[Utterance]) -> list[Utterance]:
    """A hand that is held on into the next sentence does not take its own sentence along."""
    starts = [*(one.start for one in utterances[1:]), math.inf]
    return [
        one._replace(end=following) if one.start < following < one.end - ONSET_SECONDS / 2 else one
        for one, following in zip(utterances, starts, strict=False)
    ]


def at_pauses(signs: Sequence[Annotation], pause: float) -> Iterator[Utterance]:
    reaches = list(accumulate((sign.end for sign in signs), max))
    gaps = [round(sign.start - reach, 3) for sign, reach in zip(signs[1:], reaches, strict=False)]
    cuts = [0, *(index for index, gap in enumerate(gaps, 1) if gap >= pause), len(signs)]
    pending = list(zip(cuts[-2::-1], cuts[:0:-1], strict=True)) if signs else []
    while pending:
        first, stop = pending.pop()
        if stop - first > 1 and reaches[stop - 1] - signs[first].start > LONGEST:
            cut = max(
                range(first + 1, stop), key=lambda index: (gaps[index - 1], -abs(2 * index - first - stop))
            )
            if gaps[cut - 1] > -pause:
                pending += [(cut, stop), (first, cut)]
                continue
        yield Utterance.around(signs[first:stop])
