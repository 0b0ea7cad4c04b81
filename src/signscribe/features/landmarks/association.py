"""Follows one person through a keypoint file, whose people may change slots between frames."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from signscribe.core.types import Floats
from signscribe.features.landmarks.people import Selector

# A person who is further than this fraction of their size from every track is somebody new.
_MAX_DISPLACEMENT = 0.75
_LOST_TIMEOUT_SECONDS = 1.5


def follow_person(frames: Iterable[Floats], rate: float, selector: Selector) -> Iterator[Floats]:
    """Yield the (points, 2) landmarks that `selector` picks from each of (slots, points, 2) `frames`."""
    ids = count()
    centers: dict[int, Floats] = {}
    seen_times: dict[int, float] = {}
    for frame_index, slots in enumerate(frames):
        time = frame_index / rate
        visible = slots[~np.isnan(slots[..., 0]).all(1)]
        new_centers = np.nanmedian(visible, axis=1)
        matches = _match_tracks(centers, visible, new_centers)
        if len(visible) and not matches:  # Everybody is new, as after a cut.
            centers = {}
        people = {
            person_id: np.full_like(slots[0], np.nan)
            for person_id in centers
            if person_id == selector.reserved_id or time - seen_times[person_id] <= _LOST_TIMEOUT_SECONDS
        }
        for slot_index, landmarks in enumerate(visible):
            person_id = matches[slot_index] if slot_index in matches else next(ids)
            people[person_id] = landmarks
            centers[person_id] = new_centers[slot_index]
            seen_times[person_id] = time
        centers = {person_id: centers[person_id] for person_id in people}
        seen_times = {person_id: seen_times[person_id] for person_id in people}
        yield from (selection.landmarks for selection in selector.push(time, people or {-1: slots[0]}))
    yield from (selection.landmarks for selection in selector.flush())


def _match_tracks(centers: dict[int, Floats], visible: Floats, new_centers: Floats) -> dict[int, int]:
    """Return the person id for each index of `visible` that continues a track, nearest pairs first."""
    sizes = np.linalg.norm(np.nanmax(visible, axis=1) - np.nanmin(visible, axis=1), axis=-1)
    pairs = sorted(
        (float(np.linalg.norm(new_center - center)), slot_index, person_id)
        for slot_index, new_center in enumerate(new_centers)
        for person_id, center in centers.items()
    )
    matches: dict[int, int] = {}
    for distance, slot_index, person_id in pairs:
        is_free = slot_index not in matches and person_id not in matches.values()
        if is_free and distance <= _MAX_DISPLACEMENT * sizes[slot_index]:
            matches[slot_index] = person_id
    return matches
