"""One training run, from the manifest to the model folder."""

import hashlib
import logging
from pathlib import Path

import torch

from signscribe.core.errors import SignscribeError, some
from signscribe.core.files import require_writable
from signscribe.core.team import team
from signscribe.corpus.manifest import Manifest, Problem, read_manifest
from signscribe.corpus.suspicions import leaks
from signscribe.evaluation.overlap import digest_possible_copies
from signscribe.features.pictures.kinds import ClipFeatures, PictureKind
from signscribe.networks.devices import pick_training_device
from signscribe.recognizer.folder import DESCRIPTION
from signscribe.training.adapting import Origin
from signscribe.training.checkpoint import State, check_seed, guard_unfinished, resumable, resumed
from signscribe.training.job import Job
from signscribe.training.loop import Trainer
from signscribe.training.lshan.stage import Stages
from signscribe.training.preparation import Corpus, prepare
from signscribe.training.recipe import Recipe
from signscribe.training.saving import check_output_directory, get_checkpoint_path, save_model
lazy from signscribe.training.lshan.pretraining import pretrain

_log = logging.getLogger(__name__)


def run(
    manifest: Path,
    out: Path,
    recipe: Recipe,
    start: Path | None,
    seed: int,
    resume: bool,
    overwrite: bool,
    device: str,
) -> None:
    check_seed(seed)
    chosen = pick_training_device(device, reads_pictures=isinstance(recipe.features, PictureKind))
    out = out.resolve()
    origin = Origin.of(start) if start else None
    if start and out.is_relative_to(start.resolve()):
        raise SignscribeError(f"{start} is the model to start from. Write the new one to another folder.")
    recipe = origin.fitted(recipe) if origin else recipe
    if resume and not overwrite and (out / DESCRIPTION).exists() and not get_checkpoint_path(out).exists():
        raise SignscribeError(f"{out} is a finished model, so there is nothing to resume")
    check_output_directory(out, overwrite)
    require_writable(out)
    guard_unfinished(get_checkpoint_path(out), resume or overwrite)
    staged = isinstance(recipe.features, ClipFeatures)
    if (processes := team().size) > 1 and staged:
        raise SignscribeError("LS-HAN's picture recipes train in one process. Start them without a launcher.")
    if processes > recipe.training.batch_size:
        raise SignscribeError(
            f"{processes} processes cannot share a batch of {recipe.training.batch_size}. "
            "Raise training.batch_size, or start fewer."
        )
    stages = Stages.beside(out, seed, chosen, resume or overwrite) if staged else None
    rows = read_manifest(manifest, ("train", "dev"))
    corpus = prepare(rows, recipe, device, learned=origin.folder.vocabulary.glosses if origin else ())
    test_leaks = _find_test_leaks(manifest, corpus) if team().leads else []
    with resumable(), torch.random.fork_rng(devices=[]):
        if stages:
            if not resume:
                get_checkpoint_path(out).unlink(missing_ok=True)
            stages.begin(resume)
            corpus = _pretrained(rows, corpus, recipe, stages, device)
        for warning in sorted([*corpus.warnings, *test_leaks]) if team().leads else ():
            _log.warning("%s", warning)
        _fit(corpus, out, recipe, seed, resume, overwrite, chosen, origin)
    if stages:
        stages.remove()
    _log.info("Wrote %s", out)
    if test_leaks:
        rows_text = some([problem.row for problem in test_leaks])
        _log.warning("Test rows that are also training clips, and will score too well: %s", rows_text)


def _pretrained(rows: Manifest, corpus: Corpus, recipe: Recipe, stages: Stages, device: str) -> Corpus:
    aligner_device = pick_training_device(device, reads_pictures=False)

    def train(rows: Manifest, out: Path, recipe: Recipe) -> None:
        resume = get_checkpoint_path(out).exists()
        # Bad cuts weaken the C3D, but only the final model shows whether the run has failed.
        _fit(prepare(rows, recipe), out, recipe, stages.seed, resume, False, aligner_device, is_aligner=True)

    return pretrain(rows, corpus, recipe, stages, train)


def _fit(
    corpus: Corpus,
    out: Path,
    recipe: Recipe,
    seed: int,
    resume: bool,
    overwrite: bool,
    device: torch.device,
    origin: Origin | None = None,
    is_aligner: bool = False,
) -> None:
    job, checkpoint = Job.of(corpus, recipe, seed, origin), get_checkpoint_path(out)
    _log.info("Training on %s. %s", device, corpus.summary().capitalize())
    if len(job.all_examples) < len(corpus.split("train")):
        _log.info("With no dev rows, %d train rows are kept for validation only", len(job.validation))
    if origin:
        added = job.vocabulary.glosses[len(origin.folder.vocabulary) :]
        _log.info("Starting from %s. New glosses: %s", origin.folder.path, some(added) or "none")
    if job.encoding:
        _log.info("The backbone is %s", job.encoding.origin)
    fingerprint = _fingerprint(corpus, recipe, seed) | {
        "model to start from": origin.digest if origin else ""
    }
    state = resumed(checkpoint, fingerprint) if resume and checkpoint.exists() else State(fingerprint)
    if resume:
        step = state.history[-1]["step"] if state.history else 0
        _log.info("Resuming after step %d", step, extra={"history": state.history})
    if len(set(team().gathered(len(state.history)))) > 1:
        raise SignscribeError(f"{checkpoint}: not every machine sees it. Choose a folder that they share.")
    network = Trainer(job, state, device).fit(checkpoint)
    failure = None
    if team().leads:
        try:
            must_learn = not (job.is_smoke_test or is_aligner)
            save_model(out, network, job, state, device, overwrite, must_learn)
        except SignscribeError as error:
            failure = error
    if leader_failure := team().gathered(failure)[0]:
        raise leader_failure


def _find_test_leaks(manifest_path: Path, corpus: Corpus) -> list[Problem]:
    """Return a warning for each test row that shows the signing of a train row. No test clip is decoded."""
    trained = [(sample, cached.content) for sample, cached in corpus.split("train")]
    copies = digest_possible_copies(
        read_manifest(manifest_path, ("test",)).samples,
        (sample.clip for sample, _ in trained),
        corpus.examples[0].cached.extractor,
    )
    return list(leaks([*trained, *copies]))


def _fingerprint(corpus: Corpus, recipe: Recipe, seed: int) -> dict[str, str]:
    rows = [
        (sample.row, sample.glosses, sample.signer, sample.split, cached.key)
        for sample, cached in corpus.examples
    ]
    return {
        "corpus": hashlib.sha256(repr(rows).encode()).hexdigest(),
        "recipe": repr(recipe),
        "seed": str(seed),
        "backbone": corpus.encoding.digest if corpus.encoding else "",
    }
