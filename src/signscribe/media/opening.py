"""Opens a file with FFmpeg, and refuses one that holds no usable video."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
lazy from PIL import Image

from signscribe.core.errors import SignscribeError
from signscribe.core.types import MAX_SECONDS, PICTURES, VIDEOS, Clip

MAX_PIXELS = 8192 * 8192
_CONTAINERS = "mov,matroska,ogg,mpeg,mpegvideo,mpegts,avi,asf,flv,mxf,dv,gif"
_PLAYABLE = {("mov", "h264", "yuv420p"), ("matroska", "vp8", "yuv420p"), ("matroska", "vp9", "yuv420p")}


@contextmanager
def open_video(path: Path, formats: str | None = None) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    # A name is never a URL or a pattern, and a playlist may not send FFmpeg to the network.
    options, demuxer = {"protocol_whitelist": "file"}, None
    options |= {"format_whitelist": formats} if formats else {}
    if path.suffix.lower() in PICTURES:
        options["pattern_type"], demuxer = "none", "image2"
    is_opened = False
    try:
        with av.open(f"file:{path}", format=demuxer, container_options=options) as container:
            is_opened = True
            cover_art = av.stream.Disposition.attached_pic
            videos = [stream for stream in container.streams.video if not stream.disposition & cover_art]
            # FFmpeg offers to render any text file as a terminal session.
            if not videos or container.format.name == "tty":
                kind = "only audio" if container.streams.audio else "no video"
                raise SignscribeError(f"{path}: it holds {kind}")
            stream = videos[0]
            if stream.codec_context is None:
                raise SignscribeError(f"{path}: FFmpeg has no decoder for its video")
            _check_size(path, stream.cctx.width, stream.cctx.height)
            yield container, stream
    except OSError as error:
        raise SignscribeError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        suffix = path.suffix.lower()
        if suffix in PICTURES:
            _check_image_header(path)
        elif suffix and suffix not in VIDEOS and not is_opened:
            raise SignscribeError(
                f"{path}: unsupported format: FFmpeg finds no video in this {suffix} file. "
                "An input is a video, a directory of frames, a .pose file or a .npy file."
            ) from error
        raise SignscribeError(
            f"{path}: it is truncated, damaged or not a video ({error.strerror})"
        ) from error


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SignscribeError(f"{path}: {width}×{height} is past the limit of 8192×8192")


def _check_image_header(path: Path) -> None:
    """Raise if the image is too large. FFmpeg reports one that is past its own limit as invalid data."""
    try:
        with suppress(OSError, ValueError, SyntaxError), Image.open(path) as image:
            _check_size(path, *image.size)
    except Image.DecompressionBombError as error:
        raise SignscribeError(f"{path}: the image is past the limit of 8192×8192") from error


class Facts(NamedTuple):
    seconds: float | None
    """None if the file does not say, as in a browser's recording."""
    playable: bool
    """Whether every browser can show it and seek in it."""


def inspect_video(path: Path) -> Facts:
    """Fail unless the file itself holds a video. A playlist, which names other files, is not opened."""
    with open_video(path, _CONTAINERS) as (container, stream):
        if next(container.decode(stream), None) is None:
            raise SignscribeError(f"{path}: it holds no video")
        seconds = (container.duration or 0) / av.time_base or None
        if seconds and seconds > MAX_SECONDS:
            raise Clip(path).too_long()
        kind = container.format.name.partition(",")[0], stream.cctx.name, stream.cctx.pix_fmt
        return Facts(seconds, bool(seconds) and kind in _PLAYABLE and abs(container.start_time or 0) < 50_000)
