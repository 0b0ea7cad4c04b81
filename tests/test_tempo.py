"""Grouping and re-ranking slow signs, on planted scores."""

import numpy as np
import pytest

from signscribe import Sign
from signscribe.decoding.reading import Decoder, Scoring
from signscribe.decoding.search import Past
from signscribe.decoding.segments import Segment
from signscribe.recognizer.tempo import group_slow_signs, is_slow_and_doubtful, rerank_slow_segment


def plant_scores(labels):
    """Return both heads' scores for a path that spells `labels`."""
    log_probs = np.log(np.eye(4)[[step for label in labels for step in (label, 0, 0)]] * 0.996 + 0.001)
    return log_probs, log_probs


@pytest.mark.parametrize(
    ("labels", "durations", "faster_labels", "hand_speed", "expected_sizes"),
    [
        ([1, 2, 2], [2.5, 1.3, 1.3], [1, 2], 1, [1, 2]),  # One slow sign.
        ([1, 2, 2], [2.5, 2.5, 2.5], [1, 2, 2], 1, [1, 1, 1]),  # A slow repeat.
        ([2, 2, 2], [2.6, 1.2, 1.3], [2, 2], 1, [1, 2]),  # A slow repeat whose second sign is doubled.
        ([2, 2], [0.6, 0.6], [2], 1, [1, 1]),  # A quick repeat, which a higher speed blurs.
        ([1, 2, 2], [1, 1, 1], [1, 2], 1, [1, 1, 1]),  # Each repetition is as long as the other sign.
        ([2, 2], [1.1, 1.1], [2], 5, [1, 1]),  # The hands are too fast for slow signing.
    ],
)
def test_only_the_parts_of_a_slow_sign_are_grouped(
    labels, durations, faster_labels, hand_speed, expected_sizes
):
    ends = np.cumsum(durations).tolist()
    signs = [Sign("A", end - duration, end, 1) for end, duration in zip(ends, durations, strict=True)]
    groups = group_slow_signs(signs, labels, lambda: [plant_scores(faster_labels)] * 2, lambda *_: hand_speed)
    assert [len(group) for group in groups] == expected_sizes


def test_only_doubtful_signs_that_are_slow_for_the_model_are_reconsidered():
    sure, doubtful = ([Sign("A", 0, 2, 0.99), Sign("B", 2, 4, confidence)] for confidence in (0.99, 0.5))
    assert is_slow_and_doubtful(doubtful, 1)
    assert not any(
        [is_slow_and_doubtful(doubtful, 2), is_slow_and_doubtful(sure, 1), is_slow_and_doubtful([], 1)]
    )


def test_faster_scores_decide_the_signs_but_not_their_repeats():
    segment = Segment(0, 0, *plant_scores([1, 1, 2, 3]))
    readings = rerank_slow_segment(
        Decoder(scoring=Scoring(timing=0.1)), segment, Past(), [plant_scores([1, 2, 1])] * 2
    )
    assert readings[0].labels == (1, 1, 2, 1)
    assert sum(np.exp(reading.log_probability) for reading in readings) == pytest.approx(1)
