"""The recipes that read pictures, beside the same networks in eager 32-bit torch.

pictures.py full CORPUS VIDEO...   trains ctm and rgb at full size for a few steps, and times transcription
pictures.py cost MODEL CORPUS      scores a model as exported, and in eager torch
pictures.py step                   times a step of rgb's training on 300 frames, and measures its memory

`--device cuda` measures a GPU. Use an idle machine.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from speed import OURS, timed

import signscribe
from signscribe.core.types import Clip
from signscribe.media import write_video
from signscribe.networks.devices import picture_runner
from signscribe.recognizer import loading
from signscribe.recognizer.encoders import build_encoder, extractor_of
from signscribe.recognizer.folder import ENCODER_WEIGHTS, ModelFolder
from signscribe.recognizer.searching import searching


def eager(path, device):
    """The same recogniser, with both of its networks in torch."""
    folder = ModelFolder(Path(path))
    kind = folder.description.features
    encoder = loading._restored(build_encoder(kind), folder.binary(ENCODER_WEIGHTS), device)
    extractor = extractor_of(kind, picture_runner(encoder, mixed=False))
    return loading._in_torch(folder, extractor, *searching(folder, None, None, True, None), device)


def warm(model, videos):
    model.transcribe(videos[0])
    started = time.perf_counter()
    for result in model.transcribe_all(videos):
        assert not isinstance(result, Exception), result
    return time.perf_counter() - started


def full(arguments):
    videos, device = arguments.videos, arguments.device
    with tempfile.TemporaryDirectory() as scratch:
        for recipe in arguments.recipes:
            model = Path(scratch) / recipe
            train = [
                "train",
                arguments.corpus,
                "--out",
                model,
                "--recipe",
                recipe,
                "--set",
                "training.steps=4",
            ]
            seconds, memory = timed([*OURS, *train, "--device", device], 1)
            print(f"\n{recipe}: 4 steps of training took {seconds:.0f} s in all, and {memory:.0f} MB.")
            loaded = signscribe.load(model, device)
            counter = replace(loaded.extractor, encode=lambda pictures: np.empty(len(pictures)))
            frames = sum(len(counter.measure(Clip(video)).times) for video in videos)
            rows = {
                "Python, loaded": (warm(loaded, videos), warm(eager(model, device), videos)),
                "`transcribe`, whole process": (
                    timed([*OURS, "transcribe", model, *videos, "--device", device], 1)[0],
                    timed([sys.executable, __file__, "--device", device, "eager", model, *videos], 1)[0],
                ),
            }
            print(f"| {frames} frames | Frames/s | Eager | × |\n|---|---|---|---|")
            for name, (seconds, peer) in rows.items():
                print(
                    f"| {name} | {frames / seconds:.0f} | {frames / peer:.0f} | {peer / seconds:.1f} |",
                    flush=True,
                )


def cost(arguments):
    device = arguments.device
    for name, load in (("as exported", signscribe.load), ("in eager torch", eager)):
        print(f"WER {name}: {signscribe.evaluate(load(arguments.model, device), arguments.corpus).wer:.2f}")


def step(arguments):
    """Each variant has a process of its own, since a process's peak memory never falls."""
    if not arguments.variant:
        for variant in ("recipe", "eager"):
            subprocess.run(
                [sys.executable, __file__, "--device", arguments.device, "step", variant], check=True
            )
        return
    from signscribe.training.descent import Descent

    original, seconds = Descent.step, []

    def measured(*step):
        started = time.perf_counter()
        losses = original(*step)
        losses["ctc"].item()
        seconds.append(time.perf_counter() - started)
        return losses

    Descent.step = measured
    settings = {
        "training.steps": 2,
        "training.batch_size": 1,
        "training.quantise": False,
        "augmentation.speed": 1,
    }
    if arguments.variant == "eager":
        settings |= {"training.mixed_precision": False, "training.gradient_checkpointing": False}
    with tempfile.TemporaryDirectory() as scratch:
        rng, corpus = np.random.default_rng(0), Path(scratch) / "corpus.csv"
        noise = (rng.integers(256, size=(26, 21, 3), dtype=np.uint8) for _ in range(300))
        write_video(Path(scratch) / "a.mp4", (picture.repeat(10, 0).repeat(10, 1) for picture in noise), 25)
        corpus.write_text("path,glosses\na.mp4,A B C\n")
        signscribe.train(
            corpus, Path(scratch) / "model", recipe="rgb", settings=settings, device=arguments.device
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    peak = torch.cuda.max_memory_reserved() if arguments.device == "cuda" else peak
    print(f"{arguments.variant}: {seconds[-1]:.1f} s a step, {peak / 2**30:.1f} GB at the peak", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--recipes", type=lambda names: names.split(","), default=["ctm", "rgb"])
    commands = parser.add_subparsers(required=True)
    for name, run, positional in (
        ("full", full, {"corpus": None, "videos": "+"}),
        ("cost", cost, {"model": None, "corpus": None}),
        ("step", step, {"variant": "?"}),
        (
            "eager",
            lambda a: list(eager(a.model, a.device).transcribe_all(a.videos)),
            {"model": None, "videos": "+"},
        ),
    ):
        command = commands.add_parser(name)
        command.set_defaults(run=run)
        for argument, count in positional.items():
            command.add_argument(argument, nargs=count, type=str if count == "?" else Path)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
