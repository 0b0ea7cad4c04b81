"""The 93 landmarks, named as in MediaPipe Holistic's `.pose` files. Left and right are the signer's own."""

from itertools import pairwise

import numpy as np

_SIDES = ("LEFT", "RIGHT")
BODY_NAMES = (
    "NOSE",
    *(f"{side}_EYE{part}" for side in _SIDES for part in ("_INNER", "", "_OUTER")),
    "LEFT_EAR",
    "RIGHT_EAR",
    "MOUTH_LEFT",
    "MOUTH_RIGHT",
    *(
        f"{side}_{joint}"
        for joint in ("SHOULDER", "ELBOW", "WRIST", "PINKY", "INDEX", "THUMB", "HIP")
        for side in _SIDES
    ),
)
HAND_NAMES = (
    "WRIST",
    *(f"THUMB_{joint}" for joint in ("CMC", "MCP", "IP", "TIP")),
    *(
        f"{finger}_{joint}"
        for finger in ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
        for joint in ("MCP", "PIP", "DIP", "TIP")
    ),
)
# Numbers in MediaPipe's face mesh. Each lip ring starts at the right corner and goes over the top.
_OUTER_LIPS = (61, 40, 0, 270, 291, 321, 17, 91)
_INNER_LIPS = (78, 81, 13, 311, 308, 402, 14, 178)
_RIGHT_BROW = (70, 63, 105, 66, 107)
_LEFT_BROW = (300, 293, 334, 296, 336)
FACE_MESH = (*_OUTER_LIPS, *_INNER_LIPS, *_RIGHT_BROW, *_LEFT_BROW)

COMPONENTS = {
    "POSE_LANDMARKS": BODY_NAMES,
    "FACE_LANDMARKS": tuple(map(str, FACE_MESH)),
    "LEFT_HAND_LANDMARKS": HAND_NAMES,
    "RIGHT_HAND_LANDMARKS": HAND_NAMES,
}
NAMES = tuple(f"{component}/{name}" for component, names in COMPONENTS.items() for name in names)
COUNT = len(NAMES)

BODY, FACE, HANDS = slice(0, 25), slice(25, 51), slice(51, 93)
LEFT_HAND, RIGHT_HAND = slice(51, 72), slice(72, 93)
NOSE = 0
SHOULDERS, ELBOWS, WRISTS = slice(11, 13), slice(13, 15), slice(15, 17)

_HAND_LIMBS = [
    limb
    for chain in ((0, 1, 2, 3, 4), (0, 5, 6, 7, 8), (9, 10, 11, 12), (13, 14, 15, 16), (0, 17, 18, 19, 20))
    for limb in pairwise(chain)
] + list(pairwise((5, 9, 13, 17)))
LIMBS = {
    "POSE_LANDMARKS": [*pairwise((15, 13, 11, 12, 14, 16)), *pairwise((11, 23, 24, 12))],
    "FACE_LANDMARKS": [
        limb
        for chain in ((*range(8), 0), (*range(8, 16), 8), range(16, 21), range(21, 26))
        for limb in pairwise(chain)
    ],
    "LEFT_HAND_LANDMARKS": _HAND_LIMBS,
    "RIGHT_HAND_LANDMARKS": _HAND_LIMBS,
}
JOINED = [
    [(part.start + a, part.start + b) for a, b in limbs]
    for part, limbs in zip((BODY, FACE, LEFT_HAND, RIGHT_HAND), LIMBS.values(), strict=True)
]
"""Each component's limbs, numbered among all points."""


def _mirror() -> list[int]:
    body = [
        BODY_NAMES.index(name.replace("LEFT", "RIGHT") if "LEFT" in name else name.replace("RIGHT", "LEFT"))
        for name in BODY_NAMES
    ]
    lips = [ring + (4 - place) % 8 for ring in (0, 8) for place in range(8)]
    face = [FACE.start + place for place in (*lips, *range(21, 26), *range(16, 21))]
    return [*body, *face, *range(COUNT)[RIGHT_HAND], *range(COUNT)[LEFT_HAND]]


MIRROR = np.array(_mirror())
"""For each point, its counterpart on the other side."""
