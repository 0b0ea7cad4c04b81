"""Makes test inputs, and runs the command."""

import csv
import io
import os
import random
import struct
import subprocess
import sys
from fractions import Fraction
from xml.sax.saxutils import escape, quoteattr

import av
import numpy as np
from pose_format import PoseHeader
from pose_format.pose_header import PoseHeaderDimensions
from pose_format.utils.openpose import OpenPose_Components

from signscribe.core import points
from signscribe.core.types import Features
from signscribe.demo.motion import SIDE, SIGNERS, perform
from signscribe.demo.signs import SIGNS
from signscribe.features.landmarks.tracker import Tracker
from signscribe.formats.elan.reading import read_document, read_tiers
from signscribe.formats.pose import write_pose
from signscribe.scoring import Errors, align

# Some of the drawn signs go by names that have broken other systems.
RENAMED = {"DEMI": "谢谢", "FONA": "ÄRGER", "HUPA": "مرحبا", "SOKI": "[bold]=A,1"}
SENTENCE = ("DEMI", "HUPA", "FONA", "LUNI")
QUICK = {"training.steps": 16, "network.width": 16, "network.blocks": 1, "training.batch_size": 4}
VIDEO = 'MEDIA_URL="file:///D:/gone/talk.mp4" MIME_TYPE="video/mp4"'
GLOSSES = {"DEMI": (230, 40, 40), "HUPA": (40, 230, 40), "FONA": (40, 40, 230)}
DETECTOR = {
    "pretrained.frames": "none",
    "hands.network": {"backbone": "test_resnet", "size": 64, "width": 32},
    "hands.steps": 150,
    "hands.learning_rate": 0.005,
}
# Python's audit hook sees every name lookup and connection, from any thread, and every new process.
OFFLINE = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "os.fork"):
        os.write(2, f"NETWORK {event} {arguments}".encode())
        os._exit(70)
sys.addaudithook(watch)
import atexit
atexit.register(lambda: "openvino_telemetry" in sys.modules and os._exit(71))
"""


def count_errors(reference, hypothesis):
    return Errors.of(align(reference, hypothesis))


def named(signs):
    return [RENAMED.get(sign, sign) for sign in signs]


def save_landmarks(path, xy, rate=30):
    """Write (frames, points, 2), with NaN for missing, as a .pose file."""
    seen = ~np.isnan(xy[..., :1])
    write_pose(
        path, np.concatenate([np.nan_to_num(xy), 0 * seen, seen], -1, dtype=np.float32), rate, (SIDE, SIDE)
    )
    return path


def pose_header(components, version):
    buffer = io.BytesIO()
    PoseHeader(0.2, PoseHeaderDimensions(480, 480), components).write(buffer)
    return struct.pack("<f", version) + buffer.getvalue()[4:]


def as_openpose(path, *people):
    """Version 0, with the hands and arms of each person's landmarks."""
    body = [
        points.BODY_NAMES.index(f"{side}_{joint}")
        for side in ("RIGHT", "LEFT")
        for joint in ("SHOULDER", "ELBOW", "WRIST")
    ]
    content = pose_header(OpenPose_Components, 0) + struct.pack("<HH", 30, len(people[0]))
    for frame in zip(*people, strict=True):
        content += struct.pack("<H", len(frame))
        for xy in frame:
            theirs = np.full((137, 2), np.nan)
            theirs[0], theirs[2:8], theirs[95:] = xy[points.NOSE], xy[body], xy[points.HANDS]
            content += b"\0\0" + np.c_[np.nan_to_num(theirs), ~np.isnan(theirs[:, 0])].astype("<f4").tobytes()
    path.write_bytes(content)
    return path


def as_features(xy, rate=30):
    return Features(np.asarray(xy, np.float32), np.arange(len(xy)) / rate, len(xy) / rate)


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def tracked(frames, rate=30, **options):
    """What the extractor finds in pictures, as (frames, points, 2) with NaN for missing."""
    tracker = Tracker(**options)
    selections = [one for index, frame in enumerate(frames) for one in tracker.push(index / rate, frame)]
    return np.array([landmarks[:, :2] for _, landmarks in selections + tracker.flush()])


def write_pose_corpus(folder, sentences):
    """True landmarks of the drawn signers; fern's are the test rows."""
    rng, rows = random.Random(0), [("path", "glosses", "signer", "split")]
    for name, signer in SIGNERS.items():
        for number in range(sentences):
            signs = rng.sample(list(SIGNS), rng.randint(3, 5))
            path = folder / f"{name}-{number}.pose"
            save_landmarks(path, perform(signs, signer, len(rows)).landmarks)
            rows.append((path.name, " ".join(named(signs)), name, "test" if name == "fern" else "train"))
    return write_rows(folder / "corpus.csv", rows)


def encode(path, pictures, times=None, codec="libx264", rate=30, prepare=None, **container_options):
    """Write a video whose frames show at these times. `prepare` may change the stream first."""
    times = np.arange(len(pictures)) / rate if times is None else times
    unit = 1 / Fraction(rate) if path.suffix in (".avi", ".h264") else Fraction(1, 90000)
    with av.open(os.fspath(path), "w", container_options=container_options) as container:
        fast = {"libx264": {"preset": "veryfast"}, "libvpx": {"deadline": "realtime", "b": "4M"}}
        stream = container.add_stream(codec, rate, options=fast.get(codec, {}))
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.codec_context.time_base = unit
        if prepare:
            prepare(stream)
        for time, picture in zip(times, pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = round(time / unit), unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def film(path, glosses, still=0):
    """At 10 frames a second, each gloss is a square of its colour for 1.2 s, after 0.4 s of grey."""
    pictures = np.full((16 * len(glosses) + 4, 32, 32, 3), 120, np.uint8)
    for place, gloss in enumerate(glosses):
        pictures[16 * place + 4 : 16 * place + 16, 4:28, 4:28] = GLOSSES[gloss]
    return encode(path, np.pad(pictures, [(still, still), (0, 0), (0, 0), (0, 0)], "edge"), rate=10)


def write_squares(folder, name="boxes"):
    """Pictures like `film`'s, with their squares as the boxes of hands."""
    rng, rows = np.random.default_rng(0), [("path", "xmin", "ymin", "xmax", "ymax", "split")]
    pictures = np.full((18, 32, 32, 3), 120, np.uint8)
    for number, picture in enumerate(pictures):
        side = rng.integers(10, 26)
        left, top = rng.integers(0, 33 - side, 2)
        picture[top : top + side, left : left + side] = list(GLOSSES.values())[number % 3]
        split = "train" if number < 12 else "test"
        rows.append((f"{name}/frame{number}.png", left, top, left + side, top + side, split))
    save_frames(folder / name, pictures)
    return write_rows(folder / f"{name}.csv", rows)


def save_frames(folder, pictures):
    folder.mkdir()
    for index, picture in enumerate(pictures):
        av.VideoFrame.from_ndarray(picture, format="rgb24").save(folder / f"frame{index}.png")
    return folder


def eaf(path, tiers, media=(VIDEO,), extra=""):
    """`tiers` has (start, end, text) in ms, by name or by name and participant. A str is a slot's name."""
    slots, body = {}, ""
    for key, annotations in tiers.items():
        name, participant = (key, "") if isinstance(key, str) else key
        body += f'<TIER TIER_ID={quoteattr(name)} PARTICIPANT="{participant}" LINGUISTIC_TYPE_REF="t">'
        for *times, text in annotations:
            slots |= {time: "" if isinstance(time, str) else f'TIME_VALUE="{time}"' for time in times}
            body += (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{body.count("<ANNOTATION>") + 1}" '
                f'TIME_SLOT_REF1="ts{times[0]}" TIME_SLOT_REF2="ts{times[1]}">'
                f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body += "</TIER>"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?><!-- mine -->'
        '<ANNOTATION_DOCUMENT AUTHOR="" DATE="2020-01-01T00:00:00" VERSION="3.0"><HEADER>'
        + "".join(f"<MEDIA_DESCRIPTOR {link}/>" for link in media)
        + "</HEADER><TIME_ORDER>"
        + "".join(f'<TIME_SLOT TIME_SLOT_ID="ts{name}" {value}/>' for name, value in slots.items())
        + f'</TIME_ORDER>{body}{extra}<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="t"/></ANNOTATION_DOCUMENT>',
        encoding="utf-8",
    )
    return path


def tiers_of(path):
    return {tier.name: tier.annotations for tier in read_tiers(path, read_document(path))}


def command(*arguments, before="", env=None, cwd=None):
    """Run `signscribe` in a new process, after the Python statements in `before`."""
    return subprocess.run(
        [sys.executable, "-c", f"{before}\nfrom signscribe.cli import main\nmain()", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=900,
    )
