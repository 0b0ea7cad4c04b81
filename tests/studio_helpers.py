"""Runs a studio and a browser, whose camera shows the drawn signer."""

import io
import json
import shutil
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from signscribe.demo.drawing import pictures


class Served:
    def __init__(self, workspace, process):
        self.workspace, self.process, self.printed = workspace, process, process.stdout.readline().strip()
        assert self.printed, process.stderr.read()
        self.url = f"http://127.0.0.1:{urlsplit(self.printed).port}"
        (self.token,) = parse_qs(urlsplit(self.printed).query)["token"]
        options = {"base_url": f"{self.url}/api", "timeout": 120, "trust_env": False}
        self.api = httpx.Client(headers={"Authorization": f"Bearer {self.token}"}, **options)
        self.anonymous_api = httpx.Client(**options)

    def get_page_url(self, fragment=""):
        return f"{self.url}/?token={self.token}#{fragment}"

    def upload(self, file, name=None):
        return self.api.post("videos", params={"name": name or file.name}, content=file.read_bytes())

    def socket(self, path="stream", **options):
        return connect(f"ws{self.url[4:]}/api/{path}", proxy=None, compression=None, **options)

    def until(self, path, condition, **query):
        deadline = time.monotonic() + 300
        while not condition(answer := self.api.get(path, params=query).json()):
            assert time.monotonic() < deadline, answer
            time.sleep(0.1)
        return answer

    def review(self, video):
        self.api.post("review", params={"video": video}).raise_for_status()
        return self.until("review", bool, video=video)


@contextmanager
def serving(workspace, *arguments, before=""):
    """`before` are Python statements to run in it first. It ends by being killed."""
    program = f"{before}\nfrom signscribe.cli import main\nmain()"
    command = [sys.executable, "-c", program, "serve", workspace, "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            served = Served(workspace, process)
            yield served
            served.api.close()
            served.anonymous_api.close()
        finally:
            process.kill()
        assert "Traceback" not in (errors := process.stderr.read()), errors


def jpeg(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def frame_message(seconds, picture):
    return struct.pack("<d", seconds) + jpeg(picture)


def ask(socket, message):
    socket.send(message if isinstance(message, bytes) else json.dumps(message))
    return json.loads(socket.recv(60))


def write_camera(path, performance, size=(640, 360)):
    """Chromium plays this file in a loop, from its start each time that the camera is turned on."""
    side, margin = size[1], (size[0] - size[1]) // 2
    with path.open("wb") as file:
        for picture in pictures(performance):
            square = np.asarray(Image.fromarray(picture).resize((side, side), Image.Resampling.BILINEAR))
            file.write(jpeg(np.pad(square, [(0, 0), (margin, margin), (0, 0)], "edge")))


@contextmanager
def browsing(camera, allowed=True, **context):
    """A page, and a list of its errors and of its requests that left this machine."""
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    flags += ["--use-fake-ui-for-media-stream" + "=deny" * (not allowed), "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, faults = browser.new_page(**{"viewport": {"width": 1280, "height": 760}} | context), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda r: urlsplit(r.url).hostname in ("127.0.0.1", None) or faults.append(r.url))
        yield page, faults
        browser.close()
