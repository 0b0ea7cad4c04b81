"""`.npy` features: one file for a clip, or a directory with one file for each frame."""

from pathlib import Path

import numpy as np

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Floats

_KEYPOINT_COUNTS = {17, 21, 25, 33, 42, 75, 133, 135, 137, 543, 553}
"""Points in the skeletons of MediaPipe, OpenPose and COCO."""


def read_array(path: Path) -> Floats:
    """Return the memory-mapped content of one `.npy` file."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except OSError as error:
        raise SignscribeError(f"{path}: {error.strerror}") from error
    except (ValueError, EOFError) as error:
        if "Python objects" in str(error):
            raise SignscribeError(
                f"{path}: unsupported format: expected an array of numbers, found pickled Python objects"
            ) from error
        raise SignscribeError(f"{path}: it is truncated, damaged or not a .npy file ({error})") from error


def is_frame_array(path: Path) -> bool:
    """Return whether a `.npy` file holds one frame: (size,), (1, size), or (points, 2 to 4) keypoints."""
    try:
        shape = read_array(path).shape
    except SignscribeError:
        return False
    match shape:
        case (_,) | (1, _):
            return True
        case (point_count, 2 | 3 | 4):
            return point_count in _KEYPOINT_COUNTS
    return False


def stack_frame_arrays(files: list[Path]) -> Floats:
    """Return (frame_count, size) features from one `.npy` file for each frame, given in order."""
    frames = []
    for file in files:
        if not is_frame_array(file):
            raise SignscribeError(
                f"{file}: expected one frame's vector in each file of a frame directory, found shape "
                f"{read_array(file).shape}. If each file is a clip, name the files one by one."
            )
        frames.append(read_array(file).flatten())
        if len(frames[-1]) != len(frames[0]):
            raise SignscribeError(
                f"{file}: it has {len(frames[-1])} values, but {files[0].name} has {len(frames[0])}"
            )
    return np.stack(frames)
