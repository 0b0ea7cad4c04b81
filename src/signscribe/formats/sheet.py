"""Row-by-row editing of a user's table, in which unchanged rows keep their bytes."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.formats.lines import LineEditor
from signscribe.formats.table import find_header, records_with_lines, spaced, table_text


class Sheet:
    """A text table that `read_table` accepts, or a new one. Rows are numbered from 1, as in `Row.number`.

    Changes are made in `editor`, which saves them.
    """

    def __init__(self, path: Path, required_columns: Collection[str]) -> None:
        self.editor = LineEditor(path, default_text=table_text([list(required_columns)]))
        header = find_header(self.editor.text, set(required_columns).issubset)
        if not header:
            raise SignscribeError(f"{path}: no header row has the columns {' and '.join(required_columns)}")
        self._separator, self._header_row_number, self._columns = header
        records = list(records_with_lines(self.editor.text, self._separator))
        self._cells = {number: cells for number, (cells, _) in enumerate(records, 1)}
        self._line_indices = {number: indices for number, (_, indices) in enumerate(records, 1)}
        self._header_text = self._get_original_text(self._header_row_number)

    def set_cells(self, row_number: int | None, changes: Mapping[str, str]) -> None:
        """Set cells by column name, in a new last row if `row_number` is None. Adds missing columns."""
        for name, text in changes.items():
            if text and name not in self._columns:
                self._add_column(name)
        old_cells = self._cells[row_number] if row_number else []
        old_cells = old_cells + [""] * (len(self._columns) - len(old_cells))
        cells = [spaced(changes.get(name, old)) for name, old in zip(self._columns, old_cells, strict=False)]
        text = table_text([cells], self._separator).removesuffix("\n")
        if row_number:
            self.editor.replace(self._line_indices[row_number], text)
        else:
            self.editor.append(text)

    def delete_row(self, row_number: int) -> None:
        self.editor.delete(self._line_indices[row_number])

    def format_decimal(self, number: float) -> str:
        """Use a decimal comma in a table separated by semicolons, unless it has decimal points."""
        has_points = any(re.fullmatch(r"\d+\.\d+", cell) for cells in self._cells.values() for cell in cells)
        return f"{number:.3f}".replace(".", "," if self._separator == ";" and not has_points else ".")

    def quote_row(self, row_number: int) -> str:
        """Return the header and the row as they were before any change."""
        return "".join(f"{self._get_original_text(n)}\n" for n in (self._header_row_number, row_number))

    def _add_column(self, name: str) -> None:
        for row_number, cells in self._cells.items():
            if row_number > self._header_row_number and any(cells[len(self._columns) :]):
                raise SignscribeError(
                    f"{self.editor.path}: row {row_number} has more cells than the header. Correct it first."
                )
        self._columns.append(name)
        self._header_text += self._separator + name
        self.editor.replace(self._line_indices[self._header_row_number], self._header_text)

    def _get_original_text(self, row_number: int) -> str:
        return "".join(self.editor.lines[self._line_indices[row_number]]).rstrip("\r\n")
