"""The drawn signer, re-staged as television and edited footage have it, through the real networks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import SENTENCE, as_features, count_errors, encode, named, tracked

from signscribe.core import points
from signscribe.core.region import parse_region
from signscribe.core.types import Clip
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIDE, SIGNERS, perform
from signscribe.demo.signs import SIGNS
from signscribe.features.hands.finding import HandFinder, without_face
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.landmarks.body import find_people
from signscribe.features.landmarks.insets import find_inset_bottom
from signscribe.features.landmarks.regions import Region
from signscribe.features.pictures.framing import Framer
from signscribe.features.pictures.resizing import resized
from signscribe.recognizer import tempo
from signscribe.scoring import Errors

RATE = 15
INSET_SCALE = 0.45
INSET_CORNER = (730, 310)


@pytest.fixture(scope="module")
def short_performance():
    return perform(["HUPA", "DEMI"], SIGNERS["fern"], 0, RATE)


@pytest.fixture(scope="module")
def signer_images(short_performance):
    return list(pictures(short_performance))


@pytest.fixture(scope="module")
def presenter():
    """A 960×540 image of somebody whose hands are below its edge."""
    image = next(pictures(perform([], SIGNERS["birch"], 0)))[:320]
    return cv2.resize(np.pad(image, ((0, 0), (44, 44), (0, 0)), "edge"), (960, 540))


def add_inset(background, image):
    side, (left, top) = round(SIDE * INSET_SCALE), INSET_CORNER
    result = background.copy()
    result[top : top + side, left : left + side] = resized(image, side, side)
    return result


def measure_hit_rate(landmarks, expected):
    """Return the fraction of frames, after the first rest, whose right hand is within half a palm."""
    landmarks, expected = (xy[-len(expected) + 7 :, points.RIGHT_HAND] for xy in (landmarks, expected))
    palm_lengths = np.linalg.norm(expected[:, 9] - expected[:, 0], axis=-1)
    return (np.linalg.norm(landmarks - expected, axis=-1).mean(-1) < palm_lengths / 2).mean()


@pytest.mark.parametrize(
    ("options", "lead_frame_count"),
    [({}, 0), ({}, 8), ({"person": "right"}, 8), ({"region": parse_region((0.7, 0.5, 0.3, 0.5))}, 0)],
)
def test_an_interpreter_in_an_inset_is_followed(
    presenter, signer_images, short_performance, options, lead_frame_count
):
    images = [presenter] * lead_frame_count + [add_inset(presenter, image) for image in signer_images]
    landmarks = tracked(images, RATE, thrifty=True, face=False, **options)
    assert measure_hit_rate(landmarks, short_performance.landmarks * INSET_SCALE + INSET_CORNER) > 0.9
    assert (landmarks[-20:, points.NOSE, 0] > INSET_CORNER[0]).all()


def test_an_inset_has_a_lower_border_but_a_caption_bar_is_none(frames):
    (body,) = find_people(frames[0], [Region.whole(frames[0])], [])
    with_bar, in_inset = frames[0].copy(), np.full_like(frames[0], 90)
    with_bar[340:380] = 90
    in_inset[40:340, 60:420] = frames[0][40:340, 60:420]
    assert [find_inset_bottom(image, body, None) for image in (frames[0], with_bar, in_inset)] == [
        None,
        None,
        338,
    ]


def test_the_presenter_is_not_given_the_interpreters_hands(presenter, signer_images):
    landmarks = tracked(
        [add_inset(presenter, image) for image in signer_images], RATE, person="left", thrifty=True
    )
    assert (landmarks[:, points.NOSE, 0] < INSET_CORNER[0]).all()
    assert not (landmarks[:, points.HANDS, 0] > INSET_CORNER[0]).any()


@pytest.mark.parametrize("person", ["auto", "left"])
def test_the_person_is_chosen_again_after_a_cut(signer_images, short_performance, person):
    first_shot = np.hstack([next(pictures(perform([], SIGNERS[name], 0))) for name in ("cedar", "birch")])
    second_shot = [np.pad(np.roll(image, 40, 1), ((0, 0), (SIDE, 0), (0, 0))) for image in signer_images]
    landmarks = tracked([first_shot] * 5 + second_shot, RATE, person=person, thrifty=True, face=False)
    assert measure_hit_rate(landmarks, short_performance.landmarks + np.array([SIDE + 40, 0])) > 0.9


@pytest.mark.parametrize("window_width", [0, 200])
def test_a_dark_or_backlit_signer_is_tracked(signer_images, short_performance, window_width):
    images = [
        np.pad(image // 16, ((0, 0), (0, window_width), (0, 0)), constant_values=255)
        for image in signer_images
    ]
    assert (
        measure_hit_rate(tracked(images, RATE, thrifty=True, face=False), short_performance.landmarks) > 0.9
    )


def test_landmarks_keep_their_proportions_when_the_frame_changes_shape(signer_images, short_performance):
    portrait = np.ascontiguousarray(signer_images[0][:, 120:360])
    landmarks = tracked([portrait, *signer_images], RATE, thrifty=True, face=False)
    assert measure_hit_rate(landmarks, short_performance.landmarks / 2 + (0, 120)) > 0.9


def test_sideways_landmarks_are_upright_but_hand_boxes_stay_in_the_image(
    signer_images, short_performance, tmp_path
):
    clip = Clip(encode(tmp_path / "a.mp4", [np.rot90(image) for image in signer_images], rate=RATE))
    landmarks, expected = without_face(RATE).measure(clip).values, short_performance.landmarks
    assert measure_hit_rate(landmarks + np.array([SIDE, 0]), expected) > 0.9
    boxes = HandFinder(without_face(RATE))(clip).values[7:, 1]
    x, y = expected[7:, points.RIGHT_HAND].mean(1).T
    assert np.nanmedian(np.abs((boxes[:, :2] + boxes[:, 2:]) / 2 - np.c_[y, SIDE - x])) < 8


def test_a_picture_model_sees_a_dark_sideways_signer_upright_and_bright(frames):
    wide = np.pad(frames[0], ((0, 0), (200, 200), (0, 0)), "edge")
    images = wide, np.ascontiguousarray(np.rot90(wide)) // 10
    upright, restored = (resized(Framer("auto")(0, image), 32, 32).ravel() for image in images)
    assert np.corrcoef(upright, restored)[0, 1] > 0.85
    assert restored.mean() > 0.7 * upright.mean()


def test_a_picture_model_sees_the_interpreter_and_not_the_presenter(presenter, signer_images):
    framer = Framer("auto")
    for index, image in enumerate(signer_images):
        framer(index / RATE, add_inset(presenter, image))
    assert framer.corner == pytest.approx(INSET_CORNER, abs=40)


def test_a_stream_with_two_people_gives_what_their_file_gives(model, presenter, frames, tmp_path):
    images = [add_inset(presenter, image) for image in frames[::2]]
    stream = model.stream()
    stream.extend((image, index / RATE) for index, image in enumerate(images))
    stream.finish()
    from_file = model.transcribe(encode(tmp_path / "a.mp4", images, rate=RATE))
    assert stream.transcript.glosses == from_file.glosses == named(SENTENCE)


def count_errors_with_and_without_grouping(model, sentences, slowdown, monkeypatch):
    recordings = [
        as_features(perform(glosses, SIGNERS["fern"], seed).landmarks, 30 / slowdown)
        for seed, glosses in enumerate(sentences)
    ]

    def count_all_errors():
        pairs = zip(sentences, map(model.recognize, recordings), strict=True)
        return sum(
            (count_errors(named(glosses), transcript.glosses) for glosses, transcript in pairs), Errors()
        )

    errors = count_all_errors()
    with monkeypatch.context() as patch:
        patch.setattr(tempo, "_MIN_REPETITION_SECONDS", np.inf)
        return errors, count_all_errors()


def test_slow_signs_come_out_once(model, monkeypatch):
    sentences = [np.random.default_rng(seed).permutation(list(SIGNS))[:4].tolist() for seed in range(20)]
    errors, ungrouped_errors = count_errors_with_and_without_grouping(model, sentences, 2.7, monkeypatch)
    assert errors.insertions < ungrouped_errors.insertions
    assert errors.wer <= 15


@pytest.mark.parametrize("slowdown", [1, 2])
def test_real_repeats_are_not_taken_for_slow_signs(model, monkeypatch, slowdown):
    sentences = [["DEMI", gloss, gloss, "FONA"] for gloss in SIGNS if gloss not in ("DEMI", "FONA")]
    errors, ungrouped_errors = count_errors_with_and_without_grouping(model, sentences, slowdown, monkeypatch)
    assert errors.deletions <= ungrouped_errors.deletions + 1 < len(sentences)


def test_a_stream_of_slow_signing_gives_what_its_file_gives(model):
    features = as_features(perform(["NIPE", "GIRO", "RUTA", "RUTA"], SIGNERS["fern"], 3).landmarks, 12)
    stream = model.stream()
    for start in range(0, len(features.times), 20):
        stream.extend(
            zip(features.values[start : start + 20], features.times[start : start + 20], strict=True)
        )
    stream.finish()
    assert stream.transcript.glosses == model.recognize(features).glosses != []


def test_training_records_the_usual_duration_of_a_sign(model):
    assert 0.7 < model.decoder.scoring.sign_seconds < 1.2


def test_missing_hands_are_explained_by_their_cause(presenter, signer_images, tmp_path):
    room = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8), (320, 240))
    cases = [
        (room * 0, {}, "the video is black"),
        (room // 8, {}, "too dark"),
        (room, {}, "nobody was found in the video"),
        (presenter, {"region": parse_region("0,0,100,100")}, "nobody was found in region 0,0,100,100"),
        (presenter, {}, "their hands are outside it or hidden"),
        (
            add_inset(presenter, signer_images[10]),
            {"person": "left"},
            "the one chosen by 'left' does not sign",
        ),
    ]
    config = LandmarkFeatures(points=points.NAMES[points.HANDS])
    for index, (image, options, cause) in enumerate(cases):
        features = config.measure(Clip(encode(tmp_path / f"{index}.mp4", [image] * 2), **options))
        assert cause in config.absence(features) + features.unread_people_note


def test_missing_signs_are_explained_by_their_cause(model, performance):
    def read_only_blanks(inputs):
        outputs = model.run(inputs)
        outputs["log_probs"][..., 0], outputs["log_probs"][..., 1:] = 0, -50
        return outputs

    resting = perform([], SIGNERS["fern"], 0, rest=3).landmarks
    cases = [
        (resting, "do not move"),
        (resting[:3], "only 0.10 s"),
        (performance.landmarks, "not like any sign"),
    ]
    for landmarks, cause in cases:
        assert cause in replace(model, run=read_only_blanks).recognize(as_features(landmarks)).note
