"""A sentence of invented signs to the true landmarks of every frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from signscribe.core import points as layout
from signscribe.core.types import Floats, Sign
from signscribe.demo.signs import LEXICON, REST, Movement
from signscribe.features.landmarks.regions import Points

SIDE = 480
"""The picture's width and height."""
Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Signer:
    skin: Colour
    hair: Colour
    shirt: Colour
    backdrop: Colour
    width: float = 140
    """Of the shoulders, in pixels."""
    chest: complex = 240 + 215j
    speed: float = 1
    left_handed: bool = False


SIGNERS = {
    "amber": Signer((236, 188, 154), (70, 42, 24), (38, 66, 130), (206, 214, 222)),
    "birch": Signer((150, 98, 66), (22, 18, 16), (28, 96, 70), (226, 222, 206), 132, 226 + 205j, 1.2),
    "cedar": Signer((208, 150, 108), (30, 26, 26), (50, 50, 58), (120, 162, 204), 148, 250 + 212j, 0.85),
    "dune": Signer((244, 204, 180), (176, 120, 52), (74, 44, 112), (140, 178, 148), 126, 246 + 228j, 1.1),
    "elm": Signer((176, 120, 82), (120, 120, 124), (24, 40, 72), (188, 198, 190), 144, 232 + 200j, 0.95),
    "fern": Signer((222, 168, 128), (96, 50, 30), (20, 84, 104), (196, 190, 216), 136, 252 + 220j, 1.05),
}


@dataclass(frozen=True)
class Performance:
    signer: Signer
    rate: int
    landmarks: Floats
    """(frames, points, 2) in pixels."""
    signs: tuple[Sign, ...]
    """From the first pose of each sign to its last, without the movements between signs."""

    @property
    def hand_boxes(self) -> Floats:
        """(frames, 2, 4): left, top, right and bottom of the left hand, then of the right."""
        hands = self.landmarks[:, layout.HANDS].reshape(-1, 2, 21, 2)
        margin = 0.04 * self.signer.width
        return np.concatenate([hands.min(2) - margin, hands.max(2) + margin], axis=-1)


def perform(
    glosses: Sequence[str],
    signer: Signer,
    seed: int,
    rate: int = 30,
    rest: float = 0.3,
    lexicon: Mapping[str, Movement] = LEXICON,
) -> Performance:
    """Sign a sentence, a little differently for each seed, with `rest` seconds of rest on either side."""
    rng = np.random.default_rng(seed)
    keys, signs = [(0.0, REST, REST), (rest, REST, REST)], []
    for gloss in glosses:
        movement = lexicon[gloss]
        start = keys[-1][0] + rng.uniform(0.24, 0.34) / signer.speed
        end = start + rng.uniform(0.85, 1.15) * (0.25 + 0.11 * len(movement.poses)) / signer.speed
        habit = rng.normal(0, [0.04, 0.04, 0.08, 0, 0, 0, 0, 0, 0.1])
        for time, pose in zip(np.linspace(start, end, len(movement.poses)), movement.poses, strict=True):
            other = movement.other
            other = {"rests": REST, "mirrors": pose + habit}[other] if isinstance(other, str) else other
            keys.append((time, pose + habit, other))
        signs.append(Sign(gloss, start, end, 1.0))
    back = keys[-1][0] + 0.35 / signer.speed
    keys += [(back, REST, REST), (back + rest, REST, REST)]

    times = np.arange(0, keys[-1][0], 1 / rate)
    place = np.interp(times, [key[0] for key in keys], np.arange(len(keys)))
    index = np.minimum(place.astype(int), len(keys) - 2)
    eased = (0.5 - 0.5 * np.cos(np.pi * (place - index)))[:, None, None]
    poses = np.array([key[1:] for key in keys])
    dominant, other = (poses[index] * (1 - eased) + poses[index + 1] * eased).swapaxes(0, 1)
    right, left = (other, dominant) if signer.left_handed else (dominant, other)

    # Each half is built as a right half, and the left one is then reflected.
    figure = _right_half(right) - _right_half(left).conj()[:, layout.MIRROR] * _IS_LEFT
    sway = 0.015 * np.sin(2 * times + rng.uniform(0, 6))[:, None]
    pixels = (figure + sway) * signer.width + signer.chest
    return Performance(
        signer, rate, np.stack([pixels.real, pixels.imag], -1).astype(np.float32), tuple(signs)
    )


def _still_points() -> Points:
    """The right half and the middle of the head and trunk. The other points are 0."""
    figure = np.zeros(layout.COUNT, complex)
    body = {
        "NOSE": -0.56j,
        "RIGHT_EYE_INNER": -0.06 - 0.68j,
        "RIGHT_EYE": -0.11 - 0.68j,
        "RIGHT_EYE_OUTER": -0.16 - 0.68j,
        "RIGHT_EAR": -0.27 - 0.63j,
        "MOUTH_RIGHT": -0.09 - 0.44j,
        "RIGHT_SHOULDER": -0.5,
        "RIGHT_HIP": -0.36 + 1.5j,
    }
    figure[[layout.BODY_NAMES.index(name) for name in body]] = list(body.values())
    ring = -np.exp(2j * np.pi * np.arange(8) / 8)
    lips = [
        -0.44j + wide * ring.real.round(9) + 1j * tall * ring.imag
        for wide, tall in ((0.09, 0.03), (0.07, 0.005))
    ]
    brow = np.linspace(-0.18, -0.05, 5) + 1j * np.array([-0.74, -0.76, -0.765, -0.765, -0.755])
    figure[layout.FACE] = np.concatenate([*lips, brow, np.zeros(5)])
    return np.where(figure.real > 0, 0, figure)


_STILL = _still_points()
_IS_LEFT = (_STILL[layout.MIRROR].real < 0) | np.array(["LEFT" in name for name in layout.NAMES])

# A right hand with its palm to the camera, in palm lengths from the wrist: each finger's root, its
# direction when the fingers are spread, and its three bones.
_FINGERS = (
    (0.30 - 0.96j, 0.22, (0.42, 0.26, 0.22)),
    (0.06 - 1.00j, 0.02, (0.47, 0.30, 0.23)),
    (-0.16 - 0.95j, -0.17, (0.43, 0.28, 0.22)),
    (-0.36 - 0.84j, -0.40, (0.33, 0.21, 0.20)),
)
_THUMB_OPEN = np.array([0.25 - 0.14j, 0.52 - 0.38j, 0.73 - 0.58j, 0.93 - 0.70j])
_THUMB_SHUT = np.array([0.24 - 0.14j, 0.40 - 0.44j, 0.24 - 0.68j, 0.00 - 0.74j])
_PALM_LENGTH = 0.29


def _right_half(poses: Floats) -> Points:
    """(frames, 9) poses to (frames, points), with the right arm and hand."""
    wrist, tilt, thumb, spread = poses[:, 0] + 1j * poses[:, 1], poses[:, 2:3], poses[:, 3:4], poses[:, 8:9]
    joints = [np.zeros((len(poses), 1)), _THUMB_OPEN * (1 - thumb) + _THUMB_SHUT * thumb]
    for curl, (root, splay, bones) in zip(poses[:, 4:8].T, _FINGERS, strict=True):
        # A finger curls toward the camera, so each bone is seen shortened or turned back.
        reach = np.cumsum(np.array([0, *bones]) * np.cos(curl[:, None] * [0, 1.15, 2.8, 3.4]), axis=1)
        joints.append(root - 1j * reach * np.exp(1j * splay * spread))
    hand = wrist[:, None] + np.concatenate(joints, axis=1) * _PALM_LENGTH * np.exp(1j * tilt)

    figure = np.tile(_STILL, (len(poses), 1))
    figure[:, layout.RIGHT_HAND] = hand
    elbow = -0.68 + 0.72j + 0.25 * (wrist.real + 0.62) + 0.08j * (wrist.imag - 1.25)
    arm = {"ELBOW": elbow, "WRIST": wrist, "PINKY": hand[:, 17], "INDEX": hand[:, 5], "THUMB": hand[:, 2]}
    for name, place in arm.items():
        figure[:, layout.BODY_NAMES.index(f"RIGHT_{name}")] = place
    return figure
