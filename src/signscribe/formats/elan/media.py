"""Finds the videos that an ELAN file links, though it was made on another machine. Nothing is fetched."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from signscribe.core.errors import SignscribeError
from signscribe.core.files import walk
from signscribe.core.types import MEASUREMENTS, VIDEOS
from signscribe.formats.elan.reading import read_document, seconds_in
from signscribe.formats.text import as_text, locate
from signscribe.formats.xml import Element

_SOUND = (".wav", ".mp3", ".aif", ".aiff", ".flac", ".m4a", ".ogg")


class Medium(NamedTuple):
    path: Path
    """Where it is, or else where it should be."""
    origin: float = 0.0
    """The time in the medium at which ELAN's clock starts."""
    missing: str = ""
    """Why it was not found."""
    shelf: Path | None = None
    """The folder that was searched, if it is known only by its name and is not beside the ELAN file."""

    @property
    def name(self) -> str:
        return as_text(self.path.name)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", as_text(name)).casefold()


class Shelf:
    """The media in a folder, by name. It is listed only if a link is dead."""

    def __init__(self, folder: Path, deep: bool) -> None:
        self.folder, self._deep = folder, deep

    @cached_property
    def _files(self) -> dict[tuple[str, ...], list[Path]]:
        """By stem, after each number of the folders above it."""
        found = defaultdict(list)
        for folder, _, files in walk(self.folder):
            for file in (folder / name for name in files):
                for key in _endings(file) if file.suffix.lower() in VIDEOS | MEASUREMENTS else ():
                    found[key].append(file)
            if not self._deep:
                break
        return found

    def find(self, written: str, beside: Path) -> list[Path]:
        """The likeliest files of this name, or else of this stem. Sessions often name their videos alike, so
        those come first whose folders end as the ELAN file's or the link's do."""
        link = PurePosixPath(written)
        keys = sorted([*_endings(beside / link.name), *_endings(link)], key=len, reverse=True)
        files = next(filter(None, map(self._files.get, keys)), [])

        def likeness(file: Path) -> tuple[bool, bool]:
            return file.suffix.lower() in VIDEOS, _key(file.name) == _key(link.name)

        best = max(map(likeness, files), default=None)
        return [file for file in files if likeness(file) == best]


def _endings(path: PurePath) -> list[tuple[str, ...]]:
    parts = tuple(map(_key, (*path.parent.parts, path.stem)))
    return [parts[first:] for first in range(len(parts))]


def make_media_urls(video: PurePath, directory: PurePath) -> dict[str, str]:
    """Return the MEDIA_DESCRIPTOR attributes that link `video` from a file in `directory`. Both are absolute.

    As in ELAN's FileUtility, nothing is percent-encoded, a UNC path becomes `file://server/share/...`, and a
    video on another drive or share has no relative URL.
    """
    absolute_path = re.sub(r"^//\?/UNC(?=/)", "/", as_text(video.as_posix())).removeprefix("//?/")
    is_unc = absolute_path.startswith("//")
    urls = {"MEDIA_URL": f"file:{absolute_path}" if is_unc else f"file:///{absolute_path.lstrip('/')}"}
    if video.is_relative_to(directory.anchor):
        relative_path = as_text(video.relative_to(directory, walk_up=True).as_posix())
        urls["RELATIVE_MEDIA_URL"] = (
            relative_path if relative_path.startswith("../") else f"./{relative_path}"
        )
    return urls


def parse_media_url(url: str, trusted_directories: Collection[PurePath]) -> str:
    """Return the path, with forward slashes, at which to look for the file that `url` links.

    Windows sends the user's credentials to the server of any UNC path that is accessed. Such a path is kept
    only if one of `trusted_directories` is on the same server. Other remote URLs give only the file name.
    """
    path = re.sub(r"^file:(//localhost(?=/)|/(?=\.)|//(?=/))?", "", url.replace("\\", "/"))
    path = re.sub(r"^/+(?=[A-Za-z]:)", "", path)
    path = re.sub(r"^///+", "//", path)  # RFC 8089 allows file:////server and file://///server.
    trusted_servers = {_get_server(directory.as_posix()) for directory in trusted_directories}
    if re.match(r"[a-z]{2,}://", path) or _get_server(path) not in {None, *trusted_servers}:
        return path.partition("?")[0].rpartition("/")[2]
    return path


def _get_server(path: str) -> str | None:
    """Return the lower-case server name of a UNC path, or None for any other path."""
    match = re.match(r"//([^/]*)", path)
    return match[1].lower() if match else None


def _written_paths(link: Element, trusted_directories: Collection[PurePath]) -> Iterator[str]:
    """ELAN itself writes no %20, but other programs do."""
    for url in filter(None, (link.get("RELATIVE_MEDIA_URL"), link.get("MEDIA_URL"))):
        paths = (parse_media_url(form, trusted_directories) for form in (url, unquote(url)))
        yield from filter(None, dict.fromkeys(paths))


def linked_videos(path: Path, root: Element, shelves: list[Shelf]) -> list[Medium]:
    """In the file's order, so ELAN's main video is first. Never empty: a video may share the file's name."""
    trusted_directories = [path.parent.resolve(), *(shelf.folder for shelf in shelves)]
    descriptors = root.iterfind("HEADER/MEDIA_DESCRIPTOR")
    links = [(link, list(_written_paths(link, trusted_directories))) for link in descriptors]
    videos = [
        (link, paths)
        for link, paths in links
        if paths and not (link.get("MIME_TYPE", "").startswith("audio") or paths[0].lower().endswith(_SOUND))
    ]
    folder, own_name = path.parent.resolve(), f"{as_text(path.stem)}.mp4"
    if not videos:
        cause = "only audio" if any(paths for _, paths in links) else "no video"
        return [_found([own_name], folder, shelves, 0, f"it links {cause}, and no video has its name")]
    media = []
    for link, paths in videos:
        origin = seconds_in(path, link, "TIME_ORIGIN")
        names = paths + [own_name] * (len(videos) == 1)
        cause = f"its video {PurePosixPath(paths[0]).name} was not found"
        media.append(_found(names, folder, shelves, 0 if math.isnan(origin) else origin, cause))
    return media


def _found(written: list[str], folder: Path, shelves: list[Shelf], origin: float, cause: str) -> Medium:
    for path in (locate(folder, one) for one in written):
        if os.path.isfile(path):  # noqa: PTH113 (it never raises)
            return Medium(path.parent.resolve() / path.name, origin)
    searches = [(shelf, shelf.find(one, folder)) for one in written for shelf in shelves]
    shelf, files = max(
        searches, key=lambda pair: (any(file.parent == folder for file in pair[1]), bool(pair[1]))
    )
    if len(files) == 1:
        return Medium(files[0], origin, shelf=None if files[0].parent == folder else shelf.folder)
    cause = f"its video could be {files[0]} or {files[1]}" if files else cause
    return Medium(locate(folder, PurePosixPath(written[0]).name), origin, cause)


def videos_beside(path: Path, root: Element) -> list[Medium]:
    return linked_videos(path, root, [Shelf(path.parent.resolve(), deep=False)])


def only_video(path: Path) -> Path:
    media = videos_beside(path, read_document(path))
    found = [medium for medium in media if not medium.missing]
    if len(found) != 1:
        cause = f"it links {len(found)} videos" if found else media[0].missing
        raise SignscribeError(f"{path}: {cause}. Name the video as the input, and this file with --add-to.")
    return found[0].path
