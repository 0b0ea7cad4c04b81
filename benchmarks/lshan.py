"""LS-HAN's stages. Use an idle machine.

lshan.py david FOLDER          the tracker's error and speed on david.webm, with the boxes in david.txt
lshan.py gaps VIDEO...         how often a hand is kept while detections are withheld
lshan.py full CORPUS BOXES DETECTOR
                               one step of each stage at full size, then save, load and transcribe
lshan.py speed MODEL VIDEO...  transcription through the command and Python, beside MediaPipe Holistic
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from pictures import warm
from speed import HERE, OURS, timed

import signscribe
from signscribe.core.types import Clip
from signscribe.corpus.manifest import read_manifest
from signscribe.features.hands.compressive import CompressiveTracker
from signscribe.features.hands.finding import HandFinder, without_face
from signscribe.features.hands.following import Sighting, follow
from signscribe.features.pictures.framing import Framer
from signscribe.media import read_frames

GIVEN, WITHHELD = 4, 12


def centre_errors(found, truth):
    return np.linalg.norm((found - truth).reshape(*found.shape[:-1], 2, 2).mean(-2), axis=-1)


def david(folder):
    truth = np.loadtxt(folder / "david.txt", delimiter=",")
    truth = np.hstack([truth[:, :2], truth[:, :2] + truth[:, 2:]]) - 1
    frames = list(read_frames(Clip(folder / "david.webm")))[299:]
    first, *later = (cv2.cvtColor(frame.pixels(), cv2.COLOR_RGB2GRAY) for frame in frames)
    print("| Seed | Median centre error, px | Frames/s |\n|---|---|---|")
    for seed in range(10):
        started, tracker = time.perf_counter(), CompressiveTracker(first, truth[0], seed)
        found = np.array([tracker.push(grey) for grey in later])
        rate = len(later) / (time.perf_counter() - started)
        print(f"| {seed} | {np.median(centre_errors(found, truth[1:])):.1f} | {rate:.0f} |")


def gaps(*videos):
    """The landmark extractor's boxes stand in for detections, and for the truth where those are withheld."""
    kept = {"tracked": [], "left where it last was": []}
    for video in videos:
        truth = HandFinder(without_face(120))(Clip(video)).values
        frames = [frame.pixels() for frame in read_frames(Clip(video))]
        scale = min(1, 320 / max(Framer("largest")(0, frames[0]).shape))
        for start in range(GIVEN - 1, len(frames) - WITHHELD, GIVEN + WITHHELD):
            boxes = truth[start : start + WITHHELD + 1]
            boxes = boxes[:, ~np.isnan(boxes).any((0, 2))]
            seen = [Sighting(frames[start + n], at[: 2 * (n == 0)], 0, scale) for n, at in enumerate(boxes)]
            found = follow(seen)
            for hand in boxes.transpose(1, 0, 2):
                own = found[:, np.nanargmin(centre_errors(found[0], hand[0]))]
                half = (hand[1:, 2:] - hand[1:, :2]).max(-1) / 2
                kept["tracked"] += list(centre_errors(own, hand)[1:] < half)
                kept["left where it last was"] += list(centre_errors(hand, hand[0])[1:] < half)
    for name, frames in kept.items():
        print(f"A box {name} is within half a hand in {np.mean(frames):.0%} of {len(frames)} cases")


def full(corpus, boxes, detector, device="cpu"):
    """The detector starts from a trained one, since after one step it would find no hands to go on with."""
    steps = (
        "hands.steps",
        "pretrain.aligner_steps",
        "pretrain.steps",
        "pretrain.batch_size",
        "training.steps",
    )
    settings = [f"--set={name}=1" for name in steps] + [f"--set=hands.boxes={boxes}", f"--device={device}"]
    settings.append(f"--set=hands.detector={detector}")
    clip = read_manifest(corpus).samples[0].clip
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model"
        seconds, memory = timed([*OURS, "train", corpus, "--out", model, "--recipe=lshan", *settings], 1)
        size = sum(file.stat().st_size for file in model.iterdir()) / 2**30
        print(f"Training took {seconds:.0f} s and {memory:.0f} MB. The model has {size:.1f} GB.", flush=True)
        started = time.perf_counter()
        loaded = signscribe.load(model, device)
        ready = time.perf_counter()
        transcript = loaded.transcribe(clip.path, start=clip.start, end=clip.end)
        print(f"Loading took {ready - started:.0f} s, and {len(transcript.labels)} clips", end=" ")
        print(f"{time.perf_counter() - ready:.0f} s, for {len(transcript)} glosses. {transcript.note}")


def speed(model, *videos):
    frames = sum(1 for video in videos for _ in read_frames(Clip(video)))
    seconds, memory = timed([*OURS, "transcribe", model, *videos], 1)
    rows = {
        f"`transcribe` ({memory:.0f} MB)": seconds,
        "Python, loaded": warm(signscribe.load(model), videos),
    }
    with tempfile.TemporaryDirectory() as scratch:
        peer, _ = timed([HERE.parent / ".venv-peer/bin/python", HERE / "holistic.py", scratch, *videos], 1)
    print(f"| {frames} frames | Frames/s | × Holistic |\n|---|---|---|")
    for name, seconds in {"MediaPipe Holistic": peer, **rows}.items():
        print(f"| {name} | {frames / seconds:.0f} | {peer / seconds:.1f} |")


def main():
    commands = {command.__name__: command for command in (david, gaps, full, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--device", help="for full")
    arguments = parser.parse_args()
    commands[arguments.command](*arguments.paths, **{"device": arguments.device} if arguments.device else {})


if __name__ == "__main__":
    main()
