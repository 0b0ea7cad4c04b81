"""Finds people in an image, and tracks one person's body and face."""

from collections.abc import Callable, Iterable, Sequence

import cv2

from signscribe.core.points import SHOULDERS
from signscribe.core.types import Pixels
from signscribe.features.landmarks import networks, regions
from signscribe.features.landmarks.networks import Measurement
from signscribe.features.landmarks.regions import Region

_PRESENT = 0.5
_MAX_DETECTIONS_PER_VIEW = 6


class BodyTracker:
    """One person's latest `body` and `face`, each None while it is lost."""

    def __init__(self) -> None:
        self.body: Measurement | None = None
        self.face: Measurement | None = None
        self.last_body: Measurement | None = None
        """The latest body that was found. It stays while the person is lost."""
        self.other_bodies: Sequence[Measurement] = ()
        """The other people in view. The track is dropped if it slides onto one of them."""

    def start(self, pixels: Pixels) -> Callable[[], None]:
        """Start measuring the person where they last were. The function returned takes the result."""
        if self.body is None:
            return lambda: None
        wait = networks.start_body(pixels, regions.around_body(*self.body.points[33:35]))
        return lambda: self._accept(wait())

    def _accept(self, body: Measurement) -> None:
        is_present = body.presence > _PRESENT and not self._is_other_person(body)
        self.set_body(body if is_present else None)

    def set_body(self, body: Measurement | None) -> None:
        self.body = body
        if body is None:
            self.face = None
        else:
            self.last_body = body

    def _is_other_person(self, body: Measurement) -> bool:
        assert self.last_body
        nose = body.points[0]
        own_distance = abs(nose - self.last_body.points[0])
        return any(
            abs(nose - other.points[0]) < max(own_distance, 0.25 * get_head_size(body))
            for other in self.other_bodies
        )

    def start_face(self, pixels: Pixels) -> Callable[[], None]:
        if self.body is None:
            return lambda: None
        region = regions.around_face(self.body.points)
        if self.face is not None:
            followed = regions.around_mesh(self.face.points)
            region = followed if abs(followed.centre - region.centre) < 0.3 * region.size else region
        wait = networks.start_face(pixels, region)

        def take() -> None:
            face = wait()
            self.face = face if face.presence > _PRESENT and self.body else None

        return take


def get_head_size(body: Measurement) -> float:
    """Return the side in pixels of a square around the head."""
    return regions.around_face(body.points).size


def get_chest_position(body: Measurement) -> complex:
    """Return the midpoint of the shoulders, in pixels."""
    return complex(body.points[SHOULDERS].mean())


def get_shoulder_width(body: Measurement) -> float:
    """Return the width in pixels, or an estimate from the body's height for a person seen from the side."""
    return max(abs(body.points[11] - body.points[12]), 0.35 * abs(body.points[33] - body.points[34]))


def has_face(image: Pixels, body: Measurement) -> bool:
    """Check a body with the face network, which does not take fists and furniture for heads."""
    return networks.start_face(image, regions.around_face(body.points))().presence > _PRESENT


def find_people(
    image: Pixels, views: Iterable[Region], known_bodies: Sequence[Measurement], eager: bool = True
) -> list[Measurement]:
    """Return the bodies that the person detector finds in `views` of `image`, other than `known_bodies`.

    Without `eager`, faint detections are not checked. With the known faces covered, most of those are hands.
    """
    bodies = list(known_bodies)

    def is_known(nose: complex) -> bool:
        return any(abs(nose - body.points[0]) < 0.5 * get_head_size(body) for body in bodies)

    for view in views:
        detections = networks.detect_people(_mask_heads(image, bodies), view, eager)
        for detection in detections[:_MAX_DETECTIONS_PER_VIEW]:
            if is_known(detection.centre):
                continue
            body = networks.start_body(image, detection.region)()
            if body.presence > _PRESENT and not is_known(body.points[0]) and has_face(image, body):
                bodies.append(body)
    return bodies[len(known_bodies) :]


def _mask_heads(image: Pixels, bodies: Sequence[Measurement]) -> Pixels:
    """The detector favours the most prominent face, so it finds others only once that one is covered."""
    if not bodies:
        return image
    masked = image.copy()
    for body in bodies:
        head = regions.around_face(body.points)
        center = round(head.centre.real), round(head.centre.imag)
        cv2.circle(masked, center, round(0.55 * head.size), (128, 128, 128), cv2.FILLED)
    return masked
