"""Line-by-line editing of a text file, in which unchanged lines keep their bytes."""

import codecs
import io
import re
import shutil
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic
from signscribe.formats.text import decode_text, read_bytes

# UTF-32 LE comes first, because its byte-order mark starts with that of UTF-16 LE.
_CODECS_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class EncodingConflictError(SignscribeError):
    """The edited text cannot be saved in the file's encoding so that it reads back unchanged."""


class _Line(NamedTuple):
    text: str
    """Includes the line ending."""
    original_bytes: bytes | None = None


class LineEditor:
    """Edits a file in memory. A line keeps its index in `lines` when others are replaced or deleted.

    Args:
        path: A text file in any encoding that `decode_text` reads.
        default_text: The content to start from if the file does not exist.
    """

    def __init__(self, path: Path, default_text: str = "") -> None:
        self.path = path
        data = read_bytes(path) if path.exists() else default_text.encode()
        self.text, encoding, self._is_encoding_guessed = decode_text(path, data)
        self.lines = io.StringIO(self.text, newline="").readlines()
        self._bom = next((bom for bom in _CODECS_BY_BOM if data.startswith(bom)), b"")
        self._codec = _CODECS_BY_BOM.get(self._bom, encoding)
        self._is_ascii = data.isascii()
        # Unicode always encodes to the same bytes again. Shift-JIS, which has duplicate codes, does not.
        if self._codec.startswith("utf"):
            line_bytes = [line.encode(self._codec) for line in self.lines]
        else:
            line_bytes = data.splitlines(keepends=True)
        self._edited_lines = [_Line(*pair) for pair in zip(self.lines, line_bytes, strict=True)]
        self._newline = next(filter(None, map(_get_line_ending, self.lines)), "\n")

    def replace(self, indices: slice, text: str) -> None:
        """Replace the lines at `indices` with `text`, followed by the last one's line ending."""
        self.delete(indices)
        self._edited_lines[indices.start] = _Line(text + _get_line_ending(self.lines[indices][-1]))

    def delete(self, indices: slice) -> None:
        self._edited_lines[indices] = [_Line("")] * len(self.lines[indices])

    def append(self, text: str) -> None:
        """Add `text` as the last line, with the file's line ending."""
        last_text = next((line.text for line in reversed(self._edited_lines) if line.text), "")
        separator = self._newline if last_text and not _get_line_ending(last_text) else ""
        self._edited_lines.append(_Line(separator + text + self._newline))

    def encode(self) -> bytes:
        """Return the edited file in its own encoding. An ASCII file that gains other text becomes UTF-8.

        Raises:
            EncodingConflictError: The encoding lacks a new character, is a guess that the new text
                contradicts, or would be guessed differently.
        """
        text = self._join_lines()
        if self._is_ascii and self._codec == "utf-8":
            return text.encode() if text.isascii() else self.encode_as_utf8()
        try:
            data = self._bom + b"".join(
                line.original_bytes or line.text.encode(self._codec) for line in self._edited_lines
            )
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise self._make_conflict_error(f"that encoding has no “{character}”") from error
        # GB18030 can encode any text. If it is a wrong guess, the file would then mix two encodings.
        if self._is_encoding_guessed and not _get_scripts(text) <= _get_scripts(self.text):
            raise self._make_conflict_error("the new text is in another script than the file's")
        with suppress(SignscribeError):
            if decode_text(self.path, data).text == text:
                return data
        raise self._make_conflict_error("after this change, another encoding would be guessed")

    def encode_as_utf8(self) -> bytes:
        """Return the edited file as UTF-8, with the byte-order mark by which Excel recognises it."""
        return self._join_lines().encode("utf-8-sig")

    def write(self, data: bytes) -> None:
        """Replace the file with `data` atomically and durably, keeping its permissions."""
        with atomic(self.path, durable=True) as temporary_path:
            temporary_path.write_bytes(data)
            if self.path.exists():
                shutil.copymode(self.path, temporary_path)

    def describe_encoding_guess(self) -> str:
        """Return every non-ASCII word as it was decoded, or an empty string if the encoding is certain."""
        if not self._is_encoding_guessed:
            return ""
        words = dict.fromkeys(word for word in re.split(r"[\s,;|]+", self.text) if not word.isascii())
        return (
            f"The encoding is a guess, which gives: {' '.join(words)}\n"
            'If any of these is wrong, save the file as UTF-8 yourself (in Excel, "CSV UTF-8").'
        )

    def _join_lines(self) -> str:
        return "".join(line.text for line in self._edited_lines)

    def _make_conflict_error(self, cause: str) -> EncodingConflictError:
        message = f"{self.path} is read as {self._codec}, and {cause}. {self.describe_encoding_guess()}"
        return EncodingConflictError(message.rstrip())


def _get_scripts(text: str) -> set[str]:
    """Return the scripts of the non-ASCII letters in `text`. Han and kana count as one."""
    letters = (character for character in set(text) if character.isalpha() and not character.isascii())
    return {
        "CJK" if unicodedata.east_asian_width(letter) in "WFH" else unicodedata.name(letter, "").split(" ")[0]
        for letter in letters
    }


def _get_line_ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
