"""Word error rate on a manifest's test videos, re-staged as television, calls and edited footage have them.

    python benchmarks/footage.py MODEL MANIFEST WORK_DIRECTORY PRESENTER_VIDEO... [--rows 20] [--only NAME...]

The test videos should be about 480×360. Each presenter video shows one other person who gestures or signs.
"""

import argparse
from itertools import cycle, pairwise
from pathlib import Path

import cv2
import numpy as np

import signscribe
from signscribe.core.types import Clip
from signscribe.corpus.manifest import read_manifest
from signscribe.media import read_frames, write_video
from signscribe.scoring import Errors, align

RATE = 30


def read_images(path, size=None):
    images = (frame.pixels() for frame in read_frames(Clip(path)))
    return [resize(image, size) if size else image for image in images]


def resize(image, size):
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def overlay(background, image, size):
    result = background.copy()
    result[-size[1] - 12 : -12, -size[0] - 12 : -12] = resize(image, size)
    return result


def interlace(signer, _):
    for earlier, later in pairwise(signer):
        woven = resize(earlier, (768, 576))
        woven[1::2] = resize(later, (768, 576))[1::2]
        yield woven


def take_turns(signer, presenter):
    """A smaller copy of the signer waits on the right, and then signs the same sentence."""
    second = [np.pad(resize(image, (360, 270)), ((90, 0), (60, 60), (0, 0)), "edge") for image in signer]
    first, rest = [resize(image, (480, 360)) for image in signer], resize(signer[0], (480, 360))
    yield from (np.hstack([image, second[0]]) for image in first)
    yield from (np.hstack([rest, image]) for image in second)


def cut_to_signer(signer, presenter):
    yield from [presenter[0]] * RATE
    yield from (np.pad(resize(image, (560, 420)), ((120, 0), (380, 20), (0, 0))) for image in signer)


def backlight(signer, _):
    return (np.pad(image // 12, ((0, 0), (0, 160), (0, 0)), constant_values=255) for image in signer)


STAGINGS = {
    "plain": lambda signer, _: signer,
    "inset": lambda signer, presenter: (overlay(presenter[0], image, (320, 240)) for image in signer),
    "small-inset": lambda signer, presenter: (overlay(presenter[0], image, (240, 180)) for image in signer),
    "late-inset": lambda signer, presenter: (
        [presenter[0]] * 2 * RATE + [overlay(presenter[0], image, (320, 240)) for image in signer]
    ),
    "gesturing-presenter": lambda signer, presenter: (
        overlay(background, image, (320, 240))
        for background, image in zip(cycle([presenter[0]] * 4 * RATE + presenter), signer, strict=False)
    ),
    "cut": cut_to_signer,
    "turns": take_turns,
    "dark": lambda signer, _: (image // 14 for image in signer),
    "backlit": backlight,
    "sideways": lambda signer, _: (np.ascontiguousarray(np.rot90(image)) for image in signer),
    "interlaced": interlace,
    "half-speed": lambda signer, _: (image for image in signer for _ in range(2)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("manifest", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("presenters", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=STAGINGS, default=list(STAGINGS))
    arguments = parser.parse_args()
    model = signscribe.load(arguments.model)
    samples = read_manifest(arguments.manifest, ("test",)).samples[: arguments.rows]
    print("| Footage | WER % | Words |\n|---|---|---|")
    for name in arguments.only:
        paths = [arguments.work_directory / name / sample.clip.path.name for sample in samples]
        for sample, path, presenter in zip(samples, paths, cycle(arguments.presenters), strict=False):
            if not path.exists():
                images = STAGINGS[name](read_images(sample.clip.path), read_images(presenter, (960, 540)))
                write_video(path, images, RATE)
        errors = Errors()
        for sample, transcript in zip(samples, model.transcribe_all(paths), strict=True):
            errors += Errors.of(align(sample.glosses * (2 if name == "turns" else 1), transcript.glosses))
        print(f"| {name} | {errors.wer:.1f} | {errors.words} |", flush=True)


if __name__ == "__main__":
    main()
