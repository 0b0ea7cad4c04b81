"""Measured features on disk: one file for each clip, keyed by its content. Deleting them is harmless."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Clip, Features
from signscribe.features.store import Entry, load_entry, save_entry
from signscribe.media import frame_files


class Extractor(Protocol):
    def identity(self) -> str:
        """Everything but the clip that `measure` depends on. Empty if its results are not to be stored."""

    def measure(self, clip: Clip) -> Features: ...


@dataclass(frozen=True)
class CachedClip:
    """A handle on a clip's features, so that a corpus need not fit in memory."""

    clip: Clip
    extractor: Extractor
    content: str
    """The same for all spans of a recording, wherever it is stored."""
    key: str

    @classmethod
    def of(cls, clip: Clip, extractor: Extractor) -> CachedClip:
        clip.require()
        content = clip.once("digests", lambda: _digests(clip.path))
        selection = (clip.start, clip.end, clip.fps, clip.person, clip.region)
        how = (clip.path.suffix.lower(), *selection, extractor.identity())
        return cls(
            clip,
            extractor,
            *(hashlib.sha256(repr(part).encode()).hexdigest() for part in (content, (content, how))),
        )

    def features(self) -> Features:
        """Read them, or measure the clip if they are not there or are damaged."""
        if not self.extractor.identity():
            return self.extractor.measure(self.clip)
        if entry := load_entry(self.key):
            self.clip.damage.update(entry.damage_times)
            return entry.features
        features = self.extractor.measure(self.clip)
        save_entry(self.key, Entry(features, sorted(map(float, self.clip.damage))))
        return features


def _digests(path: Path) -> list[str]:
    try:
        files = frame_files(path) if path.is_dir() else [path]
        return [_digest(file, (status := file.stat()).st_size, status.st_ctime_ns) for file in files]
    except OSError as error:
        raise SignscribeError(f"{error.filename}: {error.strerror}") from error


@lru_cache(maxsize=1024)
def _digest(file: Path, *version: int) -> str:
    """Remembered, because a long recording is named by many rows."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
