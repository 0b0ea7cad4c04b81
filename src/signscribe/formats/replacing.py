"""What a result may be written over."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic, refuse_existing, require_writable, write_text
from signscribe.core.types import VIDEOS
from signscribe.formats.sentences import holds_labels

_ANNOTATIONS = (".eaf", ".stm")
"""Somebody may have corrected even one that signscribe wrote."""


@dataclass(frozen=True)
class OutputFile:
    """The path of a result, with the rules for what it may replace. Every write applies them again."""

    path: Path
    overwrite: bool
    sources: tuple[Path, ...] = ()
    is_manifest: bool = False

    def check_replaceable(self) -> None:
        """Raise unless `path` is missing, or is an earlier result and `overwrite` is set."""
        path = self.path
        if not path.exists():
            return
        if not path.is_file():
            raise SignscribeError(f"{path} is not an ordinary file. Name the file to write.")
        resolved_path = path.resolve()
        if any(resolved_path.is_relative_to(source.resolve()) for source in self.sources):
            raise SignscribeError(f"{path} is an input, or part of one or of the model. Choose another name.")
        suffix = path.suffix.lower()
        if suffix in VIDEOS or suffix in _ANNOTATIONS or (not self.is_manifest and holds_labels(path)):
            what = "a video" if suffix in VIDEOS else "an annotation file"
            raise SignscribeError(
                f"{path} already exists, and {what} is never replaced. Choose another name."
            )
        refuse_existing(path, self.overwrite)

    def stage(self) -> AbstractContextManager[Path]:
        """Return `atomic` for `path`: the result goes to another name if `path` is no longer replaceable."""
        return atomic(self.path, check=self.check_replaceable)

    def write_text(self, text: str) -> None:
        write_text(self.path, text, check=self.check_replaceable)


def claim(path: Path, overwrite: bool, sources: Iterable[Path] = (), manifest: bool = False) -> OutputFile:
    """Raise, before any work, unless a result may be written to `path`. Write it through the return value.

    `overwrite` permits replacing an earlier result, but never one of `sources`, a file in one, a video or
    an annotation file. A manifest is replaced only if `manifest` is set.
    """
    output = OutputFile(path, overwrite, tuple(sources), manifest)
    output.check_replaceable()
    require_writable(path)
    return output
