"""What a model folder says about itself: the model card and the plot of its training."""

from pathlib import Path

from matplotlib.figure import Figure

from signscribe.features.kinds import ArrayFeatures, LandmarkFeatures
from signscribe.training.checkpoint import State
from signscribe.training.job import Job
from signscribe.training.record import Validation, get_validation_wer, summarize_validation
from signscribe.training.verification import TrainingScore


def model_card(job: Job, state: State, score: TrainingScore | None) -> str:
    """It names no signer, file or gloss, so that it can be shared."""
    trained = job.all_examples
    signers = {example.sample.signer.casefold() for example in trained}
    features = job.recipe.features
    if isinstance(features, LandmarkFeatures):
        reads = f"videos, frame folders and `.pose` files, of which it uses {len(features.points)} landmarks"
    elif isinstance(features, ArrayFeatures):
        reads = f"`.npy` files of {features.size} features a frame"
    else:
        reads = f"videos and frame folders, as pictures of {features.size} × {features.size} pixels"
    backbone = f"\n- **The backbone** is {job.encoding.origin}" if job.encoding else ""
    further = "further, from an earlier model, " if job.origin else ""
    named_count = len(signers - {""})
    by = f" by {'at least ' if '' in signers else ''}{named_count} signers" if named_count > 1 else ""
    has_failed = score is not None and not score.has_learned
    notice = "**This model has learned nothing, and cannot read signing.**\n\n" if has_failed else ""
    return f"""# A signscribe model

{notice}It turns signing into timed glosses: `signscribe transcribe THIS-FOLDER INPUT`. Glosses name signs,
in the order signed. They are not a translation. It knows only the {len(job.vocabulary)} in `vocabulary.txt`.

- **Reads** {reads}, at {features.rate:g} frames a second.{backbone}
- **Trained** {further}on {len(trained)} clips{by}, in a run of {state.history[-1]["step"]} steps.
  `model.json` has the settings, and `curves.png` shows the run.
- **Training clips:** {describe_training_score(score)}
- **Validation:** {describe_validation(job, state)}
"""


def describe_training_score(score: TrainingScore | None) -> str:
    if score is None:
        return "the saved model was not scored, because no training clip could be read."
    return (
        f"the saved model has a word error rate of {score.wer:.1f}% on {score.describe_rows()}. "
        "That does not measure accuracy on new clips."
    )


def describe_validation(job: Job, state: State) -> str:
    if (wer := get_validation_wer(state)) is None:
        return f"none, since the corpus had no {'dev rows' if job.origin else 'clip to spare'}."
    validation = summarize_validation(job, state)
    checkpoint = f"checkpoint at step {validation.step} of {state.history[-1]['step']}"
    subject = f"the saved model, which is the {checkpoint}, has"
    if not validation.is_saved_model:
        subject = f"an earlier {checkpoint} had"
    rate = f"{wer:.1f}%"
    if (tuning := state.tuning) and tuning.wer is not None and tuning.weight:
        rate += f" ({tuning.plain_wer:.1f}% without its gloss language model)"
    signers = "whose signers it may have seen, so expect more errors on others"
    if validation.new_signers:
        signers = "by signers it had not seen"
    sentences = [f"{subject} a word error rate of {rate} on {validation.clips} clips {signers}."]
    if validation.overlapping_rows:
        sentences.append(
            f"It was trained on the signing in {validation.overlapping_rows} of them, so the rate is too low."
        )
    if validation.is_saved_model:
        sentences.append("Those clips also selected the checkpoint.")
    else:
        sentences.append(
            "The saved model was trained further, on those clips too, and has no score on held-out clips."
        )
    return " ".join(sentences)


def plot_curves(
    history: list[dict[str, float]], validation: Validation, score: TrainingScore | None, path: Path
) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    losses, errors = figure.subplots(1, 2, sharex=True)
    for name in dict.fromkeys(name for entry in history for name in entry if name != "step"):
        measured = [(entry["step"], entry[name]) for entry in history if name in entry]
        axes, label = (errors, "checkpoints, on validation clips") if name == "wer" else (losses, name)
        axes.plot(*zip(*measured, strict=True), "o-", label=label, clip_on=False)
    if score:
        saved_step = validation.step if validation.is_saved_model else history[-1]["step"]
        errors.plot(saved_step, score.wer, "D", label="saved model, on training clips", clip_on=False)
    for axes, title in ((losses, "Training losses"), (errors, "Word error rate (%)")):
        axes.set(title=title, xlabel="step", ylim=(0, None))
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    figure.savefig(path, dpi=110)
