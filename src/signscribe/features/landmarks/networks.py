"""MediaPipe's networks, each as a function from a picture and a region to points in the picture."""

import math
from collections.abc import Callable
from functools import cache
from threading import Lock, Thread
from typing import NamedTuple

import cv2
import numpy as np

from signscribe.core.types import Floats, Pixels
from signscribe.features.landmarks.regions import Points, Region, around_body
from signscribe.features.landmarks.weights import FILES, weights_folder
from signscribe.media.exposure import brighten
from signscribe.runtime import Graph


class Measurement(NamedTuple):
    points: Points
    depth: Floats
    """Per point, in pixels; smaller is nearer the camera."""
    confidence: Floats
    """Per point."""
    presence: float
    """The probability that the region holds the thing at all."""
    leftness: float = 0.5
    """For a hand, the probability that it is a left one."""


class Detection(NamedTuple):
    centre: complex
    size: float
    """Of the face or palm, in pixels."""
    region: Region
    """Where to look for its landmarks."""


_CERTAIN, _DETECTED, _SUSPECTED = 0.0, -1.0, -2.8
"""Logits. They can be lenient, because a landmark network checks every detection."""
_lock = Lock()
_folder = cache(weights_folder)


class _Network:
    """Compiled when first used, since many clips never need the palm detector or the face."""

    def __init__(self, name: str, side: int, outputs: tuple[str, ...], black: float = 0.0) -> None:
        self.side = side
        self._name, self._outputs, self._black = name, outputs, black
        self._graph: Graph | None = None
        self._lock = Lock()

    @property
    def compiled(self) -> bool:
        return self._graph is not None

    def graph(self) -> Graph:
        with self._lock:
            if self._graph is None:
                with _lock:
                    path = _folder() / f"{self._name}.tflite"
                digest = next(digest for member, digest in FILES.items() if member.endswith(path.name))
                self._graph = Graph.for_pictures(path, digest, self._outputs, self._black)
            return self._graph

    def start(
        self, pixels: Pixels, region: Region, border: int = cv2.BORDER_REPLICATE
    ) -> Callable[[], list[Floats]]:
        # A signer can be dark in an image that is not, as in front of a window.
        wait = self.graph().start(brighten(region.crop(pixels, self.side, border)[0])[None])
        return lambda: [output.ravel() for output in wait().values()]


_BOXES = ("Identity", "Identity_1")
_PEOPLE = _Network("pose_detection", 224, _BOXES, black=-1)
_PALMS = _Network("palm_detection_full", 192, _BOXES)
_BODY = _Network("pose_landmark_full", 256, ("Identity", "Identity_1"))
_FACE = _Network("face_landmark", 192, ("conv2d_21", "conv2d_31"))
_HAND = _Network("hand_landmark_full", 224, ("Identity", "Identity_1", "Identity_2"))
_RECROP = _Network("hand_recrop", 256, ("output_crop",))


def _sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(x / 2)


def _placed(rows: Floats, region: Region, side: int) -> tuple[Points, Floats]:
    return region.to_picture(rows[:, 0] + 1j * rows[:, 1], side), rows[:, 2] * (region.size / side)


def start_hand(pixels: Pixels, region: Region) -> Callable[[], Measurement]:
    wait = _HAND.start(pixels, region)

    def result() -> Measurement:
        rows, presence, rightness = wait()
        placed = _placed(rows.reshape(21, 3), region, _HAND.side)
        return Measurement(*placed, presence.repeat(21), presence.item(), 1 - rightness.item())

    return result


def start_body(pixels: Pixels, region: Region) -> Callable[[], Measurement]:
    """33 joints, then the two points that frame the body for the next look."""
    wait = _BODY.start(pixels, region)

    def result() -> Measurement:
        values, presence = wait()
        rows = values.reshape(39, 5)[:35]
        return Measurement(*_placed(rows, region, _BODY.side), _sigmoid(rows[:, 3]), presence.item())

    return result


def start_face(pixels: Pixels, region: Region) -> Callable[[], Measurement]:
    wait = _FACE.start(pixels, region)

    def result() -> Measurement:
        rows, logit = wait()
        presence = _sigmoid(logit)
        placed = _placed(rows.reshape(468, 3), region, _FACE.side)
        return Measurement(*placed, presence.repeat(468), presence.item())

    return result


def recrop_hand(pixels: Pixels, rough: Region) -> Region:
    (values,) = _RECROP.start(pixels, rough)()
    centre, bottom = rough.to_picture(values[0::2] + 1j * values[1::2], _RECROP.side)
    return Region.upright(centre, centre - bottom, 2 * abs(centre - bottom)).raised(0.1)


@cache
def _anchors(side: int, layers: tuple[tuple[int, int], ...]) -> Points:
    """The centres of a detector's anchors, given each layer's stride and anchors per cell."""
    found = []
    for stride, per_cell in layers:
        line = (np.arange(math.ceil(side / stride)) + 0.5) * stride
        found.append((line[None, :] + 1j * line[:, None]).repeat(per_cell))
    return np.concatenate(found)


def _detect(
    network: _Network, layers: tuple[tuple[int, int], ...], pixels: Pixels, region: Region, min_logit: float
) -> list[tuple[float, Points]]:
    """Each object's size, and its centre followed by its key points, likeliest first."""
    anchors = _anchors(network.side, layers)
    values, logits = network.start(pixels, region, cv2.BORDER_CONSTANT)()
    order = np.flatnonzero(logits > min_logit)
    order = order[np.argsort(-logits[order])]
    rows = values.reshape(len(anchors), -1)[order]
    pairs = np.delete(rows[:, 0::2] + 1j * rows[:, 1::2], 1, axis=1)
    points = region.to_picture(pairs + anchors[order, None], network.side)
    sizes, weights = rows[:, 2] * region.size / network.side, _sigmoid(logits[order])
    found = []
    while len(points):
        # Neighbouring anchors fire on the same object, and their mean is steadier than the best of them.
        same = np.abs(points[:, 0] - points[0, 0]) <= 0.5 * abs(sizes[0])
        share = weights[same] / weights[same].sum()
        found.append((float(share @ sizes[same]), share @ points[same]))
        points, sizes, weights = points[~same], sizes[~same], weights[~same]
    return found


def detect_people(pixels: Pixels, region: Region, eager: bool = True) -> list[Detection]:
    min_logit = _DETECTED if eager else _CERTAIN
    return [
        Detection(points[0], size, around_body(points[1], points[2]))
        for size, points in _detect(_PEOPLE, ((8, 2), (16, 2), (32, 6)), pixels, region, min_logit)
    ]


def detect_palms(pixels: Pixels, region: Region, eager: bool) -> list[Detection]:
    min_logit = _SUSPECTED if eager else _DETECTED
    return [
        Detection(
            points[0], size, Region.upright(points[0], points[3] - points[1], size).raised(0.5).scaled(2.6)
        )
        for size, points in _detect(_PALMS, ((8, 2), (16, 6)), pixels, region, min_logit)
    ]


def compile_early() -> None:
    """On a spare core, while the first frame waits for the person detector."""
    if not _HAND.compiled:
        with _lock:
            _folder()
        Thread(target=lambda: [network.graph() for network in (_BODY, _FACE, _RECROP, _HAND)]).start()


def compile_all() -> None:
    """Before live frames start to come, so that none of them waits for a network."""
    for network in (_PEOPLE, _PALMS, _BODY, _FACE, _HAND, _RECROP):
        network.graph()
