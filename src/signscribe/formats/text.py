"""Text as people save it: a file's characters, and the numbers and paths written in it."""

import json
import locale
import logging
import math
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

lazy import chardet

from signscribe.core.errors import SignscribeError

MOST_BYTES = 200 * 2**20

_log = logging.getLogger(__name__)
# Each further candidate lowers chardet's accuracy on these, cp1256 by over 20 points.
_CANDIDATE_ENCODINGS = ("cp1250", "cp1251", "cp1252", "gb18030", "cp932")
_ENCODING_ADVICE = (
    'save the file as UTF-8 (in Excel, "CSV UTF-8"), or set its encoding, as in SIGNSCRIBE_CODE_PAGE=cp1250'
)


class DecodedText(NamedTuple):
    text: str
    encoding: str
    """A Python codec name. It is `utf-8-sig`, `utf-16` or `utf-32` if the file has a byte-order mark."""
    is_guess: bool = False
    """True unless the file is Unicode or SIGNSCRIBE_CODE_PAGE gave the encoding."""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1 if path.stat().st_size <= MOST_BYTES else 0)
        if max(len(data), path.stat().st_size) > MOST_BYTES:
            raise SignscribeError(f"{path}: it is past the limit of {MOST_BYTES >> 20} MB for a text file")
    except OSError as error:
        raise SignscribeError(f"{path}: {error.strerror}") from error
    return data


def read_text(path: Path) -> str:
    """Return the decoded file. If its encoding is a guess, log a warning that lists its non-ASCII words."""
    decoded = decode_text(path, read_bytes(path))
    if decoded.is_guess:
        warn_of_guessed_encoding(path, decoded.encoding, re.split(r"[\s,;|]+", decoded.text))
    return decoded.text


def decode_text(path: Path, data: bytes) -> DecodedText:
    """Decode `data` as Unicode or in a Windows code page, without logging. `path` is only for messages.

    Raises:
        SignscribeError: `data` is binary or invalid in its encoding, or SIGNSCRIBE_CODE_PAGE is unknown.
    """
    encoding: str = json.detect_encoding(data)
    is_guess = False
    if encoding == "utf-8" and not _is_utf8(data):
        if b"\0" in data:
            raise make_unsupported_format_error(path, "a text file")
        configured_encoding = os.environ.get("SIGNSCRIBE_CODE_PAGE")
        encoding = configured_encoding or _guess_code_page(data)
        is_guess = not configured_encoding
    try:
        return DecodedText(data.decode(encoding), encoding, is_guess)
    except LookupError as error:
        raise SignscribeError(f"SIGNSCRIBE_CODE_PAGE={encoding} is not a known text encoding") from error
    except UnicodeDecodeError as error:
        line_number = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise SignscribeError(
            f"{path}: line {line_number} is not valid {encoding} text. To fix this, {_ENCODING_ADVICE}."
        ) from error


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _guess_code_page(data: bytes) -> str:
    """Return the code page of a non-Western Windows machine, in which its Excel saves, or else chardet's."""
    if sys.platform == "win32" and locale.getencoding() not in ("cp1252", "cp65001"):
        return locale.getencoding()
    # ASCII paths and column names would outweigh the glosses in chardet's language models.
    words = dict.fromkeys(word for word in re.split(rb"[\s,;]+", data) if not word.isascii())
    sample = b" ".join(words) + b" "  # chardet accepts an incomplete last character, so end with a space.
    result = chardet.detect(sample, include_encodings=_CANDIDATE_ENCODINGS, compat_names=False)
    return result["encoding"] or "utf-8"


def warn_of_guessed_encoding(path: Path, encoding: str, words: Iterable[str]) -> None:
    """Log every distinct non-ASCII item of `words`, so that the user can verify the guessed `encoding`."""
    non_ascii_words = dict.fromkeys(word for word in words if not word.isascii())
    _log.warning(
        "%s is not UTF-8, and its encoding was guessed as %s, which gives: %s\nIf any of these is wrong, %s.",
        *(path, encoding, " ".join(non_ascii_words), _ENCODING_ADVICE),
    )


def make_unsupported_format_error(path: Path, expected_format: str) -> SignscribeError:
    found_format = f"a binary {path.suffix} file" if path.suffix else "a binary file"
    return SignscribeError(f"{path}: unsupported format: expected {expected_format}, found {found_format}")


def to_number(text: str) -> float:
    """With a decimal point or comma. NaN if it is no number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def as_text(name: str | os.PathLike[str]) -> str:
    """A file's name as its characters. Names are UTF-8 on disk, even where the locale says ASCII."""
    return os.fspath(name).encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def locate(folder: Path, written: str) -> Path:
    """The file meant, though the path may have been written on Windows or macOS."""
    slashed = written.replace("\\", "/")
    forms = (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
    paths = [folder / os.fsdecode(name.encode("utf-8", "surrogateescape")) for name in (written, *forms)]
    return next((path for path in paths if os.path.exists(path)), paths[0])  # noqa: PTH110 (it never raises)


def relative(path: Path, folder: Path) -> str:
    """The path as a file in `folder` should name it."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return as_text(os.path.relpath(path, folder) if path.drive == folder.drive else path).replace(os.sep, "/")


def alike_for(*sequences: Sequence[str]) -> int:
    """How many first letters, or first parts of paths, they all share."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))
