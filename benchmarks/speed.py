"""Time signscribe beside MediaPipe Holistic, and compare their hands: speed.py MODEL VIDEO...

Each figure is for a whole process, started afresh. Run `make peer` first, and use an idle machine.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from signscribe.core import points
from signscribe.formats.pose import read_pose

HERE = Path(__file__).resolve().parent
OURS, PEER = [sys.executable, "-m", "signscribe"], HERE.parent / ".venv-peer/bin/python"
PYTHON_API = """
import signscribe, sys
for found in signscribe.load(sys.argv[1]).transcribe_all(sys.argv[2:], fps=25):
    found.glosses
"""
ONE_BY_ONE = (
    "import signscribe, sys; m = signscribe.load(sys.argv[1]); [m.transcribe(v) for v in sys.argv[2:]]"
)
LOAD = "import signscribe, sys; signscribe.load(sys.argv[1]); assert 'torch' not in sys.modules"


# A process inherits its parent's peak memory, so a small one starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(command, repeats):
    """The median seconds, and the peak memory in MB."""
    seconds = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", LAUNCHER, *command], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"This failed: {subprocess.list2cmdline(command[:8])}\n{done.stderr[-2000:]}")
        taken, peak = map(float, done.stdout.split())
        seconds.append(taken)
    return median(seconds), peak / (2**20 if sys.platform == "darwin" else 2**10)


def agreement(videos, folder):
    """A hand of Holistic's is found if we have the same side's hand within one palm length of it."""
    theirs = np.concatenate([np.load(folder / f"{video.stem}.npy") for video in videos])
    ours = np.concatenate(
        [read_pose(folder / f"{video.stem}.pose").xy[:, 0, points.HANDS] for video in videos]
    )
    ours = ours.reshape(theirs.shape)
    palms = np.linalg.norm(theirs[:, :, 9] - theirs[:, :, 0], axis=-1, keepdims=True)
    distances = np.linalg.norm(ours - theirs, axis=-1) / palms
    they_have, we_have = ~np.isnan(theirs[..., 0, 0]), ~np.isnan(ours[..., 0, 0])
    both = distances[they_have & we_have]
    print(f"\n{len(theirs)} frames. Of Holistic's {they_have.sum()} hands, found: ", end="")
    print(
        f"{(np.median(both, axis=1) < 1).sum() / they_have.sum():.1%}.",
        f"Others found: {(we_have & ~they_have).sum()}.",
    )
    print(f"With a hand on that side at any distance: {len(both) / they_have.sum():.1%}.")
    print(f"Median point distance: {np.median(both):.3f} palm lengths.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--peer", default=PEER, help="Holistic's Python")
    parser.add_argument("--repeats", type=int, default=3, help="of each of ours; the peer runs once")
    arguments = parser.parse_args()
    model, videos = arguments.model, arguments.videos

    with tempfile.TemporaryDirectory() as scratch:
        peer, memory = timed([arguments.peer, HERE / "holistic.py", scratch, *videos], 1)
        frames = sum(len(np.load(file)) for file in Path(scratch).iterdir())
        print("| What | Seconds | Frames/s | × Holistic | Peak MB |\n" + "|---" * 5 + "|")
        print(f"| MediaPipe Holistic | {peer:.1f} | {frames / peer:.0f} | 1 | {memory:.0f} |")
        for name, command in {
            "`transcribe`": [*OURS, "transcribe", model, *videos],
            "Python, `transcribe_all`": [sys.executable, "-c", PYTHON_API, model, *videos],
            "Python, `transcribe` in a loop": [sys.executable, "-c", ONE_BY_ONE, model, *videos],
            "`extract`": [*OURS, "extract", *videos, "--out", scratch, "--overwrite"],
        }.items():
            seconds, memory = timed(command, arguments.repeats)
            print(
                f"| {name} | {seconds:.1f} | {frames / seconds:.0f} | {peer / seconds:.1f} | {memory:.0f} |",
                flush=True,
            )
        for name, command in {
            "`transcribe`, the first clip alone": [*OURS, "transcribe", model, videos[0]],
            "Python, `load`": [sys.executable, "-c", LOAD, model],
            "`--help`": [*OURS, "--help"],
        }.items():
            seconds, memory = timed(command, arguments.repeats)
            print(f"| {name} | {seconds:.2f} | | | {memory:.0f} |", flush=True)
        agreement(videos, Path(scratch))


if __name__ == "__main__":
    main()
