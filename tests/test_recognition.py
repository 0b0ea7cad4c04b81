"""A model trained on drawn landmarks, meeting the inputs that users bring."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import (
    SENTENCE,
    as_features,
    encode,
    named,
    save_frames,
    save_landmarks,
    write_pose_corpus,
    write_rows,
)
from safetensors.torch import load_file

import signscribe
from signscribe import SignscribeError
from signscribe.core import points
from signscribe.demo.motion import SIGNERS, perform
from signscribe.demo.signs import SIGNS
from signscribe.networks.devices import runner
from signscribe.recognizer import steps as recognizer_module
from signscribe.recognizer.folder import ModelFolder


def times(transcript):
    return np.array([(sign.start, sign.end) for sign in transcript])


def assert_same(found, expected, later=0, within=0.21):
    assert found.glosses == expected.glosses == named(SENTENCE)
    assert times(found) == pytest.approx(times(expected) + later, abs=within)


@pytest.fixture(scope="module")
def expected(model, video):
    return model.transcribe(video)


def test_an_unseen_signer_is_read(model, tmp_path):
    report = signscribe.evaluate(model, write_pose_corpus(tmp_path, sentences=20))
    assert report.overall.words > 60
    assert report.wer <= 5


def test_times_cover_the_signs(expected, performance):
    assert expected.glosses == named(SENTENCE)
    found, true = times(expected), times(performance.signs)
    overlap = np.minimum(found[:, 1], true[:, 1]) - np.maximum(found[:, 0], true[:, 0])
    assert (overlap / np.diff(true)[:, 0]).min() > 0.7
    assert np.abs(found - true).max() < 0.6
    assert all(0.5 < sign.confidence <= 1 for sign in expected)


@pytest.mark.parametrize("sign", SIGNS)
def test_a_sign_repeated_after_a_pause_comes_out_twice(model, sign):
    takes = [perform([sign], SIGNERS["fern"], seed, rest=0.1).landmarks for seed in range(2)]
    assert model.recognize(as_features(np.concatenate(takes))).glosses == named([sign, sign])


def test_signs_repeated_without_a_pause_can_come_out_twice(model):
    performances = [
        (sign, perform([sign, sign], SIGNERS["fern"], seed)) for sign in SIGNS for seed in range(4)
    ]
    correct_count = sum(
        model.recognize(as_features(performance.landmarks)).glosses == named([sign, sign])
        for sign, performance in performances
    )
    # The shared model gets 21 to 24 of 48, depending on its seed. Merging all repeats would give 0.
    assert correct_count >= 12


@pytest.mark.parametrize("rate", [8, 12.5, 24, 60, 120])
def test_any_frame_rate(model, performance, rate):
    other = perform(SENTENCE, performance.signer, 1000, rate=rate)
    assert_same(
        model.recognize(as_features(other.landmarks, rate)),
        model.recognize(as_features(performance.landmarks)),
    )


def test_a_left_handed_signer(model, performance):
    left = perform(SENTENCE, replace(performance.signer, left_handed=True), 1000)
    assert_same(
        model.recognize(as_features(left.landmarks)), model.recognize(as_features(performance.landmarks))
    )


@pytest.mark.parametrize("missing", [points.FACE, slice(0, points.HANDS.start)])
def test_a_pose_file_with_some_of_the_points(model, performance, tmp_path, missing):
    xy = performance.landmarks.copy()
    xy[:, missing] = np.nan
    assert model.transcribe(save_landmarks(tmp_path / "a.pose", xy)).glosses == named(SENTENCE)


def test_video_frames_and_pose_agree_in_evaluate_and_transcribe(model, video, frames, expected, tmp_path):
    sources = [video, save_frames(tmp_path / "frames", frames), signscribe.extract(video, tmp_path)]
    rows = [
        ("path", "glosses", "fps", "split"),
        *((source, " ".join(named(SENTENCE)), 30, "test") for source in sources),
    ]
    report = signscribe.evaluate(model, write_rows(tmp_path / "corpus.csv", rows))
    for source, (_, evaluated) in zip(sources, report.sentences, strict=True):
        assert model.transcribe(source, fps=30) == evaluated
        assert_same(evaluated, expected)


@pytest.mark.parametrize("side", [240, 1080])
def test_small_or_large(model, frames, expected, tmp_path, side):
    resized = [cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA) for frame in frames[::2]]
    assert_same(model.transcribe(encode(tmp_path / "a.mp4", resized, rate=15)), expected)


def test_a_phone_video_stored_sideways(model, frames, expected, tmp_path):
    stored = [np.rot90(frame) for frame in frames]
    path = encode(tmp_path / "a.mov", stored, prepare=lambda stream: stream.set_display_rotation(-90))
    assert_same(model.transcribe(path), expected)


def test_ntsc_and_variable_rates(model, frames, expected, tmp_path):
    assert_same(
        model.transcribe(encode(tmp_path / "a.mp4", frames, np.arange(len(frames)) * 1001 / 30000)), expected
    )
    kept = [index for index in range(len(frames)) if index < 50 or index % 3 == 0]
    assert_same(
        model.transcribe(encode(tmp_path / "b.mp4", [frames[i] for i in kept], np.array(kept) / 30)), expected
    )


def test_a_webm_that_claims_a_thousand_frames_a_second(model, frames, expected, tmp_path):
    path = encode(tmp_path / "a.webm", frames, np.arange(len(frames)) / 30, codec="libvpx", rate=1000)
    assert_same(model.transcribe(path), expected)


@pytest.mark.parametrize("colorspace", [3, 8, 14])
def test_an_odd_colour_tag(model, frames, expected, tmp_path, colorspace):
    def mistag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_trc = colorspace, 3

    assert_same(model.transcribe(encode(tmp_path / "a.mp4", frames, prepare=mistag)), expected)


def test_stillness_first_only_moves_the_times(model, frames, performance, expected, tmp_path):
    assert_same(model.transcribe(encode(tmp_path / "a.mp4", frames[:1] * 60 + frames)), expected, later=2)
    xy = performance.landmarks
    delayed = model.recognize(as_features(np.concatenate([xy[:1].repeat(60, 0), xy])))
    assert_same(delayed, model.recognize(as_features(xy)), later=2, within=0.002)


def test_a_span_is_timed_on_the_clock_of_the_recording(model, frames, expected, tmp_path):
    seconds = len(frames) / 30
    assert_same(
        model.transcribe(encode(tmp_path / "a.mp4", frames * 2), start=seconds), expected, later=seconds
    )


def test_nobody_there_or_nobody_signing(model, frames, tmp_path):
    empty = model.transcribe(encode(tmp_path / "a.mp4", [frames[0] * 0 + 180] * 30))
    assert (empty.glosses, empty.note) == ([], "no hands were seen: nobody was found in the video")
    resting = model.recognize(as_features(perform([], SIGNERS["fern"], 0, rest=3).landmarks))
    assert (resting.glosses, resting.note) == ([], "no signs were recognised: the hands do not move")


def test_no_gloss_is_given_while_the_hands_are_away(model, performance):
    def hallucinate(inputs):
        outputs = model.run(inputs)
        outputs["log_probs"][0, -40, 1] = 1
        return outputs

    away = np.full((450, points.COUNT, 2), np.nan)
    features = as_features(np.concatenate([performance.landmarks, away]))
    assert replace(model, run=hallucinate).recognize(features).glosses == named(SENTENCE)


def test_a_single_frame(model, performance):
    assert model.recognize(as_features(performance.landmarks[:1])).glosses == []


def test_a_long_recording_reads_the_same_in_windows_as_whole(model, performance, monkeypatch):
    features = as_features(np.concatenate([performance.landmarks] * 12))
    whole = model.recognize(features)
    monkeypatch.setattr(recognizer_module, "_WINDOW", 50)
    windowed = model.recognize(features)
    assert windowed.glosses == whole.glosses == named(SENTENCE) * 12
    assert (times(windowed) == times(whole)).all()


def test_the_weights_file_is_the_same_model_as_the_graph(model, model_folder, performance):
    description = ModelFolder(model_folder).description
    network = description.network.build(description.features.shape, description.glosses)
    network.load_state_dict(load_file(model_folder / "weights.safetensors"))
    features = as_features(performance.landmarks)
    in_torch = replace(model, run=runner(network, description.network.outputs))
    assert_same(in_torch.recognize(features), model.recognize(features), within=1e-6)


def test_an_unseen_gloss_is_an_error_and_is_reported(model, performance, tmp_path):
    save_landmarks(tmp_path / "a.pose", performance.landmarks)
    rows = [("path", "glosses", "split"), ("a.pose", " ".join(["NEW", *named(SENTENCE[1:])]), "test")]
    report = signscribe.evaluate(model, write_rows(tmp_path / "corpus.csv", rows))
    assert (report.wer, report.overall.substitutions, report.unseen_glosses) == (25, 1, {"NEW": 1})


def test_a_moved_model_needs_nothing_else(model_folder, performance, tmp_path, monkeypatch):
    moved = shutil.copytree(model_folder, tmp_path / "別の model")
    assert not any(bytes(model_folder.parent) in file.read_bytes() for file in moved.iterdir())
    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(tmp_path / "no cache"))
    path = save_landmarks(tmp_path / "a.pose", performance.landmarks)
    assert signscribe.load(moved).transcribe(path).glosses == named(SENTENCE)
    assert [folder.name for folder in (tmp_path / "no cache").iterdir()] == ["compiled"]


def test_a_damaged_compiled_copy_is_made_again(model_folder, performance, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNSCRIBE_CACHE", str(tmp_path))
    path = save_landmarks(tmp_path / "a.pose", performance.landmarks)
    expected = signscribe.load(model_folder).transcribe(path)
    (copy,) = (tmp_path / "compiled").iterdir()
    whole = copy.read_bytes()
    for content in (whole, b"", whole[:-9], whole[:500_000] + bytes(500_000) + whole[1_000_000:]):
        copy.write_bytes(content)
        assert signscribe.load(model_folder).transcribe(path) == expected
        assert (copy.read_bytes() == content) == (content == whole)


@pytest.mark.parametrize("damage", ["lost", "cut"])
@pytest.mark.parametrize("name", ["model.json", "vocabulary.txt", "network.onnx", "language.json"])
def test_a_damaged_model_is_refused_by_file(model_folder, tmp_path, name, damage):
    file = shutil.copytree(model_folder, tmp_path / "model") / name
    if damage == "lost":
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(
        SignscribeError, match=f"{name}: .*{'No such file' if damage == 'lost' else 'damaged'}"
    ):
        signscribe.load(file.parent)


def test_a_sorted_vocabulary_is_refused_but_other_line_endings_are_not(model, model_folder, tmp_path):
    file = shutil.copytree(model_folder, tmp_path / "model") / "vocabulary.txt"
    file.write_bytes("\r\n".join(model.vocabulary.glosses).encode())
    assert signscribe.load(file.parent).vocabulary.glosses == model.vocabulary.glosses
    file.write_bytes("\n".join(reversed(model.vocabulary.glosses)).encode())
    with pytest.raises(SignscribeError, match="edited or reordered"):
        signscribe.load(file.parent)


def test_a_model_from_a_later_release_says_so(model_folder, tmp_path):
    file = shutil.copytree(model_folder, tmp_path / "model") / "model.json"
    file.write_text(json.dumps({"format": 99}))
    with pytest.raises(SignscribeError, match=r"format 99.*Upgrade"):
        signscribe.load(file.parent)
