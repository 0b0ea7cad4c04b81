"""A cache that is unwritable or damaged changes no result, and does not cause repeated extraction."""

import errno
import os
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from helpers import SENTENCE, named, save_landmarks, write_rows

import signscribe
from signscribe.core.types import Clip, Features
from signscribe.features import store
from signscribe.features.cache import CachedClip

FEATURES = Features(
    np.arange(24, dtype=np.float32).reshape(4, 3, 2),
    np.arange(4) / 3,
    np.float64(4 / 3),
    np.ones((5, 2)),
    no_hands_reason="too dark",
    is_stabilized=True,
)


class CountingExtractor:
    call_count = 0

    def identity(self):
        return "counting"

    def measure(self, clip):
        self.call_count += 1
        clip.damage.add(0.5)
        return FEATURES


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def extractor():
    return CountingExtractor()


def assert_features_are_correct(extractor):
    clip = Clip(Path(__file__))
    features = CachedClip.of(clip, extractor).features()
    assert clip.damage == {0.5}
    for field in fields(Features):
        np.testing.assert_array_equal(
            getattr(features, field.name), getattr(FEATURES, field.name), strict=True
        )


def fail_writes(monkeypatch, directory, error_number):
    write_bytes = Path.write_bytes

    def write_or_fail(path, content):
        if path.is_relative_to(directory):
            write_bytes(path, content[:10])
            raise OSError(error_number, os.strerror(error_number))
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_or_fail)


@pytest.mark.parametrize("fault", ["none", "read-only", "file in the way", "no writable disk"])
def test_clip_is_extracted_once_whatever_the_cache(cache_directory, extractor, monkeypatch, fault):
    if fault == "read-only":
        fail_writes(monkeypatch, cache_directory, errno.EROFS)
    if fault == "file in the way":
        cache_directory.touch()
    if fault == "no writable disk":
        fail_writes(monkeypatch, cache_directory.anchor, errno.ENOSPC)
    for _ in range(3):
        assert_features_are_correct(extractor)
    assert extractor.call_count == 1


def test_memory_fallback_is_bounded(cache_directory, extractor, monkeypatch):
    fail_writes(monkeypatch, cache_directory.anchor, errno.ENOSPC)
    monkeypatch.setattr(store, "_MAX_MEMORY_BYTES", 10)
    for _ in range(2):
        assert_features_are_correct(extractor)
    assert extractor.call_count == 2


def test_any_flipped_bit_or_truncation_is_detected(cache_directory, extractor):
    assert_features_are_correct(extractor)
    (path,) = cache_directory.rglob("*.safetensors")
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for index in range(0, len(content), 3):
        damaged = bytearray(content)
        damaged[index] ^= 1 << int(rng.integers(8))
        path.write_bytes(damaged if index % 10 else content[:index])
        assert_features_are_correct(extractor)


@pytest.mark.parametrize("create", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_entry_that_is_not_a_file_is_ignored(cache_directory, extractor, create):
    assert_features_are_correct(extractor)
    (path,) = cache_directory.rglob("*.safetensors")
    path.unlink()
    create(path)
    for _ in range(2):
        assert_features_are_correct(extractor)
    assert extractor.call_count == 2


def test_evaluate_and_check_are_unchanged_by_cache_faults(
    model_folder, performance, cache_directory, tmp_path
):
    pose, sentence = save_landmarks(tmp_path / "a.pose", performance.landmarks), " ".join(named(SENTENCE))
    corpus = write_rows(tmp_path / "corpus.csv", [("path", "glosses"), (pose, sentence)])

    def run_commands():
        report = signscribe.evaluate(model_folder, corpus, "train")
        return report.wer, report.sentences[0][1], signscribe.check(corpus).warnings

    expected = run_commands()
    assert expected[0] == 0
    assert list(cache_directory.glob("compiled/*"))
    for path in filter(Path.is_file, list(cache_directory.rglob("*"))):
        path.write_bytes(path.read_bytes()[:-64] + bytes(range(64)))
    assert run_commands() == expected
    shutil.rmtree(cache_directory)
    cache_directory.touch()
    assert run_commands() == expected
