"""Restricts sentences to the spans that are both glossed and recorded, so that every label is complete."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median

from signscribe.core.errors import SignscribeError
from signscribe.core.types import ROUNDING, Clip
from signscribe.corpus.importing.utterances import ONSET_SECONDS, Utterance, get_overlap
from signscribe.formats.elan.reading import Annotation, Tier
lazy from signscribe.formats.pose import read_pose
lazy from signscribe.media import read_frames

# In the fully glossed DGS sample, glosses of one sentence are at most 1.8 s apart.
_MAX_INNER_GAP_SECONDS = 2.0
_MAX_EDGE_GAP_SECONDS = 1.0
_MAX_OVERRUN_SECONDS = 0.5
# The decoder reports a truncated file as it reads ahead, so a span must end this long before the data.
_READ_AHEAD_SECONDS = 0.5


def find_unglossed_segments(tiers: Sequence[Tier], signs: Sequence[Annotation]) -> list[Annotation]:
    """Return the segments of one signer's gloss `tiers` that have no text, sorted by start.

    A segment that coincides with the onset of one of `signs` is the other hand of that sign, and is omitted.
    """
    segments = [segment for tier in tiers for segment in tier.childless_parents]
    for tier in tiers:
        if not _has_gap_fillers(tier):
            segments += [annotation for annotation in tier.annotations if not annotation.text]

    sign_starts = [sign.start for sign in signs]

    def coincides_with_sign(segment: Annotation) -> bool:
        first_index = bisect_right(sign_starts, segment.start - ONSET_SECONDS)
        return any(
            2 * get_overlap(segment, sign) >= min(segment.end - segment.start, sign.end - sign.start)
            for sign in signs[first_index : bisect_left(sign_starts, segment.end)]
        )

    return sorted(segment for segment in segments if not coincides_with_sign(segment))


def _has_gap_fillers(tier: Tier) -> bool:
    """Return whether the empty annotations only fill the pauses, as in a tier imported from Praat."""
    neighbors = pairwise(tier.annotations)
    return len(tier.annotations) - len(tier.filled) > 2 and all(
        first.end == second.start and (first.text or second.text) for first, second in neighbors
    )


def split_at_unglossed(
    utterance: Utterance, unglossed_segments: Sequence[Annotation], split_at_gaps: bool
) -> list[Utterance]:
    """Return the fully glossed parts of `utterance`. A fully glossed utterance is returned unchanged.

    Args:
        utterance: A sentence with at least one timed sign.
        unglossed_segments: Signs that have no gloss, sorted by start. No part includes one.
        split_at_gaps: Also exclude each unannotated gap that is long enough to contain signs.
    """
    signs = utterance.signs
    segments = [one for one in unglossed_segments if utterance.start <= _get_midpoint(one) < utterance.end]
    min_gap = 2 * median(sign.end - sign.start for sign in signs) if split_at_gaps else math.inf
    end_marker = Annotation(utterance.end, utterance.end, "")
    parts = []
    part_signs: list[Annotation] = []
    part_start = glossed_until = utterance.start
    for sign in (*signs, end_marker):
        skipped_segments = [segment for segment in segments if _get_midpoint(segment) < sign.start]
        segments = [segment for segment in segments if segment not in skipped_segments]
        is_edge = sign is end_marker or not part_signs
        max_gap = max(min_gap, _MAX_EDGE_GAP_SECONDS if is_edge else _MAX_INNER_GAP_SECONDS)
        if skipped_segments or sign.start - glossed_until > max_gap:
            if part_signs:
                # A hand that is held during an unglossed sign does not extend the part over that sign.
                limits = [one.start for one in skipped_segments if one.start > part_signs[-1].start]
                parts.append(Utterance.from_signs(part_start, min([glossed_until, *limits]), part_signs))
            part_signs = []
            part_start = glossed_until = sign.start
        if sign is not end_marker:
            part_signs.append(sign)
            glossed_until = min(utterance.end, max(glossed_until, sign.end))
    if part_signs:
        parts.append(Utterance.from_signs(part_start, utterance.end, part_signs))
    return parts


def _get_midpoint(annotation: Annotation) -> float:
    return (annotation.start + annotation.end) / 2


def is_recorded(utterance: Utterance, recording_end: float) -> bool:
    """Return whether a recording that stops at `recording_end`, on ELAN's clock, shows every sign."""
    if utterance.signs:
        return all(
            min(sign.end, sign.start + ONSET_SECONDS) - recording_end
            <= min(_MAX_OVERRUN_SECONDS, (sign.end - sign.start) / 2)
            for sign in utterance.signs
        )
    mean_sign_duration = (utterance.end - utterance.start) / max(1, len(utterance.glosses))
    return utterance.end - recording_end <= min(_MAX_OVERRUN_SECONDS, mean_sign_duration / 2)


def find_recording_end(path: Path, required_end: float) -> float:
    """Return the time in seconds at which a video or `.pose` file stops, decoding only near `required_end`.

    The result is infinite if the file reaches `required_end` or is unreadable, which `check` reports.
    """
    if Clip(path).holds == ".pose":
        try:
            poses = read_pose(path)
        except SignscribeError:
            return math.inf
        return len(poses.xy) / poses.rate if poses.rate > 0 else math.inf
    start = required_end
    lookback_seconds = 0.25
    while start > 0:
        start = max(0, required_end - lookback_seconds)
        lookback_seconds *= 8
        end = None
        try:
            for frame in read_frames(Clip(path, start, required_end)):
                end = frame.end
        except SignscribeError:
            end = None if end is None else end - _READ_AHEAD_SECONDS
        if end is not None:
            return end if end < required_end - ROUNDING else math.inf
    return math.inf
