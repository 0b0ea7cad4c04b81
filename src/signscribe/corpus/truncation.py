"""Detects rows whose span continues past the end of their recording."""

import math

from signscribe.core.types import Features, Sample

_TOLERANCE_RANGE_SECONDS = (0.15, 0.5)


def describe_truncation(sample: Sample, features: Features) -> str:
    """Return why the recording may lack some of the row's signs, or "" if it covers the row's span.

    A rounded `end` may overshoot by half of the row's mean sign duration, within `_TOLERANCE_RANGE_SECONDS`.
    """
    clip = sample.clip
    recording_end = features.end if features.shown is None else features.shown[-1, 1]
    sign_seconds = (clip.end - clip.start) / max(1, len(sample.glosses))
    min_tolerance, max_tolerance = _TOLERANCE_RANGE_SECONDS
    tolerance = min(max(sign_seconds / 2, min_tolerance), max_tolerance)
    if not recording_end + tolerance < clip.end < math.inf:
        return ""
    return (
        f"end is {clip.end:g} s, but the recording stops at {recording_end:.1f} s, so signs may be missing. "
        "Times are in seconds, and an empty end is the end of the recording"
    )
