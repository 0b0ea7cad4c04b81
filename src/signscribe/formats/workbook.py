"""Reads the cells of an Excel workbook as text."""

import io
from pathlib import Path

lazy from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from signscribe.core.errors import SignscribeError
from signscribe.formats.text import read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_MAX_CELL_COUNT = 10_000_000


def read_worksheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each visible worksheet by its name. Empty rows are kept, so row numbers match."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))) as workbook:
            worksheets = [
                workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
                for metadata in workbook.sheets_metadata
                if metadata.visible == SheetVisibleEnum.Visible
            ]
            for worksheet in worksheets:
                row_count, column_count = (index + 1 for index in worksheet.end or (0, 0))
                if row_count * column_count > _MAX_CELL_COUNT:
                    raise SignscribeError(
                        f"{path}: worksheet {worksheet.name!r} extends to row {row_count:,} and column "
                        f"{column_count}, past the limit of {_MAX_CELL_COUNT:,} cells. Delete stray cells."
                    )
            return {worksheet.name: _read_rows(worksheet) for worksheet in worksheets}
    except CalamineError as error:
        raise SignscribeError(
            f"{path}: the workbook is damaged, password-protected, too large or not an Excel file ({error})"
        ) from error


def _read_rows(worksheet: CalamineSheet) -> list[list[str]]:
    """Return the cells as text. A cell that is merged over several rows gives its value to each of them."""
    values = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [list(map(_format_cell, row)) for row in values]
    original_rows = [tuple(row) for row in rows]
    for (first_index, column_index), (last_index, _) in worksheet.merged_cell_ranges:
        for row_index in range(first_index + 1, min(last_index + 1, len(rows))):
            # A row with no value of its own only makes the row above taller.
            if any(original_rows[row_index]) and column_index < len(rows[row_index]):
                rows[row_index][column_index] = rows[first_index][column_index]
    return rows


def _format_cell(value: object) -> str:
    """Return the text that Excel shows for `value` in its General format."""
    match value:
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case CellError():
            return value.value
    return str(value)
