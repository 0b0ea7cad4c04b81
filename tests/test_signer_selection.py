"""Choosing among several people's true landmarks, and joining landmarks across cuts."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import as_openpose
from hypothesis import given, settings
from hypothesis import strategies as st

from signscribe import SignscribeError
from signscribe.core import points
from signscribe.core.region import parse_region
from signscribe.core.types import Clip
from signscribe.demo.motion import SIDE, SIGNERS, perform
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.landmarks.association import follow_person
from signscribe.features.landmarks.people import create_selector
from signscribe.features.landmarks.stabilization import Stabilizer

RATE = 15
GLOSSES = ["DEMI", "HUPA", "KESA", "FONA"]


def make_person(start_seconds, column, width=140, glosses=GLOSSES, seconds=12):
    """Return a person's landmarks at rest, apart from `glosses`, and the frames in which those are signed."""
    signer = replace(SIGNERS["amber"], width=width, chest=240 + SIDE * column + 215j)
    performance = perform(glosses, signer, column, RATE)
    padding = round(start_seconds * RATE)
    landmarks = np.pad(performance.landmarks, ((padding, seconds * RATE), (0, 0), (0, 0)), "edge")
    edges = [performance.signs[0].start, performance.signs[-1].end] if glosses else [0, 0]
    return landmarks[: seconds * RATE], slice(*(padding + round(edge * RATE) for edge in edges))


def get_followed_columns(people, person="auto"):
    """Return, for each frame, the column of the person who is followed, or NaN."""
    followed = np.array(list(follow_person(np.stack(people, 1), RATE, create_selector(person))))
    return followed[:, points.NOSE, 0] // SIDE


@pytest.mark.parametrize("signer_width", [45, 140])
def test_auto_follows_the_signer_beside_a_larger_idle_person(signer_width):
    idle, _ = make_person(0, 0, 180, [])
    signer, signing = make_person(3, 1, signer_width)
    assert (get_followed_columns([idle, signer])[signing.start :] == 1).all()
    assert (get_followed_columns([idle, signer], "largest") == 0).all()
    assert (get_followed_columns([idle, signer], "right") == 1).all()


@settings(max_examples=10)
@given(st.floats(3.7, 7), st.integers(60, 180), st.booleans())
def test_auto_gives_each_turn_whole_to_its_signer(second_start, second_width, swap_slots):
    first, first_turn = make_person(0, 0)
    second, second_turn = make_person(second_start, 1, second_width)
    columns = get_followed_columns([second, first] if swap_slots else [first, second])
    assert (columns[first_turn] == 0).all() and (columns[second_turn] == 1).all()


def test_a_listeners_gesture_does_not_interrupt_the_signer():
    signer, signing = make_person(0, 1, 100, GLOSSES * 2)
    listener, _ = make_person(2, 0, 180, ["BALU"])
    assert (get_followed_columns([listener, signer])[signing] == 1).all()


def test_an_explicit_position_passes_to_a_signer_who_appears_late():
    presenter, _ = make_person(0, 0, 180, [])
    interpreter, _ = make_person(2, 1, 45)
    interpreter[: 2 * RATE] = np.nan
    assert (
        get_followed_columns([presenter, interpreter], "right").tolist() == [0] * 2 * RATE + [1] * 10 * RATE
    )


def test_an_inset_outweighs_a_livelier_presenter_who_is_reported_as_unread():
    presenter, _ = make_person(0, 0, 180, GLOSSES * 2)
    interpreter, signing = make_person(0, 1, 60, ["DEMI", "FONA", "DEMI"])
    selector = create_selector("auto")
    frames = [dict(enumerate(people)) for people in zip(presenter, interpreter, strict=True)]
    selections = [
        one for index, frame in enumerate(frames) for one in selector.push(index / RATE, frame, {1})
    ]
    assert all(one.landmarks[points.NOSE, 0] > SIDE for one in selections[signing])
    assert "several people sign or gesture at once" in selector.describe_unread_people()


def test_signers_who_take_turns_are_not_reported_as_unread():
    selector = create_selector("auto")
    list(follow_person(np.stack([make_person(0, 0)[0], make_person(5, 1)[0]], 1), RATE, selector))
    assert selector.describe_unread_people() == ""


@pytest.mark.parametrize(
    "offsets", [[(0, 0), (-400, -200)], [(x, y) for x in (0, -500, 500) for y in (0, -400, 400)]]
)
def test_centre_is_the_middle_of_two_people_or_of_a_gallery(offsets):
    landmarks = make_person(0, 0)[0][0]
    people = {-index: landmarks + np.array(offset) for index, offset in enumerate(offsets)}
    (selection,) = create_selector("centre", complex(SIDE, SIDE) / 2).push(0, people)
    assert selection.landmarks is people[0]


def test_a_passer_by_does_not_take_an_explicit_position_from_a_signer():
    signer, _ = make_person(0, 0)
    passer_by, _ = make_person(0, 1, glosses=[])
    passer_by[: 2 * RATE] = passer_by[4 * RATE :] = np.nan
    assert (get_followed_columns([signer, passer_by], "right") == 0).all()


@pytest.mark.parametrize("person", ["auto", "largest", "left", "centre", "right"])
@settings(max_examples=15)
@given(st.lists(st.dictionaries(st.integers(0, 3), st.integers(-1, 50), min_size=1), max_size=50))
def test_every_frame_is_selected_once_in_order_from_its_own_people(person, frames):
    landmarks = np.concatenate([make_person(0, 0)[0][:51], np.full((1, points.COUNT, 2), np.nan)])
    people = [{key: landmarks[index] + SIDE * key for key, index in frame.items()} for frame in frames]
    selector = create_selector(person)
    selections = [one for index, frame in enumerate(people) for one in selector.push(index / RATE, frame)]
    selections += selector.flush()
    assert [selection.time for selection in selections] == [index / RATE for index in range(len(frames))]
    for selection, frame in zip(selections, people, strict=True):
        assert any(selection.landmarks is candidate for candidate in frame.values())


def test_one_person_is_selected_without_delay():
    selector = create_selector("auto")
    for index, landmarks in enumerate(make_person(0, 0)[0]):
        assert [one.time for one in selector.push(index / RATE, {0: landmarks})] == [index / RATE]


def test_each_span_of_a_pose_file_follows_its_own_signer(tmp_path):
    first, second = (make_person(start, column)[0].repeat(2, 0) for column, start in enumerate((0, 6)))
    path, shared = as_openpose(tmp_path / "two.pose", first, second), {}
    for column, clip in enumerate([Clip(path, 0, 4, shared=shared), Clip(path, 6, 10, shared=shared)]):
        assert (LandmarkFeatures().measure(clip).values[:, points.NOSE, 0] // SIDE == column).all()


def test_a_region_selects_among_the_people_of_a_pose_file(tmp_path):
    signer, idle = make_person(0, 0)[0] / 2, make_person(0, 1, glosses=[])[0] / 2
    clip = Clip(as_openpose(tmp_path / "two.pose", signer, idle), region=parse_region("0.5,0,0.5,1"))
    assert LandmarkFeatures().measure(clip).values[:, points.NOSE] == pytest.approx(idle[:, points.NOSE])


@pytest.mark.parametrize("text", ["1,2,3", "a,b,c,d", "0,0,0,5", "-1,0,5,5", "0,0,nan,5", "0,0,inf,5"])
def test_an_invalid_region_is_refused(text):
    with pytest.raises(SignscribeError, match="region must be LEFT,TOP,WIDTH,HEIGHT"):
        parse_region(text)


def test_a_region_is_in_pixels_or_fractions_and_is_clipped_to_the_image():
    for region in ("320, 0, 500, 180", (0.5, 0, 0.5, 0.5)):
        assert parse_region(region).to_pixel_bounds(640, 360) == (320, 0, 640, 180)
    with pytest.raises(SignscribeError, match="of the 640×360 image"):
        parse_region("700,0,100,100").to_pixel_bounds(640, 360)


def test_stabilization_leaves_continuous_upright_landmarks_unchanged(performance):
    landmarks = performance.landmarks.copy()
    assert not Stabilizer().apply(landmarks)
    assert np.array_equal(landmarks, performance.landmarks)


@settings(max_examples=25)
@given(st.integers(1, 100), st.sampled_from([1, 1j, -1, -1j]), st.floats(0.3, 3), st.integers(0, 100))
def test_stabilization_undoes_a_cut_in_any_chunks(performance, cut_index, rotation, scale, chunk_index):
    expected = performance.landmarks
    moved = (expected[..., 0] + 1j * expected[..., 1]) * rotation * scale + 3000
    landmarks = np.concatenate([expected[:cut_index], np.stack([moved.real, moved.imag], -1)[cut_index:]])
    stabilizer = Stabilizer()
    for chunk in (landmarks[:chunk_index], landmarks[chunk_index:]):
        stabilizer.apply(chunk)
    assert np.abs(landmarks - expected).max() < 0.5
