"""Takes videos into the workspace, and gives each in a form that a browser plays."""

import hashlib
import os
import re
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.core.types import VIDEOS
from signscribe.media.opening import Facts, inspect_video
from signscribe.media.writing import write_playable
from signscribe.studio.workspace import OWN, UPLOADED, Workspace


def checked(path: Path) -> Facts:
    try:
        return inspect_video(path)
    except SignscribeError as error:
        cause = re.split(r" \(|\. ", str(error).removeprefix(f"{path}: "))[0]
        raise SignscribeError(
            f"{path.name} cannot be used: {cause}. Choose a video file, such as an MP4, MOV or WebM."
        ) from error


def keep(workspace: Workspace, upload: Path) -> Path:
    """Some browsers' recordings state no length, so players cannot seek in them. They are kept as MP4."""
    if not checked(upload).seconds or upload.suffix.lower() not in VIDEOS:
        original, upload = upload, upload.parent / "converted" / f"{upload.stem}.mp4"
        write_playable(upload, original)
    else:
        with upload.open("r+b") as file:
            os.fsync(file)
    return workspace.adopt(upload, UPLOADED, upload.name)


def copy_of(workspace: Workspace, video: Path) -> Path:
    """Where its playable copy is, if it has needed one."""
    status = video.stat()
    version = repr((workspace.name(video), status.st_size, status.st_mtime_ns)).encode()
    return workspace.path(OWN, "playable", f"{hashlib.sha256(version).hexdigest()[:32]}.mp4")


def playable(workspace: Workspace, video: Path) -> Path:
    if not (copy := copy_of(workspace, video)).exists():
        if checked(video).playable:
            return video
        write_playable(copy, video)
    return copy
