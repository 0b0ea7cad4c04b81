"""Decodes a clip, one frame at a time."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from signscribe.core.errors import SignscribeError
from signscribe.core.parallel import crowded
from signscribe.core.types import MAX_SECONDS, ROUNDING, Clip
from signscribe.media.frame import Display, Frame
from signscribe.media.opening import open_video
from signscribe.media.reel import Reel
from signscribe.media.skipping import can_skip, skipping
from signscribe.media.stills import folder_frames

Needless = Callable[[float, float], bool]
"""Given the times of two frames, whether the later one's picture will not be looked at."""
_WORTH_SEEKING = 30
"""Seconds between two spans. A seek decodes from the key frame before, which can be 10 s back."""
_MOST_REELS = 8


def read_frames(clip: Clip, needless: Needless | None = None, fixed_size: bool = True) -> Generator[Frame]:
    """The frames of a clip in order, with times on the clock of the whole recording.

    A frame that is `needless` may be left undecoded, and then has the picture of the one before. With
    `fixed_size`, every image is letterboxed to the size of the first. Without it, each keeps its own.
    """
    clip.require()
    empty = True
    is_directory = clip.path.is_dir()
    for frame in (
        folder_frames(clip, fixed_size) if is_directory else _span_frames(clip, needless, fixed_size)
    ):
        if frame.time >= clip.end - ROUNDING:
            break
        if frame.time >= clip.start - ROUNDING:
            empty = False
            if frame.damaged:
                clip.damage.add(frame.time)
            yield frame
    if empty:
        raise clip.empty()


def _span_frames(clip: Clip, needless: Needless | None, fixed_size: bool) -> Iterator[Frame]:
    """From the decoder that the recording's earlier spans left nearest, if they left one."""
    if clip.shared is None or clip.end - clip.start > MAX_SECONDS / 2:
        yield from _video_frames(clip, needless, fixed_size)
        return
    reels = clip.once(f"reels {fixed_size}", list[Reel])
    usable = [reel for reel in reels if reel.start <= clip.start and clip.end <= reel.end]
    reel = max(usable, key=lambda reel: reel.start, default=None)
    if reel:
        reels.remove(reel)
    if not reel or (clip.start - reel.start > _WORTH_SEEKING and clip.once("seeks", partial(_probe, clip))):
        rest = Clip(clip.path, clip.start, clip.start + MAX_SECONDS - 1, clip.fps)
        reel = Reel(_video_frames(rest, None, fixed_size), rest.start, rest.end - 1)
    reels[:] = [*reels[1 - _MOST_REELS :], reel]
    try:
        yield from reel
    except SignscribeError:
        reels.remove(reel)
        raise


def _seeks(container: InputContainer) -> bool:
    """AVI stores no display times, so its frames are counted from the start."""
    return bool(container.duration) and container.format.name != "avi"


def _probe(clip: Clip) -> bool:
    with open_video(clip.path) as (container, _):
        return _seeks(container)


def _video_frames(clip: Clip, needless: Needless | None, fixed_size: bool) -> Iterator[Frame]:
    with open_video(clip.path) as (container, stream):
        if min((container.duration or 0) / av.time_base, clip.end) - clip.start > MAX_SECONDS:
            raise clip.too_long()
        stream.cctx.thread_type = "NONE" if crowded() else "AUTO"
        display, shown, step = None, None, 0.0
        container_aspect, initial_aspect = stream.sample_aspect_ratio, stream.cctx.sample_aspect_ratio
        # A frame lasts until the next, whatever rate the header claims, so each waits for its successor.
        for time, picture in _timed(clip, container, stream, needless):
            # The container's ratio overrides the codec's, until the codec reports a change in mid-stream.
            codec_aspect = stream.cctx.sample_aspect_ratio
            pixel_aspect = float((container_aspect if codec_aspect == initial_aspect else codec_aspect) or 1)
            display = display or Display(picture, pixel_aspect, fixed_size)
            if shown:
                step = time - shown[0]
                yield Frame(shown[0], time, *shown[1:])
            shown = time, partial(display, picture, pixel_aspect), picture.is_corrupt
        if shown:
            yield Frame(shown[0], shown[0] + (step or 1 / 25), *shown[1:])


def _timed(
    clip: Clip, container: InputContainer, stream: av.VideoStream, needless: Needless | None
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Decoded pictures with strictly rising times."""
    origin = (container.start_time or 0) / av.time_base
    # AVI stores no display times. FFmpeg guesses them in storage order, but decoding times are right.
    counted = container.format.name == "avi"
    if clip.start > 1 and _seeks(container):
        # Transport streams seek to a time, not to a key frame, so they need room to find one.
        lead = 15 if container.format.name in ("mpeg", "mpegts") else 0
        if clip.start > lead:
            container.seek(int((origin + clip.start - lead) * av.time_base))
    step = 1 / float(clip.fps or stream.guessed_rate or 25)
    last = None

    def seconds(stamp: int) -> float:
        return float(stamp * (stream.time_base or 0)) - origin

    packets = _packets(clip.path, container, stream)
    if needless and can_skip(container, stream):
        pictures = skipping(
            stream, packets, lambda earlier, later: needless(seconds(earlier), seconds(later))
        )
    else:
        decoded = (picture for packet in packets for picture in stream.decode(packet))
        pictures = ((picture.dts if counted else picture.pts, picture) for picture in decoded)
    for stamp, picture in pictures:
        if stamp is None or not stream.time_base:
            time = 0.0 if last is None else last + step
        else:
            time = seconds(stamp)
        if (last is None and counted) or (last is not None and time < last - 1):
            # The clock starts late (AVI's decoder delay) or again (joined recordings).
            resumed = 0.0 if last is None else last + step
            origin, time = origin + time - resumed, resumed
        if time - clip.start > MAX_SECONDS:
            raise clip.too_long()
        if last is None or time > last:
            last = time
            yield time, picture


def _packets(path: Path, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[Any]]:
    """Read to the end, and fail if the file stops before its header says that it should."""
    reached, cut_off = 0.0, False
    for packet in container.demux():
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.size:
            cut_off = packet.is_corrupt
        if packet.stream is stream:
            yield packet
    promised = (container.duration or 0) / av.time_base
    if cut_off or 0 < reached < promised - 0.25:
        where = f" at {reached:.1f} s of {promised:.1f} s" if reached < promised - 0.1 else " within a frame"
        raise SignscribeError(f"{path}: it is truncated: the data stops{where}")
