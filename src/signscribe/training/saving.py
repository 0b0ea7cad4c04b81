"""Moves a trained model to its output directory, unless it is useless or the directory must be kept."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch

from signscribe.core.errors import SignscribeError
from signscribe.core.files import (
    OutputConflictError,
    atomic,
    numbered_suffixes,
    refuse_existing,
    rename_if_free,
)
from signscribe.recognizer.folder import CURVES, DESCRIPTION, FILES, ModelFolder
from signscribe.training.card import describe_training_score, describe_validation
from signscribe.training.checkpoint import State
from signscribe.training.export import write_model
from signscribe.training.job import Job
from signscribe.training.verification import TrainingScore

_log = logging.getLogger(__name__)


def get_checkpoint_path(output_directory: Path) -> Path:
    return output_directory.with_name(f"{output_directory.name}.checkpoint")


def check_output_directory(output_directory: Path, overwrite: bool) -> None:
    """Raise unless `output_directory` is missing or empty, or has only model files and `overwrite` is set."""
    if output_directory.is_file():
        raise SignscribeError(f"{output_directory} is a file, but a model is a folder. Choose another name.")
    names = {file.name for file in output_directory.iterdir()} if output_directory.is_dir() else set()
    names -= {".DS_Store", "Thumbs.db"}
    if unexpected_names := sorted(names - set(FILES) if DESCRIPTION in names else names):
        raise SignscribeError(
            f"{output_directory} holds {unexpected_names[0]}, which is no part of a model. "
            "Choose another folder."
        )
    if names:
        refuse_existing(output_directory, overwrite)


def save_model(
    output_directory: Path,
    network: torch.nn.Module,
    job: Job,
    state: State,
    device: torch.device,
    overwrite: bool,
    must_learn: bool,
) -> None:
    """Export and score the model, move it to `output_directory`, and delete the run's checkpoint.

    Raises:
        OutputConflictError: Something was saved at `output_directory` during the run. The error has the
            model's path.
        SignscribeError: The model has learned nothing, and was kept as `<output_directory>.failed`. Without
            `must_learn` such a model is saved with a warning, unless it would replace a usable one.
    """
    checkpoint_path = get_checkpoint_path(output_directory)
    check = partial(check_output_directory, output_directory, overwrite)
    try:
        with atomic(output_directory, durable=True, check=check) as scratch:
            score = write_model(scratch, network, job, state, device)
            _log.info("Training clips: %s", describe_training_score(score))
            _log.info("Validation: %s", describe_validation(job, state))
            if score and not score.has_learned:
                _reject_failed_model(scratch, output_directory, job, score, must_learn)
    except OutputConflictError:
        checkpoint_path.unlink(missing_ok=True)
        raise
    checkpoint_path.unlink(missing_ok=True)


def _reject_failed_model(
    model_directory: Path, output_directory: Path, job: Job, score: TrainingScore, must_learn: bool
) -> None:
    """Move `model_directory` aside and raise, or only warn if it may be saved."""
    failure = (
        f"Training learned nothing: the model's word error rate is {score.wer:.1f}% on "
        f"{score.describe_rows()}, and a constant answer scores {score.baseline_wer:.1f}%."
    )
    if not (must_learn or _contains_usable_model(output_directory)):
        reason = f" as a smoke test of {job.recipe.training.steps} steps" if job.is_smoke_test else ""
        _log.warning("%s The model is saved anyway%s.", failure, reason)
        return
    paths = (Path(f"{output_directory}.failed{number}") for number in numbered_suffixes())
    failed_directory = next(path for path in paths if rename_if_free(model_directory, path))
    get_checkpoint_path(output_directory).unlink(missing_ok=True)
    raise SignscribeError(
        f"{failure} {output_directory} was not written or changed. The model is kept in {failed_directory}, "
        f"with its losses in {CURVES}. {_suggest_remedies(job)}"
    )


def _contains_usable_model(directory: Path) -> bool:
    with suppress(SignscribeError):
        return ModelFolder(directory).description.training.get("has_learned") is not False
    return False


def _suggest_remedies(job: Job) -> str:
    step_count = sum(len(round_.steps) for round_ in job.rounds)
    remedies = [
        "check that each row's glosses, start, end and person match its clip",
        f"train for more than {step_count} steps (--set training.steps=N)",
        "try another training.learning_rate",
    ]
    if job.encoding:
        remedies.append("use the default recipe, which needs far fewer clips")
    if job.encoding and job.encoding.trained is not None and job.recipe.training.quantise:
        remedies.append("if the loss fell, set training.quantise=false")
    return f"To fix it: {'; '.join(remedies)}."
