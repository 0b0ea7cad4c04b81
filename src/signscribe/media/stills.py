"""Single pictures, and folders of them as frames."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path

import av
import numpy as np
lazy from PIL import Image

from signscribe.core.errors import SignscribeError
from signscribe.core.types import PICTURES, ROUNDING, Clip, Pixels
from signscribe.media.frame import Display, Frame
from signscribe.media.opening import open_video


def frame_files(folder: Path) -> list[Path]:
    """Return a directory's images, or else its `.npy` frames, in numeric order: 2.png before 10.png."""
    suffixes = (".npy",) if Clip(folder).holds == ".npy" else PICTURES
    files = [file for file in folder.iterdir() if file.suffix.lower() in suffixes and file.name[0] != "."]
    if not files:
        raise SignscribeError(
            f"{folder}: this folder holds no pictures to use as frames. Name any videos one by one."
        )
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def read_picture(file: Path) -> Pixels:
    """One upright RGB picture."""
    Clip(file).require()
    with _picture(file) as picture:
        return Display(picture)(picture)


def decode_picture(data: bytes, most_pixels: int) -> Pixels:
    """The RGB picture in a JPEG, PNG or WebP file's bytes."""
    try:
        with Image.open(BytesIO(data), formats=("JPEG", "PNG", "WEBP")) as image:
            if image.width * image.height > most_pixels:
                raise Image.DecompressionBombError
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except Image.DecompressionBombError as error:
        raise SignscribeError(f"The frame is past the limit of {most_pixels:,} pixels") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise SignscribeError("The frame is not a whole JPEG, PNG or WebP picture") from error


@contextmanager
def _picture(file: Path) -> Iterator[av.VideoFrame]:
    with open_video(file) as (container, stream):
        stream.cctx.options = {"err_detect": "explode"}  # Or half a JPEG would pass for a whole.
        picture = next(container.decode(stream), None)
        if picture is None:
            raise SignscribeError(f"{file}: the picture is damaged")
        yield picture


def folder_frames(clip: Clip, fixed_size: bool) -> Iterator[Frame]:
    files, rate = clip.once("files", lambda: frame_files(clip.path)), clip.stated_rate()
    display: Display | None = None

    def pixels(file: Path) -> Pixels:
        nonlocal display
        with _picture(file) as picture:
            display = display or Display(picture, fixed_size=fixed_size)
            return display(picture)

    for index in range(max(0, int((clip.start - ROUNDING) * rate)), len(files)):
        yield Frame(index / rate, (index + 1) / rate, partial(pixels, files[index]))
