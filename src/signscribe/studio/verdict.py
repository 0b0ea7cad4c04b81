"""Describes a model's `training` record in plain words, naming what each figure was measured on."""

from pydantic import BaseModel

_MIN_RELIABLE_GLOSS_COUNT = 20


class _Validation(BaseModel):
    clips: int
    glosses: int
    new_signers: bool
    overlapping_rows: int = 0
    is_saved_model: bool | None = None


class _TrainingScore(BaseModel):
    wer: float
    clips: int
    glosses: int
    total_clips: int


class TrainingRecord(BaseModel):
    """The keys that the page shows. Older models lack some of them."""

    has_learned: bool | None = None
    training_score: _TrainingScore | None = None
    validation_wer: float | None = None
    validation: _Validation | None = None
    history: list[dict[str, float]] = []


def describe_accuracy(record: TrainingRecord) -> str:
    """Return one line for the held-out figure, and one for the training rows if they were scored."""
    lines = [_describe_validation(record)]
    if record.has_learned is False:
        lines = ["This model has learned nothing, and cannot read signing."]
    if score := record.training_score:
        sample = f"{score.clips:,} of " if score.clips < score.total_clips else ""
        errors = _describe_errors(score.wer, score.glosses)
        lines.append(
            f"On {sample}the examples that it was trained on, the saved model makes {errors}. "
            "That does not show how well it reads new signing."
        )
    return "\n".join(lines)


def _describe_validation(record: TrainingRecord) -> str:
    wer, validation = record.validation_wer, record.validation
    if wer is None:
        return "It is not tested on new examples. Try it in Live, or record more of each sign."
    is_saved_model = _is_saved_model_validated(record)
    subject = "the saved model" if is_saved_model else f"an earlier version{_describe_step(record)}"
    errors = (
        _describe_errors(wer, validation.glosses) if validation else f"about {wer:.0f} mistakes in 100 signs"
    )
    sentences = [f"In a test on examples that were set aside, {subject} made {errors}."]
    if validation:
        sentences += _assess_validation(wer, validation)
    if not is_saved_model:
        sentences.append("The saved model then trained on those examples too, and has had no such test.")
    return " ".join(sentences)


def _assess_validation(wer: float, validation: _Validation) -> list[str]:
    if validation.overlapping_rows:
        sentences = [
            f"It had been trained on {validation.overlapping_rows:,} of them, so the test is too easy."
        ]
    elif validation.glosses < _MIN_RELIABLE_GLOSS_COUNT:
        sentences = ["That test is too small to be sure. Try it in Live."]
    else:
        sentences = ["That is good." if wer <= 10 else "That is fair." if wer <= 25 else "That is poor."]
    if wer > 10:
        sentences.append("More examples will help.")
    # Records without `is_saved_model` took all unnamed signers for one, so `new_signers` may be wrong.
    if not validation.new_signers or validation.is_saved_model is None:
        sentences.append("Expect more mistakes with other signers.")
    if validation.clips == validation.glosses:
        sentences.append("Whole sentences were not tested.")
    return sentences


def _is_saved_model_validated(record: TrainingRecord) -> bool:
    if record.validation and record.validation.is_saved_model is not None:
        return record.validation.is_saved_model
    # Rounds that train on the validation rows come last, and have no `wer`.
    return not record.history or "wer" in record.history[-1]


def _describe_step(record: TrainingRecord) -> str:
    """Return ` (step N of M)` for the validated checkpoint: the last one with the lowest WER."""
    scored_entries = [entry for entry in reversed(record.history) if {"wer", "step"} <= entry.keys()]
    if not scored_entries or "step" not in record.history[-1]:
        return ""
    step = min(scored_entries, key=lambda entry: entry["wer"])["step"]
    return f" (step {step:,.0f} of {record.history[-1]['step']:,.0f})"


def _describe_errors(wer: float, gloss_count: int) -> str:
    error_count = round(wer * gloss_count / 100)
    mistakes = "1 mistake" if error_count == 1 else f"{error_count or 'no'} mistakes"
    return f"{mistakes} in {gloss_count:,} {'sign' if gloss_count == 1 else 'signs'}"
