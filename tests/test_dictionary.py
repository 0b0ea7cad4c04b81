"""Learning from single signs, and going on from a model."""

import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, as_features, named, read_rows, save_landmarks, write_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import signscribe
from signscribe import SignscribeError
from signscribe.cli.commands import app
from signscribe.core import points
from signscribe.demo import signs
from signscribe.demo.motion import SIGNERS, perform
from signscribe.features.landmarks.rests import Phases, phases, phases_of_all
from signscribe.scoring import Errors, align
from signscribe.training import strays

SMALL = {"training.steps": 400, "network.width": 64, "network.blocks": 2, "training.batch_size": 8}


def errors(model, sentences):
    found = (model.recognize(as_features(perform(one, SIGNERS["fern"], 3).landmarks)) for one in sentences)
    return sum(
        Errors.of(align(named(one), reading.glosses)).total
        for one, reading in zip(sentences, found, strict=True)
    )


def dictionary(folder, clips):
    rows = [(save_landmarks(folder / f"{n}.pose", xy).name, gloss) for n, (gloss, xy) in enumerate(clips)]
    return write_rows(folder / "dictionary.csv", [("path", "glosses"), *rows])


@pytest.mark.parametrize("sign", signs.SIGNS)
def test_a_sign_is_found_between_its_rests(sign):
    performance = perform([sign], SIGNERS["amber"], 0, rest=1)
    lift, start, end, rest = phases(as_features(performance.landmarks))
    (truth,) = performance.signs
    assert 0.95 < lift <= start < truth.start + 0.15
    assert truth.end - 0.15 < end <= rest < truth.end + 0.4


def test_a_clip_without_rests_stays_whole_even_if_the_tracker_is_late():
    held = np.repeat(perform(["DEMI"], SIGNERS["amber"], 0).landmarks[30:31], 60, axis=0)
    late = held.copy()
    late[:30] = np.nan
    assert phases(as_features(late)).start == pytest.approx(1)
    clips = [as_features(xy) for xy in (late, held, held, held)]
    assert phases_of_all(clips) == [Phases.whole(clips[0])] * 4


def test_one_held_clip_of_each_letter_teaches_fingerspelling(tmp_path):
    clips = []
    for letter, signer in zip("ABCD", SIGNERS.values(), strict=False):
        xy = perform([letter], signer, 0).landmarks
        clips.append((letter, np.insert(xy, [len(xy) // 2] * 40, xy[len(xy) // 2], axis=0)))
    model = signscribe.train(dictionary(tmp_path, clips), tmp_path / "model", settings=SMALL)
    assert errors(model, ["CAB", "BAD", "DCBA", "ACDC", "BD"]) <= 1
    assert not model.decoder.language.pairs


def test_signs_and_sentences_mix(small_corpus, tmp_path):
    save_landmarks(small_corpus.parent / "one.pose", perform(["DEMI"], SIGNERS["amber"], 0).landmarks)
    write_rows(small_corpus, [*read_rows(small_corpus)[:4], ("one.pose", "ALONE", "dictionary", "train")])
    assert "ALONE" in signscribe.train(small_corpus, tmp_path / "model", settings=QUICK).vocabulary


def test_a_left_handers_sign_is_added_and_the_old_ones_are_kept(model, model_folder, tmp_path, monkeypatch):
    old_signs = list(signs.SIGNS)
    old_sentences = [old_signs[start::stride] for stride in (3, 4, 5) for start in range(stride)]
    mixed_sentences = [[first, "NEW", second] for first, second in pairwise([*old_signs, old_signs[0]])]
    mixed_sentences += [sentence for sign in old_signs for sentence in (["NEW", sign], [sign, "NEW"])]
    poses = tuple(signs._pose(x + 0.1j, "fist", 60) for x in (-0.9, -0.2, -0.9))
    monkeypatch.setitem(signs.LEXICON, "NEW", signs.Movement(poses))
    teachers = (replace(SIGNERS[name], left_handed=True) for name in ("amber", "birch"))
    clips = [("NEW", perform(["NEW"], signer, 0).landmarks) for signer in teachers]
    unknown = model.recognize(as_features(perform(["NEW"], SIGNERS["fern"], 0).landmarks))
    assert all(sign.confidence < 0.7 for sign in unknown)
    short = {"training.steps": 240, "training.batch_size": 8}
    more = signscribe.train(
        dictionary(tmp_path, clips), tmp_path / "more", from_model=model_folder, settings=short
    )
    assert more.vocabulary.glosses == (*model.vocabulary.glosses, "NEW")
    # Of 36 old signs, 0 are lost, and 21 if the clips are not mirrored. The 36 mixed sentences have 7 to 9
    # errors, depending on the base model, and would have at least 36 if NEW were not learned.
    assert errors(more, old_sentences) <= 2
    assert errors(more, mixed_sentences) <= 16


def test_a_released_model_can_be_trained_further(small_corpus, tmp_path):
    old, rows = Path(__file__).parent / "released" / "format-1", read_rows(small_corpus)
    write_rows(small_corpus, [*rows[:5], [*rows[5][:3], "dev"]])
    arguments = ["train", small_corpus, "--from", old, "--out", tmp_path / "new", "--set", "training.steps=2"]
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    before, after = signscribe.load(old), signscribe.load(tmp_path / "new")
    assert after.decoder.language.weight == before.decoder.language.weight > 0
    assert (after.timing, after.features) == (before.timing, before.features)
    assert after.vocabulary.glosses[: len(before.vocabulary)] == before.vocabulary.glosses


def test_what_cannot_be_trained_further_is_named(small_corpus, tmp_path):
    old = shutil.copytree(Path(__file__).parent / "released" / "format-1", tmp_path / "old")
    for out, options, cause in (
        (old, {"overwrite": True}, "another folder"),
        (old / "inside", {}, "another folder"),
        (tmp_path / "new", {"settings": ["network.width=99"]}, "its own network"),
        (tmp_path / "new", {"recipe": "ctm-landmarks"}, "its own network"),
    ):
        with pytest.raises(SignscribeError, match=cause):
            signscribe.train(small_corpus, out, from_model=old, **options)
    with pytest.raises(SignscribeError, match="no such model"):
        signscribe.train(small_corpus, tmp_path / "new", from_model=tmp_path / "absent")


@settings(max_examples=60)
@given(
    st.integers(0, 2**31),
    st.integers(1, 60),
    st.sampled_from([points.BODY, points.HANDS, slice(0, 72), slice(0), slice(None)]),
)
def test_made_up_movements_keep_the_clips_shape_and_leave_it_untouched(performance, seed, frames, missing):
    rng, clip = np.random.default_rng(seed), performance.landmarks[20 : 20 + frames].copy()
    clip[:, missing] = np.nan
    before = clip.copy()
    for made in (
        strays.stray(clip, rng),
        strays.stray(clip, rng, near=True),
        strays.fidget(clip, rng),
        strays.swayed(clip, 0.1, rng),
    ):
        assert (made.shape, made.dtype) == (clip.shape, clip.dtype)
        assert not np.isinf(made).any()
    assert np.array_equal(clip, before, equal_nan=True)
    assert np.isfinite(phases(as_features(clip))).all()


def test_fidgeting_gives_no_gloss(model):
    rest = perform([], replace(SIGNERS["fern"], speed=1), 0, rest=10).landmarks
    time = np.arange(len(rest))[:, None, None] / 30
    rest[:, points.RIGHT_HAND] += 14 * np.sin(time * [2.3, 5.1]) + 3 * np.sin(
        7 * time + np.arange(21)[:, None]
    )
    assert model.recognize(as_features(rest)).glosses == []
