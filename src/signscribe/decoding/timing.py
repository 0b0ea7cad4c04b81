"""Widens CTC's spikes into spans that cover the signs."""

from collections.abc import Sequence

from signscribe.core.types import Floats
from signscribe.decoding.ctc import Span, force_align, spans, steps_needed


def cover(spikes: Sequence[Span], scores: Floats, reach: int, slack: int) -> list[Span]:
    """Give each gloss the frames that a frame-by-frame scorer awards it. They come out in order, apart.

    `scores` is (frames, labels), with a frame for each spike at least. A gloss lies within `reach`
    frames of its spike, and ends at most `slack` frames after the next gloss's spike begins.

    Each gloss is aligned against its successor alone, so the work grows in line with the recording.
    """
    covered: list[Span] = []
    for index, spike in enumerate(spikes):
        later = spikes[index + 1 : index + 2]
        # Each gloss after this one needs a frame of its own.
        limit = len(scores) - (len(spikes) - 1 - index)
        start = min(max(covered[-1].end if covered else 0, spike.start - reach), limit - 1)
        stop, labels = spike.end + reach, [spike.label]
        if later:
            limit = max(start + 1, min(limit, later[0].start + slack))
            if later[0].start - reach < stop:
                stop, labels = later[0].end + min(reach, slack), [spike.label, later[0].label]
        window = scores[start : max(stop, start + 1)]
        found, *rest = spans(
            force_align(window, labels if len(window) >= steps_needed(labels) else labels[:1])
        )
        # A repeat without a break has no blank to be cut at. Its first half would settle on some stray
        # frames long before, and leave both signs to the second.
        if (
            rest
            and rest[0].label == found.label
            and max(found.end + 2 * slack, rest[0].start) <= spike.start - start
        ):
            found = Span(found.label, rest[0].start, (spike.end + later[0].start) // 2 - start)
        end = min(start + found.end, limit)
        covered.append(Span(spike.label, min(start + found.start, end - 1), end))
    return covered
