"""Where the cache lives, and writes that leave either the whole result or nothing."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from signscribe.core.errors import SignscribeError

type TargetCheck = Callable[[], object]


class WriteError(SignscribeError):
    """`path` could not be written."""

    def __init__(self, path: Path, os_error: OSError) -> None:
        super().__init__(path, os_error)
        self.path = path
        self.os_error = os_error

    def __str__(self) -> str:
        return f"{self.path}: cannot write it: {self.os_error.strerror or self.os_error}"


class OutputConflictError(SignscribeError):
    """Another program saved something at `path` during the run, so the result is at `saved_path`."""

    def __init__(self, path: Path, saved_path: Path) -> None:
        super().__init__(path, saved_path)
        self.path = path
        self.saved_path = saved_path

    def __str__(self) -> str:
        return (
            f"{self.path} already exists: it was saved during this run, so it was not replaced. "
            f"The result is in {self.saved_path}."
        )


def numbered_suffixes() -> Iterator[str]:
    """Nothing, then -2, -3 and so on, for finding a name that is free."""
    return (f"-{number}" * (number > 1) for number in count(1))


def cache_folder() -> Path:
    """Return SIGNSCRIBE_CACHE, or else the user's cache directory, which is created with mode 700."""
    if configured_directory := os.environ.get("SIGNSCRIBE_CACHE"):
        return Path(configured_directory)
    directory = user_cache_path("signscribe")
    with suppress(OSError):  # An unwritable cache must not stop a command.
        directory.mkdir(0o700, parents=True, exist_ok=True)
    return directory


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise SignscribeError(f"{path} already exists. Choose another name, or pass --overwrite.")


def require_writable(path: Path) -> None:
    """Fail now, rather than after the work whose result goes there."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise SignscribeError(f"{path}: cannot write it: {cause}") from error


def encode_text(text: str) -> bytes:
    """Encode as UTF-8. File names in `text` keep the bytes that they were read as."""
    return text.encode("utf-8", "surrogateescape")


def write_text(path: Path, text: str, durable: bool = False, check: TargetCheck | None = None) -> None:
    """Write `text` to `path` with `atomic`."""
    with atomic(path, durable, check) as scratch:
        scratch.write_bytes(encode_text(text))


@contextmanager
def atomic(target: Path, durable: bool = False, check: TargetCheck | None = None) -> Iterator[Path]:
    """Yield a scratch path beside `target`, for a file or a directory, and move it there on success.

    Args:
        target: The final path.
        durable: Whether to flush the content to disk before the move, so that it survives a power cut.
        check: Called just before the move if `target` exists, to raise `SignscribeError` if `target` must
            not be replaced. Without it, `target` is always replaced.

    Raises:
        OutputConflictError: `check` refused. The content was saved under another name.
        WriteError: The content could not be written.
    """
    scratch = target.parent / f".partial-{uuid.uuid4().hex}{target.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if durable:
            for path in scratch.iterdir() if scratch.is_dir() else [scratch]:
                with path.open("r+b") as file:
                    os.fsync(file)
        if check is None:
            _replace(scratch, target)
        elif not rename_if_free(scratch, target):
            try:
                check()
            except SignscribeError, OSError:
                raise OutputConflictError(target, _rename_to_conflict_path(scratch, target)) from None
            _replace(scratch, target)
    except OSError as error:
        raise WriteError(target, error) from error
    except WriteError as error:
        if error.path != scratch:
            raise
        raise WriteError(target, error.os_error) from error.os_error
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            scratch.unlink()


def rename_if_free(source: Path, target: Path) -> bool:
    """Rename `source` to `target` and return True, or return False if `target` exists. Replaces nothing."""
    if os.path.lexists(target):
        return False
    try:
        # Windows never renames onto an existing path, and POSIX renames a directory only onto an empty one.
        if sys.platform == "win32" or source.is_dir():
            source.rename(target)
        else:
            _rename_file_exclusively(source, target)
    except OSError:
        if not os.path.lexists(target):
            raise
        return False
    return True


def _rename_file_exclusively(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:  # FAT and many network file systems have no hard links, so reserve the name instead.
        target.touch(exist_ok=False)
        try:
            source.replace(target)
        except OSError:
            target.unlink()
            raise
    else:
        with suppress(OSError):
            source.unlink()


def _rename_to_conflict_path(scratch: Path, target: Path) -> Path:
    stem, suffix = (target.name, "") if scratch.is_dir() else (target.stem, target.suffix)
    paths = (target.with_name(f"{stem}.conflict{number}{suffix}") for number in numbered_suffixes())
    return next(path for path in paths if rename_if_free(scratch, path))


def _replace(scratch: Path, target: Path) -> None:
    if scratch.is_dir() and target.is_dir():
        # No system swaps two folders in one step, so the old one stays whole until the new one is in.
        old = target.rename(scratch.with_name(f"{target.name}.replaced-{uuid.uuid4().hex[:8]}"))
        scratch.rename(target)
        shutil.rmtree(old)
    else:
        scratch.replace(target)


def walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """`os.walk` in order of name, without hidden entries. It follows links, but visits no folder twice."""
    seen = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        for names in (folders, files):
            names[:] = sorted(name for name in names if not name.startswith((".", "__MACOSX")))
        yield Path(folder), folders, files
