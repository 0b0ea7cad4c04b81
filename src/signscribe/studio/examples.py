"""The workspace's manifest, as the page reads and changes it."""

import hashlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Clip, Sample, split_glosses
from signscribe.corpus.manifest import Manifest, read_manifest
from signscribe.corpus.overlap import MAX_BOUNDARY_OVERLAP_SECONDS
from signscribe.features.cache import CachedClip
from signscribe.features.kinds import LandmarkFeatures
from signscribe.formats.lines import LineEditor
from signscribe.formats.sheet import Sheet
from signscribe.formats.table import read_table
from signscribe.formats.text import locate
from signscribe.studio import limits, videos
from signscribe.studio.editing import save_edits
from signscribe.studio.limits import Refusal
from signscribe.studio.prompts import read_prompts
from signscribe.studio.workspace import MANIFEST, PROMPTS, REMOVED, Workspace
from signscribe.training.preparation import LONGEST_ROW

_COLUMNS = ("path", "glosses")
_DEFAULT_PERSONS = ("auto", "largest")
"""Values of `person` that select nobody by position. Both were the default of some release."""


class Example(BaseModel):
    video: str
    glosses: str = Field(max_length=20 * limits.LETTERS, description="With spaces between them")
    signer: str = Field("", max_length=limits.LETTERS)
    start: float = Field(0, ge=0, allow_inf_nan=False)
    end: float | None = Field(None, allow_inf_nan=False)
    replace: bool = Field(False, description="Whether it may replace other glosses for the same signing")


class Row(BaseModel):
    row: int
    video: str
    glosses: list[str]
    signer: str
    split: str
    start: float
    end: float | None


class Problem(BaseModel):
    row: int
    message: str
    video: str | None = None


class Corpus(BaseModel):
    revision: str
    rows: list[Row]
    problems: list[Problem]
    prompts: list[str]
    warnings: list[str] = Field(default=[], description="How each file whose encoding is a guess was decoded")


def _manifest(workspace: Workspace) -> Manifest:
    return read_manifest(path) if (path := workspace.path(MANIFEST)).exists() else Manifest(path)


def _revision(workspace: Workspace) -> str:
    return hashlib.sha256(
        path.read_bytes() if (path := workspace.path(MANIFEST)).exists() else b""
    ).hexdigest()


def corpus(workspace: Workspace) -> Corpus:
    """A manifest that cannot be read is a problem of row 0."""
    with workspace.changing:
        prompts = read_prompts(workspace)
        try:
            revision, manifest = _revision(workspace), _manifest(workspace)
        except SignscribeError as error:
            problem = Problem(row=0, message=workspace.plain(error))
            return Corpus(revision="", rows=[], problems=[problem], prompts=prompts)
        faulty = {row: workspace.name(path) for row, path in _faulty(manifest).items()}
        warnings = [
            f"{name} is not UTF-8. {description}"
            for name in (MANIFEST, PROMPTS)
            if (description := LineEditor(workspace.path(name)).describe_encoding_guess())
        ]
    problems = [
        Problem(row=one.row, message=workspace.plain(one.message), video=faulty.get(one.row))
        for one in manifest.problems
    ]
    rows = [_row(workspace, sample) for sample in manifest.samples]
    return Corpus(revision=revision, rows=rows, problems=problems, prompts=prompts, warnings=warnings)


def _faulty(manifest: Manifest) -> dict[int, Path]:
    """What each row that is no sample names."""
    numbers = {problem.row for problem in manifest.problems}
    rows = (row for row in (read_table(manifest.path, _COLUMNS) if numbers else []) if row.number in numbers)
    return {row.number: locate(manifest.path.parent, row.cells.get("path", "")) for row in rows}


def _row(workspace: Workspace, sample: Sample) -> Row:
    clip = sample.clip
    return Row(
        row=sample.row,
        video=workspace.name(clip.path),
        glosses=list(sample.glosses),
        signer=sample.signer,
        split=sample.split,
        start=clip.start,
        end=clip.end if clip.end < math.inf else None,
    )


def add(workspace: Workspace, example: Example, convert_to_utf8: bool) -> None:
    """Add a row, or correct the one that shows the same signing. That one keeps its split and its signer."""
    video, glosses = workspace.video(example.video), split_glosses(example.glosses)
    if not glosses:
        raise SignscribeError("Type the glosses that are signed in it.")
    clip = Clip(video, round(example.start, 3), math.inf if example.end is None else round(example.end, 3))
    seconds = videos.checked(video).seconds or min(clip.end, clip.start + LONGEST_ROW)
    if min(clip.end, seconds) - clip.start > LONGEST_ROW:
        raise SignscribeError(
            f"An example may take {LONGEST_ROW // 60} minutes. Add its sentences in Review."
        )
    # This also puts its landmarks in the cache, so that training starts at once.
    kind = LandmarkFeatures()
    if kind.absence(CachedClip.of(clip, kind).features()):
        raise SignscribeError("No hands were seen in it. Record it again, with your hands in the picture.")
    with workspace.changing:
        same = _find_same_signing(_rows_of(workspace, video), clip, seconds)
        if same and same.glosses != glosses and not example.replace:
            raise Refusal(428, _describe_replacement(same, clip, seconds))
        sheet = Sheet(workspace.path(MANIFEST), _COLUMNS)
        cells = {
            "path": workspace.name(video),
            "glosses": " ".join(glosses),
            "signer": (same and same.signer) or " ".join(example.signer.split()),
            "start": sheet.format_decimal(clip.start) if clip.start else "",
            "end": sheet.format_decimal(min(clip.end, seconds)) if clip.end < math.inf else "",
        }
        sheet.set_cells(same.row if same else None, cells)
        _save_manifest(workspace, sheet, same.row if same else None, convert_to_utf8)


def _describe_replacement(sample: Sample, clip: Clip, video_seconds: float) -> str:
    sentences = [f"This is already an example, with the glosses “{' '.join(sample.glosses)}”."]
    old_span, new_span = (f"{c.start:.1f}–{min(c.end, video_seconds):.1f} s" for c in (sample.clip, clip))
    if old_span != new_span:
        sentences.append(f"It covers {old_span}, and would then cover {new_span}.")
    if sample.split != "train":
        sentences.append(f"It is a {sample.split} example, so it is not trained on.")
    return " ".join(sentences)


def _save_manifest(
    workspace: Workspace, sheet: Sheet, outdated_row: int | None, convert_to_utf8: bool
) -> None:
    """Save `sheet`, and append the row that it replaces or deletes, if any, to `removed/rows.txt`."""
    if not outdated_row:
        save_edits(workspace, sheet.editor, convert_to_utf8)
        return
    workspace.create_directory(REMOVED)
    with workspace.path(REMOVED, "rows.txt").open("ab", buffering=0) as log:
        original_size = log.tell()
        try:
            log.write(f"{sheet.quote_row(outdated_row)}\n".encode())
            os.fsync(log)
            save_edits(workspace, sheet.editor, convert_to_utf8)
        except SignscribeError:
            log.truncate(original_size)
            raise


def _rows_of(workspace: Workspace, video: Path) -> Iterator[Sample]:
    manifest = _manifest(workspace)
    for row, path in _faulty(manifest).items():
        if path == video:
            raise Refusal(409, f"Row {row} of {MANIFEST} names this video, and has a fault. See Record.")
    return (sample for sample in manifest.samples if sample.clip.path.samefile(video))


def _find_same_signing(samples: Iterator[Sample], clip: Clip, seconds: float) -> Sample | None:
    """Return the sample that contains `clip` or mostly coincides with it. Other overlaps are refused."""
    same = None
    for sample in samples:
        other = sample.clip
        shared = min(clip.end, other.end, seconds) - max(clip.start, other.start)
        longer = max(min(one.end, seconds) - one.start for one in (clip, other))
        contains_clip = other.start <= clip.start and min(clip.end, seconds) <= other.end
        is_same_person = other.person in _DEFAULT_PERSONS and not other.region
        if (shared > longer / 2 or contains_clip) and is_same_person and not same:
            same = sample
        elif shared > MAX_BOUNDARY_OVERLAP_SECONDS:
            raise Refusal(
                409,
                f"Part of it is already in the example “{' '.join(sample.glosses)}”. Remove that in Record.",
            )
    return same


def remove(workspace: Workspace, row: int, revision: str, convert_to_utf8: bool) -> None:
    with workspace.changing:
        manifest = _manifest(workspace)
        rows = [one.row for one in manifest.samples] + [one.row for one in manifest.problems if one.row]
        if revision != _revision(workspace) or row not in rows:
            raise Refusal(409, "The examples have changed since this page read them. Try again.")
        sheet = Sheet(manifest.path, _COLUMNS)
        sheet.delete_row(row)
        _save_manifest(workspace, sheet, row, convert_to_utf8)


def require_unused(workspace: Workspace, video: Path) -> None:
    if sample := next(_rows_of(workspace, video), None):
        raise Refusal(409, f"The example “{' '.join(sample.glosses)}” uses this video. Remove that first.")
