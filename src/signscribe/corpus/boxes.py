"""Pictures with boxes around their hands, from a CSV or a PASCAL VOC folder."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Clip
from signscribe.corpus.manifest import Problem, misspelt_columns, refuse, split_named
from signscribe.formats.table import read_table
from signscribe.formats.text import locate, read_text, to_number
from signscribe.formats.xml import read_xml

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_VOC_LISTS = {"trainval": "train", "train": "train", "val": "dev", "test": "test"}
"""Later lists overrule earlier ones."""


class BoxedPicture(NamedTuple):
    path: Path
    boxes: list[list[float]]
    """Each hand's left, top, right and bottom, in pixels from the picture's top left corner."""
    split: str


def read_boxes(source: Path) -> list[BoxedPicture]:
    """Raises one error that lists every problem."""
    problems: list[Problem] = []
    pictures = _from_voc(source, problems) if source.is_dir() else _from_table(source, problems)
    refuse(source, problems)
    return pictures


def _box(edges: list[str]) -> list[float]:
    box = list(map(to_number, edges))
    if not math.isfinite(sum(box)):
        raise SignscribeError(f"{', '.join(_EDGES)} must be four numbers, not {edges}")
    if box[0] >= box[2] or box[1] >= box[3]:
        raise SignscribeError("xmin must be less than xmax, and ymin less than ymax")
    if max(box) <= 1:
        raise SignscribeError("the box must be in pixels, not in shares of the picture")
    return box


def _from_table(path: Path, problems: list[Problem]) -> list[BoxedPicture]:
    rows = read_table(path, ("path", *_EDGES))
    problems += misspelt_columns(rows, ("path", *_EDGES, "split"))
    pictures: dict[Path, BoxedPicture] = {}
    for row in rows:
        name, written, *edges = (row.cells.get(column, "") for column in ("path", "split", *_EDGES))
        try:
            if row.surplus:
                raise SignscribeError("it has more cells than the header has columns")
            split = split_named(written)
            if not name:
                raise SignscribeError("it has no path")
            Clip(file := locate(path.parent, name)).require()
            picture = pictures.setdefault(file, BoxedPicture(file, [], split))
            if picture.split != split:
                raise SignscribeError(f"{name} is in both {picture.split} and {split}")
            if any(edges) and (box := _box(edges)) not in picture.boxes:
                picture.boxes.append(box)
        except SignscribeError as error:
            problems.append(Problem(row.number, str(error)))
    return list(pictures.values())


def _voc_splits(lists: Path) -> dict[str, str]:
    """By name, with no folder or suffix."""
    return {
        re.sub(r"(?i)^.*[/\\]|\.(jpe?g|png|xml)$", "", line.split()[0]): split
        for name, split in _VOC_LISTS.items()
        if (listing := lists / f"{name}.txt").is_file()
        for line in read_text(listing).splitlines()
        if line.strip()
    }


def _from_voc(folder: Path, problems: list[Problem]) -> list[BoxedPicture]:
    """Most of VOC's people have no parts marked, and their hands must not be learned as background."""
    files = sorted((folder / "Annotations").glob("[!.]*.xml"))
    if not files:
        raise SignscribeError(f"{folder}: a PASCAL VOC folder needs Annotations/*.xml and JPEGImages/")
    splits = _voc_splits(folder / "ImageSets" / "Layout") or _voc_splits(folder / "ImageSets" / "Main")
    if splits and not (files := [file for file in files if file.stem in splits]):
        raise SignscribeError(f"{folder}: the lists in ImageSets name none of the files in Annotations")
    pictures = []
    for file in files:
        try:
            Clip(file).require()
            root = read_xml(file)
            parts = root.findall("object/part")
            hands = [
                element
                for element in (*root.findall("object"), *parts)
                if element.findtext("name", "").strip().lower() == "hand"
            ]
            if not (hands or parts):
                continue
            boxes = [_box([hand.findtext(f"bndbox/{edge}", "") for edge in _EDGES]) for hand in hands]
            name = root.findtext("filename", "").strip().replace("\\", "/").rpartition("/")[2]
            Clip(picture := locate(folder / "JPEGImages", name or f"{file.stem}.jpg")).require()
        except SignscribeError as error:
            problems.append(Problem(0, f"{file.name}: {str(error).removeprefix(f'{file}: ')}"))
            continue
        # VOC counts pixels from 1, and a box includes its last pixel.
        boxes = [[left - 1, top - 1, right, bottom] for left, top, right, bottom in boxes]
        pictures.append(BoxedPicture(picture, boxes, splits.get(file.stem, "train")))
    return pictures
