"""CTM's two ablations, three seeds each: ablations.py DATA features|losses [--set KEY=VALUE...]

Prints the test word error rate's mean and standard deviation, and each seed's. A run takes one core.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, stdev

from signscribe.core.parallel import cores

NO_CLASSIFICATION, NO_CORRELATION = "network.classification=false", "network.correlation=false"
STUDIES = {
    # As in the paper, the features are compared under CTC alone.
    "features": (
        "ctm-small",
        "isl-emergency/sentences.csv",
        {
            fusion: [f"network.fusion={fusion}", NO_CLASSIFICATION, NO_CORRELATION]
            for fusion in ("2d", "pyramid", "3d", "sum", "mlp")
        },
    ),
    "losses": (
        "ctm-landmarks",
        "copycat/unseen-signer1.csv",
        {
            "CTC alone": [NO_CLASSIFICATION, NO_CORRELATION],
            "with classification": [NO_CORRELATION],
            "with correlation": [NO_CLASSIFICATION],
            "with both": [],
            "with both, on aligned labels": ["network.pseudo_labels=aligned"],
        },
    ),
}


def signscribe(*arguments):
    command, one_thread = [sys.executable, "-m", "signscribe", *map(str, arguments)], {"OMP_NUM_THREADS": "1"}
    return subprocess.run(command, env=os.environ | one_thread, stdout=subprocess.PIPE, check=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--set", action="append", default=[], help="a setting for every run")
    arguments = parser.parse_args()
    recipe, manifest, variants = STUDIES[arguments.study]
    manifest = arguments.data / manifest

    def wer(settings, seed):
        changes = [f"--set={setting}" for setting in (*arguments.set, *settings)]
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch) / "model"
            signscribe("train", manifest, "--out", model, "--recipe", recipe, "--seed", seed, *changes)
            return json.loads(signscribe("evaluate", model, manifest, "--json"))["wer"]

    print("| Variant | WER | Seeds |\n|---|---|---|")
    with ThreadPoolExecutor(cores()) as pool:
        runs = {
            name: [pool.submit(wer, settings, seed) for seed in range(3)]
            for name, settings in variants.items()
        }
        for name, seeds in runs.items():
            found = [run.result() for run in seeds]
            each = ", ".join(f"{value:.1f}" for value in found)
            print(f"| {name} | {mean(found):.1f} ± {stdev(found):.1f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
