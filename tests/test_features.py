import shutil

import numpy as np
import pytest
from helpers import as_features, save_landmarks
from hypothesis import given
from hypothesis import strategies as st

from signscribe import SignscribeError
from signscribe.core import points
from signscribe.core.files import cache_folder
from signscribe.core.types import Clip, Features
from signscribe.features.cache import CachedClip
from signscribe.features.kinds import ArrayFeatures, LandmarkFeatures
from signscribe.features.landmarks.association import follow_person
from signscribe.features.landmarks.people import create_selector
from signscribe.features.resampling import Metronome, sample


@given(st.floats(1, 240), st.floats(0, 1000))
def test_the_metronome_keeps_its_rate_or_every_frame(rate, origin):
    beat = Metronome(15)
    chosen = sum(beat.due(origin + round(index / rate, 3)) for index in range(round(10 * rate)))
    assert chosen == pytest.approx(10 * min(rate, 15), abs=1.5)


def test_resampling_blends_movement_but_holds_a_long_frame():
    features = Features(np.array([[0], [10], [20]], np.float32), np.array([0, 0.2, 5]), 5.2)
    assert sample(features, np.array([-1, 0.05, 0.2, 3, 4.875, 9]))[:, 0] == pytest.approx(
        [0, 2.5, 10, 10, 15, 20]
    )


def test_resampling_never_blends_one_hand_into_the_other():
    xy = np.full((3, points.COUNT, 2), np.nan)
    xy[0, points.LEFT_HAND], xy[0, points.RIGHT_HAND] = 0, 100
    xy[1, points.LEFT_HAND], xy[1, points.RIGHT_HAND] = 110, 10
    xy[2, points.LEFT_HAND] = 20
    found = sample(as_features(xy, rate=10), np.array([0.04, 0.14]))[
        :, [points.LEFT_HAND.start, points.RIGHT_HAND.start], 0
    ]
    assert found == pytest.approx(np.array([[4, 104], [110, 14]]))


def test_mirroring_twice_changes_nothing_and_once_swaps_the_sides(performance):
    assert (points.MIRROR[points.MIRROR] == np.arange(points.COUNT)).all()
    resting = performance.landmarks[0] - performance.landmarks[0, points.NOSE]
    assert resting[points.MIRROR] * (-1, 1) == pytest.approx(resting, abs=1e-3)


@pytest.mark.parametrize(("person", "x"), [("left", 0), ("right", 500), ("largest", 500)])
def test_one_person_is_followed_through_changing_slots(performance, person, x):
    body = performance.landmarks[0] - performance.landmarks[0, points.NOSE]
    small, large, nobody = body, body * 1.3 + (500, 0), body * np.nan
    xy = np.array([[small, large], [large, small], [large if x == 0 else small, nobody], [small, large]])
    assert np.array(list(follow_person(xy, 30, create_selector(person))))[:, points.NOSE, 0] == pytest.approx(
        [x, x, np.nan, x], nan_ok=True
    )


def test_the_cache_follows_content_and_survives_damage(performance, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(tmp_path / "cache"))
    path, kind = save_landmarks(tmp_path / "a.pose", performance.landmarks), LandmarkFeatures()
    cached = CachedClip.of(Clip(path), kind)
    assert CachedClip.of(Clip(shutil.copy(path, tmp_path / "b.pose")), kind).key == cached.key
    assert CachedClip.of(Clip(path, start=1), kind).key != cached.key
    assert CachedClip.of(Clip(path), LandmarkFeatures(rate=10)).key != cached.key

    assert (cached.features().values == performance.landmarks).all()
    (entry,) = cache_folder().rglob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:200])
    assert (cached.features().values == performance.landmarks).all()
    save_landmarks(path, performance.landmarks[:50])
    assert len(CachedClip.of(Clip(path), kind).features().values) == 50


@pytest.mark.parametrize("kept", [0, 3, 40, 2000, -1])
def test_a_cut_pose_file_is_refused_by_name(performance, tmp_path, kept):
    path = save_landmarks(tmp_path / "a.pose", performance.landmarks)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(SignscribeError, match=r"a\.pose: it is truncated"):
        LandmarkFeatures().measure(Clip(path))


def test_real_pose_files_give_the_points_that_they_have(shared):
    folder = shared / "formats/pose"
    seen = ~np.isnan(LandmarkFeatures().measure(Clip(folder / "mediapipe.pose")).values[..., 0]).all(0)
    assert seen[points.SHOULDERS].all()
    assert seen[points.HANDS].any()
    assert not seen[points.NOSE]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((5, 3)), r"shape \(frames, 4\)"),
        (np.full((5, 4), np.nan), "NaN"),
        (np.zeros((0, 4)), "no frames"),
        (np.array([{"a": 1}]), "unsupported format"),
    ],
)
def test_bad_arrays_are_refused_by_name(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(SignscribeError, match=f"a.npy: .*{cause}"):
        ArrayFeatures(size=4).measure(Clip(tmp_path / "a.npy", fps=25))
