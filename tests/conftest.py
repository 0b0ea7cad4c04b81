"""Fixtures: a trained model, a small drawn corpus as `.pose` files, and a drawn video."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import SENTENCE, write_pose_corpus
from hypothesis import settings
from shared_model import train_shared_model

import signscribe
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIGNERS, perform
from signscribe.features.landmarks.weights import weights_folder
from signscribe.media import write_video

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send tests that share a trained model to one worker, so that the model is trained once.

    xdist starts the groups with the most tests first, and then the other tests in the order of `items`.
    The longest ungrouped test is in `test_studio_page.py`, which goes first so that it does not finish last.
    """
    items.sort(key=lambda item: item.path.name != "test_studio_page.py")
    for item in items:
        for fixture in {"model_folder", "trained"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(fixture))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Features are cached afresh for each run. Only the downloaded networks are shared with the user."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGNSCRIBE_WEIGHTS", os.fspath(weights_folder()))
        patch.setenv("SIGNSCRIBE_CACHE", os.fspath(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real signing data in ../shared/data")
    return folder


@pytest.fixture
def small_corpus(tmp_path):
    return write_pose_corpus(tmp_path / "corpus", sentences=3)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    return train_shared_model(tmp_path_factory.mktemp("shared-model"))


@pytest.fixture(scope="session")
def model(model_folder):
    return signscribe.load(model_folder)


@pytest.fixture(scope="session")
def performance():
    """By a signer who is in no training row."""
    return perform(SENTENCE, replace(SIGNERS["fern"], speed=1), seed=1000)


@pytest.fixture(scope="session")
def frames(performance):
    return list(pictures(performance))


@pytest.fixture(scope="session")
def video(frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "sentence.mp4"
    write_video(path, frames, 30)
    return path
