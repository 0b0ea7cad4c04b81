"""Time every command, Python and the studio's API on small and large inputs: everything.py DEMO VIDEO

DEMO is the folder that `signscribe demo` made. VIDEO is real signing, which is encoded anew at each size.
Each figure is one whole process, but the API's is its requests alone. Run `make peer` first.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from speed import HERE, OURS, PEER, PYTHON_API, timed
from trials import read, write

from signscribe.core.parallel import cores
from signscribe.core.types import Clip
from signscribe.features.landmarks.weights import weights_folder
from signscribe.media import read_frames
from signscribe.media.writing import write_timed

sys.path.insert(0, str(HERE.parent / "tests"))
from studio_helpers import serving

SIZES = {
    "480p": (854, 480, 30),
    "720p": (1280, 720, 30),
    "1080p at 60 frames/s": (1920, 1080, 60),
    "4K portrait": (2160, 3840, 30),
}


def resized(video, width, height, rate, seconds=np.inf):
    for frame in read_frames(Clip(video, end=seconds)):
        picture = np.asarray(ImageOps.pad(Image.fromarray(frame.pixels()), (width, height)))
        for number in range(round(frame.time * rate), round(frame.end * rate)):
            yield number / rate, picture


def inputs(video, work, many):
    (folder := work / "frames").mkdir()
    for number, (_, picture) in enumerate(resized(video, 210, 260, 25)):
        Image.fromarray(picture).save(folder / f"{number}.png")
    yield "A folder of 210×260 frames", [folder]
    for name, (width, height, rate) in SIZES.items():
        write_timed(path := work / f"{height}.mp4", resized(video, width, height, rate), rate, "veryfast")
        yield name, [path]
    write_timed(short := work / "short.mp4", resized(video, *SIZES["480p"], seconds=1), 30, "veryfast")
    yield f"{many:,} clips of 1 s at 480p", [shutil.copy(short, work / f"clip-{n}.mp4") for n in range(many)]


def through_api(model, videos, work):
    with serving(work / "workspace") as served:
        shutil.copytree(model, served.workspace / "model", dirs_exist_ok=True)

        def send(video):
            served.api.post("transcribe", content=Path(video).read_bytes()).raise_for_status()

        started = time.perf_counter()
        with ThreadPoolExecutor(cores() + 1) as pool:
            list(pool.map(send, videos))
        seconds, status = time.perf_counter() - started, Path(f"/proc/{served.process.pid}/status")
        peak = status.read_text().partition("VmHWM:")[2].split()[0] if status.exists() else "nan"
    return seconds, float(peak) / 2**10


def cell(seconds, memory):
    return f"{seconds:.1f} s, {memory:.0f} MB"


def reading(model, video, work, many):
    print("| Input | Holistic | `transcribe` | Python | The API | `extract` |\n" + "|---" * 6 + "|")
    for name, files in inputs(video, work, many):
        cells = [
            cell(*timed([PEER, HERE / "holistic.py", work, *files], 1)) if len(files) == 1 else "",
            cell(*timed([*OURS, "transcribe", model, *files, "--fps", "25"], 1)),
            cell(*timed([sys.executable, "-c", PYTHON_API, model, *files], 1)),
            "" if Path(files[0]).is_dir() else cell(*through_api(model, files, work)),
            cell(*timed([*OURS, "extract", *files, "--out", work / "poses", "--fps", "25"], 1)),
        ]
        print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)


def corpus_commands(demo, work):
    """The first command measures the videos, and the others find them in the cache."""
    model, rows, found = demo / "model", read(demo / "corpus.csv"), {}
    for count in (12, len(rows)):
        chosen, out = rows[:: len(rows) // count], work / str(count)
        manifest = write(out / "corpus.csv", chosen)
        for row in chosen:
            (sign := out / "signs" / row["glosses"].split()[0]).mkdir(parents=True, exist_ok=True)
            shutil.copy(row["path"], sign)
        os.environ["SIGNSCRIBE_CACHE"] = os.fspath(out / "cache")
        for name, command in {
            "`check`, with no cache": ["check", manifest],
            "`train`, 100 steps": ["train", manifest, "--out", out / "model", "--set", "training.steps=100"],
            "`evaluate`": ["evaluate", model, manifest, "--split", "train"],
            "`align`": ["align", model, manifest],
            "`score`": ["score", manifest, manifest],
            "`prepare folders`": ["prepare", "folders", out / "signs", "--out", out / "signs.csv"],
        }.items():
            found.setdefault(name, []).append(cell(*timed([*OURS, *command], 1)))
    print(f"\n| Command | 12 videos | {len(rows)} videos |\n|---|---|---|")
    for name, cells in found.items():
        print(f"| {name}", *cells, sep=" | ", end=" |\n")
    print("| `live`, on one |", cell(*timed([*OURS, "live", model, "--source", rows[0]["path"]], 1)), "| |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("demo", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--many", type=int, default=1000, help="how many short clips")
    arguments = parser.parse_args()
    os.environ["SIGNSCRIBE_WEIGHTS"] = os.fspath(weights_folder())
    with tempfile.TemporaryDirectory() as scratch:
        reading(arguments.demo / "model", arguments.video, Path(scratch), arguments.many)
        corpus_commands(arguments.demo, Path(scratch))


if __name__ == "__main__":
    main()
