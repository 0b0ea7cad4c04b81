"""Scores a file of hypotheses against a file of references."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from signscribe.core.errors import SignscribeError, some
from signscribe.corpus.manifest import SPLITS, require_split, split_named
from signscribe.evaluation.joining import File, by_line, by_name, with_ids
from signscribe.evaluation.report import Report, Scored
from signscribe.formats.sentences import Sentence, read_sentences
from signscribe.formats.text import as_text
from signscribe.scoring import protocol_named
from signscribe.scoring.alternations import resolve_alternations

_log = logging.getLogger(__name__)


def score(
    reference: str | PathLike[str],
    hypothesis: str | PathLike[str],
    *,
    protocol: str | None = None,
    split: str | None = None,
) -> Report:
    """Each file may be STM, CTM, a manifest, `transcribe`'s JSON or CSV, or plain lines.

    `protocol` replaces a manifest's own. Of a manifest with several splits, `split` is scored: by default
    the first of test, dev and train in which there is a hypothesis.
    """
    references, hypotheses = (
        File(Path(name), read_sentences(Path(name))) for name in (reference, hypothesis)
    )
    if not any(sentence.glosses or references.named for sentence in references.sentences):
        raise SignscribeError(f"{reference}: it holds no sentences")
    references, hypotheses = with_ids(references, hypotheses)
    if references.named and (hypotheses.named or not hypotheses.sentences):
        joined, expected = by_name(references, hypotheses), references.sentences
        if joined.unknown and not joined.glosses:
            raise SignscribeError(
                f"{hypothesis} has none of the ids of {reference}. It has {some(joined.unknown, 3)}, where "
                f"the references have {some([sentence.name for sentence in expected], 3)}."
            )
        chosen = _of_one_split(references, list(joined.glosses), split)
    else:
        rows = [references.sentences[index] for index in _of_one_split(references, [], split)]
        expected, joined = by_line(File(references.path, rows), hypotheses)
        chosen = list(range(len(expected)))
    clips = [
        _scored(expected[index], joined.glosses.get(index, ()), protocol, references.path) for index in chosen
    ]
    missing = [expected[index].name for index in chosen if index not in joined.glosses]
    subject = f"{as_text(hypotheses.path.name)} against {as_text(references.path.name)}"
    report = Report(subject, clips, missing=missing, unknown=joined.unknown)
    _warn(report, references.path, protocol)
    return report


def _scored(expected: Sentence, found: Sequence[str], protocol: str | None, path: Path) -> Scored:
    try:
        rules = protocol_named(protocol or expected.protocol or "plain")
    except SignscribeError as error:
        raise SignscribeError(str(error) if protocol else f"{path}: {expected.place}: {error}") from error
    reference: Sequence[str] = expected.glosses
    if expected.allows_alternations:
        try:
            reference = resolve_alternations(reference, found, rules)
        except SignscribeError as error:
            raise SignscribeError(f"{path}: {expected.place}: {error}") from error
    return Scored.of(expected.name, expected.signer, rules, reference, found)


def _of_one_split(references: File, answered: list[int], split: str | None) -> list[int]:
    splits = []
    for sentence in references.sentences:
        try:
            splits.append(split_named(sentence.split))
        except SignscribeError as error:
            raise SignscribeError(f"{references.path}: {sentence.place}: {error}") from error
    present = {splits[index] for index in answered} or set(splits)
    chosen = require_split(split) if split else max(present, key=SPLITS.index)
    if chosen not in splits:
        raise SignscribeError(f"{references.path}: it has no {chosen} rows")
    if not split and len(set(splits)) > 1:
        _log.info("Scoring the %s rows of %s. --split chooses others.", chosen, references.path)
    return [index for index, name in enumerate(splits) if name == chosen]


def _warn(report: Report, reference: Path, protocol: str | None) -> None:
    if report.missing:
        _log.warning("These have no hypothesis, and count as empty: %s", some(report.missing))
    if report.unknown:
        _log.warning("These have no reference, and do not count: %s", some(report.unknown))
    pairs = (pair for clip in report.clips for pair in clip.pairs)
    if cased := [f"{a} as {b}" for a, b in pairs if a and b and a != b and a.casefold() == b.casefold()]:
        _log.warning("These differ only in case, and count as errors: %s", some(cased, 3))
    if not protocol and report.protocol == "plain" and "phoenix" in str(reference).lower():
        _log.warning("Published PHOENIX figures use --protocol phoenix2014 or phoenix2014t. This is plain.")
