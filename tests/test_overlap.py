"""Evaluated rows that were trained on, and rows that contradict each other or their recording."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import as_features, save_landmarks, write_rows
from hypothesis import given
from hypothesis import strategies as st

import signscribe
from signscribe.core.region import parse_region
from signscribe.core.types import Clip, Sample
from signscribe.corpus.overlap import TrainedSpans, get_signing_key, spans_overlap
from signscribe.corpus.suspicions import find_ambiguous_persons, mistaken_signers
from signscribe.corpus.truncation import describe_truncation
from signscribe.features.cache import CachedClip
from signscribe.features.kinds import ArrayFeatures

HEADER = ("id", "path", "glosses", "split", "start", "end", "person")


def make_clip(start=0.0, end=math.inf, person="auto", region=None):
    return Clip(Path("a.mp4"), start, end, person=person, region=parse_region(region))


@pytest.fixture(scope="module")
def released_model():
    return signscribe.load(Path(__file__).parent / "released" / "format-2")


@pytest.mark.parametrize(
    ("trained", "evaluated", "expected"),
    [
        (make_clip(), make_clip(), True),
        (make_clip(), make_clip(10, 12), True),
        (make_clip(1, 4), make_clip(3, 6), True),
        (make_clip(1, 4), make_clip(3.7, 6), False),
        (make_clip(2, 2.4), make_clip(0, 6), True),
        (make_clip(0, 6), make_clip(2, 2.4), True),
        (make_clip(person="largest"), make_clip(), True),
        (make_clip(person="left"), make_clip(person="left"), True),
        (make_clip(person="left"), make_clip(person="right"), False),
        (make_clip(region="0,0,0.5,1"), make_clip(region="0 0 .50 1"), True),
        (make_clip(region="0,0,0.5,1"), make_clip(region="0.5,0,0.5,1"), False),
    ],
)
def test_overlap_depends_on_content_span_person_and_region(trained, evaluated, expected):
    spans = TrainedSpans(is_complete=True)
    spans.add_clips([(trained, "digest")])
    assert spans.overlaps(evaluated, "digest") == expected
    assert not spans.overlaps(evaluated, "other digest")


@given(*[st.tuples(st.integers(0, 50), st.integers(1, 50))] * 2)
def test_overlap_is_symmetric_and_reflexive(first, second):
    first, second = ((start / 10, (start + length) / 10) for start, length in (first, second))
    assert spans_overlap(first, first)
    assert spans_overlap(first, second) == spans_overlap(second, first)


def test_signing_key_stays_as_saved_models_store_it(tmp_path):
    (path := tmp_path / "a.npy").write_bytes(b"content")
    clip = Clip(path, person="left", region=parse_region("0,0,0.5,1"))
    assert get_signing_key(clip, CachedClip.of(clip, ArrayFeatures()).content) == "8eb69cdc7df37fab7491"


@pytest.mark.parametrize("record", [{}, {"trained_spans": {"is_complete": True, "spans": {"key": [1]}}}])
def test_missing_or_invalid_record_is_incomplete(record):
    assert TrainedSpans.from_record(record) == TrainedSpans(is_complete=False)


def test_released_model_is_checked_against_the_manifests_train_rows(released_model, performance, tmp_path):
    shutil.copy(save_landmarks(tmp_path / "a.pose", performance.landmarks), tmp_path / "copy.pose")
    save_landmarks(tmp_path / "same-size.pose", performance.landmarks + 1)
    rows = [
        ("trained", "a.pose", "A", "train", 0, 2, "largest"),
        ("absent", "absent.pose", "A", "train"),
        ("<copy>", "copy.pose", "A", "test"),
        ("partial", "a.pose", "A", "test", 1, 3),
        ("adjacent", "a.pose", "A", "test", 1.9, 3),
        ("other", "same-size.pose", "A", "test"),
        ("dev", "copy.pose", "A", "dev", 0, 1),
    ]
    manifest = write_rows(tmp_path / "corpus.csv", [HEADER, *rows])
    report = signscribe.evaluate(released_model, manifest)
    assert (report.overlapping_rows, report.as_dict()["overlapping_rows"]) == (2, 2)
    assert report.overlapping_ids == ["<copy>", "partial"]
    page = report.write_page(tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<dt>Rows trained on</dt><dd>2 of 4</dd>" in page and "&lt;copy&gt;" in page
    assert signscribe.evaluate(released_model, manifest, "dev").overlapping_rows == 1


@pytest.mark.parametrize(
    ("start", "end", "gloss_count", "expected"),
    [
        (0, math.inf, 3, False),
        (0, 3, 3, False),
        (0, 4.4, 3, False),
        (0, 4.6, 3, True),
        (3.7, 4.1, 1, False),
        (3.8, 4.4, 1, True),
        (2, 4.45, 6, True),
    ],
)
def test_only_a_rounding_overshoot_is_tolerated(start, end, gloss_count, expected):
    sample = Sample("id", make_clip(start, end), ("A",) * gloss_count)
    assert bool(describe_truncation(sample, as_features(np.zeros((120, 1))))) == expected


def test_truncated_row_is_not_trained_on_and_is_reported_by_evaluate(
    released_model, performance, tmp_path, caplog
):
    save_landmarks(tmp_path / "a.pose", performance.landmarks[:90])
    rows = [
        ("rounded", "a.pose", "A B", "train", 0, 3.2),
        ("cut", "a.pose", "B LOST", "train", 2, 5),
        ("cut-test", "a.pose", "B A", "test", 2, 5),
    ]
    manifest = write_rows(tmp_path / "corpus.csv", [HEADER, *rows])
    corpus = signscribe.check(manifest)
    assert [example.sample.id for example in corpus.split("train")] == ["rounded"]
    warnings = "\n".join(str(warning) for warning in corpus.warnings if warning.row == 3)
    assert "stops at 3.0 s" in warnings and "left out of training" in warnings and "not know LOST" in warnings
    report = signscribe.evaluate(released_model, manifest)
    assert (report.as_dict()["truncated_rows"], report.overall.words) == ([4], 2)
    assert "row 4: a.pose: end is 5 s" in caplog.text


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (make_clip(0, 4), make_clip(2, 6), "error"),
        (make_clip(0, 4, "largest"), make_clip(2, 6), "error"),
        (make_clip(0, 4, "left"), make_clip(2, 6, "left"), "error"),
        (make_clip(0, 4, region="0,0,.5,1"), make_clip(2, 6, region="0,0,.5,1"), "error"),
        (make_clip(0, 4, region="0,0,.5,1"), make_clip(2, 6, region=".5,0,.5,1"), None),
        (make_clip(0, 4, "left"), make_clip(2, 6, "right"), None),
        (make_clip(0, 4), make_clip(3.8, 6), None),
        (make_clip(0, 4, "left"), make_clip(5, 6, "left"), "warning"),
        (make_clip(0, 4, "largest"), make_clip(5, 6, "largest"), "warning"),
        (make_clip(), make_clip(), "warning"),
    ],
)
def test_two_signers_in_one_recording(first, second, expected):
    def find_problems(second_signer):
        samples = [
            Sample("a", first, ("A",), "ann", row=2),
            Sample("b", second, ("B",), second_signer, row=3),
        ]
        problems = [*mistaken_signers(samples), *find_ambiguous_persons(samples)]
        return [(problem.row, "error" if problem.fatal else "warning") for problem in problems]

    assert find_problems("bob") == ([(3, expected)] if expected else [])
    assert find_problems("ann") == find_problems("") == []


def test_truncated_row_is_not_aligned(released_model, performance, tmp_path):
    save_landmarks(tmp_path / "a.pose", performance.landmarks[:90])
    gloss = released_model.vocabulary.glosses[0]
    rows = [("rounded", "a.pose", gloss, "train", 0, 3.2), ("cut", "a.pose", gloss, "train", 2, 5)]
    rounded, cut = signscribe.align(released_model, write_rows(tmp_path / "corpus.csv", [HEADER, *rows]))
    assert rounded.transcript.glosses == [gloss]
    assert not cut.transcript.signs and "stops at 3.0 s" in cut.transcript.note
