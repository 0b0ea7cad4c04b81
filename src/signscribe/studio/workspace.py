"""A workspace's folders, and the one way from a name in a request to a path."""

import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from threading import RLock

from filelock import FileLock, Timeout

from signscribe.core.errors import SignscribeError
from signscribe.core.files import numbered_suffixes, require_writable, walk
from signscribe.core.types import VIDEOS
from signscribe.studio.limits import Refusal

MANIFEST, PROMPTS, RECIPE = "corpus.csv", "prompts.txt", "recipe.toml"
UPLOADED, MODELS, REVIEWS, REMOVED, DEMO, OWN = "videos", "models", "reviews", "removed", "demo", ".studio"
_OWNER_ONLY = 0o700
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.changing = RLock()
        """Held from reading a file to writing it."""

    @classmethod
    @contextmanager
    def opened(cls, root: Path) -> Iterator[Workspace]:
        """Create it if need be. Two servers would overwrite each other's changes, so a second is refused."""
        workspace = cls(root)
        with suppress(OSError):  # `require_writable` names the cause.
            workspace.root.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
            workspace.create_directory(OWN).chmod(_OWNER_ONLY)
        require_writable(path := workspace.path(OWN, "lock"))
        try:
            held = FileLock(path).acquire(timeout=0)
        except Timeout as error:
            raise SignscribeError(f"{root}: another studio is using this workspace") from error
        with held:
            shutil.rmtree(workspace.path(OWN, "incoming"), ignore_errors=True)
            yield workspace

    def holds(self, path: Path) -> bool:
        """Also once links are followed."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def path(self, *parts: str) -> Path:
        path = self.root.joinpath(*parts)
        if not self.holds(path):
            raise Refusal(403, f"{PurePosixPath(*parts)} leads outside the workspace")
        return path

    def create_directory(self, name: str) -> Path:
        """Create a top-level directory that only its owner can enter. An existing one keeps its mode."""
        (directory := self.path(name)).mkdir(_OWNER_ONLY, exist_ok=True)
        return directory

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def plain(self, error: object) -> str:
        """A message with names as the page shows them."""
        return str(error).replace(f"{self.root}{os.sep}", "").encode(errors="replace").decode()

    def video(self, name: str) -> Path:
        written = PureWindowsPath(name)
        plain = not (written.anchor or "\0" in name or any(part[0] == "." for part in written.parts))
        if plain and written.suffix.lower() in VIDEOS and os.path.isfile(path := self.path(name)):  # noqa: PTH113
            return path
        raise Refusal(404, f"The workspace has no video {name}")

    def videos(self) -> list[Path]:
        """The newest first."""
        found = []
        for folder, folders, files in walk(self.root):
            inside = (name for name in folders if self.holds(folder / name))
            folders[:] = [name for name in inside if folder / name != self.root / REMOVED]
            paths = (folder / name for name in files if Path(name).suffix.lower() in VIDEOS)
            found += [path for path in paths if self.holds(path) and path.is_file()]
        return sorted(found, key=lambda path: -path.stat().st_mtime_ns)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder, on the same disk as the videos."""
        (incoming := self.path(OWN, "incoming")).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=incoming) as folder:
            yield Path(folder)

    def adopt(self, file: Path, *wanted: str) -> Path:
        """Move a file to that name, or to a numbered one if it is taken."""
        path = self.path(*wanted)
        with self.changing:
            self.create_directory(wanted[0])
            path.parent.mkdir(parents=True, exist_ok=True)
            names = (path.with_stem(path.stem + number) for number in numbered_suffixes())
            return file.rename(next(name for name in names if not os.path.lexists(name)))

    def remove(self, file: Path) -> None:
        """Nothing of the user's is deleted."""
        self.adopt(file, REMOVED, self.name(file))


def file_stem(text: str) -> str:
    """As much of the text as every system takes for a file's name."""
    safe = _UNSAFE.sub("_", unicodedata.normalize("NFC", text)).encode()[:210].decode(errors="ignore")
    stem = safe.strip().strip(". -") or "video"
    return f"_{stem}" if _DEVICES.fullmatch(stem) else stem
