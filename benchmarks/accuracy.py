"""Train and evaluate a recipe: accuracy.py DATA [NAME...] [--recipe NAME] [--seeds 0 1 2]

DATA is the folder that the evaluation data was unpacked into. A NAME is a manifest in it, or one that
trials.py makes. Each run is timed as a whole process, so use an idle machine. A run's figures are kept
beside its model, and it is not repeated: delete both to measure again.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from trials import TRIALS, trial

import signscribe
from signscribe.corpus.manifest import read_manifest
from signscribe.decoding.language import LanguageModel
from signscribe.features.landmarks.weights import weights_folder
from signscribe.recognizer.ctc import CtcRecognizer
from signscribe.scoring import Errors, align

FOLDS = [f"copycat/unseen-signer{number}.csv" for number in range(1, 6)]
OTHERS = [
    "copycat/unseen-sentences.csv",
    "boston104/corpus.csv",
    "hzj-colours/dictionary.csv",
    "isl-emergency/dictionary.csv",
]


def boundary_error(model, report, file):
    """The median distance of `align`'s starts and ends from the marked ones, in ms."""
    marked = {}
    with file.open(encoding="utf-8", newline="") as rows:
        for row in csv.DictReader(rows):
            marked.setdefault(row["path"], []).append((float(row["start"]), float(row["end"])))
    errors = [
        np.subtract([(s.start, s.end) for s in model.align(one.clip.path, one.glosses)], marked[one.id])
        for one, _ in report.sentences
        if all(gloss in model.vocabulary for gloss in one.glosses)
    ]
    return np.median(np.abs(np.concatenate(errors))) * 1000


def calibration_error(report):
    """Over ten bins of equal width, how far the mean confidence is from the share of right glosses."""
    right, sure = [], []
    for sample, found in report.sentences:
        right += [truth == gloss for truth, gloss in align(sample.glosses, found.glosses) if gloss]
        sure += [sign.confidence for sign in found]
    bins = (np.array(sure) * 10).astype(int).clip(max=9)
    return np.abs(np.bincount(bins, np.subtract(sure, right))).sum() / len(sure)


def mistaken(model, report):
    """The percentage of signs outside the vocabulary that get a gloss with a confidence of 0.5 or more."""
    sure = []
    for sample, found in report.sentences:
        signs = iter(found)
        for truth, gloss in align(sample.glosses, found.glosses):
            confidence = next(signs).confidence if gloss else 0
            sure += [confidence >= 0.5] if truth and truth not in model.vocabulary else []
    return 100 * np.mean(sure)


def every_frame(model, report):
    """The WER if `extract` first measures every frame, and skips nothing."""
    with tempfile.TemporaryDirectory() as folder:
        poses = ((one, signscribe.extract(one.clip.path, folder)) for one, _ in report.sentences)
        return sum(
            (Errors.of(align(one.glosses, model.transcribe(pose).glosses)) for one, pose in poses), Errors()
        ).wer


def measure(folder, manifest, origin):
    model = signscribe.load(folder)
    plain = report = signscribe.evaluate(model, manifest)
    if not isinstance(model, CtcRecognizer):
        plain = signscribe.evaluate(signscribe.load(folder, beam=1), manifest)
    elif model.decoder.language.weight:
        unordered = replace(model, decoder=replace(model.decoder, language=LanguageModel()))
        plain = signscribe.evaluate(unordered, manifest)
    figures = {"WER": report.wer, "Plain": plain.wer, "ECE": calibration_error(report)}
    trained = {sample.glosses for sample in read_manifest(manifest, ("train",)).samples}
    novel = [
        align(one.glosses, found.glosses) for one, found in report.sentences if one.glosses not in trained
    ]
    if origin:
        figures["Before"] = signscribe.evaluate(origin, manifest).wer
    elif 0 < len(novel) < len(report.sentences):
        figures["Novel"] = sum(map(Errors.of, novel), Errors()).wer
    if sum(report.unseen_glosses.values()) > 10:
        figures["Unknown, mistaken"] = mistaken(model, report)
    if manifest.name.startswith("drawn-quick"):
        figures["Every frame"] = every_frame(model, report)
    marks = manifest.with_name("boundaries.csv")
    if marks.exists() and report.sentences[0][0].clip.holds == ".pose":
        figures["Align, ms"] = boundary_error(model, report, marks)
    return figures | {"Words": report.overall.words}


def run(arguments, name, seed):
    def folder_of(name):
        return arguments.models / arguments.recipe / f"{name.removesuffix('.csv')}-{seed}"

    folder = folder_of(name)
    if (kept := folder.with_name(f"{folder.name}.json")).exists():
        return json.loads(kept.read_text())
    manifest, start = trial(name, arguments.data, arguments.models, seed)
    if start:
        run(arguments, start, seed)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SIGNSCRIBE_CACHE"] = arguments.cache or cache
        started = time.perf_counter()
        train = ["train", manifest, "--out", folder, "--seed", str(seed), "--recipe", arguments.recipe]
        train += ["--from", folder_of(start)] if start else []
        subprocess.run([sys.executable, "-m", "signscribe", *train, "--overwrite"], check=True)
        seconds = time.perf_counter() - started
        figures = measure(folder, manifest, start and folder_of(start)) | {"Training, s": seconds}
    kept.write_text(json.dumps(figures))
    return figures


def show(name, runs):
    cells = (f"{key} {np.mean([one[key] for one in runs]):.4g}" for key in runs[0])
    print(name, *cells, "each " + ", ".join(f"{one['WER']:.1f}" for one in runs), sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=[*FOLDS, *OTHERS, *TRIALS])
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--models", type=Path, default=Path(__file__).parent / "work", help="where to keep them"
    )
    parser.add_argument("--cache", help="a feature cache to use and keep, in place of an empty one")
    arguments = parser.parse_args()
    os.environ["SIGNSCRIBE_WEIGHTS"] = os.fspath(weights_folder())

    results = {}
    for name in arguments.names:
        results[name] = [run(arguments, name, seed) for seed in arguments.seeds]
        show(name, results[name])
    if all(name in results for name in FOLDS):
        pooled = [
            {
                key: np.average([one[key] for one in folds], weights=[one["Words"] for one in folds])
                for key in ("WER", "Plain", "ECE")
            }
            for folds in zip(*(results[name] for name in FOLDS), strict=True)
        ]
        show("CopyCat, pooled", pooled)


if __name__ == "__main__":
    main()
