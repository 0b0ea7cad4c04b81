"""The stages before LS-HAN's own, in order: the hand detector, single signs, the C3D, and its features."""

import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from msgspec.structs import replace

from signscribe.core.errors import SignscribeError
from signscribe.corpus.manifest import Manifest
from signscribe.features.cache import CachedClip
from signscribe.features.hands.finding import without_face
from signscribe.networks.lshan.c3d import SignClassifier, TwoStreamC3d
from signscribe.recognizer import load
from signscribe.recognizer.encoders import build_c3d
from signscribe.training.job import Job
from signscribe.training.lshan.encoding import ClipEncoding
from signscribe.training.lshan.sign_batches import SignBatcher, SignedClip
from signscribe.training.lshan.stage import Stages
from signscribe.training.preparation import Corpus, Example, prepare
from signscribe.training.recipe import Recipe, load_recipe
from signscribe.training.recombination import find_cuts

_log = logging.getLogger(__name__)
Train = Callable[[Manifest, Path, Recipe], None]
"""Trains a model into a folder, or goes on with doing so."""


def pretrain(manifest: Manifest, corpus: Corpus, recipe: Recipe, stages: Stages, train: Train) -> Corpus:
    """The corpus, with the frozen C3D's features of its clips in the cache."""
    encoding = corpus.encoding
    assert isinstance(encoding, ClipEncoding)
    if encoding.detection:
        encoding.detection.fit(stages)
        graph = encoding.detection.graph()
        for split, score in encoding.detection.scores(graph).items():
            _log.info("The hand detector's AP50 on its %s pictures is %.3f", split, score)
        encoding.use_detector(encoding.detection, graph, stages.device)
        _log.info("Finding the hands in each clip")
        try:
            corpus = prepare(manifest, recipe, encoding=encoding)
        except SignscribeError as error:
            advice = (
                "If the hand detector finds too few, give it more hands.steps, or boxes from these videos."
            )
            raise SignscribeError(f"{error}\n{advice}") from error

    if encoding.c3d:
        c3d = encoding.c3d
        # Nothing says whom it has seen.
        encoding.signers = {example.sample.signer for example in corpus.examples}
    else:
        if encoding.signs:
            signs = prepare(encoding.signs, recipe, encoding=encoding)
            for warning in signs.warnings:
                _log.warning("In pretrain.corpus, %s", warning)
            examples = signs.examples
            videos = [SignedClip(sample.clip, [0, math.inf], sample.glosses) for sample, _ in examples]
        else:
            # Not the validation rows: on clips that the C3D has learned by heart, any network does well.
            examples = list(Job.of(corpus, recipe, stages.seed).examples)
            videos = _cut_into_signs(
                manifest, examples, encoding.kind.rate, recipe.pretrain.aligner_steps, stages, train
            )
        encoding.signers = {example.sample.signer for example in examples}
        c3d = _fit_c3d(videos, _identity(examples), encoding, recipe, stages)
    encoding.use_c3d(c3d, stages.device)
    _log.info("Measuring each clip with the C3D")
    return prepare(manifest, recipe, encoding=encoding)


def _identity(examples: Sequence[Example]) -> object:
    return [(sample.glosses, sample.signer, cached.key) for sample, cached in examples]


def _fit_c3d(
    videos: list[SignedClip], rows: object, encoding: ClipEncoding, recipe: Recipe, stages: Stages
) -> TwoStreamC3d:
    settings, glosses = recipe.pretrain, sorted({gloss for video in videos for gloss in video.glosses})
    if len(glosses) < 2:
        raise SignscribeError("The C3D learns by telling signs apart, so it needs at least two glosses")
    count, extractor = sum(len(video.glosses) for video in videos), encoding.extractor
    _log.info("Pre-training the C3D on %d examples of %d signs", count, len(glosses))
    torch.manual_seed(stages.seed)
    classifier = SignClassifier(build_c3d(encoding.kind), len(glosses), settings.dropout)
    batcher = SignBatcher(videos, glosses, extractor, recipe.augmentation, settings.batch_size)
    changes = replace(recipe.augmentation, views=0, recombine=0, idle=0, low_rate=0)
    hands = extractor.hands and extractor.hands.source.identity()
    depends_on = rows, hands, encoding.kind, settings, changes
    stages.fit("C3D", depends_on, classifier, settings.training(count), batcher.batches)
    return classifier.c3d


def _cut_into_signs(
    manifest: Manifest, examples: Sequence[Example], rate: float, steps: int, stages: Stages, train: Train
) -> list[SignedClip]:
    """By forced alignment. A row that the default model cannot read or align is left out."""
    folder, default = stages.path_for(_identity(examples), rate, steps), load_recipe("default")
    if not folder.exists():
        _log.info("With no pretrain.corpus, the default model is trained to cut the sentences into signs")
        training = replace(default.training, steps=steps, language_model=False)
        # Without the face, its landmarks are those in the cache that the hands' boxes come from.
        aligner = replace(default, features=without_face(min(rate, default.features.rate)), training=training)
        train(Manifest(manifest.path, [example.sample for example in examples]), folder, aligner)
    model, videos = load(folder), []
    for sample, cached in examples:
        if all(gloss in model.vocabulary for gloss in sample.glosses):
            try:
                cuts = find_cuts(model, Example(sample, CachedClip.of(cached.clip, model.extractor)))
            except ValueError:
                continue
            videos.append(SignedClip(sample.clip, cuts, sample.glosses))
    return videos
