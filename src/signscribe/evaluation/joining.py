"""Finds each reference's hypothesis: by id, by recording and time, or by line."""

import logging
import math
import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from signscribe.core.errors import SignscribeError
from signscribe.core.types import ROUNDING, clip_name
from signscribe.formats.sentences import Sentence
from signscribe.formats.text import alike_for
from signscribe.formats.transcripts import ctm_id

_log = logging.getLogger(__name__)
_ID = re.compile(r"\d|[a-z][/\\]|\.[a-z]{3,4}$")
"""A digit, a directory or a file suffix."""
_NUMBERED_GLOSS = re.compile(r"[^a-z\d]{2,}\d[A-Z]?[*^]*|\d{1,2}-?[^a-z\d_]+|(?i:(ix|poss|pro|self)-?\d\D*)")
"""Such as IX1, HAUS1A*, 2-WEEKS or IX-1p."""
_MIN_UNNUMBERED_ID_COUNT = 5


class File(NamedTuple):
    path: Path
    sentences: list[Sentence]

    @property
    def named(self) -> bool:
        return any(sentence.id or sentence.recording for sentence in self.sentences)


class Joined(NamedTuple):
    glosses: dict[int, tuple[str, ...]]
    """The hypothesis, by the index of its reference."""
    unknown: list[str]


def with_ids(references: File, hypotheses: File) -> tuple[File, File]:
    """Plain lines may begin with an id, as Kaldi's do. That shows when they are the other file's ids,
    or have the form of ids. Ids that match nothing must not be scored as glosses."""

    def split(file: File) -> File:
        lines = []
        for line in (line for line in file.sentences if line.glosses):
            name, rest = re.split(r" ?[|,;] ?| ", " ".join(line.glosses) + " ", maxsplit=1)
            lines.append(replace(line, recording=name, glosses=tuple(rest.split())))
        return File(file.path, lines)

    def mostly_in(plain: File, other: File) -> bool:
        known = {name for sentence in other.sentences for name in (sentence.id, _short(sentence))} - {""}
        fitting = sum(not known.isdisjoint((line.recording, _short(line))) for line in plain.sentences)
        return 2 * fitting > len(plain.sentences)

    if references.named and hypotheses.named:
        return references, hypotheses
    first, second = (file if file.named else split(file) for file in (references, hypotheses))
    fits = mostly_in(first, second) if hypotheses.named else mostly_in(second, first)
    if fits and not (references.named or hypotheses.named):
        ids = [line.recording for line in first.sentences]
        glosses = {gloss for file in (first, second) for line in file.sentences for gloss in line.glosses}
        numbered = all(any(map(str.isdigit, name)) for name in ids)
        if fits := numbered and 1 < len(set(ids)) == len(ids) and glosses.isdisjoint(ids):
            _log.info("Taking the first word of each line, such as %s, as its id", ids[0])
    if fits or (references.named and _has_unknown_prefixes(second, references)):
        return first, second
    if all(
        file.named or _has_id_prefixes(one, other)
        for file, one, other in ((references, first, second), (hypotheses, second, first))
    ):
        return first, second
    return (
        first if not references.named and _has_id_prefixes(first, hypotheses) else references,
        second if not hypotheses.named and _has_id_prefixes(second, references) else hypotheses,
    )


def _has_id_prefixes(file: File, other: File) -> bool:
    """Return whether the first words of `file`, parsed into each `recording`, are ids by their form alone."""
    ids = [line.recording for line in file.sentences]
    glosses = {gloss for line in (*file.sentences, *other.sentences) for gloss in line.glosses}
    return (
        len(set(ids)) == len(ids)
        and glosses.isdisjoint(ids)
        and all(_ID.search(name) and not _NUMBERED_GLOSS.fullmatch(name) for name in ids)
    )


def _has_unknown_prefixes(hypotheses: File, references: File) -> bool:
    """Return whether each hypothesis starts with a distinct word that is a gloss in neither file.

    Such words are ids, even if they look like glosses. Without digits, a few could be recognition errors.
    """
    ids = [line.recording.casefold() for line in hypotheses.sentences]
    sentences = (*hypotheses.sentences, *references.sentences)
    glosses = {gloss.casefold() for sentence in sentences for gloss in sentence.glosses}
    min_count = 2 if all(any(map(str.isdigit, name)) for name in ids) else _MIN_UNNUMBERED_ID_COUNT
    has_glosses = any(line.glosses for line in hypotheses.sentences)
    return has_glosses and min_count <= len(set(ids)) == len(ids) and glosses.isdisjoint(ids)


def by_line(references: File, hypotheses: File) -> tuple[list[Sentence], Joined]:
    """An empty line is an empty sentence, unless the files have as many lines only without empty ones."""

    def trimmed(file: File) -> list[Sentence]:
        filled = (place for place, line in enumerate(file.sentences, 1) if line.glosses)
        return file.sentences if file.named else file.sentences[: max(filled, default=0)]

    def filled(file: File) -> list[Sentence]:
        return file.sentences if file.named else [line for line in file.sentences if line.glosses]

    count = max(len(trimmed(references)), len(trimmed(hypotheses)))
    expected, found = references.sentences[:count], hypotheses.sentences[:count]
    if len(expected) != len(found):
        expected, found = filled(references), filled(hypotheses)
    if len(expected) != len(found):
        raise SignscribeError(
            f"{references.path} has {len(trimmed(references))} sentences to score and {hypotheses.path} has "
            f"{len(trimmed(hypotheses))}. Lines without ids are paired in order, so there must be as many."
        )
    if references.named or hypotheses.named:
        plain, other = (hypotheses, references) if references.named else (references, hypotheses)
        _log.warning(
            "%s has no ids, so its lines are paired in order with those of %s", plain.path, other.path
        )
    return expected, Joined(dict(enumerate(line.glosses for line in found)), [])


def _slashed(sentence: Sentence) -> str:
    return sentence.recording.replace("\\", "/")


def _short(sentence: Sentence) -> str:
    """As a CTM file would name its recording."""
    return ctm_id(clip_name(PurePosixPath(_slashed(sentence))))


def by_name(references: File, hypotheses: File) -> Joined:
    for file in (references, hypotheses):
        _refuse_repeats(file)
    find, joined, givers = _finder(references, hypotheses.path.parent), Joined({}, []), dict[int, Sentence]()
    outside = 0
    for found in hypotheses.sentences:
        if not (indices := find(found)):
            joined.unknown.append(found.name)
        candidates = {index: references.sentences[index] for index in indices}
        if len({sentence.channel for sentence in candidates.values()}) > 1:
            candidates = {
                i: sentence for i, sentence in candidates.items() if sentence.channel == found.channel
            }
            if not candidates:
                joined.unknown.append(f"{found.name}:{found.channel}")
        shares = _shared_out(found, candidates, hypotheses.path)
        outside += len(found.glosses) - sum(len(glosses) for _, glosses in shares) if shares else 0
        for index, glosses in shares:
            if (other := givers.setdefault(index, found)) is not found:
                raise SignscribeError(
                    f"{hypotheses.path}: {other.place} ({other.name}) and {found.place} ({found.name}) are "
                    f"both hypotheses for {references.sentences[index].name}"
                )
            joined.glosses[index] = glosses
    if outside > 0:
        _log.warning("Glosses outside the references' spans do not count (%d of them)", outside)
    return joined


def _refuse_repeats(file: File) -> None:
    places: dict[tuple[str, str], str] = {}
    for sentence in file.sentences:
        if (first := places.setdefault((sentence.name, sentence.channel), sentence.place)) != sentence.place:
            raise SignscribeError(f"{file.path}: {first} and {sentence.place} both give {sentence.name}")


def _finder(references: File, beside: Path) -> Callable[[Sentence], list[int]]:
    """Gives the reference with a hypothesis's id, or else those in its recording."""
    ids, paths, names = (defaultdict[str, list[int]](list) for _ in range(3))

    def absolute(folder: Path, sentence: Sentence) -> str:
        return os.path.abspath(folder / _slashed(sentence))  # noqa: PTH100 (the file need not exist)

    for index, sentence in enumerate(references.sentences):
        ids[ctm_id(sentence.name)].append(index)
        if sentence.recording:
            paths[absolute(references.path.parent, sentence)].append(index)
            names[_short(sentence)].append(index)

    def find(found: Sentence) -> list[int]:
        named, short = ids.get(ctm_id(found.name), []), _short(found)
        if found.id and (named or not found.recording):
            return named or names.get(found.id, [])
        for folder in (references.path.parent, Path(), beside):
            if indices := paths.get(absolute(folder, found)):
                return indices
        indices = named or ids.get(short) or names.get(short, [])
        # Recordings in different folders may share a name. The one whose path ends the same way is meant.
        parts = PurePosixPath(_slashed(found)).parts[::-1]
        alike = {
            index: alike_for(parts, PurePosixPath(_slashed(references.sentences[index])).parts[::-1])
            for index in indices
        }
        most = max(alike.values(), default=0)
        return [index for index in indices if alike[index] == most]

    return find


def _shared_out(
    found: Sentence, candidates: dict[int, Sentence], path: Path
) -> list[tuple[int, tuple[str, ...]]]:
    """Timed glosses go to the span that holds their middle. An untimed sentence needs the same span."""
    if len({sentence.recording for sentence in candidates.values()}) > 1:
        first, second, *_ = candidates.values()
        raise SignscribeError(f"{path}: {found.name} ({found.place}) could be {first.name} or {second.name}")
    if len(candidates) == 1:
        ((index, only),) = candidates.items()
        whole = only.start == 0 and only.end == math.inf
        if whole or ctm_id(found.name) == ctm_id(only.name) or (found.middles is None and found.start == 0):
            return [(index, found.glosses)]
    if found.middles is not None:
        order = sorted(range(len(found.glosses)), key=found.middles.__getitem__)
        middles = sorted(found.middles)
        spans = {
            i: slice(bisect_left(middles, s.start), bisect_left(middles, s.end))
            for i, s in candidates.items()
        }
        return [(i, tuple(found.glosses[n] for n in sorted(order[span]))) for i, span in spans.items()]
    same = [index for index, sentence in candidates.items() if abs(sentence.start - found.start) < ROUNDING]
    if candidates and (len(same) != 1 or found.end == math.inf != candidates[same[0]].end):
        raise SignscribeError(
            f"{path}: {found.name} ({found.place}) is not one of that recording's spans, and its glosses "
            "have no times by which to share them out"
        )
    return [(index, found.glosses) for index in same]
