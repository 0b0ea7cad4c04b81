"""`.pose` files of each version and from each extractor."""

import struct

import numpy as np
import pytest
from helpers import SENTENCE, as_openpose, named, pose_header
from pose_format import Pose
from pose_format.utils.cocowholebody133_header import cocowholebody_components

from signscribe import SignscribeError
from signscribe.core import points
from signscribe.formats.pose import read_pose, write_pose


def test_a_model_reads_openpose_and_can_follow_its_second_person(model, performance, tmp_path):
    still = np.repeat(performance.landmarks[:1], len(performance.landmarks), axis=0)
    path = as_openpose(tmp_path / "a.pose", still, performance.landmarks + np.array([600, 0]))
    assert model.transcribe(path, person="right").glosses == named(SENTENCE)
    assert model.transcribe(path, person="left").glosses == []


@pytest.mark.parametrize(
    ("version", "counts", "held", "cause"),
    [
        (0.2, struct.pack("<fIH", 25, 2**32 - 1, 1), 2, "claims 4,294,967,295 frames, and it holds 2"),
        (0.2, struct.pack("<fIH", 25, 2**32 - 1, 0), 0, "claims 0 people"),
        (0.2, struct.pack("<fIH", 25, 1, 65535), 1, "claims 65535 people"),
        (0.1, struct.pack("<HHH", 25, 3, 1), 2, "claims 3 frames, and it holds 2"),
        (0.1, struct.pack("<HHH", 25, 0, 1), 2.5, "claims 0 frames, and it holds 2"),
        (0, struct.pack("<HH", 25, 65535), 1, "truncated"),
        (0.3, b"", 1, "version 0.3 is unsupported"),
    ],
)
def test_a_header_that_claims_too_much_is_refused_by_name(tmp_path, version, counts, held, cause):
    (tmp_path / "a.pose").write_bytes(
        pose_header(cocowholebody_components(), version) + counts + bytes(int(held * 133 * 12))
    )
    with pytest.raises(SignscribeError, match=rf"a\.pose: .*{cause}"):
        read_pose(tmp_path / "a.pose")


def test_points_with_other_names_are_refused(tmp_path):
    (tmp_path / "a.pose").write_bytes(
        pose_header(cocowholebody_components()[:1], 0.2).replace(b"BODY", b"MINE")
    )
    with pytest.raises(SignscribeError, match=r"none of its points.*MINE"):
        read_pose(tmp_path / "a.pose")


@pytest.mark.parametrize(
    ("name", "ours", "theirs"),
    [
        ("mediapipe", "RIGHT_HAND_LANDMARKS/PINKY_TIP", 177),
        ("reduced", "POSE_LANDMARKS/LEFT_SHOULDER", 11),
        ("openpose", "RIGHT_HAND_LANDMARKS/INDEX_FINGER_TIP", 116 + 8),
        ("mmposewholebody_SOUP", "LEFT_HAND_LANDMARKS/THUMB_TIP", 91 + 4),
    ],
)
def test_real_files_agree_with_pose_format_and_with_anatomy(shared, name, ours, theirs):
    path = shared / f"formats/pose/{name}.pose"
    xy, body = read_pose(path).xy[:, 0], Pose.read(path.read_bytes()).body
    assert not np.isnan(xy[:, points.NAMES.index(ours)]).all()
    np.testing.assert_array_equal(xy[:, points.NAMES.index(ours)], body.data[:, 0, theirs, :2].filled(np.nan))

    def usual(first, second):
        return np.nanmedian(xy[:, points.NAMES.index(first)] - xy[:, points.NAMES.index(second)], axis=0)

    # A signer faces the camera, so their left is on the picture's right.
    width = usual("POSE_LANDMARKS/LEFT_SHOULDER", "POSE_LANDMARKS/RIGHT_SHOULDER")[0]
    assert width > 0
    for left, right in ((291, 61), (308, 78), (300, 336), (336, 107), (107, 70)):
        assert usual(f"FACE_LANDMARKS/{left}", f"FACE_LANDMARKS/{right}")[0] > 0
    assert usual("FACE_LANDMARKS/17", "FACE_LANDMARKS/0")[1] > 0
    if name != "reduced":
        assert np.abs(usual("RIGHT_HAND_LANDMARKS/WRIST", "POSE_LANDMARKS/RIGHT_WRIST")).max() < width / 4


def test_points_at_the_origin_are_missing_whatever_their_confidence(tmp_path):
    landmarks = np.ones((2, points.COUNT, 4), np.float32)
    landmarks[0, points.LEFT_HAND, :2] = 0
    landmarks[1, 0, :2] = 0
    landmarks[1, 1, 0] = 0  # A point on the left edge of the image is a real detection.
    write_pose(tmp_path / "a.pose", landmarks, 25, (640, 480))
    poses = read_pose(tmp_path / "a.pose")
    expected = landmarks[..., :2].copy()
    expected[0, points.LEFT_HAND] = expected[1, 0] = np.nan
    np.testing.assert_array_equal(poses.xy[:, 0], expected)
    assert poses.image_size == (640, 480)
