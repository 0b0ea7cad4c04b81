"""RWTH-PHOENIX-Weather 2014 and 2014T."""

import logging
import re
from pathlib import Path
from typing import Literal

from signscribe.core.errors import SignscribeError
from signscribe.core.types import split_glosses
from signscribe.corpus.importing.entries import Entry, Found
from signscribe.corpus.importing.finding import find_near, first_with_frames, one_folder
from signscribe.corpus.manifest import SPLITS, Problem, refuse
from signscribe.formats.table import read_table

_log = logging.getLogger(__name__)
_HOME, _BULK = "annotations/manual", ("features", "fullframe", "trackedrighthand")
_FRAMES = "fullFrame-210x260px"
_RATE = 25


def phoenix2014(source: Path, *, variant: Literal["multisigner", "si5"] | None = None) -> Found:
    """With no variant, multisigner unless only SI5 is there."""
    for mark in {"multisigner": [""], "si5": [".si5"], None: ["", ".si5"]}[variant]:
        files = {split: f"{split}{mark}.corpus.csv" for split in SPLITS}
        if found := _find(source, files):
            break
    return _read(source, found, files, ("id", "signer", "annotation"), "phoenix2014")


def phoenix2014t(source: Path, *, variant: Literal["simple", "complex"] = "simple") -> Found:
    """`complex` takes the training glosses from before they were simplified."""
    parts = dict(zip(SPLITS, SPLITS, strict=True))
    parts |= {"train": "train-complex-annotation"} if variant == "complex" else {}
    files = {split: f"phoenix-2014-t.{part}.corpus.csv" for split, part in parts.items()}
    found = _find(source, files)
    if variant == "complex" and found and not any(file.name.lower() == files["train"] for file in found):
        raise SignscribeError(f"{found[0].parent}: {files['train']} is not there")
    return _read(source, found, files, ("name", "speaker", "orth"), "phoenix2014t")


def _find(source: Path, files: dict[str, str]) -> list[Path]:
    return find_near(source, "|".join(map(re.escape, files.values())), _HOME, _BULK)


def _read(
    source: Path, found: list[Path], names: dict[str, str], columns: tuple[str, ...], protocol: str
) -> Found:
    files = {file.name.lower(): file for file in found}
    folder = one_folder(source, found, f"a table of {protocol}'s sentences")
    trees, entries = _frame_trees(folder), []
    for split, name in names.items():
        if name not in files:
            _log.warning("%s has no %s, so the manifest has no %s rows", folder, name, split)
            continue
        problems = []
        for row in read_table(folder / files[name].name, columns, official=True):
            clip, signer, glosses = (row.cells.get(column, "") for column in columns)
            if not (clip and glosses) or row.surplus:
                problems.append(Problem(row.number, f"it needs one cell each for {', '.join(columns)}"))
            # 2014 keeps the frames in <clip>/1. 2014T's table says so too, but it has no such folder.
            inner = ("1", "") if protocol == "phoenix2014" else ("", "1")
            path, missing = first_with_frames(
                [tree / split / clip / last for tree in trees for last in inner]
            )
            entries.append(
                Entry(
                    clip,
                    path,
                    split_glosses(glosses),
                    signer,
                    split,
                    fps=_RATE,
                    protocol=protocol,
                    missing=missing,
                )
            )
        refuse(files[name], problems)
    return Found(entries, found)


def _frame_trees(annotations: Path) -> list[Path]:
    """The original frames, then any that the user resized, then the multisigner set's, which SI5 shares."""
    root = annotations.parents[1] if annotations.parts[-2:] == Path(_HOME).parts else annotations
    roots = (root, *([root.parent / "phoenix-2014-multisigner"] if "si5" in root.name.lower() else []))
    trees = [
        tree
        for folder in roots
        for tree in sorted((folder / "features").glob("fullFrame-*/"), key=lambda tree: tree.name != _FRAMES)
    ]
    return trees or [root / "features" / _FRAMES]
