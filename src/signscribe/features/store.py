"""Stores features by key. A store that is unwritable or damaged costs time, and never changes a result."""

import json
import zlib
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from signscribe.core.cache import iterate_cache_directories
from signscribe.core.files import WriteError, atomic, cache_folder
from signscribe.core.types import Features

_MAX_MEMORY_BYTES = 256 * 2**20

# Entries that the cache directory refused, by their path in it: a temporary file, or else the content.
# Training reads every entry in every epoch, and must not decode its video each time.
_fallback_entries: dict[Path, Path | bytes] = {}
_memory_byte_count = 0
_lock = Lock()


class Entry(NamedTuple):
    features: Features
    damage_times: list[float]
    """The clip's `damage` after extraction."""


def load_entry(key: str) -> Entry | None:
    """Return the entry saved under `key`, or None if it is missing, unreadable or damaged."""
    path = _get_path(cache_folder() / "features", key)
    location = _fallback_entries.get(path, path)
    if isinstance(location, Path) and not location.is_file():  # Opening a pipe would block.
        return None
    try:
        arrays = load(location.read_bytes() if isinstance(location, Path) else location)
        if arrays.pop("checksum").tolist() != [_compute_checksum(key, arrays)]:
            return None
    except OSError, SafetensorError, KeyError, ValueError, AttributeError:
        return None
    scalars = json.loads(arrays.pop("scalars").tobytes())
    damage_times = scalars.pop("damage_times")
    return Entry(Features(**(arrays | scalars)), damage_times)


def save_entry(key: str, entry: Entry) -> None:
    """Save `entry` in the cache directory, or else for this process only. Never raises `OSError`."""
    global _memory_byte_count
    content = _serialize_entry(key, entry)
    cache_directory = cache_folder() / "features"
    cache_path = _get_path(cache_directory, key)
    for directory in iterate_cache_directories(cache_directory, "features"):
        path = _get_path(directory, key)
        with suppress(WriteError):
            with atomic(path) as scratch:
                scratch.write_bytes(content)
            if path == cache_path:
                _fallback_entries.pop(cache_path, None)
            else:
                _fallback_entries[cache_path] = path
            return
    with _lock:
        if _memory_byte_count + len(content) <= _MAX_MEMORY_BYTES:
            _memory_byte_count += len(content)
            _fallback_entries[cache_path] = content


def _get_path(directory: Path, key: str) -> Path:
    return directory / key[:2] / f"{key}.safetensors"


def _serialize_entry(key: str, entry: Entry) -> bytes:
    """Every field of `Features` is stored, so that a cached result equals a computed one."""
    fields = vars(entry.features)
    arrays = {name: np.ascontiguousarray(value) for name, value in fields.items() if np.ndim(value)}
    scalars = {name: np.asarray(value).item() for name, value in fields.items() if name not in arrays}
    scalars["damage_times"] = entry.damage_times
    arrays["scalars"] = np.frombuffer(json.dumps(scalars).encode(), np.uint8)
    return save(arrays | {"checksum": np.array([_compute_checksum(key, arrays)], np.uint32)})


def _compute_checksum(key: str, arrays: dict[str, NDArray[Any]]) -> int:
    checksum = zlib.crc32(key.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
