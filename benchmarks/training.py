"""The pace of training on a device: training.py CORPUS RECIPE... [--device cuda] [--steps N]

A step's time runs from the end of the one before, so it includes any wait for its batch. The first third of
the steps are a warm-up. The peer is the same recipe in eager 32-bit torch, without gradient checkpointing.
Each run has a process of its own, since a process's peak memory never falls.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from signscribe.cli import main as command
from signscribe.training.descent import Descent

EAGER = ["training.mixed_precision=false", "training.gradient_checkpointing=false"]


class Measured(Exception):
    pass


def run(arguments, recipe):
    original, marks, cuda = Descent.step, [], arguments.device == "cuda"

    def step(descent, batch, share):
        started = time.perf_counter()
        losses = original(descent, batch, share)
        if hasattr(batch, "shown"):  # LS-HAN's earlier stages have other batches.
            sum(losses.values()).item()
            marks.append((started, time.perf_counter(), batch.shown.sum().item()))
        if len(marks) == arguments.steps:
            raise Measured
        return losses

    Descent.step = step
    with tempfile.TemporaryDirectory() as scratch:
        sys.argv[1:] = [
            "train",
            str(arguments.corpus),
            f"--out={Path(scratch, 'model')}",
            f"--recipe={recipe}",
        ]
        sys.argv += [f"--device={arguments.device}", *(f"--set={one}" for one in arguments.set)]
        with suppress(Measured):
            command()
    starts, ends, frames = np.array(marks[len(marks) // 3 :]).T
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = torch.cuda.max_memory_reserved() if cuda else peak
    seconds, waits = np.diff(ends), starts[1:] - ends[:-1]
    cells = 1000 * seconds.mean(), 1000 * waits.mean(), frames[1:].sum() / seconds.sum()
    print(*(f"{cell:.0f}" for cell in cells), f"{peak / 2**30:.1f} |", sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--alone", action="store_true", help="one recipe, in this process and with no peer")
    arguments = parser.parse_args()
    if arguments.alone:
        run(arguments, *arguments.recipes)
        return
    print("| Recipe | A step, ms | Waiting, ms | Frames/s | Peak GB |\n" + "|---" * 5 + "|")
    for recipe in arguments.recipes:
        for name, settings in ((f"`{recipe}`", []), ("eager", EAGER)):
            print(f"| {name} | ", end="", flush=True)
            own = [arguments.corpus, recipe, f"--device={arguments.device}", f"--steps={arguments.steps}"]
            own += [f"--set={one}" for one in arguments.set + settings]
            subprocess.run([sys.executable, __file__, *own, "--alone"], check=True)


if __name__ == "__main__":
    main()
