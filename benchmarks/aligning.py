"""Measure `align` on a manifest's test rows: aligning.py MODEL MANIFEST [--split train]

Times are compared with boundaries.csv beside the manifest, if there is one. Each row is also given four
wrong labels, to see how many of those are doubted.
"""

import argparse
import csv
import random
from collections import defaultdict
from pathlib import Path

import numpy as np

import signscribe
from signscribe.corpus.manifest import read_manifest
from signscribe.features.cache import CachedClip


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    model, rng = signscribe.load(arguments.model), random.Random(0)
    samples = read_manifest(arguments.manifest, (arguments.split,)).samples
    samples = [one for one in samples if all(gloss in model.vocabulary for gloss in one.glosses)]
    marked, errors, doubted = defaultdict(list), [], defaultdict(list)
    if (file := arguments.manifest.with_name("boundaries.csv")).exists():
        for row in csv.DictReader(file.read_text("utf-8").splitlines()):
            marked[row["path"]].append((float(row["start"]), float(row["end"])))
    for sample in samples:
        features, right = (
            CachedClip.of(sample.clip, model.extractor).features(),
            model.labels_of(sample.glosses),
        )
        changed, place = list(right), rng.randrange(len(right))
        changed[place] = rng.choice([n for n in range(1, len(model.vocabulary) + 1) if n != right[place]])
        other = model.labels_of(rng.choice([one.glosses for one in samples if one.glosses != sample.glosses]))
        longer = [*right[:place], rng.randint(1, len(model.vocabulary)), *right[place:]]
        tried = {"right": right, "one gloss wrong": changed, "one too many": longer, "another row's": other}
        tried["one left out"] = right[:place] + right[place + 1 :] or longer
        for name, labels in tried.items():
            try:
                found = model.timed(features, labels)
            except signscribe.SignscribeError:
                doubted[name].append(True)
                continue
            doubted[name].append(bool(found.note))
            if name == "right" and marked:
                errors += np.subtract([(s.start, s.end) for s in found], marked[sample.id]).ravel().tolist()
    print(
        f"{len(samples)} rows.",
        *(f"Doubted, {name}: {np.mean(flags):.0%}." for name, flags in doubted.items()),
    )
    if errors:
        print(f"Median error of starts and ends: {np.median(np.abs(errors)) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
