"""Time and peak memory of `transcribe` on hours of signing with a large vocabulary.

    python benchmarks/memory.py DEMO_MODEL WORK_DIRECTORY [--glosses 2000] [--hours 0.6 6]

The model is the demo's, with its heads widened by glosses that it never reads. The input is a `.pose` file
of the drawn signer at 30 frames a second.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from live import sentences
from safetensors.torch import load
from speed import OURS, timed

from signscribe.core import points
from signscribe.core.types import Vocabulary
from signscribe.demo.motion import SIDE
from signscribe.formats.pose import write_pose
from signscribe.networks.export import serialised, to_onnx
from signscribe.recognizer.folder import GRAPH, LANGUAGE, WEIGHTS, ModelFolder, write_folder

RATE = 30


def widen_model(source, output_directory, gloss_count):
    model = ModelFolder(source)
    description, weights = model.description, load(model.binary(WEIGHTS))
    extra_count = gloss_count - len(model.vocabulary)
    for head in ("head.1", "timing_head.1"):
        weights[f"{head}.weight"] = torch.nn.functional.pad(weights[f"{head}.weight"], (0, 0, 0, extra_count))
        weights[f"{head}.bias"] = torch.nn.functional.pad(
            weights[f"{head}.bias"], (0, extra_count), value=-20
        )
    weights["prior"] = torch.nn.functional.pad(weights["prior"], (0, extra_count))
    network = description.network.build(description.features.shape, gloss_count)
    network.load_state_dict(weights)
    example = {"features": np.zeros((1, 40, points.COUNT, 3), np.float32)}
    binaries = {
        GRAPH: to_onnx(network, example, description.network.outputs, 1),
        WEIGHTS: serialised(network),
        LANGUAGE: model.binary(LANGUAGE),
    }
    vocabulary = Vocabulary([*model.vocabulary.glosses, *(f"UNUSED{index}" for index in range(extra_count))])
    write_folder(
        output_directory,
        description.features,
        description.network,
        vocabulary,
        binaries,
        {},
        description.scoring,
    )


def write_recording(path, hours):
    xy = np.concatenate([performance.landmarks for performance in sentences(10)])
    landmarks = np.concatenate([xy, np.zeros_like(xy[..., :1]), np.ones_like(xy[..., :1])], -1)
    write_pose(path, np.resize(landmarks, (round(hours * 3600 * RATE), points.COUNT, 4)), RATE, (SIDE, SIDE))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--glosses", type=int, default=2000)
    parser.add_argument("--hours", type=float, nargs="+", default=[0.6, 6])
    arguments = parser.parse_args()
    arguments.work_directory.mkdir(parents=True, exist_ok=True)
    if not (model := arguments.work_directory / f"model-{arguments.glosses}").exists():
        widen_model(arguments.model, model, arguments.glosses)
    for hours in arguments.hours:
        if not (recording := arguments.work_directory / f"{hours:g}-hours.pose").exists():
            write_recording(recording, hours)
        seconds, megabytes = timed([*OURS, "transcribe", model, recording], 1)
        print(
            f"{hours:g} hours, {arguments.glosses} glosses: {seconds:.0f} s, {megabytes:.0f} MB", flush=True
        )


if __name__ == "__main__":
    main()
