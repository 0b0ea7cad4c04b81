"""The real networks, on drawn pictures whose true landmarks are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import encode, tracked
from pose_format import Pose

import signscribe
from signscribe.core import points
from signscribe.core.types import Clip
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIDE, SIGNERS, perform
from signscribe.features.landmarks.tint import tinted
from signscribe.features.landmarks.tracker import track
from signscribe.features.resampling import Metronome
from signscribe.formats.pose import read_pose


def hits(found, truth):
    """For each frame and hand, whether it was found within a third of a palm of where it is."""
    found, truth = (xy[:, points.HANDS].reshape(-1, 2, 21, 2) for xy in (found, truth))
    palm = np.linalg.norm(truth[:, :, 9] - truth[:, :, 0], axis=-1)
    return np.linalg.norm(found - truth, axis=-1).mean(-1) < palm / 3


def test_extract_writes_every_frame_in_pixels_under_holistic_names(video, performance, tmp_path):
    path = signscribe.extract(video, tmp_path)
    pose = Pose.read(path.read_bytes())
    assert path.name == "sentence.pose"
    assert [component.name for component in pose.header.components] == list(points.COMPONENTS)
    assert (pose.body.fps, pose.header.dimensions.width) == (pytest.approx(30), SIDE)

    found, truth = read_pose(path).xy[:, 0], performance.landmarks
    assert hits(found, truth).mean() > 0.95
    error = np.linalg.norm(found - truth, axis=-1) / performance.signer.width
    assert np.median(error[:, points.FACE]) < 0.04
    assert np.median(error[:, points.SHOULDERS]) < 0.15
    centres = np.nanmean(found[:, points.HANDS].reshape(-1, 2, 21, 2)[::10], axis=2)
    boxes = performance.hand_boxes[::10]
    assert ((boxes[..., :2] < centres) & (centres < boxes[..., 2:])).mean() > 0.95


def test_a_hidden_hand_is_missing_and_then_found_again(frames, performance):
    frames = [frame.copy() for frame in frames[:40]]
    for frame, (left, top, right, bottom) in zip(
        frames[10:20], performance.hand_boxes[10:20, 0].astype(int), strict=True
    ):
        frame[top - 30 : bottom + 30, left - 30 : right + 30] = 128
    found = tracked(frames)
    assert np.isnan(found[10:20, points.LEFT_HAND]).all()
    assert hits(found, performance.landmarks[:40])[26:].all()


def test_hands_alone_are_enough():
    performance = perform(["HUPA", "RUTA", "JOMO"], SIGNERS["amber"], 0)
    during = slice(round(performance.signs[0].start * 30), round(performance.signs[-1].end * 30))
    headless = [frame.copy() for frame in pictures(performance)][during]
    for frame in headless:
        frame[:195, 190:290] = frame[0, 0]
    found = tracked(headless)
    assert np.isnan(found[:, : points.HANDS.start]).all()
    assert hits(found, performance.landmarks[during]).mean() > 0.9


@pytest.mark.parametrize(("person", "expected"), [("left", 0), ("right", 1), ("largest", 1)])
def test_it_stays_on_the_chosen_one_of_two_people(person, expected):
    signers = replace(SIGNERS["amber"], width=115), replace(SIGNERS["amber"], width=150)
    both = [perform(["HUPA", "DEMI"], signer, seed) for seed, signer in enumerate(signers)]
    frames = [np.hstack(pair) for pair in zip(*map(pictures, both), strict=False)]
    # The chosen person steps out for a while, which must not hand the track to the other.
    for frame in frames[25:40]:
        frame[:, expected * SIDE : (expected + 1) * SIDE] = 200
    found = tracked(frames, person=person)
    truth = both[expected].landmarks[: len(frames)] + np.array([expected * SIDE, 0])
    assert hits(found, truth)[:25].mean() > 0.9
    assert np.isnan(found[31:40]).all()
    assert hits(found, truth)[52:].mean() > 0.9


def test_a_slightly_larger_newcomer_does_not_take_over(frames, performance):
    other = list(pictures(perform(["HUPA"] * 4, replace(SIGNERS["amber"], width=160), 0)))
    joined = [
        np.hstack([frame, other[index] if index > 10 else frame * 0 + 200])
        for index, frame in enumerate(frames[:60])
    ]
    assert hits(tracked(joined, person="largest"), performance.landmarks[:60]).mean() > 0.9


def test_an_empty_room_has_no_landmarks():
    room = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8), (640, 480))
    assert np.isnan(tracked([room] * 15)).all()


def test_a_variable_rate_is_resampled_to_its_mean_with_measured_hands_only(frames, tmp_path):
    kept = [*range(20), *range(20, 60, 4)]
    path = encode(tmp_path / "uneven.mp4", [frames[index] for index in kept], np.array(kept) / 30)
    poses = read_pose(signscribe.extract(path, tmp_path))
    measured = track(Clip(path), None, face=True).landmarks[:, points.RIGHT_HAND, :2]
    assert len(poses.xy) == len(kept)
    assert poses.rate == pytest.approx((len(kept) - 1) / (kept[-1] / 30))
    sources = [
        np.flatnonzero((measured == hand).all((1, 2)))[0] for hand in poses.xy[:, 0, points.RIGHT_HAND]
    ]
    assert np.abs(np.array(kept)[sources] / 30 - np.arange(len(kept)) / poses.rate).max() <= 4 / 30


def test_real_signers_are_followed_through_whole_clips(shared):
    for name in ("msl/idx20-155.mp4", "ksl/day.mp4", "ksl/how many.mp4"):
        seen = track(Clip(shared / name), Metronome(15), face=True).landmarks[..., 3] > 0
        assert seen[:, points.SHOULDERS].all()
        assert seen[:, points.FACE].mean() > 0.8
        assert seen[:, points.HANDS].any(1).mean() > 0.6


def test_only_grey_pictures_are_tinted(frames):
    grey = frames[0][..., :1].repeat(3, axis=2)
    red, green, blue = tinted(grey).mean((0, 1))
    assert red > green > blue
    assert tinted(frames[0]) is frames[0]
