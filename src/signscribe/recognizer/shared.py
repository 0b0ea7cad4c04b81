"""Models that are named by their place on the Hugging Face hub."""

import hashlib
import logging
from contextlib import suppress
from os import PathLike
from pathlib import Path
from urllib.parse import quote

lazy from huggingface_hub import model_info, snapshot_download

from signscribe.core.cache import iterate_cache_directories
from signscribe.core.errors import SignscribeError
from signscribe.core.files import WriteError, atomic, cache_folder
from signscribe.core.hub import downloading, on_hub
from signscribe.recognizer.folder import DESCRIPTION, FILES

_ADVICE = "Check the name, or download the model's folder and give its path."
_PATIENCE = 10
"""Seconds."""


def local_folder(model: str | PathLike[str]) -> Path:
    """A path as it is. For `hf://owner/name`, a copy in the cache, brought up to date if the hub answers."""
    if not (found := on_hub(model)):
        return Path(model)
    repository, revision = found
    name = f"models/{repository}@{quote(revision, safe='')}"
    cached_directory = cache_folder() / name
    try:
        with downloading(repository, _ADVICE):
            commit = str(model_info(repository, revision=revision, timeout=_PATIENCE).sha)
        for directory in iterate_cache_directories(cached_directory, name):
            try:
                _update_copy(directory, repository, commit)
            except WriteError as error:
                write_error = error
            else:
                return directory
        raise write_error
    except SignscribeError:
        if not cached_directory.is_dir():
            raise
        logging.getLogger(__name__).warning("Could not update %s, so the cached copy is used", model)
    return cached_directory


def _update_copy(directory: Path, repository: str, commit: str) -> None:
    """Download `commit` to `directory`, unless an undamaged copy is there."""
    marker_name = f".commit-{quote(commit, safe='')}"
    with suppress(OSError):
        marker = directory / marker_name
        if marker.is_file() and marker.read_bytes() == _compute_digest(directory):
            return
    with atomic(directory) as scratch:
        with downloading(repository, _ADVICE, raise_write_errors=True):
            snapshot_download(repository, revision=commit, allow_patterns=list(FILES), local_dir=scratch)
        if not (scratch / DESCRIPTION).exists():
            raise SignscribeError(
                f"{repository} has no {DESCRIPTION} at its top, so it is no signscribe model"
            )
        (scratch / marker_name).write_bytes(_compute_digest(scratch))


def _compute_digest(directory: Path) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(FILES):
        if (directory / name).is_file():
            with (directory / name).open("rb") as file:
                digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.digest()
