"""Result files that grow during a run, and are valid whenever the process is killed."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count

from signscribe.core.errors import SignscribeError
from signscribe.core.files import OutputConflictError, WriteError, encode_text, write_text
from signscribe.core.types import Sign, Transcript
from signscribe.delivery.saving import Format
from signscribe.formats.replacing import OutputFile
from signscribe.formats.transcripts import file_text

_log = logging.getLogger(__name__)
_APPENDABLE_FORMATS = ("text", "json", "csv", "ctm", "srt", "vtt")
_JSON_TRAILER = "]}\n"
_COMPARED_TAIL_BYTES = 256
# A format that cannot be appended to is rewritten whole. This limit keeps the total cost linear in time.
_MAX_REWRITE_BYTES_PER_SECOND = 100_000


class IncrementalFile:
    """A text file that is extended with one system call per part, or else replaced atomically.

    If another program changes the file, its version is kept, and writing continues at a new `path`.

    Args:
        output: The file to write.
        render: Returns the whole file's text for a list of parts.
        trailer: The text that `render` puts after the last part.
    """

    def __init__(self, output: OutputFile, render: Callable[[list[str]], str], trailer: str = "") -> None:
        self.path = output.path
        self.parts: list[str] = []
        self.conflict: OutputConflictError | None = None
        self._output = output
        self._render = render
        self._trailer = encode_text(trailer)
        self._content: bytearray | None = None
        self._written_part_count = 0
        self._is_ascii = True

    @property
    def size(self) -> int:
        """The number of bytes in the file."""
        return len(self._content or b"")

    def append(self, part: str) -> None:
        """Add `part` to the file. After a `WriteError`, the next `append` or `flush` writes it."""
        self.parts.append(part)
        self.flush()

    def flush(self) -> None:
        """Write the parts that the file does not have yet."""
        if not (text := "".join(self.parts[self._written_part_count :])):
            return
        # The first non-ASCII character gives a CSV file a byte-order mark.
        if (self._is_ascii and not text.isascii()) or not self._append_in_place(encode_text(text)):
            self.rewrite(self._render(self.parts))
        self._written_part_count = len(self.parts)

    def rewrite(self, text: str) -> None:
        """Replace the whole file with `text`."""
        try:
            write_text(self.path, text, durable=True, check=self._check_replaceable)
        except OutputConflictError as error:
            self.path = error.saved_path
            self.conflict = error
        self._content = bytearray(encode_text(text))
        self._is_ascii = text.isascii()

    def remove(self) -> None:
        """Delete the file, if this object wrote it and no other program has changed it."""
        if self._content is not None:
            with suppress(OSError, SignscribeError):
                self._check_replaceable()
                self.path.unlink()

    def _check_replaceable(self) -> None:
        if self._content is None:
            self._output.check_replaceable()
        elif not self.path.is_file() or self.path.read_bytes() != self._content:
            raise SignscribeError(f"{self.path} was changed by another program")

    def _append_in_place(self, data: bytes) -> bool:
        """Insert `data` before the trailer. Return False if the file is missing or has been changed."""
        if self._content is None or not self.path.is_file():
            return False
        offset = self.size - len(self._trailer)
        tail = self._content[-_COMPARED_TAIL_BYTES:]
        data += self._trailer
        try:
            with self.path.open("r+b", buffering=0) as file:
                file.seek(self.size - len(tail))
                if file.read(len(tail) + 1) != tail:
                    return False
                file.seek(offset)
                if file.write(data) < len(data):  # The disk is full. Restore the last valid content.
                    file.truncate(self.size)
                    file.seek(offset)
                    file.write(self._trailer)
                    return False
        except OSError as error:
            raise WriteError(self.path, error) from error
        self._content[offset:] = data
        return True


class LiveWriter:
    """Saves a stream's signs as they become final. A captioned video is written only by `finish`.

    Args:
        format_: The file's format.
        source: The input's name in the file.
        output: The file to write.
        empty_transcript: A transcript without signs that has the stream's clip and spellings.
    """

    def __init__(
        self, format_: Format, source: str, output: OutputFile, empty_transcript: Transcript
    ) -> None:
        self._format = format_
        self._source = source
        self._output = output
        self._empty_transcript = empty_transcript
        self._signs: list[Sign] = []
        self._rewritten_sign_count = 0
        self._next_rewrite_time = 0.0
        self._last_warning = ""
        trailer = _JSON_TRAILER if format_.name == "json" else ""
        is_appendable = format_.name in _APPENDABLE_FORMATS
        self._header = self._format_signs(()).removesuffix(trailer) if is_appendable else ""
        self._file = IncrementalFile(
            output, lambda parts: file_text(format_.name, [self._header, *parts, trailer]), trailer
        )

    def add(self, signs: Sequence[Sign], time: float) -> None:
        """Take the signs, perhaps none, that became final at `time` seconds.

        A failed write is logged and not raised, since the next write includes its signs.
        """
        first_index = len(self._signs)
        self._signs += signs
        try:
            if self._format.name not in (*_APPENDABLE_FORMATS, "mp4"):
                self._rewrite_if_due(time)
            elif signs and self._format.name != "mp4":
                self._file.append("".join(map(self._format_sign, signs, count(first_index))))
        except SignscribeError as error:
            self._warn(f"{error}. Recognition continues, and the write will be tried again.")
        else:
            if self._file.conflict:
                self._warn(str(self._file.conflict))

    def finish(self, transcript: Transcript) -> None:
        """Write the whole `transcript`. Raises `OutputConflictError` if it is not at the requested path."""
        if self._format.name == "mp4":
            self._format.write(self._source, transcript, self._output)
            return
        self._file.rewrite(self._format.format_file(self._source, transcript, self._output.path.parent))
        if self._file.conflict:
            raise self._file.conflict

    def _rewrite_if_due(self, time: float) -> None:
        if len(self._signs) > self._rewritten_sign_count and time >= self._next_rewrite_time:
            text = self._format_signs(self._signs)
            self._next_rewrite_time = time + len(text) / _MAX_REWRITE_BYTES_PER_SECOND
            self._file.rewrite(text)
            self._rewritten_sign_count = len(self._signs)

    def _format_signs(self, signs: Sequence[Sign]) -> str:
        transcript = replace(self._empty_transcript, signs=tuple(signs))
        return self._format.text(self._source, transcript, self._output.path.parent)

    def _format_sign(self, sign: Sign, index: int) -> str:
        if self._format.name == "json":
            return (", " if index else "") + json.dumps(asdict(sign), ensure_ascii=False)
        text = self._format_signs([sign]).removeprefix(self._header)
        return f"{index + 1}{text.removeprefix('1')}" if self._format.name == "srt" else text

    def _warn(self, message: str) -> None:
        if message != self._last_warning:
            _log.warning("%s", message)
        self._last_warning = message
