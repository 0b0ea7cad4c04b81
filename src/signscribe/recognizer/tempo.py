"""Reads slow signing, as learners and teaching videos have it, again at higher speeds.

At half speed, each half of a sign lasts as long as a whole sign does in training, so the network can read it
twice, or as another sign. Played faster it is an ordinary sign, while a real repeat still happens twice.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from statistics import median

import numpy as np

from signscribe.core.types import Floats, Sign
from signscribe.decoding.ctc import likelihoods
from signscribe.decoding.reading import Candidates, Decoder, Reading
from signscribe.decoding.search import Labels, Past
from signscribe.decoding.segments import Segment

Scores = tuple[Floats, Floats]
"""Log-probabilities and timing scores."""

SPEED_FACTORS = (1.4, 2.0)
# A reading is reconsidered if its median sign lasts this many times as long as the model's usual one, and
# any sign has less than this confidence.
_SLOW_RATIO = 1.25
_DOUBTFUL_CONFIDENCE = 0.9
# Shorter repetitions are at an ordinary speed already, and a higher one would blur them into one.
_MIN_REPETITION_SECONDS = 0.95
# A run that lasts this many times as long as the signs around it is more than one of their tempo.
_MAX_RELATIVE_DURATION = 1.5
# Hands that move this many shoulder widths a second are not signing slowly.
_MAX_HAND_SPEED = 3.5


def is_slow_and_doubtful(signs: Sequence[Sign], usual_sign_seconds: float) -> bool:
    return (
        any(sign.confidence < _DOUBTFUL_CONFIDENCE for sign in signs)
        and median(sign.end - sign.start for sign in signs) > _SLOW_RATIO * usual_sign_seconds
    )


def rerank_slow_segment(
    decoder: Decoder, segment: Segment, past: Past, faster_scores: Sequence[Scores]
) -> list[Reading]:
    """Return the segment's readings, best first, ranked by its `faster_scores` at SPEED_FACTORS.

    The faster scores decide which signs there are. They blur repeats, so how often each is repeated is
    decided at the recorded speed, and then by `group_slow_signs`.
    """
    all_scores = [(segment.log_probs, segment.timing_scores), *faster_scores]
    sentences = sorted(
        {
            labels
            for log_probs, _ in all_scores
            for labels in decoder.sentences(log_probs, past, segment.ended)
        }
    )
    recorded, *faster = (
        decoder.totals(Candidates.of(sentences, *scores), past, segment.ended) for scores in all_scores
    )
    group_by_signs: dict[Labels, list[int]] = defaultdict(list)
    for index, labels in enumerate(sentences):
        group_by_signs[tuple(label for label, _ in groupby(labels))].append(index)
    totals = np.empty(len(sentences))
    for indices in group_by_signs.values():
        group_total = np.mean([np.logaddexp.reduce(one[indices]) for one in faster])
        totals[indices] = group_total + recorded[indices] - np.logaddexp.reduce(recorded[indices])
    totals -= np.logaddexp.reduce(totals)
    return [Reading(sentences[index], float(totals[index])) for index in np.argsort(-totals, kind="stable")]


def group_slow_signs(
    signs: Sequence[Sign],
    labels: Sequence[int],
    get_faster_scores: Callable[[], Sequence[Scores]],
    get_hand_speed: Callable[[float, float], float],
) -> list[range]:
    """Group the consecutive `signs` that are parts of one slow sign.

    Args:
        signs: One segment's reading, in order.
        labels: The label of each sign.
        get_faster_scores: Returns the segment's scores at SPEED_FACTORS. It is called only for a long repeat.
        get_hand_speed: Returns the hands' speed between two times, in shoulder widths a second.

    Returns:
        For each real sign, its indices in `signs`.
    """
    groups: list[range] = []
    runs = list(_find_runs(labels))
    durations = [sum(signs[index].end - signs[index].start for index in run) for run in runs]
    for run_index, (run, duration) in enumerate(zip(runs, durations, strict=True)):
        count = len(run)
        if (
            count > 1
            and duration >= _MIN_REPETITION_SECONDS * count
            and get_hand_speed(signs[run[0]].start, signs[run[-1]].end) < _MAX_HAND_SPEED
        ):
            other_durations = durations[:run_index] + durations[run_index + 1 :]
            max_duration = _MAX_RELATIVE_DURATION * median(other_durations or [duration])
            before = [labels[group.start] for group in groups]
            counts = range(count, min(count, math.ceil(duration / max_duration)) - 1, -1)
            sentences = [[*before, *labels[run.start : run.start + n], *labels[run.stop :]] for n in counts]
            count = counts[
                int(np.sum([likelihoods(scores, sentences) for scores, _ in get_faster_scores()], 0).argmax())
            ]
        groups += _partition_run(signs, run, count)
    return groups


def _find_runs(labels: Sequence[int]) -> Iterator[range]:
    start = 0
    for _, equal_labels in groupby(labels):
        stop = start + len(list(equal_labels))
        yield range(start, stop)
        start = stop


def _partition_run(signs: Sequence[Sign], run: range, count: int) -> list[range]:
    """Divide `run` into `count` groups, by joining the neighbours that together take the least time."""
    groups = [range(index, index + 1) for index in run]
    while len(groups) > count:
        index = min(
            range(len(groups) - 1), key=lambda n: signs[groups[n + 1][-1]].end - signs[groups[n][0]].start
        )
        groups[index : index + 2] = [range(groups[index].start, groups[index + 1].stop)]
    return groups
