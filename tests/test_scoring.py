import csv
from dataclasses import astuple

import pytest
from helpers import count_errors
from hypothesis import given
from hypothesis import strategies as st

import signscribe
from signscribe import SignscribeError
from signscribe.scoring import PROTOCOLS, Errors, align

sentences = st.lists(st.sampled_from("ABCD"), max_size=8)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("A B C", "A B C", Errors(3, 0, 0, 0)),
        ("A B C", "A X C", Errors(3, 1, 0, 0)),
        ("A B C", "", Errors(3, 0, 3, 0)),
        ("A A", "A", Errors(2, 0, 1, 0)),
        ("", "A", Errors(0, 0, 0, 1)),
        ("A B", "B C", Errors(2, 0, 1, 1)),
    ],
)
def test_counts(reference, hypothesis, expected):
    assert count_errors(reference.split(), hypothesis.split()) == expected


def test_the_rate_is_pooled_over_sentences_and_undefined_without_words():
    assert (Errors(1, 1, 0, 0) + Errors(9, 0, 0, 1)).wer == 20
    assert Errors(0, 0, 0, 2).wer is None


@given(sentences, sentences)
def test_an_alignment_holds_both_sentences_whole(reference, hypothesis):
    pairs = align(reference, hypothesis)
    assert [expected for expected, _ in pairs if expected] == reference
    assert [found for _, found in pairs if found] == hypothesis
    assert (count_errors(reference, hypothesis).total == 0) == (reference == hypothesis)


def test_ties_break_as_in_sclite(shared):
    rows = official(shared, "synthetic-sclite-ties.tsv")
    assert len(rows) == 3000
    for row in rows:
        errors = count_errors(row["scored_ref"].split(), row["scored_hyp"].split())
        assert (errors.substitutions, errors.deletions, errors.insertions) == tuple(
            int(row[key]) for key in ("sub", "del", "ins")
        )


def plain_alignment_cost(reference, hypothesis):
    if not (reference and hypothesis):
        return 3 * (len(reference) + len(hypothesis))
    return min(
        plain_alignment_cost(reference[1:], hypothesis[1:]) + 4 * (reference[0] != hypothesis[0]),
        plain_alignment_cost(reference[1:], hypothesis) + 3,
        plain_alignment_cost(reference, hypothesis[1:]) + 3,
    )


@given(sentences, sentences)
def test_no_alignment_is_cheaper(reference, hypothesis):
    errors = count_errors(reference[:5], hypothesis[:5])
    assert 3 * errors.total + errors.substitutions == plain_alignment_cost(reference[:5], hypothesis[:5])


def test_an_endless_sentence_is_refused():
    with pytest.raises(SignscribeError, match="past the limit"):
        align(["A"] * 20_000, ["A"] * 20_000)


@pytest.mark.parametrize(
    ("protocol", "given_", "as_hypothesis", "as_reference"),
    [
        ("plain", "loc-A a a __PU__ @", "loc-A a a __PU__ @", "loc-A a a __PU__ @"),
        (
            "phoenix2014",
            "__ON__ loc-NORDRAUM __PU__ A A",
            "__ON__ NORD A A",
            "__ON__ LOC-NORDRAUM __PU__ A A",
        ),
        ("phoenix2014", "WIE AUSSEHEN ZEIGEN", "WIE AUSSEHEN ZEIGEN-BILDSCHIRM", "WIE AUSSEHEN ZEIGEN"),
        ("phoenix2014", "__EMOTION__", "[EMPTY]", "__EMOTION__"),
        ("phoenix2014", "ä b @ C;D", "ä B C", "ä B C"),
        ("phoenix2014t", "__ON__ cl-loc-NORD TRAUM", "LOC-NORD T", "NORD T"),
        ("phoenix2014t", "WIE AUSSEHEN A B C", "WIE AUSSEHEN A B C", "WIE-AUSSEHEN A+B+C"),
        (
            "phoenix2014t",
            "SCH A NN IM-VERLAUF IM-VERLAUF",
            "SCH A NN IM-VERLAUF",
            "SCH+A+NN IM-VERLAUF IM-VERLAUF",
        ),
        ("phoenix2014t", "IX IX IX __ON__ IX __EMOTION__ IX", "IX", "IX IX"),
        ("phoenix2014t", "__OFF__", "", ""),
    ],
)
def test_protocols(protocol, given_, as_hypothesis, as_reference):
    assert PROTOCOLS[protocol].hypothesis(given_.split()) == as_hypothesis.split()
    assert PROTOCOLS[protocol].reference(given_.split()) == as_reference.split()


def official(shared, name):
    with (shared / "formats/scoring" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_glosses_are_rewritten_as_by_the_official_scripts(shared):
    rows = official(shared, "gloss-rewrites.tsv")
    assert len(rows) == 1408
    for year in ("2014", "2014t"):
        assert [PROTOCOLS[f"phoenix{year}"].rewrite(row["gloss"]) for row in rows] == [
            row[f"hyp_{year}"] for row in rows
        ]


@pytest.mark.parametrize(
    ("name", "reference", "protocol", "expected", "wer"),
    [
        ("rwth-2014t-dev", "phoenix2014t/*dev.stm", "phoenix2014t", Errors(3748, 448, 363, 114), 24.68),
        (
            "rwth-2014t-dev",
            "phoenix2014t/*dev.corpus.csv",
            "phoenix2014t",
            Errors(3748, 448, 363, 114),
            24.68,
        ),
        ("c2slr-2014-test", "phoenix2014/*test.stm", "phoenix2014", Errors(6504, 718, 464, 142), 20.36),
        ("c2slr-csldaily-test", "csl-daily/*test.stm", "plain", Errors(9002, 1480, 1122, 262), 31.82),
    ],
)
def test_the_official_results_clip_by_clip(shared, name, reference, protocol, expected, wer):
    formats = shared / "formats"
    report = signscribe.score(*formats.glob(reference), formats / f"scoring/{name}.ctm", protocol=protocol)
    assert (report.overall, round(report.wer, 2)) == (expected, wer)
    assert {clip.id.lower(): astuple(clip.errors)[1:] for clip in report.clips} == {
        row["id"].lower(): tuple(int(row[key]) for key in ("sub", "del", "ins"))
        for row in official(shared, f"{name}.tsv")
    }
