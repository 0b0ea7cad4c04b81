import re
from collections import defaultdict
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from signscribe.core.types import EDGE, Timing
from signscribe.decoding.ctc import Span, force_align, greedy, spans, steps_needed
from signscribe.decoding.durations import refined
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.reading import Decoder, Scoring
from signscribe.decoding.search import Allowed, Past
from signscribe.decoding.segments import LengthSegmenter
from signscribe.decoding.timing import cover

seeds = st.integers(0, 2**31)


def planted(path, labels=4, sure=0.9):
    scores = np.full((len(path), labels), (1 - sure) / (labels - 1))
    scores[np.arange(len(path)), path] = sure
    return np.log(scores)


def spelled(path):
    return [span.label for span in spans(np.array(path))]


def test_a_blank_separates_a_repeated_gloss():
    assert greedy(planted([1, 1, 0, 1, 2, 2, 0])) == [Span(1, 0, 2), Span(1, 3, 4), Span(2, 4, 6)]


def test_forced_alignment_recovers_a_planted_path():
    path = [0, 2, 2, 0, 0, 2, 3, 3, 3, 1]
    assert force_align(planted(path), [2, 2, 3, 1]).tolist() == path


@given(seeds, st.integers(1, 5), st.lists(st.integers(1, 2), max_size=4))
def test_forced_alignment_finds_the_best_of_all_paths(seed, steps, labels):
    scores = np.random.default_rng(seed).normal(size=(steps, 3))
    paths = [path for path in product(range(3), repeat=steps) if spelled(path) == labels]
    assert bool(paths) == (steps >= steps_needed(labels))
    if paths:
        best = max(paths, key=lambda path: scores[range(steps), path].sum())
        assert tuple(force_align(scores, labels)) == best
    else:
        with pytest.raises(ValueError, match="cannot be aligned"):
            force_align(scores, labels)


def test_a_spike_widens_to_the_frames_of_its_sign():
    scores = planted([0, 0, 1, 1, 1, 1, 0, 1, 1, 1, 2, 2, 2, 0, 0])
    spikes = [Span(1, 4, 5), Span(1, 8, 9), Span(2, 12, 13)]
    assert cover(spikes, scores, reach=10, slack=2) == [Span(1, 2, 6), Span(1, 7, 10), Span(2, 10, 13)]


@given(seeds, st.integers(1, 40), st.integers(1, 10), st.integers(0, 4))
def test_spans_are_in_order_and_apart_whatever_the_scores(seed, frames, reach, slack):
    rng = np.random.default_rng(seed)
    spikes = [Span(label, a - slack, b - slack) for label, a, b in spans(rng.integers(0, 3, frames + slack))]
    covered = cover(spikes[:frames], rng.normal(size=(frames, 3)), reach, slack)
    assert [span.label for span in covered] == [span.label for span in spikes[:frames]]
    assert all(0 <= span.start < span.end <= frames for span in covered)
    assert all(first.end <= second.start for first, second in pairwise(covered))


@given(st.lists(st.lists(st.integers(1, 4), min_size=2, max_size=5), min_size=1, max_size=6))
def test_what_may_follow_a_gloss_sums_to_one(sentences):
    language = LanguageModel.estimate(sentences, 1, 0)
    known = {EDGE, *(label for sentence in sentences for label in sentence)}
    for first in known:
        assert sum(language.probability(first, second) for second in known) == pytest.approx(1)


def read(log_probs, **choices):
    return Decoder(**choices).read(log_probs, log_probs, Past(), ended=True)


@given(seeds, st.integers(1, 4))
def test_the_search_ranks_sentences_as_all_their_paths_do(seed, steps):
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.ones(3), steps) * 0.9 + 0.03)
    language, totals = LanguageModel.estimate([[1, 2], [2, 2, 1]], 1.0, 0.5), defaultdict(float)
    for path in product(range(3), repeat=steps):
        labels = tuple(spelled(path))
        prior = sum(
            language.score(*pair) - (pair[0] == pair[1] != EDGE) for pair in pairwise([EDGE, *labels, EDGE])
        )
        totals[labels] += np.exp(log_probs[range(steps), path].sum() + prior)
    readings = read(log_probs, language=language, scoring=Scoring(repeat_cost=1), beam=20)
    assert readings[0].labels == max(totals, key=totals.get)
    for labels, log_probability in readings:
        assert np.exp(log_probability) == pytest.approx(totals[labels] / sum(totals.values()), abs=1e-4)


def test_the_language_model_settles_doubt_but_not_a_clear_reading():
    language = LanguageModel.estimate([[1, 2], [3, 1]], 1.0, 0)
    doubtful = planted([1, 0, 3, 0])
    doubtful[2] = np.log([0.01, 0.01, 0.43, 0.55])
    assert (read(doubtful)[0].labels, read(doubtful, language=language)[0].labels) == ((1, 3), (1, 2))
    assert read(planted([3, 0, 3, 0, 1], sure=0.999), language=language)[0].labels == (3, 3, 1)


def test_a_sign_that_was_only_filmed_alone_may_stand_anywhere():
    language = LanguageModel.estimate([[1, 2], [3]], 2.0, 0)
    assert language.score(1, 3) == language.score(3, 2) == 0 > language.score(2, 1)


@given(
    seeds, st.integers(1, 30), st.sets(st.sampled_from([(1,), (1, 2), (2, 2, 3), (3, 1, 2, 1)]), min_size=1)
)
def test_only_allowed_sentences_come_out(seed, steps, sentences):
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.full(4, 0.1), steps) + 1e-30)
    pattern = "|".join("".join(map(str, sentence)) for sentence in sentences)
    for reading in read(log_probs, allowed=Allowed(sentences)):
        assert re.fullmatch(f"({pattern})*", "".join(map(str, reading.labels)))
        assert steps_needed(reading.labels) <= steps


def test_an_allowed_sentence_is_found_though_a_gloss_is_missed():
    missed = planted([0, 1, 0, 0, 0, 3, 0, 2, 0], sure=0.9999)
    assert read(missed, allowed=Allowed([[1, 2, 3, 2], [3, 1]]))[0].labels == (1, 2, 3, 2)


@given(seeds, st.integers(1, 6))
def test_refined_spans_are_in_order_within_the_clip(seed, signs):
    rng = np.random.default_rng(seed)
    rough = np.sort(rng.choice(frames := rng.integers(2 * signs, 200), 2 * signs, replace=False)).reshape(
        -1, 2
    )
    found = refined(rough, rough.mean(1), rng.integers(1, 3, signs), rng.normal(0, 9, (frames, 3)), (3, None))
    assert (np.diff([0, *found.ravel(), frames + 1e-9]) >= 0).all()
    assert (np.diff(found) > 0.99).all()


def test_refining_gives_a_squeezed_sign_its_share():
    scores = planted([0] * 9 + [1] * 17 + [2] + [0] * 9, sure=0.5)
    found = refined(np.array([[9, 26], [26, 27]]), np.array([13, 23]), np.array([1, 2]), scores, (9, 27))
    assert found == pytest.approx(np.array([[9, 18], [18, 27]]), abs=1.5)


def test_a_long_recording_is_searched_in_stretches_that_end_on_blanks():
    log_probs = planted(np.tile([1, 1, 1, 0], 300))
    segmenter = LengthSegmenter(Timing(2, 0, 0, 2, False), log_probs.shape[1], 150)
    pieces = [*segmenter.add(log_probs, log_probs.repeat(2, 0)), segmenter.open]
    assert max(len(piece.log_probs) for piece in pieces) <= 300
    assert sum(len(greedy(piece.log_probs)) for piece in pieces) == 300
    assert sum(len(piece.timing_scores) for piece in pieces) == 2400


def test_a_repeat_without_a_break_is_cut_between_its_spikes():
    awarded = np.zeros(70, int)
    awarded[[3, *range(35, 60)]] = 1
    scores = np.log(np.eye(2)[awarded] * 0.98 + 0.01)
    assert cover([Span(1, 40, 44), Span(1, 52, 56)], scores, 45, 4) == [Span(1, 35, 48), Span(1, 48, 60)]
