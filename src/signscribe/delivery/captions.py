"""A copy of a video with its glosses, and perhaps its landmarks, drawn on it."""

from bisect import bisect_right
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from signscribe.core import points
from signscribe.core.errors import SignscribeError
from signscribe.core.parallel import ahead
from signscribe.core.types import Clip, Floats, Pixels, Transcript
from signscribe.delivery.lettering import lettering
from signscribe.features.landmarks.tracker import track
from signscribe.features.pictures.extractor import usual_rate
from signscribe.media import read_frames
from signscribe.media.writing import write_timed

_COLOURS = ((255, 255, 255), (255, 220, 90), (90, 200, 255), (255, 130, 60))
"""For the body, the face, the left hand and the right."""


def write_captioned(path: Path, transcript: Transcript, clip: Clip, skeleton: bool) -> None:
    """Frames keep their spacing. A span's video starts at 0. There is no sound."""
    if clip.holds != "pictures":
        raise SignscribeError(f"{clip.path}: a {clip.holds} file has no pictures to caption")
    starts = [sign.start for sign in transcript]
    # Who is signing can be known only from later frames, so all are tracked before any is drawn.
    skeletons = iter(track(clip, None, face=True, channel_count=2).landmarks) if skeleton else None

    def decoded() -> Generator[tuple[float, Pixels]]:
        for frame in read_frames(clip):
            yield frame.time, frame.pixels()

    def drawn() -> Generator[tuple[float, Pixels]]:
        with closing(ahead(decoded(), 3)) as frames:
            for time, pixels in frames:
                picture = pixels.copy()
                if skeletons:
                    _draw_skeleton(picture, next(skeletons))
                if (index := bisect_right(starts, time) - 1) >= 0 and time < transcript[index].end:
                    _draw_caption(picture, transcript[index].gloss)
                yield time - clip.start, picture

    with closing(drawn()) as pictures:
        write_timed(path, pictures, max(1, round(usual_rate([clip]) or 25)), "superfast")


def _draw_caption(picture: Pixels, gloss: str) -> None:
    height, width = picture.shape[:2]
    ink = lettering(gloss, max(8, min(height, width) // 18), width)[:height]
    top, left = max(0, height - height // 25 - len(ink)), (width - ink.shape[1]) // 2
    behind = picture[top : top + len(ink), left : left + ink.shape[1]]
    behind[:] = np.maximum(behind // 4, ink[..., None])


def _draw_skeleton(picture: Pixels, landmarks: Floats) -> None:
    seen = ~np.isnan(landmarks[:, 0])
    places = np.rint(np.nan_to_num(landmarks)).astype(int).tolist()
    thickness = max(1, round(min(picture.shape[:2]) / 300))
    for limbs, colour in zip(points.JOINED, _COLOURS, strict=True):
        for a, b in limbs:
            if seen[a] and seen[b]:
                cv2.line(picture, places[a], places[b], colour, thickness, cv2.LINE_AA)
