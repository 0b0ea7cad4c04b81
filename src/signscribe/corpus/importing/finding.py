"""Finds the parts of a download, from wherever in or above it the user pointed."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.core.files import walk
from signscribe.core.types import PICTURES

_DOWN, _UP = 6, 4
_CROWD = 300
"""A folder within the source that has more folders than this holds clips, and they are not searched."""


def _below(top: Path, pattern: str, depth: int, bulk: tuple[str, ...]) -> list[Path]:
    """All matches at the least depth that has any."""
    level, found = [top], list[Path]()
    for _ in range(depth):
        below = []
        for folder in level:
            _, folders, files = next(walk(folder), (folder, [], []))
            found += [folder / name for name in files if re.fullmatch(pattern, name, re.IGNORECASE)]
            if folder == top or len(folders) <= _CROWD:
                below += [folder / name for name in folders if not name.lower().startswith(bulk)]
        if found:
            break
        level = below
    return found


def around(source: Path) -> Iterator[Path]:
    """The folder, and the few above it."""
    return islice((source, *source.parents) if source.is_dir() else source.parents, _UP + 1)


def find_near(source: Path, pattern: str, home: str, bulk: tuple[str, ...]) -> list[Path]:
    """The files that match a regular expression below `source`, or else in the folder `home` of one above it.

    Folders whose names start with one of `bulk` are not entered.
    """
    nearest = _below(next(around(source)), pattern, _DOWN, bulk)
    above = (_below(folder / home, pattern, 1, bulk) for folder in around(source))
    return nearest or next(filter(None, above), [])


def one_folder(source: Path, found: list[Path], what: str) -> Path:
    """The folder that holds all of these."""
    folders = list(dict.fromkeys(path.parent for path in found))
    if not folders:
        raise SignscribeError(f"{source}: {what} is not in it or near it. Is this corpus unpacked there?")
    if folders[1:]:
        raise SignscribeError(f"{source}: both {folders[0]} and {folders[1]} hold {what}. Name one of them.")
    return folders[0]


def has_frames(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(one.name[0] != "." and one.name.lower().endswith(PICTURES) for one in entries)
    except OSError, ValueError:
        return False


def first_with_frames(folders: list[Path]) -> tuple[Path, str]:
    """With what is wrong, if none has any."""
    found = next(filter(has_frames, folders), None)
    return found or folders[0], "" if found else f"{folders[0]}: no frames are there"
