"""Shortens the stretches in which nothing moves.

A network that reads whole sentences takes a picture that lasts far longer than any sign for more signs.
"""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from signscribe.core.types import Pixels

Timed = tuple[float, Pixels]

_HOLD, _ENDING = 1.5, 0.3
"""Seconds: for which a sign may be held still, and that are kept of a longer stillness at the end."""
_THUMBNAIL, _CHANGE = 24, 10
"""A picture has changed when one cell of a thumbnail of this side has changed by so many levels."""
_FADE = 0.2
"""The relative change of overall brightness in a second that is put down to the camera's exposure."""


def without_stillness(pictures: Iterable[Timed], rate: float) -> Iterator[Timed]:
    """Of a stillness longer than a hold, keep the last picture if it opens the clip, the first few if it ends
    it, and otherwise half a hold at either end. A clip in which nothing moves becomes one picture."""
    half = max(1, round(_HOLD * rate / 2))
    head: list[Timed] = []
    tail: deque[Timed] = deque(maxlen=half)
    length, opening = 0, True
    for picture, changed in _changes(pictures, rate):
        if changed:
            yield from [tail[-1]] if opening and length > 2 * half else [*head, *tail]
            head, length, opening = [], 0, False
            tail.clear()
        (head if length < half else tail).append(picture)
        length += 1
    if opening:
        yield from head[:1]
    else:
        yield from head[: max(1, round(_ENDING * rate))] if length > 2 * half else [*head, *tail]


def _changes(pictures: Iterable[Timed], rate: float) -> Iterator[tuple[Timed, bool]]:
    """Each is compared with the last one that changed, so that slow movement adds up."""
    reference, brightness = None, 1.0
    for picture in pictures:
        # Of a picture in parts, the first is the whole signer.
        larger = cv2.resize(
            picture[1][0] if picture[1].ndim == 4 else picture[1], (4 * _THUMBNAIL, 4 * _THUMBNAIL)
        )
        thumbnail = cv2.resize(larger, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        before, brightness = brightness, float(thumbnail.mean()) + 1
        if reference is not None:
            reference *= min(max(brightness / before, 1 - _FADE / rate), 1 + _FADE / rate)
        changed = reference is not None and bool(np.abs(thumbnail - reference).max() > _CHANGE)
        reference = thumbnail if changed or reference is None else reference
        yield picture, changed
