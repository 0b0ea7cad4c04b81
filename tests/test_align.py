"""Timing a known sentence."""

import json

import numpy as np
import pytest
from helpers import SENTENCE, as_openpose, command, eaf, named, save_landmarks, tiers_of, write_rows

import signscribe
from signscribe import SignscribeError
from signscribe.demo.motion import perform
from signscribe.evaluation.aligning import save_tiers
from signscribe.formats.elan.reading import read_document, read_tiers


@pytest.fixture
def pose(performance, tmp_path):
    return save_landmarks(tmp_path / "a.pose", performance.landmarks)


def test_a_sentence_is_timed(model, performance, pose):
    found = model.align(pose, " ".join(named(SENTENCE)))
    assert (found.glosses, found.note) == (named(SENTENCE), "")
    errors = [(a.start - b.start, a.end - b.end) for a, b in zip(found, performance.signs, strict=True)]
    assert np.median(np.abs(errors)) < 0.2


@pytest.mark.parametrize(
    "wrong",
    [SENTENCE[:3], SENTENCE[:1] + SENTENCE[2:], SENTENCE[::-1], (*SENTENCE[:3], "BALU"), (*SENTENCE, "BALU")],
)
def test_a_wrong_sentence_is_doubted(model, pose, wrong):
    found = model.align(pose, named(wrong))
    assert found.glosses == named(wrong)
    assert found.note.endswith(f"reads {' '.join(named(SENTENCE))}")


@pytest.mark.parametrize(
    ("glosses", "cause"),
    [
        ("BALU WHAT", "does not know WHAT"),
        (" ", "no glosses"),
        ("BALU " * 99, r"a\.pose: 99 glosses do not fit"),
    ],
)
def test_what_cannot_be_timed_says_why(model, pose, glosses, cause):
    with pytest.raises(SignscribeError, match=cause):
        model.align(pose, glosses)


def test_a_manifest_is_timed_row_by_row_and_its_doubtful_rows_are_named(model_folder, pose, tmp_path):
    sentences = {"right": " ".join(named(SENTENCE)), "wrong": "BALU JOMO", "unknown": "WHAT"}
    rows = [("id", "path", "glosses"), *((name, pose, text) for name, text in sentences.items())]
    result = command("align", model_folder, write_rows(tmp_path / "c.csv", rows), "--format", "json")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(one["input"], len(one["glosses"]), "note" in one) for one in records] == [
        ("right", 4, False),
        ("wrong", 2, True),
        ("unknown", 0, True),
    ]
    assert result.returncode == 1
    assert "Warning: row 3 (wrong)" in result.stderr and "Error: row 4 (unknown)" in result.stderr


def test_two_signers_in_one_picture_need_their_places_and_get_their_own_tiers(model, performance, tmp_path):
    other = perform(SENTENCE[::-1], performance.signer, 3).landmarks[: len(performance.landmarks)]
    as_openpose(tmp_path / "a.pose", performance.landmarks[: len(other)], other + np.array([600, 0]))
    tiers = {
        (f"text {name}", name): [(0, len(other) * 33, " ".join(named(signs)))]
        for name, signs in (("ana", SENTENCE), ("ben", SENTENCE[::-1]))
    }
    original = eaf(tmp_path / "a.eaf", tiers, ())
    with pytest.raises(SignscribeError, match="--person SIGNER=left"):
        signscribe.align(model, original, sentence_tier="text*")
    rows = signscribe.align(model, original, sentence_tier="text*", person=["ana=left", "ben=right"])
    assert [found.note for _, found in rows] == ["", ""]
    save_tiers(rows, original, copy := tmp_path / "b.eaf")
    assert [tier.participant for tier in read_tiers(copy, read_document(copy))[2::2]] == ["ana", "ben"]


def test_an_elan_files_sentences_get_a_tier_of_glosses(model, model_folder, performance, pose, tmp_path):
    save_landmarks(tmp_path / "long.pose", np.concatenate([performance.landmarks] * 3))
    length, text = len(performance.landmarks) / 30, " ".join(named(SENTENCE))
    spans = [(round(n * length * 1000), round((n + 1) * length * 1000), text) for n in range(2)]
    link = f'MEDIA_URL="long.pose" TIME_ORIGIN="{round(length * 1000)}"'
    original, copy = eaf(tmp_path / "a.eaf", {"text": spans}, (link,)), tmp_path / "b.eaf"
    assert command("align", model_folder, original, "--sentence-tier", "text", "--out", copy).returncode == 0
    found, alone = tiers_of(copy)["signscribe-glosses"], model.align(pose, text)
    assert [one.text for one in found] == named(SENTENCE) * 2
    expected = [sign.start + n * length for n in range(2) for sign in alone]
    assert [one.start for one in found] == pytest.approx(expected, abs=0.07)


def test_a_ctm_keeps_the_ids_of_a_manifest_apart(model_folder, performance, tmp_path):
    rows = [(f"{folder}/a.pose", " ".join(named(SENTENCE))) for folder in "xy"]
    for path, _ in rows:
        save_landmarks(tmp_path / path, performance.landmarks)
    result = command(
        "align", model_folder, write_rows(tmp_path / "a.csv", [("path", "glosses"), *rows]), "--format", "ctm"
    )
    assert [line.split()[0] for line in result.stdout.splitlines()[:: len(SENTENCE)]] == [
        "x/a.pose",
        "y/a.pose",
    ]
