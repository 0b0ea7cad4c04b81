"""A drawn corpus of PHOENIX-2014's size: scale.py TABLES WORK {learn,grow,search}

TABLES is the folder with train.corpus.csv and dev.corpus.csv. Their real sentences are performed as
landmarks, with an invented sign for each gloss and a drawn signer for each real one.

learn: train the default recipe, and score the dev sentences as test rows.
grow: time and peak memory of one pass over the corpus, and over ten times as many rows.
search: the share of transcription that the learned model's beam search takes, on drawn 720p video.
"""

import argparse
import csv
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from speed import OURS, timed
from trials import read, widened, write

import signscribe
from signscribe.core.types import Clip
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIDE, SIGNERS, perform
from signscribe.demo.signs import invented
from signscribe.features.landmarks.weights import weights_folder
from signscribe.formats.pose import write_pose
from signscribe.media import write_video

RATE, JITTER = 25, 1.0
"""Frames a second, and pixels of tracking noise."""


def performances(tables, split):
    with (tables / f"{split}.corpus.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="|"))
    for number, row in enumerate(rows):
        glosses, person = row["annotation"].split(), int(row["signer"][-2:])
        signer = list(SIGNERS.values())[person % len(SIGNERS)]
        signer = replace(signer, speed=1.5 + 0.05 * person, width=signer.width + person)
        lexicon = {gloss: invented(np.random.default_rng(list(gloss.encode()))) for gloss in glosses}
        yield row, perform(glosses, signer, number + 10**6 * (split == "dev"), RATE, 0.2, lexicon)


def corpus(tables, work):
    if (manifest := work / "corpus.csv").exists():
        return manifest
    rng, rows, frames = np.random.default_rng(0), [], 0
    for table, split in (("train", "train"), ("dev", "test")):
        for row, performance in performances(tables, table):
            xy = performance.landmarks + rng.normal(0, JITTER, performance.landmarks.shape)
            path, ones = work / split / f"{row['id']}.pose", np.ones_like(xy[..., :1])
            write_pose(path, np.concatenate([xy, 0 * ones, ones], -1, dtype=np.float32), RATE, (SIDE, SIDE))
            rows.append({"path": path, "glosses": row["annotation"], "signer": row["signer"], "split": split})
            frames += len(xy) * (split == "train")
    print(f"{frames:,} training frames")
    return write(manifest, rows)


def learn(tables, work):
    manifest = corpus(tables, work)
    seconds, memory = timed([*OURS, "train", manifest, "--out", work / "model", "--resume"], 1)
    report = signscribe.evaluate(work / "model", manifest)
    print(f"Training: {seconds:.0f} s, {memory:.0f} MB. WER {report.wer:.1f} on {report.overall.words} words")


def grow(tables, work):
    """Copies differ in their span, so each is measured and cached as a clip of its own."""
    rows = [row for row in read(corpus(tables, work)) if row["split"] == "train"]
    for copies in (1, 10):
        many = [row | {"end": 1000 + copy} for copy in range(copies) for row in rows]
        manifest = write(work / f"times-{copies}.csv", many)
        reading = timed([*OURS, "check", manifest], 1)
        train = [
            *OURS,
            "train",
            manifest,
            "--out",
            work / "pass",
            "--overwrite",
            "--set",
            "training.epochs=1",
        ]
        for name, (seconds, memory) in {"Reading": reading, "One pass": timed(train, 1)}.items():
            print(f"{len(many):,} rows | {name} | {seconds:.0f} s | {memory:.0f} MB", flush=True)


def search(tables, work):
    model, videos = signscribe.load(work / "model"), []
    for (row, performance), _ in zip(performances(tables, "dev"), range(20), strict=False):
        videos.append(work / "videos" / f"{row['id']}.mp4")
        if not videos[-1].exists():
            write_video(videos[-1], widened(pictures(performance)), RATE)
    started = time.process_time()
    features = [model.extractor.measure(Clip(video)) for video in videos]
    scores = [model.scores(one) for one in features]
    measured = time.process_time()
    for one, both in zip(features, scores, strict=True):
        list(model.readings(one, *both))
    ended = time.process_time()
    print(f"Search: {ended - measured:.2f} of {ended - started:.1f} processor seconds")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("what", choices=["learn", "grow", "search"])
    arguments = parser.parse_args()
    os.environ["SIGNSCRIBE_WEIGHTS"] = os.fspath(weights_folder())
    os.environ["SIGNSCRIBE_CACHE"] = os.fspath(arguments.work / "cache")
    globals()[arguments.what](arguments.tables, arguments.work.resolve())
