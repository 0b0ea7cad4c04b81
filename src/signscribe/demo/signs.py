"""A dozen invented signs. They belong to no sign language.

Places are complex numbers, x + iy, in shoulder widths from the middle of the shoulders, with y down.
They are written for a right hand, which is on the left of the picture.
"""

from typing import NamedTuple

import numpy as np

from signscribe.core.types import Floats

# How far the thumb and each finger are curled, then how far the fingers are spread.
_SHAPES = {
    "open": (0, 0, 0, 0, 0, 1),
    "flat": (0.3, 0, 0, 0, 0, 0.15),
    "fist": (1, 1, 1, 1, 1, 0),
    "point": (1, 0, 1, 1, 1, 0.3),
    "two": (1, 0, 0, 1, 1, 1.4),
    "ell": (0, 0, 1, 1, 1, 0.3),
    "horns": (0, 0, 1, 1, 0, 0.8),
    "loose": (0.3, 0.15, 0.2, 0.2, 0.2, 0.4),
}


def _pose(wrist: complex, shape: str, tilt: float = 0) -> Floats:
    """x and y of the wrist, radians from upright toward the other hand, and the hand's shape."""
    return np.array([wrist.real, wrist.imag, np.radians(tilt), *_SHAPES[shape]])


REST = _pose(-0.62 + 1.25j, "loose", 150)


class Movement(NamedTuple):
    poses: tuple[Floats, ...]
    """The dominant hand passes through these in turn."""
    other: Floats | str = "rests"
    """The other hand "rests", "mirrors" the dominant one, or holds a pose."""


SIGNS = {
    "BALU": Movement(tuple(_pose(-0.8 - 0.1j, "open", tilt) for tilt in (-30, 25, -30, 25))),
    "DEMI": Movement((_pose(-0.6 + 0.8j, "point"), _pose(-0.6 - 0.1j, "point"))),
    "FONA": Movement((_pose(-0.9 + 0.5j, "two"), _pose(-0.1 + 0.5j, "two"))),
    "GIRO": Movement(tuple(_pose(-0.5 + 0.5j + 0.24 * 1j**turn, "flat") for turn in range(5))),
    "HUPA": Movement((_pose(-0.35 + 0.6j, "open"), _pose(-0.95 + 0.45j, "open", -25)), "mirrors"),
    "JOMO": Movement((_pose(-0.55 + 0.1j, "ell"), _pose(-0.55 + 0.85j, "ell")), "mirrors"),
    "KESA": Movement(tuple(_pose(-0.55 + 0.4j, shape) for shape in ("fist", "open", "fist", "open"))),
    "LUNI": Movement(tuple(_pose(-0.7 + 1j * y, "horns") for y in (-0.1, 0.3, -0.1, 0.3))),
    "MAVO": Movement(
        (_pose(-0.9 + 0.3j, "point", 50), _pose(-0.3 + 0.55j, "point", 70)), _pose(-0.55 + 0.7j, "flat")
    ),
    "NIPE": Movement((_pose(-0.5 - 0.25j, "ell", 10), _pose(-1.05 + 0.15j, "ell", -40))),
    "RUTA": Movement(tuple(_pose(-0.6 + 0.45j, "two", tilt) for tilt in (-25, 35, -25, 35)), "mirrors"),
    "SOKI": Movement((_pose(-0.5 + 0.85j, "fist"), _pose(-0.75 + 0.0j, "open")), "mirrors"),
}
LETTERS = {
    letter: Movement((_pose(-0.7 + 0.1j, shape),) * 2)
    for letter, shape in zip("ABCDEFG", ("fist", "open", "two", "horns", "point", "ell", "flat"), strict=True)
}
"""For fingerspelling: they differ in handshape alone."""
LEXICON = SIGNS | LETTERS


def invented(rng: np.random.Generator) -> Movement:
    """One more sign, for a vocabulary of any size: a short movement with one or two handshapes."""
    start = complex(rng.uniform(-1, -0.2), rng.uniform(-0.25, 0.85))
    end = start + rng.uniform(0.15, 0.5) * np.exp(2j * np.pi * rng.random())
    shapes, tilt = rng.choice(list(_SHAPES), rng.integers(1, 3)), rng.uniform(-50, 70)
    poses = _pose(start, shapes[0], tilt), _pose(end, shapes[-1], tilt + rng.normal(0, 25))
    held = _pose(-0.55 + 0.7j, str(rng.choice(list(_SHAPES))))
    others: list[Floats | str] = ["rests", "mirrors", held]
    return Movement(poses, others[rng.integers(3)])
