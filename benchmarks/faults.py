"""Break runs at random, then continue them: faults.py {kill,fill} FOLDER [--times N]

kill: SIGKILL at a random moment of training or extraction.
fill: leave them a random amount of room. FOLDER must be on a small file system of its own, since that is
filled: `mount -t tmpfs -o size=200m tmpfs FOLDER`.

Each run starts with no cache and no compiled networks. What it leaves must be whole, and the next run must
end with the very files that an unbroken one writes.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from safetensors.numpy import load_file

import signscribe
from signscribe.cli import main as command
from signscribe.demo.run import draw_corpus
from signscribe.features.landmarks.weights import weights_folder

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["signscribe.training.run", "torch._dynamo", "torch.onnx"])
SMALL = ["--set", "training.steps=24", "--set", "network.width=16", "--device", "cpu"]


def child(work, log, arguments):
    os.environ["SIGNSCRIBE_CACHE"] = os.fspath(work / "cache")
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv[1:] = map(str, arguments)
    command()


def run(work, log, arguments, seconds=None):
    """The exit status."""
    process = PROCESSES.Process(target=child, args=(work, log, arguments))
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert "Traceback" not in log.read_text(), log.read_text()
    return process.exitcode


def fresh(work):
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()


def results(work):
    """Also checks that every cache entry and any model can be read."""
    for entry in work.glob("cache/features/*/[!.]*"):
        load_file(entry)
    if (work / "out/model.json").exists():
        signscribe.load(work / "out")
    return {file.name: file.read_bytes() for file in work.glob("out/[!.]*")}


def trials(fault, work, corpus, name, arguments, times):
    log, rng, broken = corpus / "log", random.Random(0), 0
    for _ in range(2):  # The first run also starts the server that the others are forked from.
        fresh(work)
        started = time.perf_counter()
        assert run(work, log, arguments) == 0, log.read_text()
    seconds, whole = time.perf_counter() - started, results(work)
    # Compiled networks are kept only where there is room.
    needed = sum(file.stat().st_size for file in [*work.glob("out/*"), *work.glob("cache/features/*/*")])
    while broken < times:
        fresh(work)
        if fault == "fill":
            with (work / "ballast").open("wb") as file:
                os.posix_fallocate(
                    file.fileno(), 0, shutil.disk_usage(work).free - int(rng.random() * needed)
                )
        status = run(work, log, arguments, rng.uniform(0, seconds) if fault == "kill" else None)
        assert fault == "kill" or status == 0 or "No space left" in log.read_text(), log.read_text()
        assert results(work).items() <= whole.items()
        (work / "ballast").unlink(missing_ok=True)
        if name == "extract" or not results(work):
            assert run(work, log, arguments) == 0, log.read_text()
        assert results(work) == whole
        broken += status != 0
    print(f"{name}: {broken} broken runs were continued to the same files", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=["kill", "fill"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=25, help="for each of the two commands")
    parser.add_argument("--only", choices=["extract", "train"])
    arguments = parser.parse_args()
    os.environ["SIGNSCRIBE_WEIGHTS"] = os.fspath(weights_folder())
    if arguments.fault == "fill" and shutil.disk_usage(arguments.folder).total > 2**30:
        sys.exit(f"{arguments.folder} is on a file system of over 1 GB, which is not one to fill")
    with tempfile.TemporaryDirectory() as drawn, tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        corpus, work = Path(drawn), Path(scratch, "work")
        videos, out = list(draw_corpus(corpus, 1)), ["--out", work / "out", "--resume"]
        commands = {"extract": videos[:2], "train": [corpus / "corpus.csv", *SMALL]}
        for name in [arguments.only] if arguments.only else commands:
            trials(arguments.fault, work, corpus, name, [name, *commands[name], *out], arguments.times)


if __name__ == "__main__":
    main()
