"""`.pose` files, with points matched to ours by component and name."""

import math
import os
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from pose_format import Pose, PoseHeader
from pose_format.numpy import NumPyPoseBody
from pose_format.pose_header import PoseHeaderComponent, PoseHeaderDimensions
from pose_format.utils.reader import BufferReader

from signscribe.core import points
from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic
from signscribe.core.types import Floats
from signscribe.formats.skeletons import match_points

_MOST_PEOPLE = 32
_COUNTS = {0.1: struct.Struct("<HHH"), 0.2: struct.Struct("<fIH")}
"""By version: the rate, the frames and the people."""
_COLOURS = ((255, 0, 0), (128, 0, 0), (0, 160, 0), (0, 0, 255))
_MAX_HEADER_BYTES = 2**22
_CHUNK_BYTES = 2**23
# Six hours at 15 frames a second.
_MAX_FRAME_COUNT = 324_000


class Poses(NamedTuple):
    xy: Floats
    """(frames, people, points, 2), NaN where missing."""
    rate: float
    image_size: tuple[int, int]
    """The (width, height) in pixels that the header gives. Some writers leave both 0."""


def read_pose(path: Path, min_rate: float = math.inf) -> Poses:
    """Read a `.pose` file. Of hours of frames, only every nth is kept, if that leaves at least `min_rate`.

    pose-format reads the header. Its reader of the rest trusts the header's counts, and keeps only the
    first person of a version 0 file.
    """
    try:
        with path.open("rb") as file:
            reader = BufferReader(file.read(_MAX_HEADER_BYTES))
        header = PoseHeader.read(reader)
        if not (theirs := match_points(header.components)) or header.num_dims() < 2:
            raise SignscribeError(
                f"{path}: none of its points is named as MediaPipe Holistic, OpenPose or COCO whole-body "
                f"name them. It has {', '.join(part.name for part in header.components)[:200] or 'none'}."
            )
        if (version := round(header.version, 3)) not in (0, *_COUNTS):
            raise SignscribeError(f"{path}: .pose version {version:g} is unsupported: expected 0, 0.1 or 0.2")
        with path.open("rb") as file:
            file.seek(reader.read_offset)
            rate, xy = (
                _read_arrays(header, file, theirs, min_rate)
                if header.version
                else _read_interleaved(header, file, theirs)
            )
    except OSError as error:
        raise SignscribeError(f"{path}: {error.strerror}") from error
    except (struct.error, ValueError, TypeError) as error:
        raise SignscribeError(f"{path}: it is truncated, damaged or not a .pose file ({error})") from error
    return Poses(xy, float(rate), (header.dimensions.width, header.dimensions.height))


def _map_points(xy: Floats, confidence: Floats, point_indices: dict[int, int]) -> Floats:
    """Return (..., our points, 2) with NaN where missing, from the file's `point_indices.values()`."""
    # Extractors write (0, 0) for an undetected point, and some converters then give it a confidence of 1.
    seen = (confidence > 0) & np.isfinite(confidence) & np.isfinite(xy).all(-1) & (xy != 0).any(-1)
    mapped = np.full((*xy.shape[:-2], points.COUNT, 2), np.nan, np.float32)
    mapped[..., list(point_indices), :] = np.where(seen[..., None], xy, np.nan)
    return mapped


def _check_people(count: int, least: int = 0) -> None:
    if not least <= count <= _MOST_PEOPLE:
        raise ValueError(f"it claims {count} people in a frame, and the limit is {_MOST_PEOPLE}")


def _read_arrays(
    header: PoseHeader, file: BinaryIO, point_indices: dict[int, int], min_rate: float
) -> tuple[float, Floats]:
    """Return the rate and `Poses.xy` of a version 0.1 or 0.2 body, reading it in chunks."""
    version = round(header.version, 3)
    rate, frames, people = _COUNTS[version].unpack(file.read(_COUNTS[version].size))
    _check_people(people, 1)
    start, shape, axes = file.tell(), (people, header.total_points()), header.num_dims()
    confidence_bytes = 4 * math.prod(shape)
    held = (os.fstat(file.fileno()).st_size - start) / (confidence_bytes * (axes + 1))
    if version == 0.1 and held > frames and held.is_integer():
        frames = int(held)  # Its count overflows at 65,536.
    if frames > held or (version == 0.1 and frames != held):
        raise ValueError(f"its header claims {frames:,} frames, and it holds {math.floor(held):,}")
    step = (
        max(1, int(min(math.ceil(frames / _MAX_FRAME_COUNT), round(rate, 0) // min_rate))) if rate > 0 else 1
    )
    xy = np.empty((math.ceil(frames / step), people, points.COUNT, 2), np.float32)
    chunk_length = step * max(1, _CHUNK_BYTES // (confidence_bytes * axes * step))
    chosen = list(point_indices.values())

    def read_chunk(offset: int, count: int, width: int) -> Floats:
        file.seek(offset)
        values = np.frombuffer(file.read(count * confidence_bytes * width), "<f4")
        return values.reshape(count, *shape, width)[::step, :, chosen]

    for first in range(0, frames, chunk_length):
        count = min(chunk_length, frames - first)
        coordinates = read_chunk(start + first * confidence_bytes * axes, count, axes)
        confidence = read_chunk(start + (frames * axes + first) * confidence_bytes, count, 1)
        xy[first // step :][: len(coordinates)] = _map_points(
            coordinates[..., :2], confidence[..., 0], point_indices
        )
    return rate / step, xy


def _read_interleaved(
    header: PoseHeader, file: BinaryIO, point_indices: dict[int, int]
) -> tuple[float, Floats]:
    """`_read_arrays` for version 0, in which each of at most 65,535 frames has its own number of people."""
    body, chosen = file.read(), list(point_indices.values())
    widths = np.array([len(part.format) for part in header.components for _ in part.points])
    ends = np.cumsum(widths)
    columns = np.stack([ends - widths, ends - widths + 1, ends - 1], -1)[chosen]
    person = np.dtype([("id", "<i2"), ("numbers", "<f4", (int(ends[-1]),))])
    (rate, count), offset, frames = struct.unpack_from("<HH", body), 4, []
    for _ in range(count):
        (people,) = struct.unpack_from("<H", body, offset)
        _check_people(people)
        frames.append(np.frombuffer(body, person, people, offset + 2)["numbers"][:, columns])
        offset += 2 + people * person.itemsize
    found = np.zeros((count, max([1, *map(len, frames)]), len(chosen), 3), np.float32)
    for slots, frame in zip(found, frames, strict=True):
        slots[: len(frame)] = frame
    return rate, _map_points(found[..., :2], found[..., 2], point_indices)


def write_pose(path: Path, landmarks: Floats, rate: float, size: tuple[int, int]) -> None:
    """Write one person's (frames, points, 4) x, y, depth and confidence, from a picture of this size."""
    components = [
        PoseHeaderComponent(name, list(names), points.LIMBS[name], [colour], "XYZC")
        for (name, names), colour in zip(points.COMPONENTS.items(), _COLOURS, strict=True)
    ]
    header = PoseHeader(0.2, PoseHeaderDimensions(*size), components)
    # Holistic's files give depth as a share of the picture's width.
    xyz = np.nan_to_num(landmarks[:, None, :, :3] / np.array([1, 1, size[0]], np.float32), copy=False)
    with atomic(path) as scratch, scratch.open("wb") as file:
        Pose(header, NumPyPoseBody(rate, xyz, landmarks[:, None, :, 3])).write(file)
