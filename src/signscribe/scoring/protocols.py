"""What each corpus's official scorer does to glosses before it aligns them.

The PHOENIX scripts see a hypothesis one gloss at a time, so their rules that join two glosses never fire on
it. Ports that clean whole sentences give other figures than the official ones.
"""

import re
import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from signscribe.core.errors import SignscribeError
from signscribe.scoring.alignment import Pair, align

Rules = tuple[tuple[str, str], ...]
"""Patterns and their replacements, in order."""

_NOISE = "__(EMOTION|LEFTHAND|EPENTHESIS)__"
_CAPITALS = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


@lru_cache(maxsize=1 << 16)
def _rewritten(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _as_sclite_reads(gloss: str) -> str:
    """It ignores the case of ASCII letters alone, and whatever follows a semicolon. `@` is no word."""
    return "" if gloss == "@" else (gloss.partition(";")[0] or gloss).translate(_CAPITALS)


@dataclass(frozen=True)
class Protocol:
    name: str
    hypothesis_rules: Rules = ()
    """For each gloss."""
    reference_rules: Rules = ()
    """For the whole sentence."""
    merges_repeats: bool = False
    """In the hypothesis, after its rules."""
    if_empty: tuple[str, ...] = ()
    """What stands for a hypothesis of no glosses."""
    compared: Callable[[str], str] = str
    """The form in which a gloss is aligned and reported."""

    def rewrite(self, gloss: str) -> str:
        """One gloss of a hypothesis. Empty if it is dropped."""
        return _rewritten(gloss, self.hypothesis_rules)

    def hypothesis(self, glosses: Sequence[str]) -> list[str]:
        kept = list(filter(None, map(self.rewrite, glosses)))
        kept = [gloss for gloss, _ in groupby(kept)] if self.merges_repeats else kept
        return list(filter(None, map(self.compared, kept or self.if_empty)))

    def reference(self, glosses: Sequence[str]) -> list[str]:
        kept = _rewritten(" ".join(glosses), self.reference_rules).split()
        return list(filter(None, map(self.compared, kept)))

    def align(self, reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
        return align(self.reference(reference), self.hypothesis(hypothesis))

    def scored_as(self, vocabulary: Iterable[str]) -> set[str]:
        """The reference glosses that a model with this vocabulary can get right."""
        return {self.compared(self.rewrite(gloss)) for gloss in vocabulary}


_PHOENIX_2014 = Protocol(
    "phoenix2014",
    hypothesis_rules=(
        *((prefix, "") for prefix in ("loc-", "cl-", "qu-", "poss-", "lh-")),
        ("S0NNE", "SONNE"),
        ("HABEN2", "HABEN"),
        ("__(EMOTION|LEFTHAND|PU)__", ""),
        (".*__EPENTHESIS__.*", ""),
        ("ZEIGEN$", "ZEIGEN-BILDSCHIRM"),
        ("(?<=[A-Z]{2})RAUM", ""),
        ("-PLUSPLUS", ""),
    ),
    if_empty=("[EMPTY]",),
    compared=_as_sclite_reads,
)
_PHOENIX_2014T = Protocol(
    "phoenix2014t",
    hypothesis_rules=(
        (f"^(.*{_NOISE}.*|__[^_]*__)$", ""),
        ("^loc-", ""),
        ("-PLUSPLUS$", ""),
        ("^cl-", ""),
        ("(?<=[A-Z])RAUM$", ""),
    ),
    reference_rules=(
        (f"{_NOISE} ?", ""),
        # The other markers leave their spaces, so that the glosses around one are not merged.
        (r"\b__[^_ ]*__\b", ""),
        (r"\bloc-", ""),
        (r"\bcl-", ""),
        (r"-PLUSPLUS\b", ""),
        (r"(?<=[A-Z])RAUM\b", ""),
        ("WIE AUSSEHEN", "WIE-AUSSEHEN"),
        (r"(?<![^ +])([A-Z]) (?=[A-Z](?![^ +])|NN[ +])", r"\1+"),
        (r"(?<![^ +])(SCH|NN) (?=[A-Z][ +])", r"\1+"),
        *((r"(?<![\w-])([A-Z]+) \1(?![\w-])", r"\1"),) * 4,
    ),
    merges_repeats=True,
    compared=_as_sclite_reads,
)
PROTOCOLS = {protocol.name: protocol for protocol in (Protocol("plain"), _PHOENIX_2014, _PHOENIX_2014T)}


def protocol_named(name: str) -> Protocol:
    if (key := re.sub("[-_ ]", "", name.lower())) not in PROTOCOLS:
        raise SignscribeError(f"protocol must be one of {', '.join(PROTOCOLS)}, not {name!r}")
    return PROTOCOLS[key]
