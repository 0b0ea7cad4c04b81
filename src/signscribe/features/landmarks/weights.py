"""Gets MediaPipe's networks (Apache-2.0), which Google ships only inside old wheels.

Only the networks' own SHA-256 digests are pinned, so any source that has these files is accepted.
"""

import hashlib
import io
import logging
import os
import re
import time
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

from signscribe.core.cache import iterate_cache_directories
from signscribe.core.errors import ProcessingError, SignscribeError
from signscribe.core.files import WriteError, atomic, cache_folder
lazy from signscribe.core.package_index import DownloadError, PackageSource, list_package_sources
lazy from signscribe.core.pip_config import PipConfig, load_pip_config

FILES = {
    "face_landmark/face_landmark.tflite": (
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"
    ),
    "hand_landmark/hand_landmark_full.tflite": (
        "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3"
    ),
    "holistic_landmark/hand_recrop.tflite": (
        "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d"
    ),
    "palm_detection/palm_detection_full.tflite": (
        "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54"
    ),
    "pose_detection/pose_detection.tflite": (
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c"
    ),
    "pose_landmark/pose_landmark_full.tflite": (
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
    ),
}
"""Each network's path under `mediapipe/modules` in a wheel, and its SHA-256."""

_log = logging.getLogger(__name__)
_DIRECTORY_NAME = "mediapipe-0.10.21"
_LAST_VERSION_WITH_NETWORKS = (0, 10, 21)
_MAX_WHEELS_PER_SOURCE = 6
_MAX_NETWORK_BYTES = 64 * 2**20
# Every input of a batch asks for the networks. A failed download is not repeated during this time.
_FAILURE_MEMORY_SECONDS = 60.0
_recent_failures: dict[object, tuple[float, str]] = {}

type Networks = dict[str, bytes]
"""The verified content of some of `FILES`, by key."""


def weights_folder() -> Path:
    """Return a directory that contains every network, after unpacking or downloading them if necessary.

    Raises:
        ProcessingError: No source has the networks, or no directory is writable.
    """
    cache_directory = cache_folder() / _DIRECTORY_NAME
    configured_path = Path(os.environ.get("SIGNSCRIBE_WEIGHTS") or cache_directory)
    if _is_complete(configured_path):
        return configured_path
    networks: Networks = {}
    for path in dict.fromkeys([configured_path, cache_directory]):
        networks |= _read_local_source(path)
    if len(networks) < len(FILES):
        _download_networks(networks, configured_path)
    for directory in chain([configured_path], iterate_cache_directories(cache_directory, _DIRECTORY_NAME)):
        try:
            if not _is_complete(directory):
                _write_networks(networks, directory)
        except WriteError as error:
            write_error = error
        else:
            return directory
    raise ProcessingError(
        f"Could not store the landmark networks. {write_error}. "
        "Set SIGNSCRIBE_WEIGHTS to a writable directory."
    )


def _is_complete(directory: Path) -> bool:
    return all(_read_network(directory / Path(member).name, member) for member in FILES)


def _matches_digest(content: bytes, member: str) -> bool:
    return hashlib.sha256(content).hexdigest() == FILES[member]


def _read_network(path: Path, member: str) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and _matches_digest(content := path.read_bytes(), member):
            return content
    return None


def _write_networks(networks: Networks, directory: Path) -> None:
    for member, content in networks.items():
        with atomic(directory / Path(member).name) as scratch:
            scratch.write_bytes(content)


def _read_local_source(path: Path) -> Networks:
    """Read a wheel, or a directory that contains wheels, the networks, or an installed mediapipe."""
    if path.is_file():
        return _read_wheel(path)
    networks = {}
    for member in FILES:
        for relative_path in (Path(member).name, member, f"modules/{member}", f"mediapipe/modules/{member}"):
            if content := _read_network(path / relative_path, member):
                networks[member] = content
    for wheel in sorted(path.glob("*.whl")):
        if len(networks) < len(FILES) and wheel.is_file():
            networks |= _read_wheel(wheel)
    return networks


def _read_wheel(wheel: Path | io.BytesIO) -> Networks:
    """Return the networks in `wheel` that have the pinned digests. A damaged wheel has fewer, or none."""
    members_by_name = {Path(member).name: member for member in FILES}
    networks = {}
    errors = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
    with suppress(*errors), zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            member = members_by_name.get(entry.filename.rpartition("/")[2])
            if member and entry.file_size <= _MAX_NETWORK_BYTES:
                content = archive.read(entry)
                if _matches_digest(content, member):
                    networks[member] = content
    return networks


def _download_networks(networks: Networks, configured_path: Path) -> None:
    """Complete `networks` from pip's package sources, or raise `ProcessingError` with each one's failure."""
    try:
        config = load_pip_config()
    except SignscribeError as error:
        raise ProcessingError(f"Could not download the landmark networks. {error}") from error
    expiry_time, failures = _recent_failures.get(config, (0.0, ""))
    if time.monotonic() >= expiry_time:
        _log.info("Downloading the landmark networks (about 35 MB, once)")
        if not (failures := _download_from_sources(networks, config)):
            return
        _recent_failures[config] = time.monotonic() + _FAILURE_MEMORY_SECONDS, failures
    raise ProcessingError(
        f"Could not download the landmark networks: {failures}. To work offline, put a wheel of mediapipe "
        f"0.10.5 to 0.10.21, for any platform, in {configured_path}, or name one in SIGNSCRIBE_WEIGHTS."
    )


def _download_from_sources(networks: Networks, config: PipConfig) -> str:
    """Return why each source failed, or an empty string once `networks` is complete."""
    failures = []
    for source in list_package_sources("mediapipe", config):
        try:
            _download_from_source(networks, source)
        except DownloadError as error:
            failures.append(f"{source.label} ({error})")
        else:
            return ""
    return ", ".join(failures) or "pip's no-index is set"


def _download_from_source(networks: Networks, source: PackageSource) -> None:
    locations = source.list_files()
    failures = []
    transient_failure_count = 0
    for file_name in _rank_wheels(locations)[:_MAX_WHEELS_PER_SOURCE]:
        try:
            networks |= _read_wheel(io.BytesIO(source.download_file(locations[file_name])))
        except DownloadError as error:
            failures.append(str(error))
            transient_failure_count += error.is_transient
        else:
            if len(networks) == len(FILES):
                return
            failures.append("a wheel's networks do not have the pinned SHA-256")
        if transient_failure_count > 1:  # The server is down, and each further wheel would time out too.
            break
    raise DownloadError("; ".join(dict.fromkeys(failures)) or "no wheel of 0.10.21 or earlier is listed")


def _rank_wheels(file_names: Iterable[str]) -> list[str]:
    """Return the wheels that can have the networks: one of each version, newest first, and then the rest."""
    wheels_by_version = defaultdict(list)
    # The Linux wheels are the smallest.
    for file_name in sorted(file_names, key=lambda name: ("manylinux" not in name, name)):
        if match := re.fullmatch(r"mediapipe-([0-9]+)\.([0-9]+)\.([0-9]+)\b.*\.whl", file_name):
            version = tuple(map(int, match.groups()))
            if version <= _LAST_VERSION_WITH_NETWORKS:
                wheels_by_version[version].append(file_name)
    groups = [wheels_by_version[version] for version in sorted(wheels_by_version, reverse=True)]
    return [file_name for row in zip_longest(*groups) for file_name in row if file_name]
