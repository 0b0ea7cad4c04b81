"""The errors that users see."""

import errno
import re
import traceback
from collections.abc import Sequence

_RESOURCE_ERRNOS = {errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOSPC, errno.ESTALE, errno.EIO}
# OpenCV, OpenVINO and torch do not raise MemoryError. Only their messages identify a failed allocation.
_ALLOCATION_FAILURE = re.compile(
    r"out of memory|insufficient memory|bad[_ ]alloc|(failed to|can't|cannot) allocate", re.IGNORECASE
)


class SignscribeError(Exception):
    """A problem that the user can fix. The message names the file or setting, and the cause."""


class ProcessingError(SignscribeError):
    """A failure that says nothing about the input, such as a lack of memory or a failed download.

    The input must not be scored or reported as invalid: the same input may succeed in another run.
    """


def convert_error(error: Exception, subject: object = None) -> SignscribeError:
    """Return what to report for one input of a batch, named `subject`, whose processing raised `error`.

    A `SignscribeError` is returned as it is, unless a lack of memory or another resource caused it.
    Everything else becomes a `ProcessingError`.
    """
    # A batch keeps its errors, whose stack frames would keep the failed job's arrays in memory.
    traceback.clear_frames(error.__traceback__)
    root_cause: BaseException = error
    while isinstance(root_cause, SignscribeError) and root_cause.__cause__:
        root_cause = root_cause.__cause__
    if isinstance(error, ProcessingError) or (
        isinstance(error, SignscribeError) and not _is_resource_failure(root_cause)
    ):
        return error
    prefix = f"{subject}: " if subject else ""
    converted = ProcessingError(f"{prefix}processing failed: {_describe_failure(root_cause)}")
    converted.__cause__ = error
    return converted


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether `error` is a failed allocation, in Python or in a native library."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    may_quote_file_name = isinstance(error, SignscribeError) or hasattr(error, "filename")
    return not may_quote_file_name and bool(_ALLOCATION_FAILURE.search(str(error)))


def _is_resource_failure(error: BaseException) -> bool:
    # FFmpeg also uses errno values such as EIO for damaged files, so only the OS's own errors count.
    is_from_os = isinstance(error, OSError) and type(error).__module__ == "builtins"
    error_number = getattr(error, "errno", None)
    return (
        is_out_of_memory(error)
        or error_number in (errno.EMFILE, errno.ENFILE)
        or (is_from_os and error_number in _RESOURCE_ERRNOS)
    )


def _describe_failure(error: BaseException) -> str:
    if is_out_of_memory(error):
        return "this machine ran out of memory"
    if isinstance(error, OSError):
        return f"operating system error: {error}"
    return f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"


def some(names: Sequence[object], most: int = 10) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if names[most:] else "")
