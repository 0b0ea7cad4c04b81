"""Trains the model that the `model` and `model_folder` fixtures share."""

import random
from pathlib import Path

from helpers import named, save_landmarks, tracked, write_rows

import signscribe
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform
from signscribe.demo.signs import SIGNS

SENTENCES_PER_SIGNER = 20
# Drawing and tracking a sentence costs as much as 15 training steps, so the others use the true landmarks.
TRACKED_SENTENCES_PER_SIGNER = 3
TRACKING_RATE = 15
STEP_COUNT = 900


def write_training_corpus(directory: Path) -> Path:
    """Write `.pose` files for every signer except fern, whom the tests use, and return the manifest."""
    rng = random.Random(1)
    rows = [("path", "glosses", "signer")]
    for name in (name for name in SIGNERS if name != "fern"):
        for index in range(SENTENCES_PER_SIGNER):
            glosses = rng.choices(list(SIGNS), k=rng.randint(3, 5))
            path = directory / f"{name}-{index}.pose"
            performance = perform(glosses, SIGNERS[name], len(rows), TRACKING_RATE)
            landmarks = performance.landmarks
            if index < TRACKED_SENTENCES_PER_SIGNER:
                landmarks = tracked(pictures(performance), TRACKING_RATE, thrifty=True)
            save_landmarks(path, landmarks, TRACKING_RATE)
            rows.append((path.name, " ".join(named(glosses)), name))
    return write_rows(directory / "corpus.csv", rows)


def train_shared_model(directory: Path) -> Path:
    """Train the default recipe for `STEP_COUNT` steps in `directory`, and return the model's directory."""
    model_directory = directory / "model"
    settings = {"training.steps": STEP_COUNT}
    signscribe.train(write_training_corpus(directory), model_directory, settings=settings, device="cpu")
    return model_directory
