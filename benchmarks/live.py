"""Measure `live` and long recordings on drawn signing: live.py MODEL

MODEL is the demo's. Use an idle machine.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from speed import OURS, timed
from trials import widened

from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIDE, SIGNERS, perform
from signscribe.demo.signs import SIGNS
from signscribe.formats.pose import write_pose
from signscribe.media import write_video
from signscribe.scoring import Errors, align

STREAM = """
import sys, signscribe
from pathlib import Path
from signscribe.formats.pose import read_pose
xy, stream = read_pose(Path(sys.argv[2])).xy[:, 0], signscribe.load(sys.argv[1]).stream()
for index in range(int(sys.argv[3]) * 1800):
    stream.push(xy[index % len(xy)], index / 30)
"""


def sentences(count):
    rng = random.Random(7)
    return [perform(rng.sample(list(SIGNS), 4), SIGNERS["fern"], seed, rest=1.0) for seed in range(count)]


def live(model, scratch):
    """A gloss's delay is from its sign's true end to the line that first shows it, on the wall clock."""
    performances, truth, clock = sentences(10), [], 0.0
    for one in performances:
        truth += [(sign.gloss, clock + sign.end) for sign in one.signs]
        clock += len(one.landmarks) / 30
    write_video(file := scratch / "720p.mp4", widened(p for one in performances for p in pictures(one)), 30)
    process = subprocess.Popen([*OURS, "live", model, "--source", file, "--json"], stdout=subprocess.PIPE)
    lines = [(time.perf_counter(), json.loads(line)) for line in process.stdout]
    usage = os.wait4(process.pid, 0)[2]
    # The stream's clock started when the quickest of its updates says that it did.
    began = min(arrived - update["time"] for arrived, update in lines)
    final, shown = [], {}
    for arrived, update in lines:
        final += [sign["gloss"] for sign in update["final"]]
        for place, gloss in enumerate([*final, *(sign["gloss"] for sign in update["provisional"])]):
            shown.setdefault((place, gloss), arrived - began)
    said, delays, places = [gloss for gloss, _ in truth], [], [0, 0]
    for expected, found in align(said, final):
        delays += [shown[places[1], found] - truth[places[0]][1]] if expected == found else []
        places = [places[0] + bool(expected), places[1] + bool(found)]
    print(
        f"live: {(usage.ru_utime + usage.ru_stime) / clock:.2f} cores over {clock:.0f} s, start included.",
        f"WER {Errors.of(align(said, final)).wer:.1f}. Delay: median {np.median(delays) * 1000:.0f} ms,",
        f"worst {max(delays) * 1000:.0f} ms.",
    )


def long(model, scratch):
    xy = np.concatenate([one.landmarks for one in sentences(10)])
    seen = ~np.isnan(xy[..., :1])
    landmarks = np.concatenate([np.nan_to_num(xy), 0 * seen, seen], -1, dtype=np.float32)
    write_pose(pose := scratch / "a.pose", landmarks, 30, (SIDE, SIDE))
    for minutes in (6, 60):
        seconds, memory = timed([sys.executable, "-c", STREAM, model, pose, str(minutes)], 1)
        print(f"{minutes} minutes, a frame at a time: {seconds / minutes:.1f} s a minute, {memory:.0f} MB")


def repeated(source, target, seconds):
    with av.open(target, "w") as out:
        stream, clock = None, 0
        while True:
            with av.open(source) as piece:
                stream = stream or out.add_stream_from_template(piece.streams.video[0])
                for packet in (packet for packet in piece.demux() if packet.size):
                    if (clock + packet.pts) * packet.time_base >= seconds:
                        return target
                    packet.pts, packet.dts, packet.stream = clock + packet.pts, clock + packet.dts, stream
                    end = packet.pts + packet.duration
                    out.mux(packet)
                clock = end


def video(model, scratch):
    write_video(scratch / "a.mp4", (picture for one in sentences(10) for picture in pictures(one)), 30)
    for minutes in (6, 60):
        recording = repeated(scratch / "a.mp4", scratch / f"{minutes}.mp4", minutes * 60)
        seconds, memory = timed([*OURS, "transcribe", model, recording], 1)
        print(
            f"{minutes} minutes of video, `transcribe`: {seconds / minutes:.1f} s a minute, {memory:.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--only", choices=["live", "long", "video"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (long, video, live):
            if arguments.only in (None, part.__name__):
                part(arguments.model, Path(scratch))


if __name__ == "__main__":
    main()
