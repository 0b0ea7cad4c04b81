"""Where cached data goes when the cache directory cannot be written."""

import atexit
import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock

_lock = Lock()


def iterate_cache_directories(preferred: Path, name: str) -> Iterator[Path]:
    """Yield the directories in which to store something, until the caller succeeds and stops iterating.

    The first is `preferred`. The second, if the system has a temporary directory, is `name` in a private one
    that is deleted when the process exits.
    """
    yield preferred
    with _lock:
        root = _create_temporary_root()
    if root:
        yield root / name


@cache
def _create_temporary_root() -> Path | None:
    logging.getLogger(__name__).warning(
        "The cache cannot be written, so what would go there is kept only until this process ends. "
        "Free some disk space, or set SIGNSCRIBE_CACHE to a writable directory."
    )
    with suppress(OSError):
        root = tempfile.mkdtemp(prefix="signscribe-")
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        return Path(root)
    return None
