"""Leaves undecoded the frames that nobody will look at and that no other frame refers to."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from typing import Any

import av
from av.container import InputContainer

_REORDERED = 32
"""Packets. A frame's neighbours in time are among so many stored before it."""


def can_skip(container: InputContainer, stream: av.VideoStream) -> bool:
    """In these, each packet is one frame and says when it shows."""
    return container.format.name.startswith(("mov", "matroska")) and stream.cctx.name == "h264"


def skipping(
    stream: av.VideoStream, packets: Iterable[av.Packet[Any]], needless: Callable[[int, int], bool]
) -> Iterator[tuple[int | None, av.VideoFrame]]:
    """Every frame's stamp, in order, with its own picture or else the last one that was decoded."""
    stamps, spared, latest = deque[int](maxlen=_REORDERED), list[int](), None
    for packet in packets:
        spare = False
        if (stamp := packet.pts) is not None and not packet.is_discard:
            before = max((other for other in stamps if other < stamp), default=None)
            stamps.append(stamp)
            if spare := before is not None and needless(before, stamp):
                heappush(spared, stamp)
        # The decoder knows which frames others refer to, and decodes those all the same.
        stream.cctx.skip_frame = "NONREF" if spare else "DEFAULT"
        for picture in stream.decode(packet):
            while spared and picture.pts is not None and spared[0] <= picture.pts:
                if (passed := heappop(spared)) < picture.pts and latest:
                    yield passed, latest
            yield picture.pts, (latest := picture)
    if latest:
        yield from ((stamp, latest) for stamp in sorted(spared))
