"""The manifest: a CSV file or Excel workbook with a row for each signed sentence."""

import difflib
import math
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import msgspec

from signscribe.core.errors import SignscribeError
from signscribe.core.region import parse_region
from signscribe.core.types import Clip, Person, Sample, span_name, split_glosses
from signscribe.formats.table import Row, read_table
from signscribe.formats.text import locate, to_number
from signscribe.scoring import protocol_named

SPLITS = ("train", "dev", "test")
SPLIT_NAMES = {name: name for name in SPLITS} | {
    **dict.fromkeys(("", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "development"), "dev"),
    "testing": "test",
}
SPELLINGS = "elan_spellings"
_COLUMNS = (
    "path",
    "glosses",
    "id",
    "signer",
    "split",
    "start",
    "end",
    "fps",
    "person",
    "protocol",
    SPELLINGS,
)
"""The columns whose misspellings are errors. `region` is not one: `religion` is a user's own column."""
_COORDINATES = re.compile(r"-?[\d.]+([\s,;:]+-?[\d.]+){2,}")
"""Three or more numbers. Any other `region` cell, such as `North`, `3` or `1.2`, is a dialect region."""
_SPREADSHEET_DATE = re.compile(r"\d{4}-\d\d-\d\d( 00:00:00)?")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|SPILL|CALC|DIV/0)!)")


@dataclass(frozen=True, order=True)
class Problem:
    row: int
    """0 for the manifest as a whole."""
    message: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"row {self.row}: {self.message}" if self.row else self.message


@dataclass
class Manifest:
    path: Path
    samples: list[Sample] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    """Rows with a fatal problem are not among the samples."""
    spellings: dict[str, str] = field(default_factory=dict)
    """By gloss, where ELAN spells it otherwise."""


def split_named(written: str) -> str:
    if written.lower() not in SPLIT_NAMES:
        raise SignscribeError(f"split must be train, dev or test, not {written!r}")
    return SPLIT_NAMES[written.lower()]


def require_split(split: str) -> str:
    if split not in SPLITS:
        raise SignscribeError(f"The split must be train, dev or test, not {split!r}")
    return split


def read_manifest(path: Path, splits: tuple[str, ...] = SPLITS) -> Manifest:
    """Read the rows of these splits. Of the other rows, only the split is looked at."""
    manifest = Manifest(path)
    rows = read_table(path, _COLUMNS[:2])
    manifest.problems += misspelt_columns(rows, _COLUMNS)
    first_row: dict[str, int] = {}
    for row in rows:
        split = SPLIT_NAMES.get(row.cells.get("split", "").lower())
        if split is not None and split not in splits:
            continue
        faults: list[str] = []
        sample = _sample(row, path.parent, split, faults)
        try:
            manifest.spellings |= msgspec.json.decode(row.cells.get(SPELLINGS) or "{}", type=dict[str, str])
        except msgspec.DecodeError:
            faults.append(f'{SPELLINGS} must be empty, or JSON such as {{"A_B": "A B"}}')
        if (key := row.cells.get("id")) and first_row.setdefault(key, row.number) != row.number:
            faults.append(f"the id {key!r} is already used by row {first_row[key]}")
        manifest.problems += [Problem(row.number, fault) for fault in faults]
        if sample and not faults:
            manifest.samples.append(sample)
    return manifest


def misspelt_columns(rows: list[Row], known: tuple[str, ...]) -> list[Problem]:
    """Other columns are the user's own, but a misspelt `split` would put the test rows into training."""
    columns = {name for row in rows for name in row.cells}
    return [
        Problem(0, f"the column {name!r} is unknown. Should it be {close!r}?")
        for name in sorted(columns - set(known))
        for close in difflib.get_close_matches(name, set(known) - columns, 1, 0.8)
    ]


def _sample(row: Row, folder: Path, split: str | None, faults: list[str]) -> Sample | None:
    """The row's sample, with everything wrong about it added to `faults`."""
    cell = dict.fromkeys((*_COLUMNS, "region"), "") | row.cells

    def number(column: str, default: float) -> float:
        if math.isnan(value := to_number(cell[column]) if cell[column] else default):
            faults.append(f"{column} must be a plain number, not {cell[column]!r}")
        return default if math.isnan(value) else value

    start, end = number("start", 0), number("end", math.inf)
    fps = number("fps", 25) if cell["fps"] else None
    if row.surplus:
        faults.append(f"it has more cells than the header has columns, such as {row.surplus[0]!r}")
    if split is None:
        faults.append(f"split must be train, dev or test, not {cell['split']!r}")
    if not cell["glosses"] and split != "test":
        faults.append("it has no glosses")
    if _SPREADSHEET_ERROR.fullmatch(cell["glosses"]):
        faults.append(f"glosses is the spreadsheet error {cell['glosses']}. Enter the glosses as text")
    if _SPREADSHEET_DATE.fullmatch(cell["glosses"]):
        faults.append(f"glosses is the date {cell['glosses']}, as Excel makes of MAY-1. Enter it as text")
    if not cell["path"]:
        faults.append("it has no path")
        return None
    try:
        person = cast(Person, cell["person"].lower() or "auto")
        region = parse_region(cell["region"]) if _COORDINATES.fullmatch(cell["region"]) else None
        clip = Clip(locate(folder, cell["path"]), start, end, fps, person, region)
        clip.require()
        protocol = protocol_named(cell["protocol"] or "plain").name
    except SignscribeError as error:
        faults.append(str(error))
        return None
    glosses, signer = split_glosses(cell["glosses"]), unicodedata.normalize("NFC", cell["signer"])
    name = cell["id"] or span_name(cell["path"], start, end)
    return Sample(name, clip, glosses, signer, split or "train", row.number, protocol)


def refuse(path: Path, problems: list[Problem]) -> None:
    """Raise one error that lists every problem, if any of them is fatal."""
    if fatal := sum(problem.fatal for problem in problems):
        lines = [f"  {problem}{'' if problem.fatal else ' (warning)'}" for problem in sorted(problems)]
        raise SignscribeError("\n".join([f"{path} has {fatal} problem{'s' * (fatal > 1)}:", *lines]))
