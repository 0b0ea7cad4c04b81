"""Scores and keypoints are handled in pieces, with the result of the whole."""

import weakref
from dataclasses import replace

import numpy as np
from helpers import as_features, save_landmarks

from signscribe.formats import pose
from signscribe.recognizer import steps


def test_scores_are_released_as_a_recording_is_read(model, performance, monkeypatch):
    monkeypatch.setattr(steps, "_WINDOW", 50)
    references, live_counts = [], []
    score_windows = type(model).score_windows

    def track_windows(self, features):
        for window in score_windows(self, features):
            references.append(weakref.ref(window[0]))
            live_counts.append(sum(reference() is not None for reference in references))
            yield window

    monkeypatch.setattr(type(model), "score_windows", track_windows)
    sentence = np.pad(performance.landmarks, ((0, 60), (0, 0), (0, 0)), "edge")
    with_beam = replace(model, decoder=replace(model.decoder, beam=2))
    assert len(with_beam.recognize(as_features(np.concatenate([sentence] * 12)))) == 48
    assert len(references) > 10 and max(live_counts) <= 3


def test_rivals_do_not_depend_on_the_window(model, performance, monkeypatch):
    features = as_features(np.concatenate([performance.landmarks] * 3))
    signs = model.recognize(features).signs
    expected = model.rivals(features, signs, 2)
    monkeypatch.setattr(steps, "_WINDOW", 4)
    assert model.rivals(features, signs, 2) == expected
    assert all(len(rivals) == 2 for rivals in expected)


def test_a_pose_file_is_read_in_chunks_and_thinned_only_at_a_high_rate(performance, tmp_path, monkeypatch):
    monkeypatch.setattr(pose, "_CHUNK_BYTES", 10_000)
    monkeypatch.setattr(pose, "_MAX_FRAME_COUNT", 50)
    for rate, step in ((30, 1), (60, 2)):
        poses = pose.read_pose(save_landmarks(tmp_path / f"{rate}.pose", performance.landmarks, rate), 24)
        assert poses.rate == 30
        assert np.array_equal(poses.xy[:, 0], performance.landmarks[::step])
