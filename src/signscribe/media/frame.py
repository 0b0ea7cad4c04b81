"""A frame, and the one owner of colour, interlacing, rotation tags and pixel shape."""

from collections.abc import Callable
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from cv2.typing import MatLike

from signscribe.core.types import Pixels
from signscribe.media.canvas import Size, letterbox
from signscribe.media.deinterlacing import deinterlace, is_combed
from signscribe.media.tone_mapping import HDR_TRANSFERS, tone_map

# FFmpeg's numbers for the colour matrices that it can convert: RGB, BT.709, none given, FCC, both BT.601,
# SMPTE 240M and BT.2020. Files also carry reserved and exotic tags, mostly by mistake.
_CONVERTIBLE = {0, 1, 2, 4, 5, 6, 7, 9}
_UNSPECIFIED = 2


@dataclass(frozen=True)
class Frame:
    time: float
    """Seconds from the start of the recording."""
    end: float
    """When the next frame takes its place."""
    pixels: Callable[[], Pixels]
    """Makes the (height, width, 3) RGB picture. A frame that nobody looks at costs no conversion."""
    damaged: bool = False


class Display:
    """Converts one stream's decoded frames to what a player would show."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float = 1, fixed_size: bool = True) -> None:
        """With `fixed_size`, every image is letterboxed to the displayed size of the `first` frame."""
        self._reformatter = VideoReformatter()
        # The display matrix takes (x, y) to (ax + cy, bx + dy).
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transpose = abs(b) > abs(a)
        self._flips = (b < 0, c < 0) if self._transpose else (d < 0, a < 0)
        self._canvas_size: Size | None = None
        if fixed_size:
            width = _get_display_width(first, pixel_aspect)
            self._canvas_size = (first.height, width) if self._transpose else (width, first.height)

    def __call__(self, frame: av.VideoFrame, pixel_aspect: float = 1) -> Pixels:
        """Return the (height, width, 3) RGB image of a `frame` whose pixels have this width to height."""
        if frame.colorspace not in _CONVERTIBLE or (frame.colorspace == 0 and not frame.format.is_rgb):
            frame.colorspace = _UNSPECIFIED
        width = _get_display_width(frame, pixel_aspect)
        converted = self._reformatter.reformat(frame, width, frame.height, "rgb24", threads=1)
        image = np.asarray(converted.to_ndarray(), np.uint8)
        if frame.interlaced_frame or is_combed(image):
            image = deinterlace(image)
        if frame.color_trc in HDR_TRANSFERS:
            image = tone_map(image, frame.color_trc)
        image = self._apply_display_matrix(image)
        return letterbox(image, self._canvas_size) if self._canvas_size else image

    def _apply_display_matrix(self, image: MatLike) -> Pixels:
        if self._transpose:
            image = cv2.transpose(image)
        for axis, flip in enumerate(self._flips):
            if flip:
                image = cv2.flip(image, axis)
        return np.asarray(image, np.uint8)


def _get_display_width(frame: av.VideoFrame, pixel_aspect: float) -> int:
    return max(1, round(frame.width * min(max(pixel_aspect, 1 / 4), 4)))
