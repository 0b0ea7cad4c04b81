"""A video to LS-HAN's clip features. Each picture has three parts: the signer, and a patch of each hand."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from signscribe.core.parallel import ahead
from signscribe.core.types import ROUNDING, Clip, Features, Floats, Pixels
from signscribe.features.hands.finding import HandFinder
from signscribe.features.pictures.extractor import PictureExtractor, PictureStream
from signscribe.features.pictures.kinds import ClipFeatures
from signscribe.features.pictures.resizing import cut, resized

_ROOM = 1.3
"""A patch is a square this much wider than the longer side of its box, so that a hand keeps its shape."""


@dataclass(frozen=True)
class ClipExtractor(PictureExtractor):
    """`encode` takes (frames, 3, side, side, 3) pictures that make whole clips, and gives a row for each."""

    kind: ClipFeatures
    hands: HandFinder | None = None
    """None leaves the patches black, for checking a corpus before its detector is trained."""

    def identity(self) -> str:
        return self.weights and f"{super().identity()} {self.hands and self.hands.source.identity()}"

    def measure(self, clip: Clip) -> Features:
        """A row for each `hop` frames, in the middle of its clip. With no hand in the video, all are 0."""
        kind, (stream, seen) = self.kind, self._stream(clip)

        def encoded(chunks: Iterator[tuple[Pixels, slice]]) -> Iterator[Any]:
            for pictures, own in chunks:
                clips = -(-(own.stop - own.start) // kind.hop)
                first = own.start - kind.halo[0]
                whole = pictures.take(range(first, first + kind.filled(clips * kind.hop)), 0, mode="clip")
                yield self.encode(whole) if seen else np.zeros((clips, kind.width), np.float32)

        with closing(ahead(stream.chunks(), 1)) as chunks:
            return stream.features(np.concatenate(list(encoded(chunks))), kind.hop)

    def pictures(self, clip: Clip) -> Features:
        """What the encoder would be given, once each."""
        stream, _ = self._stream(clip)
        return stream.features(np.concatenate([pictures[own] for pictures, own in stream.chunks()]))

    def _stream(self, clip: Clip) -> tuple[PictureStream, bool]:
        clip.require_pictures()
        boxes = self.hands(clip) if self.hands else None
        stream = PictureStream(clip, self.kind, _with_patches(boxes, self.kind.size + self.kind.margin))
        return stream, boxes is None or not np.isnan(boxes.values).all()


def _with_patches(boxes: Features | None, side: int) -> Callable[[float, Pixels, Pixels], Pixels]:
    def parts(time: float, pixels: Pixels, signer: Pixels) -> Pixels:
        picture = np.zeros((3, side, side, 3), np.uint8)
        picture[0] = signer
        if boxes is not None:
            latest = max(0, int(np.searchsorted(boxes.times, time + ROUNDING)) - 1)
            for part, box in zip(picture[1:], boxes.values[latest], strict=True):
                if not np.isnan(box).any():
                    part[:] = _patch(pixels, box, side)
        return picture

    return parts


def _patch(pixels: Pixels, box: Floats, side: int) -> Pixels:
    length = int(np.clip(_ROOM * (box[2:] - box[:2]).max(), 2, 2 * max(pixels.shape)))
    left, top = np.rint((box[:2] + box[2:] - length) / 2).astype(int).tolist()
    square = cut(pixels, left, top, left + length, top + length)
    return resized(square, side, side) if square.size else np.zeros((side, side, 3), np.uint8)
