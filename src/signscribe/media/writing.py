"""Encodes RGB pictures as a video that any player opens."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from signscribe.core.files import atomic
from signscribe.core.parallel import crowded, raise_if_cancelled
from signscribe.core.types import Clip, Pixels
from signscribe.media.reading import read_frames

_TICK = Fraction(1, 90000)


def write_video(path: Path, pictures: Iterable[Pixels], rate: int) -> None:
    write_timed(path, ((index / rate, picture) for index, picture in enumerate(pictures)), rate, "ultrafast")


def write_timed(
    path: Path, pictures: Iterable[tuple[float, Pixels]], rate: int, preset: str, durable: bool = False
) -> None:
    """Write H.264 in which each picture shows at its time. An odd last row or column is dropped."""
    with atomic(path, durable) as scratch, av.open(f"file:{scratch}", "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, options={"crf": "23", "preset": preset})
        stream.cctx.thread_type = "NONE" if crowded() else "AUTO"
        stream.codec_context.time_base, last = _TICK, -1
        # Untagged video is read as BT.601 or BT.709 at each player's choice, which shifts its colours.
        stream.cctx.colorspace, stream.cctx.color_range = Colorspace.ITU709, ColorRange.MPEG
        stream.cctx.color_primaries, stream.cctx.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        reformatter = VideoReformatter()
        for time, picture in pictures:
            raise_if_cancelled()
            height, width = (max(2, side - side % 2) for side in picture.shape[:2])
            if last < 0:
                stream.cctx.height, stream.cctx.width = height, width
            frame = reformatter.reformat(
                av.VideoFrame.from_ndarray(picture[:height, :width], format="rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts = last = max(last + 1, round(time / _TICK))
            frame.time_base = _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_playable(path: Path, source: Path) -> None:
    """A copy of a video, without its sound, that shows each picture at the same time."""

    def pictures() -> Iterator[tuple[float, Pixels]]:
        for number, frame in enumerate(read_frames(Clip(source))):
            yield frame.time if number else 0, frame.pixels()

    write_timed(path, pictures(), 30, "superfast", durable=True)
