"""ELAN files to rows for the sentences within their recordings."""

import logging
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from signscribe.core.errors import SignscribeError, some
from signscribe.core.files import walk
from signscribe.core.progress import progress
from signscribe.core.types import check_person
from signscribe.corpus.importing.cameras import video_of
from signscribe.corpus.importing.completeness import (
    find_recording_end,
    find_unglossed_segments,
    is_recorded,
    split_at_unglossed,
)
from signscribe.corpus.importing.entries import Entry, Found
from signscribe.corpus.importing.tiers import Choice, check_hands, choose, listing, signer_mark, signers_of
from signscribe.corpus.importing.utterances import PAUSE, Utterance, at_pauses, in_sentences, merge_hands
from signscribe.corpus.manifest import Problem, refuse
from signscribe.corpus.overlap import MAX_BOUNDARY_OVERLAP_SECONDS
from signscribe.formats.elan.media import Medium, Shelf, linked_videos
from signscribe.formats.elan.reading import Annotation, Tier, read_document, read_tiers
from signscribe.formats.elan.writing import OURS
from signscribe.formats.text import as_text

_log = logging.getLogger(__name__)


class _File(NamedTuple):
    path: Path
    name: str
    tiers: list[Tier]
    media: list[Medium]


class _Signer(NamedTuple):
    name: str
    """A participant, a mark in the names of their tiers, or nothing."""
    mark: str
    utterances: list[Utterance]

    def pick(self, choices: Mapping[str, str]) -> str:
        """What the user chose for them, or for everybody."""
        folded = {key.casefold(): value for key, value in choices.items()}
        return next(
            (folded[key] for key in (self.name.casefold(), self.mark.casefold(), "") if key in folded), ""
        )


def elan(
    source: Path,
    *,
    gloss_tier: Sequence[str] = (),
    sentence_tier: Sequence[str] = (),
    pause: float = PAUSE,
    media: Path | None = None,
    video: Sequence[str] = (),
    person: Sequence[str] = (),
) -> Found:
    """`video` and `person` are each `SIGNER=VALUE`, or a value for everybody."""
    videos, people = (dict(one.rpartition("=")[::2] for one in choices) for choices in (video, person))
    for place in people.values():
        check_person(place)
    if not pause > 0:
        raise SignscribeError(f"pause must be more than 0 seconds, not {pause:g}")
    files = _read_files(source, media)
    tiers = [tier for file in files for tier in file.tiers]
    if not any(tier.filled for tier in tiers):
        raise SignscribeError(f"{source}: it holds nothing to import: no annotation has any text")
    choice = choose([file.tiers for file in files], gloss_tier, sentence_tier, str(source))
    _log.info("Glosses are from %s", some(sorted(choice.glosses or choice.sentences)))
    if any(name.startswith(OURS) for name in choice.glosses):
        _log.warning("A model wrote those glosses. Train on them only once somebody has corrected them.")
    if choice.glosses:
        _log.info(
            "Sentences are %s",
            f"from {some(sorted(choice.sentences))}" if choice.sentences else "cut at pauses",
        )

    rows, seen = list[Entry](), set[tuple[object, ...]]()
    known, empty, repeated = {""}, [], []
    for file in files:
        signers = _signers(file, choice, pause)
        known |= {name.casefold() for signer in signers for name in (signer.name, signer.mark)}
        entries = list(_entries(file, signers, videos, people))
        empty += [] if entries else [file.name]
        # A folder may hold a file, and a copy of it with more tiers.
        keys = [(entry.path, entry.start, entry.end, entry.person, *entry.glosses) for entry in entries]
        rows += [entry for entry, key in zip(entries, keys, strict=True) if key not in seen]
        repeated += [file.name for key in keys if key in seen]
        seen.update(keys)
    if strangers := [name for name in (*videos, *people) if name.casefold() not in known]:
        raise SignscribeError(
            f"{source}: it has no signer {strangers[0]!r}, only {some(sorted(known - {''}))}"
        )
    if not rows:
        raise SignscribeError(f"{source}: it holds nothing to import on those tiers.\n{listing(tiers)}")
    if empty:
        _log.warning("These files hold nothing to import on those tiers: %s", some(empty))
    if repeated:
        _log.warning(
            "Sentences that another file has too count once (%d, in %s)",
            len(repeated),
            some(sorted(set(repeated)), 3),
        )
    return Found(rows, [file.path for file in files])


def _read_files(source: Path, media: Path | None) -> list[_File]:
    top, paths = source.parent, [source]
    if source.is_dir():
        names = (folder / name for folder, _, files in walk(source) for name in files)
        top, paths = source, [path for path in names if path.suffix.lower() == ".eaf" and path.is_file()]
    if not paths:
        raise SignscribeError(f"{source}: it holds no .eaf files")
    if media and not media.is_dir():
        raise SignscribeError(f"{media}: there is no such folder")
    shelves = [Shelf(media.resolve(), deep=True)] if media else []
    shelves.append(Shelf(top, deep=source.is_dir()))
    files, problems = [], []
    with progress("Reading ELAN files", len(paths)) as advance:
        for path in paths:
            try:
                root, name = read_document(path), as_text(path.relative_to(top).with_suffix("").as_posix())
                files.append(_File(path, name, read_tiers(path, root), linked_videos(path, root, shelves)))
            except SignscribeError as error:
                problems.append(Problem(0, str(error)))
            advance()
    if len(paths) == len(problems) == 1:
        raise SignscribeError(problems[0].message)
    refuse(source, problems)
    return files if media and media.resolve() == top else _without_borrowed(files, top)


def _without_borrowed(files: list[_File], top: Path) -> list[_File]:
    """A video that only its name led to, and that a file in another folder uses, is another session's."""
    users = defaultdict(set)
    for file in files:
        for medium in file.media:
            users[medium.path].add(file.path.parent)

    def own(file: _File, medium: Medium) -> Medium:
        if medium.shelf != top or len(users[medium.path]) == 1:
            return medium
        cause = f"its video was not found. If it is {medium.path}, which other files use, say so with --media"
        return Medium(file.path.with_name(medium.path.name), medium.origin, cause)

    return [file._replace(media=[own(file, medium) for medium in file.media]) for file in files]


def _signers(file: _File, choice: Choice, pause: float) -> list[_Signer]:
    chosen = [tier for tier in file.tiers if tier.name in choice.glosses | choice.sentences]
    owners, own = signers_of(chosen), defaultdict(list)
    for tier in chosen:
        if tier.name in (choice.glosses or choice.sentences) and tier.filled:
            own[owners[tier.name]].append(tier)
    spans = [tier for tier in chosen if tier.name in choice.sentences and tier.annotations]
    signers = []
    for name, tiers in own.items():
        check_hands(tiers, file.name)
        theirs = [tier for tier in spans if owners[tier.name] == name]
        theirs = theirs or [tier for tier in spans if owners[tier.name] not in own or len(own) == 1]
        signs = merge_hands(tiers)
        if not choice.glosses:
            utterances = [Utterance(*one[:2], one.text.split()) for one in signs]
        elif theirs:
            sentences = sorted(one for tier in theirs for one in tier.annotations)
            utterances, outside = in_sentences(signs, sentences)
            if outside:
                where = some([f"{sign.text} at {sign.start:.1f} s" for sign in outside], 3)
                _log.warning("%s: these glosses are in no sentence, and are left out: %s", file.name, where)
        else:
            if choice.sentences:
                _log.warning(
                    "%s: no sentence tier is for %s, so it is cut at pauses", file.name, tiers[0].name
                )
            utterances = list(at_pauses(signs, pause))
        if choice.glosses:
            gloss_tiers = [
                tier for tier in chosen if tier.name in choice.glosses and owners[tier.name] == name
            ]
            segments = find_unglossed_segments(gloss_tiers, signs)
            utterances = _keep_glossed_parts(file.name, utterances, segments, split_at_gaps=bool(theirs))
        signers.append(_Signer(name, signer_mark(tiers[0].name), utterances))
    return signers


def _keep_glossed_parts(
    file_name: str, utterances: list[Utterance], unglossed_segments: list[Annotation], split_at_gaps: bool
) -> list[Utterance]:
    glossed_parts = []
    changed_spans = []
    for utterance in utterances:
        parts = split_at_unglossed(utterance, unglossed_segments, split_at_gaps)
        glossed_parts += parts
        if parts != [utterance]:
            changed_spans.append(f"{utterance.start:.1f}-{utterance.end:.1f} s")
    if changed_spans:
        _log.warning(
            "%s: these sentences contain an empty annotation or a long span with no gloss, "
            "so only their glossed parts become rows: %s",
            *(file_name, some(changed_spans)),
        )
    return glossed_parts


def _overlaps_other_signer(signer: _Signer, other_tiers: list[Tier]) -> bool:
    other_utterances = list(at_pauses(merge_hands(other_tiers), PAUSE))
    other_ends = [other.end for other in other_utterances]
    return any(
        min(own.end, other.end) - max(own.start, other.start) > MAX_BOUNDARY_OVERLAP_SECONDS
        for own in signer.utterances
        for other in other_utterances[
            bisect_left(other_ends, own.start) : bisect_left(other_ends, own.end) + 1
        ]
    )


def _entries(
    file: _File, signers: list[_Signer], videos: Mapping[str, str], people: Mapping[str, str]
) -> Iterator[Entry]:
    owners = signers_of(file.tiers)
    everybody = set(owners.values()) - {""}
    alone = len(signers) == 1 and len(everybody) <= 1
    media = [
        video_of(file.path, file.media, signer.name, signer.mark, signer.pick(videos), alone)
        for signer in signers
    ]
    for signer, medium in zip(signers, media, strict=True):
        in_view = {other.name for other, one in zip(signers, media, strict=True) if one.path == medium.path}
        in_view |= everybody if not alone and len(file.media) == 1 else set()
        other_tiers = [tier for tier in file.tiers if owners[tier.name] in in_view - {signer.name}]
        if signer.pick(people) in ("", "auto") and _overlaps_other_signer(signer, other_tiers):
            _log.warning(
                "%s: %s and another signer sign at the same time in %s. "
                "If both are in view, give the position of each, as in --person %s=left",
                *(file.name, signer.name or "a signer", medium.name, signer.name),
            )
        # The A of one file need not be the A of the next.
        name = f"{file.name}-{signer.mark}" if signer.name and signer.name == signer.mark else signer.name
        stem = "-".join(filter(None, (file.name, signer.name if len(signers) > 1 else "")))
        required_end = max((one.end for one in signer.utterances), default=0) + medium.origin
        recording_end = math.inf if medium.missing else find_recording_end(medium.path, required_end)
        unrecorded_count = 0
        for number, utterance in enumerate(signer.utterances, 1):
            if not is_recorded(utterance, recording_end - medium.origin):
                unrecorded_count += 1
                continue
            glosses = utterance.glosses
            start = round(max(0, utterance.start + medium.origin), 3)
            end = round(min(recording_end, utterance.end + medium.origin), 3)
            if end <= start:
                _log.warning(
                    "%s: %s at %g s has no length, and is left out", file.name, " ".join(glosses), start
                )
                continue
            yield Entry(
                f"{stem}-{number:03}",
                medium.path,
                glosses,
                name,
                start=start,
                end=end,
                person=signer.pick(people),
                also=(file.name, as_text(file.path.stem), as_text(file.path.name), signer.mark),
                missing=medium.missing and f"{file.path}: {medium.missing}",
            )
        if unrecorded_count:
            _log.warning(
                "%s: %s stops at %.1f s, but the annotations continue to %.1f s. "
                "Sentences that run past its end are left out (%d).",
                *(file.name, medium.name, recording_end, required_end, unrecorded_count),
            )
