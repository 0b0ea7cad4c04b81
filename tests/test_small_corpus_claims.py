"""What training concludes from a corpus with few sentences or few signers."""

from pathlib import Path

import pytest

from signscribe.core.types import Clip, Sample
from signscribe.corpus.validation import hold_out
from signscribe.training.verification import TrainingScore, compute_baseline_wer


@pytest.mark.parametrize(("error_count", "expected"), [(1, True), (2, True), (3, False), (4, False)])
def test_constant_answer_fails_on_an_unbalanced_corpus(error_count, expected):
    samples = [Sample("", Clip(Path()), (gloss,)) for gloss in ["YES"] * 4 + ["NO"] * 3]
    score = TrainingScore(100 * error_count / 7, compute_baseline_wer(samples), 7, 7, 7)
    assert score.has_learned == expected


def test_signer_names_that_differ_in_case_are_one_signer():
    signers = ["Ana", "ana", "ANA"] * 10
    samples = [Sample("", Clip(Path()), ("A",), signer, "train", row) for row, signer in enumerate(signers)]
    assert len(hold_out(samples, seed=0)) == 3
