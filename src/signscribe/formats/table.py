"""Tables as spreadsheets and people save them: any common separator, a title line, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from signscribe.core.errors import SignscribeError, some
from signscribe.formats.text import decode_text, read_bytes, warn_of_guessed_encoding
from signscribe.formats.workbook import WORKBOOK_SUFFIXES, read_worksheets

FORMULA = "[-=+@]"
"""A spreadsheet runs a cell that starts with one of these."""
GLOSS_COLUMNS = ("glosses", "gloss", "annotation", "orth")
_CELL_START = r"(?<![^;\t\r\n])"
_SEPARATORS = (",", ";", "\t", "|")
_HEADER_WITHIN = 20
"""Rows."""


class Row(NamedTuple):
    number: int
    """As a spreadsheet numbers it."""
    cells: dict[str, str]
    """By lower-case column name."""
    surplus: list[str]
    """Filled cells beyond the last column."""


def read_table(path: Path, required: Collection[str], *, official: bool = False) -> list[Row]:
    """The filled rows under the header, which is the first row that names every required column.

    In the `official` files of corpora, which `|` separates, a quotation mark is an ordinary character.
    """
    text = read_table_text(path, set(required).issubset)
    rows = parse_table(path, text, set(required).issubset, official=official)
    if rows is None:
        first = text.strip().partition("\n")[0].strip()[:80]
        found = f"It begins {first!r}." if first else "It is empty."
        raise SignscribeError(
            f"{path}: it needs a header row with the columns {' and '.join(required)}. {found}"
        )
    return rows


def read_table_text(path: Path, is_header: Callable[[list[str]], bool]) -> str:
    """Return the text of a file that may be a table. A workbook gives one worksheet as CSV.

    If the encoding is a guess, a warning lists the non-ASCII glosses, or all non-ASCII words if no gloss is.

    Args:
        path: A text file or an Excel workbook.
        is_header: Whether a row's lower-case cells are the expected header. It selects the worksheet.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _select_worksheet(path, is_header)
    text, encoding, is_guess = decode_text(path, read_bytes(path))
    if is_guess:
        rows = parse_table(path, text, is_header, official=True) or []
        glosses = " ".join(row.cells.get(column, "") for row in rows for column in GLOSS_COLUMNS)
        words = re.split(r"[\s,;|]+", text) if glosses.isascii() else glosses.split()
        warn_of_guessed_encoding(path, encoding, words)
    return text


def _select_worksheet(path: Path, is_header: Callable[[list[str]], bool]) -> str:
    """Return as CSV the only worksheet that has the header, or the first non-empty one if none has."""
    worksheets = {name: table_text(rows) for name, rows in read_worksheets(path).items() if rows}
    matching_names = [name for name, text in worksheets.items() if find_header(text, is_header)]
    if len(matching_names) > 1:
        raise SignscribeError(
            f"{path}: several worksheets have the expected header: {some(list(map(repr, matching_names)))}. "
            "Merge them into one, with a split column if they are splits, or hide all but one."
        )
    return worksheets[matching_names[0]] if matching_names else next(iter(worksheets.values()), "")


def parse_table(
    path: Path, text: str, is_header: Callable[[list[str]], bool], *, official: bool = False
) -> list[Row] | None:
    """`read_table`, or None if there is no header."""
    if not (found := find_header(text, is_header)):
        return None
    separator, start, header = found
    try:
        quoted = not (official and separator == "|") or text.startswith('"')
        records = list(_records(text, separator, strict=True, quoted=quoted))[start:]
    except csv.Error as error:
        raise SignscribeError(f"{path}: {error}") from error
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise SignscribeError(f"{path}: two columns are called {twice[0]!r}")
    width = max(index for index, name in enumerate(header, 1) if name)
    return [
        Row(number, dict(zip(header, cells, strict=False)), [cell for cell in cells[width:] if cell])
        for number, cells in enumerate(records, start + 1)
        if any(cells) and _names(cells) != header
    ]


def find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, int, list[str]] | None:
    """Its separator, its row's number, and its names in lower case."""
    headers = (
        (separator, number, _names(cells))
        for separator in _SEPARATORS
        for number, cells in zip(range(1, _HEADER_WITHIN + 1), _records(text, separator), strict=False)
    )
    return next((header for header in headers if is_header(header[2])), None)


def _records(text: str, separator: str, strict: bool = False, quoted: bool = True) -> Iterator[list[str]]:
    return (cells for cells, _ in records_with_lines(text, separator, strict, quoted))


def records_with_lines(
    text: str, separator: str, strict: bool = False, quoted: bool = True
) -> Iterator[tuple[list[str], slice]]:
    """Each row's cells, and the lines of the text that it takes."""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for record in reader:
            yield [cell.strip() for cell in record], slice(line - 1, reader.line_num)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(
                f"line {line} has a quotation mark that is unclosed or out of place ({error})"
            ) from error


def _names(cells: list[str]) -> list[str]:
    return [cell.lstrip("\ufeff").lower() for cell in cells]


def table_text(rows: Iterable[Sequence[str]], separator: str = ",") -> str:
    special = re.compile(f'^ |[,;\t"\r\n{separator}]')

    def cell(text: str) -> str:
        return '"' + text.replace('"', '""') + '"' if special.search(text) else text

    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def spaced(text: str) -> str:
    """A space keeps `=A` from being a formula, and any reader that splits at spaces still gets `=A`."""
    return " " * bool(re.match(FORMULA, text)) + text


def guarded(text: str) -> str:
    """With an apostrophe wherever a formula could start. Some spreadsheets start a cell at a semicolon."""
    return re.sub(f"{_CELL_START}(?='*{FORMULA})", "'", text)


def unguarded(text: str) -> str:
    return re.sub(f"{_CELL_START}'(?='*{FORMULA})", "", text)


def for_excel(text: str) -> str:
    """Without a byte-order mark, Excel takes UTF-8 for its own code page."""
    return text if text.isascii() else f"\ufeff{text}"
