"""The studio says which weights and which rows each figure of a model was measured on."""

import pytest

from signscribe.studio import models
from signscribe.studio.limits import Refusal
from signscribe.studio.verdict import TrainingRecord, describe_accuracy
from signscribe.studio.workspace import Workspace

VALIDATED_ROUNDS = [{"step": 280, "wer": 5}, {"step": 420, "wer": 5}, {"step": 560, "wer": 9}]
VALIDATION = {"clips": 10, "glosses": 40, "new_signers": True}
TRAINING_SCORE = {"wer": 1, "clips": 200, "glosses": 800, "total_clips": 300}


def describe_record(**record):
    return describe_accuracy(TrainingRecord.model_validate({"validation_wer": 5} | record))


@pytest.mark.parametrize("validation", [VALIDATION, VALIDATION | {"is_saved_model": False}, None])
def test_figure_from_before_refitting_is_not_attributed_to_the_saved_model(validation):
    text = describe_record(validation=validation, history=[*VALIDATED_ROUNDS, {"step": 1400}])
    assert "an earlier version (step 420 of 1,400) made" in text
    assert "The saved model then trained on those examples too" in text


@pytest.mark.parametrize("validation", [VALIDATION, VALIDATION | {"is_saved_model": True}])
def test_figure_on_dev_rows_is_attributed_to_the_saved_model(validation):
    text = describe_record(validation=validation, history=VALIDATED_ROUNDS, training_score=TRAINING_SCORE)
    assert "set aside, the saved model made 2 mistakes in 40 signs. That is good." in text
    assert "On 200 of the examples that it was trained on, the saved model makes 8 mistakes in 800" in text


def test_overlapping_validation_and_unlearned_models_are_not_called_good():
    text = describe_record(validation=VALIDATION | {"is_saved_model": True, "overlapping_rows": 3})
    assert "trained on 3 of them" in text and "good" not in text
    text = describe_record(validation=VALIDATION, has_learned=False)
    assert text == "This model has learned nothing, and cannot read signing."


def test_model_of_a_failed_run_is_not_offered(tmp_path):
    for name in ("model-1.failed", "model-1.failed-2"):
        (directory := tmp_path / "models" / name).mkdir(parents=True)
        (directory / "model.json").write_text("{}")
    assert models.models(Workspace(tmp_path)) == []
    with pytest.raises(Refusal, match="no model yet"):
        models.chosen(Workspace(tmp_path), None)
