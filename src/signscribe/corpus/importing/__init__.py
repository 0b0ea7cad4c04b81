"""A corpus, as it was downloaded or annotated, to a manifest. A corpus's quirks end at its importer."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from signscribe.core.errors import SignscribeError, some
from signscribe.core.files import write_text
from signscribe.core.types import Clip
from signscribe.corpus.importing.csl_daily import csl_daily
from signscribe.corpus.importing.elan import elan
from signscribe.corpus.importing.entries import Entry, Found, manifest_text
from signscribe.corpus.importing.folders import folders
from signscribe.corpus.importing.phoenix import phoenix2014, phoenix2014t
from signscribe.corpus.importing.ustc_csl import ustc_csl
from signscribe.corpus.manifest import SPLITS
from signscribe.formats.replacing import claim
from signscribe.formats.table import for_excel, read_table

_log = logging.getLogger(__name__)
_IMPORTERS: dict[str, Callable[..., Found]] = {
    "phoenix2014": phoenix2014,
    "phoenix2014t": phoenix2014t,
    "csl-daily": csl_daily,
    "ustc-csl": ustc_csl,
    "elan": elan,
    "folders": folders,
}
_OWN = ("elan", "folders")
"""The user divides these into splits, perhaps in a spreadsheet. The others have official ones."""
_LISTED = 20


@dataclass(frozen=True)
class Prepared:
    path: Path
    entries: list[Entry]

    def summary(self) -> str:
        lines = [f"{'sentences':>9} {'words':>8} {'glosses':>8} {'signers':>8}"]
        for split in SPLITS:
            if entries := [entry for entry in self.entries if entry.split == split]:
                glosses = [gloss for entry in entries for gloss in entry.glosses]
                signers = len({entry.signer for entry in entries} - {""}) or "-"
                lines.append(f"{len(entries):9} {len(glosses):8} {len(set(glosses)):8} {signers:>8}  {split}")
        return "\n".join(lines)


def prepare(
    kind: str,
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    dev: str | Sequence[str] = (),
    test: str | Sequence[str] = (),
    allow_missing: bool = False,
    skip_missing: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Prepared:
    """Write the manifest `out` for a corpus of this kind. No media are copied.

    `dev` and `test` are patterns for the signers or ids to put in those splits. Rows whose media are missing
    are an error, unless they are allowed to stay or are skipped. `options` are the kind's own, named as
    the command's are.
    """
    if kind not in _IMPORTERS:
        raise SignscribeError(f"The kind must be one of {', '.join(_IMPORTERS)}, not {kind!r}")
    if (dev or test) and kind not in _OWN:
        raise SignscribeError(f"{kind} has splits of its own, so it takes no --dev or --test")
    source, out = Path(source), Path(out)
    Clip(source).require()
    _claim(out, overwrite, [])
    existed = out.exists()
    found = _IMPORTERS[kind](source.resolve(), **_checked(kind, options))
    if existed:  # Only now are the inputs known. A file that appeared meanwhile is refused by the write.
        claim(out, True, found.sources, manifest=True)
    entries = _with_media(_divided(found.entries, dev=dev, test=test), allow_missing, skip_missing)
    if not entries:
        raise SignscribeError(f"{source}: it holds nothing to import")
    if twice := [name for name, count in Counter(entry.id for entry in entries).items() if count > 1]:
        raise SignscribeError(f"{source}: these ids occur more than once: {some(twice)}")
    text = manifest_text(entries, out.parent)
    check = partial(_claim, out, overwrite, found.sources)
    write_text(out, for_excel(text) if kind in _OWN else text, check=check)
    return Prepared(out, entries)


def _checked(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, in the types that the importer declares."""
    types, checked = get_type_hints(_IMPORTERS[kind]), {}
    for name, value in options.items():
        if value is None or value in ((), []):
            continue
        if name not in types.keys() - {"source", "return"}:
            raise SignscribeError(f"{kind} takes no --{name.replace('_', '-')}")
        value = [value] if isinstance(value, str) and types[name] == Sequence[str] else value
        try:
            checked[name] = msgspec.convert(value, types[name], dec_hook=lambda _, path: Path(path))
        except msgspec.ValidationError as error:
            choices = " or ".join(re.findall("'(.*?)'", str(types[name])))
            cause = f"it can be {choices}, not {value!r}" if choices else error
            raise SignscribeError(f"{kind}'s --{name.replace('_', '-')}: {cause}") from error
    return checked


def _claim(out: Path, overwrite: bool, sources: list[Path]) -> None:
    """Only a manifest is ever replaced."""
    if out.suffix.lower() in (".eaf", ".stm", ".xlsx") and not out.exists():
        raise SignscribeError(f"{out}: a manifest is a CSV file. Choose another name.")
    claim(out, overwrite, sources, manifest=True)
    try:
        if out.exists() and out.stat().st_size:
            read_table(out, ("path", "glosses"))
    except SignscribeError as error:
        raise SignscribeError(
            f"{out} is not a manifest, so it is not replaced. Choose another name."
        ) from error


def _divided(entries: list[Entry], **asked: str | Sequence[str]) -> list[Entry]:
    for split, patterns in asked.items():
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            chosen = {
                entry.id
                for entry in entries
                if any(
                    name == pattern or fnmatchcase(name, pattern)
                    for name in (entry.signer, entry.id, *entry.also)
                )
            }
            if not chosen:
                names = [*sorted({entry.signer for entry in entries} - {""})[:5], entries[0].id]
                raise SignscribeError(
                    f"--{split}: no signer or id matches {pattern!r}. Some are {some(names)}."
                )
            entries = [replace(entry, split=split) if entry.id in chosen else entry for entry in entries]
    return entries


def _with_media(entries: list[Entry], allow: bool, skip: bool) -> list[Entry]:
    if allow and skip:
        raise SignscribeError("Give only one of --allow-missing and --skip-missing")
    if not (lacking := [entry for entry in entries if entry.missing]):
        return entries
    causes = list(dict.fromkeys(entry.missing for entry in lacking))
    more = [f"and {len(causes) - _LISTED:,} more"] * (len(causes) > _LISTED)
    message = "\n  ".join(
        [f"The media of {len(lacking):,} of {len(entries):,} rows are missing:", *causes[:_LISTED], *more]
    )
    if not (allow or skip):
        raise SignscribeError(
            f"{message}\nNothing was written. "
            "--allow-missing keeps those rows, and --skip-missing leaves them out."
        )
    splits = some([f"{count} {split}" for split, count in Counter(entry.split for entry in lacking).items()])
    _log.warning("%s\nThose rows (%s) are %s.", message, splits, "kept" if allow else "left out")
    return entries if allow else [entry for entry in entries if not entry.missing]
