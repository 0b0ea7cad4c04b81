"""A video to a vector for each frame, a chunk at a time, so that memory does not grow with its pictures."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signscribe.core.parallel import ahead, each
from signscribe.core.types import Clip, Features, Pixels
from signscribe.features.pictures.kinds import PictureKind
from signscribe.features.pictures.resizing import resized
from signscribe.features.pictures.stillness import Timed, without_stillness
from signscribe.features.resampling import frame_count
from signscribe.media import read_frames
lazy from signscribe.features.pictures.framing import Framer

Encode = Callable[[Pixels], NDArray[Any]]
"""Takes (frames, side, side, 3) pictures and gives something for each."""

_VERSION = 2
"""Raise this when a change to framing or resizing changes the pictures, so that the cache is redone."""


@dataclass(frozen=True)
class PictureExtractor:
    kind: PictureKind
    encode: Encode
    """It is given pictures with their margin."""
    weights: str = ""
    """Names what `encode` does. Without a name, nothing is cached."""

    def identity(self) -> str:
        return self.weights and f"pictures {_VERSION} {self.kind!r} {self.weights}"

    def measure(self, clip: Clip) -> Features:
        clip.require_pictures()
        stream = PictureStream(clip, self.kind)
        with closing(ahead(stream.chunks(), 1)) as chunks:
            return stream.features(np.concatenate([self.encode(pictures)[own] for pictures, own in chunks]))


def centred(pictures: Pixels, size: int) -> Pixels:
    first = (pictures.shape[-2] - size) // 2
    return np.ascontiguousarray(pictures[..., first : first + size, first : first + size, :])


def usual_rate(clips: Sequence[Clip]) -> float | None:
    """The median frame rate of some of the clips, or None if none of those can be read."""

    def rate(clip: Clip) -> float:
        with closing(read_frames(clip)) as frames:
            spans = [(frame.time, frame.end) for frame in islice(frames, 30)]
        return len(spans) / (spans[-1][1] - spans[0][0])

    rates = [found for found in each(rate, clips[:: len(clips) // 15 + 1]) if isinstance(found, float)]
    return round(median(rates), 1) if rates else None


class PictureStream:
    """One clip's pictures on an even grid: frames are dropped or repeated, and never blended.

    `finish` makes each picture from its frame's time and pixels, and the signer's resized crop.
    """

    def __init__(
        self,
        clip: Clip,
        kind: PictureKind,
        finish: Callable[[float, Pixels, Pixels], Pixels] = lambda time, pixels, signer: signer,
    ) -> None:
        self._clip, self._kind, self._finish = clip, kind, finish
        self._starts: list[float] = []
        self._end = 0.0

    def features(self, values: NDArray[Any], hop: int = 1) -> Features:
        """Once all chunks are read: these values, of which there is one for every `hop` pictures."""
        starts, period = np.array(self._starts[::hop]), hop / self._kind.rate
        ends = np.minimum(starts + period, min(self._end, self._starts[-1] + 1 / self._kind.rate))
        shown = np.vstack([np.column_stack([starts, ends]), [self._end] * 2])
        times = starts[0] + np.arange(len(starts)) * period
        return Features(values, times, float(times[-1] + period), shown)

    def chunks(self) -> Generator[tuple[Pixels, slice]]:
        """Each chunk with its halo, and where in that its own frames are."""
        (before, after), length = self._kind.halo, self._kind.chunk
        held: list[Pixels] = []
        done = 0
        for start, picture in without_stillness(self._pictures(), self._kind.rate):
            self._starts.append(start)
            held.append(picture)
            if len(held) == done + length + after:
                yield np.stack(held), slice(done, done + length)
                held, done = held[done + length - before :], before
        if len(held) > done:
            yield (
                np.stack(held + held[-1:] * (self._kind.filled(len(held)) - len(held))),
                slice(done, len(held)),
            )

    def _pictures(self) -> Iterator[Timed]:
        framer = Framer(self._clip.person, self._clip.region)
        side, rate = self._kind.size + self._kind.margin, self._kind.rate
        origin, count = 0.0, 0
        for frame in read_frames(self._clip):
            origin, self._end = origin if count else frame.time, frame.end
            if (due := frame_count(frame.end - origin, rate)) > count:
                pixels = frame.pixels()
                picture = self._finish(frame.time, pixels, resized(framer(frame.time, pixels), side, side))
                yield from ((origin + index / rate, picture) for index in range(count, due))
                count = due
