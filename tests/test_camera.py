"""How a camera is opened and configured, against fakes that follow OpenCV's backends."""

import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from signscribe import SignscribeError
from signscribe.media import live

MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class FakeCamera:
    """A USB 2 webcam, which gives 30 frames/s at 720p only as MJPG."""

    def __init__(self, backend="v4l2", is_open=True):
        self.backend = backend
        self.is_open = is_open
        self.settings = {cv2.CAP_PROP_FOURCC: 0, cv2.CAP_PROP_FRAME_HEIGHT: 480, cv2.CAP_PROP_FPS: 15}

    def isOpened(self):
        return self.is_open

    def set(self, setting, value):
        self.settings[setting] = value
        if self.backend == "dshow" and setting != cv2.CAP_PROP_FOURCC:
            self.settings[cv2.CAP_PROP_FOURCC] = 0
        is_limited = (
            self.settings[cv2.CAP_PROP_FOURCC] != MJPG and self.settings[cv2.CAP_PROP_FRAME_HEIGHT] > 480
        )
        if self.backend == "v4l2" and is_limited:
            self.settings[cv2.CAP_PROP_FPS] = 10

    def read(self):
        return self.is_open, np.zeros((2, 2, 3), np.uint8)

    def release(self):
        self.is_open = False


@pytest.fixture
def macos(monkeypatch):
    monkeypatch.setattr(live, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(live, "_PERMISSION_POLL_SECONDS", 0)


@pytest.mark.parametrize("backend", ["v4l2", "dshow"])
def test_camera_ends_up_with_mjpg_at_720p_and_30_frames_per_second(monkeypatch, backend):
    camera = FakeCamera(backend)
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    next(live.live_frames("0", None, threading.Event()))
    assert camera.settings == {
        cv2.CAP_PROP_FOURCC: MJPG,
        cv2.CAP_PROP_FRAME_WIDTH: 1280,
        cv2.CAP_PROP_FRAME_HEIGHT: 720,
        cv2.CAP_PROP_FPS: 30,
    }


def test_macos_opens_on_the_calling_thread_until_permission_is_granted(macos, monkeypatch):
    threads = []

    def open_camera(_):
        threads.append(threading.current_thread())
        return FakeCamera(is_open=len(threads) == 3)

    monkeypatch.setattr(cv2, "VideoCapture", open_camera)
    assert next(live.live_frames("0", None, threading.Event())).pixels().shape == (2, 2, 3)
    assert threads == [threading.current_thread()] * 3


def test_macos_wait_ends_on_stop_or_timeout(macos, monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: FakeCamera(is_open=False))
    stop = threading.Event()
    stop.set()
    assert list(live.live_frames("0", None, stop)) == []
    monkeypatch.setattr(live, "_PERMISSION_TIMEOUT_SECONDS", 0)
    with pytest.raises(SignscribeError, match="Privacy & Security"):
        next(live.live_frames("0", None, threading.Event()))
