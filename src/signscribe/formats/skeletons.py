"""Which point of another extractor's `.pose` file is which of ours.

OpenPose and COCO whole-body share MediaPipe's 21 points of a hand, and have iBUG's 68 of a face.
"""

import re

from pose_format.pose_header import PoseHeaderComponent

from signscribe.core import points

_PLACES = {name: place for place, name in enumerate(points.NAMES)}
_SIDES = {"LEFT": points.LEFT_HAND.start, "RIGHT": points.RIGHT_HAND.start}
_OPENPOSE_HAND = (
    *("BASE", "T_STT", "T_BCMC", "T_MCP", "T_IP"),
    *(f"{finger}_{joint}" for finger in "IMRP" for joint in ("CMC", "MCP", "PIP", "DIP")),
)
"""pose-format's names, each of which is that of the joint before."""
_IBUG = (48, 49, 51, 53, 54, 55, 57, 59, *range(60, 68), *range(17, 22), *range(26, 21, -1))
"""The nearest to each point of `points.FACE_MESH`."""
_BODY_FROM_FACE = {
    36: "RIGHT_EYE_OUTER",
    39: "RIGHT_EYE_INNER",
    42: "LEFT_EYE_INNER",
    45: "LEFT_EYE_OUTER",
    48: "MOUTH_RIGHT",
    54: "MOUTH_LEFT",
}
_BODY_FROM_HAND = {17: "PINKY", 5: "INDEX", 2: "THUMB"}


def match_points(components: list[PoseHeaderComponent]) -> dict[int, int]:
    """For each of our points that the file has, its index among all of the file's points."""
    names = [(component.name, point) for component in components for point in component.points]
    holistic = {
        _PLACES[name]: index for index, pair in enumerate(names) if (name := "/".join(pair)) in _PLACES
    }
    return holistic or {place: index for index, pair in enumerate(names) for place in _places(*pair)}


def _places(component: str, point: str) -> list[int]:
    kind = re.sub("_KEYPOINTS_2D|_13[36]", "", component.upper())
    number = int(digits[1]) if (digits := re.search(r"[-_](\d{1,2})$", point)) else -1
    found, body = [], None
    if kind in ("BODY", "POSE"):
        body = re.sub("^L(?=[A-Z])", "LEFT_", re.sub("^R(?=[A-Z])", "RIGHT_", point)).upper()
    elif kind == "FACE":
        found = [points.FACE.start + _IBUG.index(number)] if number in _IBUG else []
        body = _BODY_FROM_FACE.get(number)
    elif (side := re.sub("^HAND_|_HAND$", "", kind)) in _SIDES:
        number = _OPENPOSE_HAND.index(point) if point in _OPENPOSE_HAND else number
        found = [_SIDES[side] + number] if 0 <= number < len(_OPENPOSE_HAND) else []
        body = f"{side}_{_BODY_FROM_HAND.get(number)}"
    return found + ([points.BODY_NAMES.index(body)] if body in points.BODY_NAMES else [])
