"""The `training` record of `model.json`: a run's settings, its scores and what it trained on."""

from importlib.metadata import version

import msgspec
from msgspec import Struct

from signscribe.corpus.overlap import RECORD_KEY
from signscribe.scoring import PROTOCOLS
from signscribe.training.checkpoint import State
from signscribe.training.job import Job
from signscribe.training.verification import TrainingScore


class Validation(Struct, frozen=True):
    """The rows and the weights that `validation_wer` was measured with."""

    clips: int
    glosses: int
    new_signers: bool
    overlapping_rows: int
    step: int | None
    """The step of the checkpoint that was scored."""
    is_saved_model: bool
    """False if training continued from that checkpoint."""


def get_validation_wer(state: State) -> float | None:
    """Return the selected checkpoint's WER on the validation rows, with the tuned search if there is one."""
    return state.tuning.wer if state.tuning and state.tuning.wer is not None else state.best_wer


def summarize_validation(job: Job, state: State) -> Validation:
    samples = [example.sample for example in job.validated]
    # Of rounds with equal WER, the trainer keeps the last.
    best_steps = [entry["step"] for entry in state.history if entry.get("wer", -1) == state.best_wer]
    return Validation(
        clips=len(samples),
        glosses=sum(len(PROTOCOLS[sample.protocol].reference(sample.glosses)) for sample in samples),
        new_signers=job.validates_on_strangers,
        overlapping_rows=job.overlapping_validation_row_count,
        step=int(best_steps[-1]) if best_steps else None,
        is_saved_model=bool(best_steps) and not job.rounds[-1].refit,
    )


def build_record(job: Job, state: State, score: TrainingScore | None) -> dict[str, object]:
    record = {
        "signscribe": version("signscribe"),
        "seed": job.seed,
        "settings": job.recipe.training,
        "augmentation": job.recipe.augmentation,
        "has_learned": score.has_learned if score else None,
        "training_score": score,
        "validation_wer": get_validation_wer(state),
        "validation": summarize_validation(job, state),
        "history": state.history,
        RECORD_KEY: job.collect_trained_spans(job.all_examples),
    }
    return msgspec.to_builtins(record)
