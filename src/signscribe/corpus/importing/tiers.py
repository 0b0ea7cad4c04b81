"""What the names of ELAN tiers say: which hold glosses, and which hand and signer each is for."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import chain, combinations, starmap
from typing import NamedTuple

from signscribe.core.errors import SignscribeError
from signscribe.formats.elan.reading import Tier
from signscribe.formats.elan.writing import OURS

_HAND = re.compile(
    "[rl]h?|n?dh|right|left|both|two|hands?|handed|(non)?dom(inant)?|non|strong|weak|rechts?|rechte|links?|linke"
)
_SIDE = re.compile("[rl]h?|right|left|rechts?|rechte|links?|linke")
_log = logging.getLogger(__name__)
_SIGNER = re.compile(r"(?:signer|speaker|person|participant|[sp])?(\d{1,3}|[a-c])")
_SAMPLES = 3


class Choice(NamedTuple):
    glosses: set[str]
    sentences: set[str]


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.findall(
        r"[^\W_]+", re.sub(r"(signer|speaker|person|participant)[\W_]+(?=\w\b|\d)", r"\1", spaced)
    )


def signer_mark(name: str) -> str:
    """The `A` of `Lexem_r_A`, or the `S1` of `GlossR S1`. The `1` of `Hand 1` is a hand."""
    words = _words(name)
    marks = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if _SIGNER.fullmatch(word) and not (before == "hand" and word.isdigit())
    ]
    return "".join(marks[-1:]).upper()


def _kind(name: str) -> tuple[str, ...]:
    """What is left of a name without its hand and its signer."""
    return tuple(word for word in _words(name) if not (_HAND.fullmatch(word) or _SIGNER.fullmatch(word)))


def signers_of(tiers: Sequence[Tier]) -> dict[str, str]:
    """By tier: its participant, or else the one participant of the tiers with its mark, or else that mark."""
    named = defaultdict[str, set[str]](set)
    # Some corpora fill in the participant with the tier's name.
    participants = {tier.name: tier.participant for tier in tiers if tier.participant != tier.name}
    for name, participant in participants.items():
        named[signer_mark(name)] |= {participant} - {""}
    marks = {tier.name: signer_mark(tier.name) for tier in tiers}
    return {
        name: participants.get(name) or (min(named[mark]) if len(named[mark]) == 1 else mark)
        for name, mark in marks.items()
    }


def choose(
    files: Sequence[Sequence[Tier]], glosses: Sequence[str], sentences: Sequence[str], source: str
) -> Choice:
    """The names of the tiers to import, from those of each file. What is asked for may be a pattern."""
    if glosses or sentences:
        return Choice(
            *({n for p in asked for n in _matching(p, files, source)} for asked in (glosses, sentences))
        )
    tiers = [tier for file in files for tier in file]
    filled = [tier for tier in tiers if tier.filled and not tier.name.startswith(OURS)]
    if not filled:
        raise SignscribeError(
            f"{source}: only tiers that signscribe wrote have text, and a model's output is not a label. "
            f'If a person has corrected those glosses, pass --gloss-tier "{OURS}glosses*".\n{listing(tiers)}'
        )
    kinds = {tier.name: _kind(tier.name) for tier in filled}
    chosen = {name for name, kind in kinds.items() if any("gloss" in word for word in kind)}
    chosen = chosen or {
        name for name, kind in kinds.items() if not kind and any(map(_HAND.fullmatch, _words(name)))
    }
    if len(kinds) == 1 and not any(len(one.text.split()) > 1 for tier in filled for one in tier.filled):
        chosen = set(kinds)
    texts = [one.text for tier in filled if tier.name in chosen for one in tier.filled]
    # A tier that is called "gloss" may hold whole sentences of them.
    if len({kinds[name] for name in chosen}) != 1 or 2 * sum(" " in text for text in texts) > len(texts):
        raise SignscribeError(
            f"{source}: it is not clear which tiers hold the glosses. Name them with --gloss-tier if each "
            f"annotation is one gloss, or with --sentence-tier alone if each is a sentence of glosses.\n"
            f"{listing(tiers)}"
        )
    spans = {name for name, kind in kinds.items() if re.fullmatch("(sentence|utterance)s?", " ".join(kind))}
    # A hand that is segmented but not yet glossed shows which sentences are incomplete.
    chosen_kind = kinds[min(chosen)]
    chosen |= {
        tier.name
        for tier in tiers
        if tier.annotations
        and not tier.filled
        and _kind(tier.name) == chosen_kind
        and any(map(_HAND.fullmatch, _words(tier.name)))
    }
    return Choice(chosen, spans - chosen)


def _matching(pattern: str, files: Sequence[Sequence[Tier]], source: str) -> set[str]:
    """In a file without a tier of just this name, case and outer spaces do not count."""
    pattern, found = unicodedata.normalize("NFC", pattern), set()
    for file in files:
        names = {
            tier.name for tier in file if pattern.startswith(OURS[:-1]) or not tier.name.startswith(OURS)
        }
        folded = {name: name.strip().casefold() for name in names}
        wanted = pattern.strip().casefold()
        found |= names & {pattern} or {
            n for n in names if folded[n] == wanted or fnmatchcase(folded[n], wanted)
        }
    if not found:
        raise SignscribeError(f"{source}: there is no tier {pattern!r}.\n{listing(chain(*files))}")
    return found


def check_hands(tiers: Sequence[Tier], file: str) -> None:
    """These are about to be merged, as one signer's."""
    if len({_kind(tier.name) for tier in tiers}) < 2:
        return
    sides = [{word[0] for word in _words(tier.name) if _SIDE.fullmatch(word)} for tier in tiers]
    for (first, side), (second, other) in combinations(zip(tiers, sides, strict=True), 2):
        if side & other:
            raise SignscribeError(
                f"{file}: {first.name!r} and {second.name!r} would gloss the same signs twice. Name only one."
            )
    if not all(sides):
        _log.warning(
            "%s: %s are taken for one signer's hands. "
            "If they are not, give each tier its participant in ELAN.",
            *(file, " and ".join(repr(tier.name) for tier in tiers)),
        )


def listing(tiers: Iterable[Tier]) -> str:
    texts: dict[str, list[str]] = defaultdict(list)
    for tier in tiers:
        texts[tier.name] += [annotation.text for annotation in tier.filled]

    def line(name: str, found: list[str]) -> str:
        samples = [repr(text[:30] + "…" * (len(text) > 30)) for text in found[:_SAMPLES]]
        return f"  {name!r} ({len(found)})" + (f": {', '.join(samples)}" if found else "")

    return "\n".join(["The tiers, with how many annotations have text:", *starmap(line, texts.items())])
