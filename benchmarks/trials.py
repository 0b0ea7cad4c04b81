"""The manifests that accuracy.py makes for itself. Each seed chooses other rows."""

import csv
import random
from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np

from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform
from signscribe.demo.signs import LETTERS, SIGNS
from signscribe.media import write_video

WORST = "copycat/unseen-signer3.csv"


def read(manifest):
    with manifest.open(encoding="utf-8", newline="") as file:
        return [row | {"path": manifest.parent.resolve() / row["path"]} for row in csv.DictReader(file)]


def write(manifest, rows):
    manifest.parent.mkdir(parents=True, exist_ok=True)
    with manifest.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return manifest


def one_example(manifest, rng):
    """One clip of each sign, all by one signer."""
    rows, takes = read(manifest), defaultdict(list)
    signer = rng.choice(sorted({row["signer"] for row in rows if row["split"] == "train"}))
    for row in rows:
        if (row["split"], row["signer"]) == ("train", signer):
            takes[row["glosses"]].append(row)
    return [*map(rng.choice, takes.values()), *(row for row in rows if row["split"] == "test")]


def withheld(manifest, rng):
    """A third of the signs are left out of the training rows."""
    rows = read(manifest)
    signs = sorted({row["glosses"] for row in rows if row["split"] == "train"})
    unknown = rng.sample(signs, len(signs) // 3)
    return [row for row in rows if row["split"] == "test" or row["glosses"] not in unknown]


def adaptation(manifest, rng):
    """20 of the test signer's sentences to train on, and their others to test on."""
    rows = [row for row in read(manifest) if row["split"] == "test"]
    rng.shuffle(rows)
    return [row | {"split": "train"} for row in rows[:20]] + rows[20:]


def widened(frames):
    """Drawn pictures at 1280×720."""
    return (np.pad(cv2.resize(frame, (720, 720)), [(0, 0), (280, 280), (0, 0)], "edge") for frame in frames)


def quick(folder):
    """At 720p: sentences whose shortest signs take 0.2 s, half of them spelled in seven drawn letters."""
    rng, tested = random.Random(0), list(SIGNERS)[-1]
    rows = []
    for name, signer in SIGNERS.items():
        for number in range(60 if name == tested else 16):
            glosses = rng.sample(list(LETTERS if number % 2 else SIGNS), 4)
            path, split = folder.resolve() / f"{name}-{number}.mp4", "test" if name == tested else "train"
            rows.append({"path": path, "glosses": " ".join(glosses), "signer": name, "split": split})
            if not path.exists():
                write_video(
                    path, widened(pictures(perform(glosses, replace(signer, speed=2.35), len(rows)))), 30
                )
    return rows


def drawn(folder):
    """Videos: one take of each sign by five signers, and 60 sentences by the sixth."""
    rng, (*trained, tested) = random.Random(0), SIGNERS
    rows = [{"glosses": sign, "signer": name, "split": "train"} for name in trained for sign in SIGNS]
    sentences = (" ".join(rng.choices(list(SIGNS), k=rng.randint(3, 5))) for _ in range(60))
    rows += [{"glosses": glosses, "signer": tested, "split": "test"} for glosses in sentences]
    for number, row in enumerate(rows):
        row["path"] = folder.resolve() / f"{number}.mp4"
        if not row["path"].exists():
            write_video(
                row["path"], pictures(perform(row["glosses"].split(), SIGNERS[row["signer"]], number)), 30
            )
    return rows


TRIALS = {
    "hzj-one-example": lambda data, work, rng: one_example(data / "hzj-colours/dictionary.csv", rng),
    "isl-one-example": lambda data, work, rng: one_example(data / "isl-emergency/dictionary.csv", rng),
    "hzj-unknown": lambda data, work, rng: withheld(data / "hzj-colours/dictionary.csv", rng),
    "drawn-dictionary": lambda data, work, rng: drawn(work / "drawn"),
    "drawn-quick": lambda data, work, rng: quick(work / "quick"),
    "copycat-adapted": lambda data, work, rng: adaptation(data / WORST, rng),
}


def trial(name, data, work, seed):
    """Its manifest, and the name of the model that it starts from, if any."""
    if name not in TRIALS:
        return data / name, None
    manifest = write(work / f"{name}-{seed}.csv", TRIALS[name](data, work, random.Random(seed)))
    return manifest, WORST if name == "copycat-adapted" else None
