"""Frames in real time, from a camera or from a file at its own pace."""

import logging
import math
import re
import sys
from collections import deque
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Condition, Event, Thread
from time import monotonic, perf_counter

import cv2
import numpy as np

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Clip, Pixels
from signscribe.media.frame import Frame
from signscribe.media.reading import read_frames

_BACKLOG = 0.25
"""Seconds of frames that may wait. Older ones are dropped."""
_FROZEN = 5.0
_PERMISSION_TIMEOUT_SECONDS = 60.0
_PERMISSION_POLL_SECONDS = 2.0
_MJPG = cv2.VideoWriter.fourcc(*"MJPG")
# Uncompressed 720p gives only 10 frames/s over USB 2. This order suits each of OpenCV's backends:
# - V4L2 keeps the rate that the previous format allowed, so the rate follows the format and the size.
# - DirectShow drops the format whenever the size or the rate is set, so the format is set again at the end.
# - Media Foundation and AVFoundation ignore the format, and choose a mode by the size and then the rate.
_CAMERA_SETTINGS = (
    (cv2.CAP_PROP_FOURCC, _MJPG),
    (cv2.CAP_PROP_FRAME_WIDTH, 1280),
    (cv2.CAP_PROP_FRAME_HEIGHT, 720),
    (cv2.CAP_PROP_FPS, 30),
    (cv2.CAP_PROP_FOURCC, _MJPG),
)


def is_camera(source: str) -> bool:
    return bool(re.fullmatch(r"(/dev/video)?[0-9]{1,3}", source))


def live_frames(source: str, fps: float | None, stop: Event) -> Generator[Frame]:
    """A camera is named by its number. If the reader is slow, it misses frames and does not fall behind."""
    stopped, arrived, waiting = Event(), Condition(), deque[Frame]()
    outcome: list[BaseException | None] = []
    if is_camera(source):
        index = int(source.removeprefix("/dev/video"))
        # macOS shows its permission dialog only for the main thread. Elsewhere, opening can hang.
        camera = _open_camera_with_permission(index, stop) if sys.platform == "darwin" else None
        if stop.is_set() and camera is None:
            return
        frames = _read_camera(index, camera)
    else:
        frames = _paced(Clip(Path(source), fps=fps), stopped)

    def fetch() -> None:
        failure = None
        try:
            with closing(frames):
                for frame in frames:
                    with arrived:
                        waiting.append(frame)
                        while waiting[0].time < frame.time - _BACKLOG:
                            waiting.popleft()
                        arrived.notify()
                    if stopped.is_set():
                        break
        except Exception as error:  # It is raised again in the reader's thread.
            failure = error
        with arrived:
            outcome.append(failure)
            arrived.notify()

    # A camera that hangs must not keep the program from ending.
    thread = Thread(target=fetch, daemon=True)
    thread.start()
    latest = math.inf  # A camera can take long to start.
    try:
        while True:
            with arrived:
                while not (waiting or outcome or stop.is_set()):
                    if is_camera(source) and monotonic() - latest > _FROZEN:
                        raise SignscribeError(f"Camera {source} has given no picture for {_FROZEN:g} s")
                    arrived.wait(0.1)
                if stop.is_set() or not waiting:
                    break
                frame, latest = waiting.popleft(), monotonic()
            yield frame
        if outcome and outcome[0]:
            raise outcome[0]
    finally:
        stopped.set()
        thread.join(0.3)


def _paced(clip: Clip, stopped: Event) -> Generator[Frame]:
    if clip.holds != "pictures":
        raise SignscribeError(f"{clip.path}: only a camera, a video or a frame folder can be watched live")
    began = None
    for frame in read_frames(clip):
        began = monotonic() - frame.time if began is None else began
        stopped.wait(began + frame.time - monotonic())
        yield frame


def _open_camera(index: int) -> cv2.VideoCapture:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2.VideoCapture(index)


def _open_camera_with_permission(index: int, stop: Event) -> cv2.VideoCapture | None:
    """Open a camera on macOS, or return None if `stop` is set first.

    OpenCV requests the permission and then fails at once, without waiting for the user's answer.
    """
    deadline = monotonic() + _PERMISSION_TIMEOUT_SECONDS
    if not (camera := _open_camera(index)).isOpened():
        logging.getLogger(__name__).info("Waiting for camera %d. If macOS asks for access, allow it.", index)
    while not camera.isOpened():
        if monotonic() >= deadline:
            raise SignscribeError(
                f"Camera {index} could not be opened in {_PERMISSION_TIMEOUT_SECONDS:g} s. Check that it is "
                "connected, and allow this terminal in System Settings > Privacy & Security > Camera."
            )
        if stop.wait(_PERMISSION_POLL_SECONDS):
            return None
        camera = _open_camera(index)
    return camera


def _read_camera(index: int, open_camera: cv2.VideoCapture | None) -> Generator[Frame]:
    camera = _open_camera(index) if open_camera is None else open_camera
    began, last = None, -1.0
    try:
        for setting, value in _CAMERA_SETTINGS:
            camera.set(setting, value)
        while (shot := camera.read())[0]:
            began = perf_counter() if began is None else began
            last = max(last + 1e-3, perf_counter() - began)
            yield Frame(last, last, partial(_rgb, shot[1]))
    finally:
        camera.release()
    raise SignscribeError(
        f"Camera {index} gives no picture. Is it plugged in, free, and allowed for this program?"
        if began is None
        else f"Camera {index} stopped after {last:.0f} s. Was it unplugged?"
    )


def _rgb(picture: cv2.typing.MatLike) -> Pixels:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)
