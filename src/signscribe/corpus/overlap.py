"""Detects clips that show the same signing, by content digest and time span."""

import hashlib
import math
from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Struct

from signscribe.core.types import Clip

MAX_BOUNDARY_OVERLAP_SECONDS = 0.5
"""Adjacent sentences may overlap by this much without showing the same signing."""
RECORD_KEY = "trained_spans"
"""The key of `TrainedSpans` in the `training` record of `model.json`."""

Span = tuple[float, float | None]
"""Start and end in seconds. None is the end of the recording."""


def get_subject(clip: Clip) -> str:
    """Return a string that is equal for clips that select the same person in a recording."""
    person = "auto" if clip.person == "largest" else clip.person
    return f"{person} {clip.region or ''}"


def get_signing_key(clip: Clip, content_digest: str) -> str:
    """Return a digest of the recording's content and the selected person. Saved models store these keys."""
    return hashlib.sha256(f"{content_digest} {get_subject(clip)}".encode()).hexdigest()[:20]


def get_span(clip: Clip) -> Span:
    return clip.start, None if clip.end == math.inf else clip.end


def spans_overlap(first: Span, second: Span) -> bool:
    """Return whether two spans share more than a boundary, or more than half of the shorter one."""
    first_end, second_end = first[1] or math.inf, second[1] or math.inf
    shared_seconds = min(first_end, second_end) - max(first[0], second[0])
    shorter_seconds = min(first_end - first[0], second_end - second[0])
    return shared_seconds > min(MAX_BOUNDARY_OVERLAP_SECONDS, shorter_seconds / 2)


class TrainedSpans(Struct):
    """The signing that a model was trained on, with no paths."""

    is_complete: bool
    """False if the model, or a model that it was trained from, has no such record."""
    spans: dict[str, list[Span]] = {}
    """By `get_signing_key`."""

    @classmethod
    def from_record(cls, training_record: Mapping[str, object]) -> TrainedSpans:
        """Return the spans in a model's `training` record. A missing or invalid entry is incomplete."""
        try:
            return msgspec.convert(training_record.get(RECORD_KEY), cls)
        except msgspec.ValidationError:
            return cls(is_complete=False)

    def add_clips(self, clips: Iterable[tuple[Clip, str]]) -> None:
        """Add each (clip, content digest)."""
        for clip, content_digest in clips:
            self._add_span(get_signing_key(clip, content_digest), get_span(clip))

    def merge(self, other: TrainedSpans) -> None:
        self.is_complete &= other.is_complete
        for key, spans in other.spans.items():
            for span in spans:
                self._add_span(key, span)

    def overlaps(self, clip: Clip, content_digest: str) -> bool:
        spans = self.spans.get(get_signing_key(clip, content_digest), ())
        return any(spans_overlap(get_span(clip), span) for span in spans)

    def _add_span(self, key: str, span: Span) -> None:
        if span not in (spans := self.spans.setdefault(key, [])):
            spans.append(span)
