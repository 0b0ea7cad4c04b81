"""Measure the studio beside the library and the command: studio.py MODEL VIDEO...

MODEL is the demo's. It needs Chromium, and an idle machine.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from live import sentences
from speed import OURS, timed

import signscribe
from signscribe.core.parallel import cores
from signscribe.core.types import Clip
from signscribe.media import read_frames

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from studio_helpers import ask, browsing, frame_message, serving, write_camera

# Notes when each frame was captured, and when the page was next painted after its answer.
WATCH = """
window.delays = [];
const request = HTMLVideoElement.prototype.requestVideoFrameCallback;
HTMLVideoElement.prototype.requestVideoFrameCallback = function (callback) {
  request.call(this, (now, frame) => { window.first ??= frame.captureTime; callback(now, frame); });
};
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => {
      const { time } = JSON.parse(data);
      if (time > 2) requestAnimationFrame(() => delays.push(performance.now() - first - 1000 * time));
    });
  }
};
"""
FRAMES = """async (action) => {
  const timeline = document.getElementById("timeline"), gaps = [];
  for (let n = 0, last = await new Promise(requestAnimationFrame); n < 300; n++) {
    if (action === "scroll") timeline.scrollLeft += 2000;
    else timeline.dispatchEvent(new KeyboardEvent("keydown", { key: n % 2 ? "l" : "k" }));
    gaps.push(-last + (last = await new Promise(requestAnimationFrame)));
  }
  return gaps;
}"""


def spread(milliseconds):
    return "median {:.0f} ms, 95% within {:.0f} ms".format(*np.percentile(milliseconds, [50, 95]))


def live(served, model, camera, seconds=30):
    stream, spent = signscribe.load(model).stream(), []
    for number, frame in enumerate(read_frames(Clip(camera, fps=30))):
        if number % 2 == 0:
            pixels, began = frame.pixels(), time.perf_counter()
            stream.push(pixels, frame.time)
            spent.append((time.perf_counter() - began) * 1000)
    print(f"The library, from a frame to its glosses: {spread(spent[30:])}")
    with browsing(camera) as (page, _):
        page.add_init_script(WATCH)
        page.goto(served.get_page_url("live"))
        page.click("#live-start")
        page.locator("#captions span").first.wait_for()
        page.evaluate("delays.length = 0")
        page.wait_for_timeout(seconds * 1000)
        delays = page.evaluate("delays")
    print(f"The page, from capture to paint: {spread(delays)}; {len(delays) / seconds:.1f} frames/s of 15")


def streams(served, camera):
    frames = list(read_frames(Clip(camera, fps=30)))[::2]
    messages = [(frame.time, frame_message(frame.time, frame.pixels())) for frame in frames]

    def follow(number):
        with served.socket() as socket:
            socket.recv()
            began, delays, signs = time.perf_counter() + number / 60, [], []
            for seconds, message in messages:
                time.sleep(max(0, began + seconds - time.perf_counter()))
                signs += ask(socket, message)["final"]
                delays.append((time.perf_counter() - began - seconds) * 1000)
            return delays, signs + ask(socket, {"finish": True})["final"]

    alone = follow(0)
    with ThreadPoolExecutor(4) as pool:
        delays, signs = zip(*pool.map(follow, range(4)), strict=True)
    print(f"One stream: {spread(alone[0])}. Four: {spread(delays)}. Same signs: {signs == (alone[1],) * 4}")


def files(served, model, videos):
    def send(video):
        served.api.post("transcribe", content=video.read_bytes()).raise_for_status()

    for name, chosen in (
        ("All videos", videos),
        ("The largest", [max(videos, key=lambda v: v.stat().st_size)]),
    ):
        print(f"{name}: the command {timed([*OURS, 'transcribe', model, *chosen], 3)[0]:.2f} s", end="")
        for requests in (1, cores() + 1)[: len(chosen)]:
            began = time.perf_counter()
            with ThreadPoolExecutor(requests) as pool:
                list(pool.map(send, chosen))
            print(f"; the API, {requests} at a time, {time.perf_counter() - began:.2f} s", end="")
        print()


def timeline(served, video, camera):
    name = served.upload(video).json()["video"]
    review = served.review(name)
    review |= {
        "seconds": 3500,
        "signs": [{"gloss": f"G{n}", "start": n * 0.7, "end": n * 0.7 + 0.6} for n in range(5000)],
    }
    (served.workspace / "reviews" / f"{name}.json").write_text(json.dumps(review))
    with browsing(camera) as (page, _):
        page.goto(served.get_page_url(f"review/{name.replace('/', '%2F')}"))
        page.locator(".block").first.wait_for()
        for action in ("scroll", "edit"):
            print(f"5,000 glosses, {action} in each frame: {spread(page.evaluate(FRAMES, action))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch, "workspace")) as served:
        shutil.copytree(arguments.model, served.workspace / "model")
        camera, part = Path(scratch, "camera.mjpeg"), Path(scratch, "part")
        with camera.open("wb") as file:
            for performance in sentences(2):
                write_camera(part, performance, (1280, 720))
                file.write(part.read_bytes())
        live(served, arguments.model, camera)
        streams(served, camera)
        files(served, arguments.model, arguments.videos)
        timeline(served, arguments.videos[0], camera)


if __name__ == "__main__":
    main()
