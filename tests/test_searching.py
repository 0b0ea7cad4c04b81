"""Alternatives, allowed sentences and confidence."""

import json

import numpy as np
import pytest
from helpers import SENTENCE, as_features, command, named, save_landmarks, write_rows

import signscribe
from signscribe import SignscribeError
from signscribe.demo.motion import SIGNERS, perform
from signscribe.training.tuning import calibrate

SAID = named(SENTENCE)


def test_alternatives_are_different_and_start_with_the_transcript(model_folder, performance, tmp_path):
    xy = perform(SENTENCE, SIGNERS["fern"], 5, rest=1.5).landmarks
    path = save_landmarks(tmp_path / "a.pose", np.concatenate([xy, xy]))
    found = signscribe.load(model_folder, beam=3).transcribe(path)
    sentences, chances = zip(*((one.glosses, one.log_probability) for one in found.alternatives), strict=True)
    assert list(sentences[0]) == found.glosses == SAID * 2
    assert len(set(sentences)) == 3
    assert list(chances) == sorted(chances, reverse=True)
    assert np.exp(chances).sum() <= 1.001
    record = json.loads(command("transcribe", model_folder, path, "--beam", 3, "--format", "json").stdout)
    assert record["alternatives"][0] == {"glosses": SAID * 2, "log_probability": chances[0]}
    lines = command("transcribe", model_folder, path, "--format", "nbest").stdout.splitlines()
    assert lines[1].split()[1:] == SAID * 2


def test_a_list_decides_and_a_forced_gloss_is_doubted(model_folder, performance, tmp_path):
    other, features = [*SAID[:2], "GIRO", SAID[3]], as_features(performance.landmarks)
    file = tmp_path / "allowed.txt"
    file.write_text(f"BALU JOMO\r\n\r\n{' '.join(other)}\r\n", encoding="utf-8-sig")
    model = signscribe.load(model_folder, sentences=file)
    found, stream = model.recognize(features), model.stream()
    assert found.glosses == other
    assert found.note.endswith(", ".join(SAID))
    assert found[2].confidence < 0.2 < found[0].confidence
    for values, time in zip(features.values, features.times, strict=True):
        stream.push(values, time)
    stream.finish()
    assert stream.transcript.glosses == other
    assert (
        signscribe.load(model_folder, sentences=[other, " ".join(SAID)]).recognize(features).glosses == SAID
    )


def test_an_allowed_sentence_goes_on_where_long_signing_is_cut(model_folder, tmp_path):
    long = ["BALU", "JOMO", "KESA", "NIPE"] * 13
    file = write_rows(tmp_path / "allowed.csv", [["Glosses"], [" ".join(long)], ["BALU JOMO"]])
    features = as_features(perform(long, SIGNERS["fern"], 0).landmarks)
    assert features.duration > 41
    assert signscribe.load(model_folder, sentences=file).recognize(features).glosses == long


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sentences": ["BALU", "BALU WHO"]}, "has 'WHO', which"),
        ({"sentences": [""]}, "from 1 to"),
        ({"sentences": "absent.txt"}, "No such file"),
        ({"rerank": 1}, "only for LS-HAN"),
        ({"beam": 0}, "beam"),
    ],
)
def test_a_search_that_cannot_be_is_named(model_folder, options, cause):
    with pytest.raises(SignscribeError, match=cause):
        signscribe.load(model_folder, **options)


def test_calibration_finds_the_true_odds_and_needs_evidence_to_move():
    rng, true, usual = np.random.default_rng(0), np.array([-1, 0.6, 0, 0.2]), (0, 0.3, 0.3, 0.3)
    evidence = np.column_stack([np.ones(9000), rng.normal(2, 2, (9000, 3))])
    right = rng.random(9000) < 1 / (1 + np.exp(-evidence @ true))
    assert calibrate(evidence, right, usual) == pytest.approx(true, abs=0.15)
    assert calibrate(evidence[:2], right[:2], usual) == pytest.approx(usual, abs=0.4)
