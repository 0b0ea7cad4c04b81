"""A decoder that stays open from one span of a recording to the next."""

from collections import deque
from collections.abc import Iterator

from signscribe.media.frame import Frame

_KEPT = 30
"""Frames, so that spans may overlap a little."""


class Reel:
    def __init__(self, frames: Iterator[Frame], start: float, end: float) -> None:
        """`frames` can give everything from `start` to `end`."""
        self._frames, self._recent = frames, deque[Frame]()
        self.start, self.end = start, end

    def __iter__(self) -> Iterator[Frame]:
        """The latest frames again, and then new ones."""
        yield from tuple(self._recent)
        while frame := next(self._frames, None):
            self._recent.append(frame)
            if len(self._recent) > _KEPT:
                self.start = max(self.start, self._recent.popleft().end)
            yield frame
