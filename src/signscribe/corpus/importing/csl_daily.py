"""CSL-Daily, from its two text files. Its pickle holds nothing more that a recogniser needs."""

import logging
from pathlib import Path

from signscribe.core.errors import SignscribeError, some
from signscribe.core.types import split_glosses
from signscribe.corpus.importing.entries import Entry, Found
from signscribe.corpus.importing.finding import find_near, first_with_frames, one_folder
from signscribe.corpus.manifest import split_named
from signscribe.formats.table import read_table

_log = logging.getLogger(__name__)
_HOME, _BULK = "sentence_label", ("frames",)
_FRAMES = "frames_512x512"
_RATE = 30
_MISNAMED = {"S000005_P0004_T00": "S000007_P0003_T00"}
"""The list of splits has the first, which is no clip, and lacks the second. With it, train has its 18,401."""


def csl_daily(source: Path) -> Found:
    maps = find_near(source, r"video_map.*\.txt", _HOME, _BULK)
    folder = one_folder(source, maps, "video_map.txt")
    gloss_file, split_file = min(maps, key=lambda file: len(file.name)), folder / "split_1.txt"
    rows = read_table(gloss_file, ("name", "gloss"), official=True)
    glosses = {row.cells.get("name", ""): split_glosses(row.cells.get("gloss", "")) for row in rows}
    splits = {}
    for row in read_table(split_file, ("name", "split"), official=True):
        name = row.cells.get("name", "")
        try:
            splits[name if name in glosses else _MISNAMED.get(name, name)] = split_named(
                row.cells.get("split") or "?"
            )
        except SignscribeError as error:
            raise SignscribeError(f"{split_file}: row {row.number}: {error}") from error
    for file, names in (
        (gloss_file, [name for name in splits if not glosses.get(name)]),
        (split_file, [name for name in glosses if name not in splits]),
    ):
        if names:
            _log.warning(
                "These clips are left out, since %s has nothing for them: %s", file.name, some(names, 3)
            )

    root = folder.parent if folder.name == _HOME else folder
    trees = [
        tree for pattern in ("sentence/frames*/", "frames*/", "*/frames*/") for tree in root.glob(pattern)
    ]
    trees = sorted(dict.fromkeys(trees), key=lambda tree: tree.name != _FRAMES) or [
        root / "sentence" / _FRAMES
    ]
    entries = []
    for name, sentence in glosses.items():
        if sentence and name in splits:
            path, missing = first_with_frames([tree / name for tree in trees])
            signer = "".join(name.split("_")[1:2])
            entries.append(Entry(name, path, sentence, signer, splits[name], fps=_RATE, missing=missing))
    return Found(entries, [*maps, split_file])
