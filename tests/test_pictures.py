"""From a video to the pictures that a backbone is shown."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import encode, save_frames
from hypothesis import given, settings
from hypothesis import strategies as st

from signscribe import SignscribeError
from signscribe.core.types import Clip, Timing
from signscribe.features.cache import CachedClip
from signscribe.features.pictures import extractor as module
from signscribe.features.pictures.extractor import PictureExtractor, centred, usual_rate
from signscribe.features.pictures.framing import Framer
from signscribe.features.pictures.kinds import BackboneFeatures, PictureFeatures
from signscribe.features.pictures.resizing import resized
from signscribe.features.resampling import in_seconds
from signscribe.media import Frame
from signscribe.training.augmentation import AugmentationSettings, PictureChange

KIND = PictureFeatures(10, size=32)


def counting(frames):
    """Each picture has its number in its first pixel, and one half lit in turn."""
    pictures = np.zeros((frames, 32, 32, 3), np.uint8)
    pictures[::2, 16:], pictures[1::2, :16], pictures[:, 0, 0, 0] = 200, 200, np.arange(frames)
    return list(pictures)


def measured(kind, encode, pictures, rate=10):
    frames = [Frame(n / rate, (n + 1) / rate, picture.copy) for n, picture in enumerate(pictures)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "read_frames", lambda clip: frames)
        patch.setattr(Clip, "require", lambda clip: None)
        return PictureExtractor(kind, encode).measure(Clip(Path("a.mp4")))


def levels(pictures):
    return pictures[:, 0, 0, 0].astype(int)


@settings(max_examples=40)
@given(st.integers(1, 250))
def test_chunks_give_each_frame_all_of_its_neighbours(frames):
    def reach(pictures):
        return levels(pictures).take(np.arange(len(pictures))[:, None] + [-3, 0, 3], mode="clip")

    assert np.array_equal(measured(KIND, reach, counting(frames)).values, reach(np.array(counting(frames))))


@settings(max_examples=40)
@given(st.integers(1, 150), st.sampled_from([(8, 4), (8, 3), (4, 4), (16, 5), (2, 1)]))
def test_chunks_give_each_frame_its_whole_clip(frames, sizes):
    window, hop = sizes

    def clip_ends(pictures):
        assert (len(pictures) - window) % hop == 0
        starts = np.arange(len(pictures) - window + hop) // hop * hop
        return levels(pictures)[starts[:, None] + [0, window - 1]]

    found = measured(BackboneFeatures(10, size=32, window=window, hop=hop), clip_ends, counting(frames))
    starts = np.arange(frames) // hop * hop
    assert np.array_equal(found.values, (starts[:, None] + [0, window - 1]).clip(max=frames - 1))


@given(st.integers(1, 200), st.sampled_from([(8, 4), (8, 3), (4, 4), (1, 1)]))
def test_steps_cover_every_frame_and_no_more(frames, sizes):
    timing = Timing(sizes[1], 0, 0, sizes[0], causal=False)
    steps = timing.steps(frames)
    assert timing.fewest_frames(steps) <= frames < timing.fewest_frames(steps + 1)
    assert frames <= timing.filled(frames) < max(frames + timing.stride, timing.window + 1)
    assert timing.steps(timing.filled(frames)) == steps


@pytest.mark.parametrize(("rate", "shown"), [(10, range(6)), (30, [0, 3]), (5, np.arange(12) // 2)])
def test_frames_are_dropped_or_repeated_to_the_models_rate(rate, shown):
    assert measured(KIND, levels, counting(6), rate).values.tolist() == list(shown)


@pytest.mark.parametrize(
    ("runs", "kept"),
    [
        ((15, 16, 15), range(46)),
        ((40, 5, 40), range(39, 48)),
        ((2, 40, 2), [*range(10), *range(34, 44)]),
        ((9,), [0]),
    ],
)
def test_stillness_longer_than_a_hold_is_cut_and_no_span_reaches_over_it(runs, kept):
    features = measured(
        KIND, levels, [counting(3)[n] for n, length in enumerate(runs) for _ in range(length)]
    )
    assert features.shown[:, 0] == pytest.approx([*(np.array(kept) / 10), sum(runs) / 10])
    ((start, end),) = in_seconds(features, np.array([[0, len(kept)]]), 10)
    assert 0 < end - start <= len(kept) / 10 + 1e-9


def test_a_fade_is_not_movement():
    assert (
        len(
            measured(
                KIND, levels, [(counting(1)[0] / (1 + n / 100)).astype(np.uint8) for n in range(50)]
            ).values
        )
        == 1
    )


def test_the_rate_of_a_corpus_is_its_median(tmp_path):
    clips = [
        Clip(encode(tmp_path / f"{n}.mp4", counting(9), rate=rate))
        for n, rate in enumerate((5, 25, 25, 60, 25))
    ]
    assert usual_rate([*clips, Clip(tmp_path / "missing.mp4")]) == 25


def test_frozen_features_are_cached_by_their_weights_and_pictures_never(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(tmp_path / "cache"))
    clip, calls = Clip(save_frames(tmp_path / "frames", counting(3)), fps=10), []
    unnamed = PictureExtractor(KIND, lambda pictures: calls.append(1) or levels(pictures))
    for weights in ("", "", "a", "a", "b"):
        assert CachedClip.of(clip, replace(unnamed, weights=weights)).features().shown is not None
    assert (len(calls), len(list(tmp_path.glob("cache/features/*/*")))) == (4, 2)


def test_landmark_files_are_refused(tmp_path):
    (tmp_path / "a.pose").touch()
    with pytest.raises(SignscribeError, match=r"reads videos and frame folders, not \.pose"):
        PictureExtractor(KIND, levels).measure(Clip(tmp_path / "a.pose"))


def test_the_signer_is_cropped_alike_from_anywhere_in_wide_footage(frames):
    side = len(frames[0])
    crops = [
        Framer("largest")(0, np.pad(frames[0], ((0, 0), (left, 2 * side - left), (0, 0)), mode="edge"))
        for left in (side // 3, 3 * side // 2)
    ]
    assert all(crop.shape[1] / crop.shape[0] == pytest.approx(210 / 260, abs=0.01) for crop in crops)
    assert all(0.6 * side < crop.shape[1] < 1.4 * side for crop in crops)
    small = [resized(crop, 32, 32).astype(int) for crop in crops]
    assert np.abs(small[0] - small[1]).mean() < 6
    assert Framer("largest")(0, frames[0]).shape == frames[0].shape


def test_the_crop_follows_a_cut_within_half_a_second(frames):
    side, framer = len(frames[0]), Framer("largest")
    left, right = (np.pad(frames[0], ((0, 0), pad, (0, 0))) for pad in ((0, 2 * side), (2 * side, 0)))
    assert framer(0, left).mean() == pytest.approx(framer(0.5, right).mean(), rel=0.15)


def test_without_a_face_the_picture_is_whole_or_the_chosen_side():
    wide = np.broadcast_to(np.arange(50, 210, dtype=np.uint8)[:, None], (90, 160, 3)).copy()
    found = [Framer(person)(0, wide)[0, [0, -1], 0].tolist() for person in ("largest", "left", "right")]
    assert found == [[50, 209], [50, 139], [120, 209]]


def test_the_published_augmentation_only_crops_and_flips():
    kind, rng = PictureFeatures(size=32, margin=2), np.random.default_rng(0)
    pictures = rng.integers(256, size=(2, 34, 34, 3), dtype=np.uint8)
    crops = [
        pictures[:, y : y + 32, x : x + 32][:, :, ::way]
        for y in range(3)
        for x in range(3)
        for way in (1, -1)
    ]
    only = AugmentationSettings(rotation=0, stretch=0, flip=0.5)
    changed = {PictureChange.random(kind, only, rng)(pictures).tobytes() for _ in range(200)}
    assert changed == {crop.tobytes() for crop in crops}
    assert np.array_equal(centred(pictures, 32), crops[8])
