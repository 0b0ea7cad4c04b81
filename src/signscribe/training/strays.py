"""Random movements laid over a clip's landmarks: from a sway that keeps its signs, to made-up ones."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from signscribe.core import points
from signscribe.core.types import Floats
from signscribe.features.landmarks.rests import stance, unit_of

_BONES = np.array([0.43, 0.28, 0.22])
_BENDS = np.array([1.15, 2.8, 3.4])
"""Of a finger's bones: their lengths in palms, and the radians by which each has turned in a fist."""
_ARM = np.array([[13, 15, 17, 19, 21], [14, 16, 18, 20, 22]])
_FOLLOWS = np.array([0.3, 1, 1, 1, 1], np.float32)
"""How far the elbow, and the body's four points on the hand, move with the hand."""
STRAY_RATE = 15
_SIGN, _STROKE = 14, 4
"""Frames, at about that many a second."""


class _Changes(NamedTuple):
    """How much of each there is."""

    place: float = 1
    movement: float = 1
    turn: float = 1
    shape: float = 1


def stray(clip: Floats, rng: Generator, near: bool = False) -> Floats:
    """Made-up signs by the same signer, with random shapes, places and movements.

    `near` ones differ from the clip's in as little as one of these, as real signs do from each other.
    """
    if clip.ndim == 2:
        return clip + _wander(len(clip), _SIGN, clip.shape[1:], rng) * (clip.std(0) + clip.std()) / 2
    if not near:
        return (
            _handed(_disturbed(clip, _Changes(), rng), rng)
            if rng.random() < 0.3
            else _disturbed(clip, _Changes(), rng)
        )
    changed = (rng.random(6) < 0.25) | (np.arange(6) == rng.integers(6))
    clip = _frozen(clip, rng) if changed[4] else clip
    clip = _disturbed(clip, _Changes(*(changed[:4] | [0, changed[4], 0, 0]).tolist()), rng)
    return _handed(clip, rng) if changed[5] else clip


def fidget(still: Floats, rng: Generator) -> Floats:
    """A rest in which the hands shift, turn and flex a little."""
    return _disturbed(still, _Changes(*rng.uniform(0, 0.3, 4)), rng)


def swayed(clip: Floats, amount: float, rng: Generator) -> Floats:
    """The same signs, with each hand off its path by about `amount` shoulder widths."""
    frames, clip = len(clip), clip.copy()
    shift = _wander(frames, _SIGN, (2, 2), rng) + _wander(frames, _STROKE, (2, 2), rng) / 4
    shift *= amount * unit_of(clip[:: 1 + frames // 8])
    clip[:, points.HANDS] += np.repeat(shift, 21, axis=1)
    clip[:, _ARM] += shift[:, :, None] * _FOLLOWS[:, None]
    return clip


def _wander(frames: int, pace: int, shape: tuple[int, ...], rng: Generator) -> Floats:
    """(frames, *shape) normal values, each held for about `pace` frames and then eased into the next."""
    place = rng.random() + np.arange(frames) / (pace * rng.uniform(0.7, 1.4))
    knots, index = rng.standard_normal((int(place[-1]) + 2, *shape), np.float32), place.astype(int)
    share = ((place - index) * pace / _STROKE).clip(max=1).reshape(-1, *[1] * len(shape)).astype(np.float32)
    return knots[index] * (1 - share) + knots[index + 1] * share


def _disturbed(clip: Floats, changes: _Changes, rng: Generator) -> Floats:
    frames, unit = len(clip), unit_of(clip)
    figure = clip[..., 0] + 1j * clip[..., 1]
    hands = figure[:, points.HANDS].reshape(frames, 2, 21)
    wrists = np.where(np.isnan(hands[..., 0]), figure[:, points.WRISTS], hands[..., 0])
    if np.isnan(wrists).all():
        return clip
    # A hand that rests in the clip rests in most strays too.
    higher = np.nan_to_num(wrists.imag, nan=np.inf).argmin(1)[:, None] == np.arange(2)
    busy = np.maximum(higher.mean(0) > 0.3, rng.random(2) < 0.5)
    shift = 0.3 * changes.place * _wander(frames, _SIGN, (2, 2), rng)
    shift += 0.15 * changes.movement * _wander(frames, _STROKE, (2, 2), rng)
    shift = (shift[..., 0] + 1j * shift[..., 1]) * unit * busy
    turn = 0.8 * _wander(frames, _SIGN, (2,), rng) + 0.25 * _wander(frames, _STROKE, (2,), rng)
    shapes = hands - hands[..., :1]
    shapes += (_reshaped(shapes, rng) - shapes) * (busy * changes.shape)[:, None]
    hands = (wrists + shift)[..., None] + shapes * np.exp(1j * turn * busy * changes.turn)[..., None]
    figure[:, _ARM] += shift[..., None] * _FOLLOWS
    figure[:, points.HANDS] = hands.reshape(frames, 42)
    return np.stack([figure.real, figure.imag], -1, dtype=np.float32)


def _frozen(clip: Floats, rng: Generator) -> Floats:
    """Each sign's length of it stays at one of its frames."""
    held = np.arange(len(clip)) // _SIGN * _SIGN + rng.integers(_SIGN)
    return clip[held.clip(max=len(clip) - 1)]


def _handed(clip: Floats, rng: Generator) -> Floats:
    """With one hand as the other's mirror image, or at rest."""
    clip, heights = clip.copy(), clip[:, points.HANDS][:, ::21, 1]
    if np.isnan(heights).all():
        return clip
    lead = int(np.nan_to_num(heights, nan=np.inf).argmin(1).mean().round())
    ours, other = (
        np.r_[_ARM[side], points.HANDS.start + 21 * side + np.arange(21)] for side in (lead, 1 - lead)
    )
    level = np.abs(heights[:, 0] - heights[:, 1]) < unit_of(clip) / 3
    if level.mean() > 0.6:
        clip[:, other] = clip[np.nan_to_num(heights[:, 1 - lead]).argmax(), other] if stance(clip) else np.nan
        return clip
    body = stance(clip)
    if np.isnan(xs := clip[:, ours, 0]).all():
        return clip
    middle = body.chest[0] if body else np.nanmean(xs) + unit_of(clip) * rng.normal(0, 0.5)
    clip[:, other] = clip[:, ours] * [-1, 1] + [2 * middle, 0]
    return clip


def _reshaped(shapes: Floats, rng: Generator) -> Floats:
    """(frames, 2, 21) points from the wrist, with each finger straight or curled at random."""
    frames, shapes = len(shapes), shapes.copy()
    closing = 0.6 * _wander(frames, _STROKE, (2, 1), rng) * (rng.random() < 0.3)
    curls = (0.5 + _wander(frames, _SIGN, (2, 5), rng) + closing).clip(0, 1)
    fingers = shapes[..., 5:].reshape(frames, 2, 4, 4)
    reach = np.cumsum(_BONES * np.cos(curls[..., 1:, None] * _BENDS), axis=-1)
    fingers[..., 1:] = fingers[..., :1] * (1 + reach)
    shapes[..., 5:] = fingers.reshape(frames, 2, 16)
    thumb = curls[..., :1] * [0.2, 0.6, 1]
    shapes[..., 2:5] = shapes[..., 2:5] * (1 - thumb) + 0.7 * shapes[..., 9:10] * thumb
    return shapes
