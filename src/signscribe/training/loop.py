"""The training loop."""

import copy
import logging
import math
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch

from signscribe.core.progress import progress
from signscribe.core.team import team
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.reading import Decoder
from signscribe.evaluation.model import assess
from signscribe.features.kinds import LandmarkFeatures
from signscribe.networks.devices import half_precision
from signscribe.networks.losses import Network
from signscribe.recognizer import Recognizer
from signscribe.recognizer.ctc import CtcRecognizer
from signscribe.recognizer.in_torch import in_torch
from signscribe.training.batching import Adapting, Batcher
from signscribe.training.checkpoint import State
from signscribe.training.descent import Descent
from signscribe.training.job import Job
from signscribe.training.objective import Objective
from signscribe.training.preparation import Example
from signscribe.training.recombination import Splicer, find_cuts
from signscribe.training.tuning import tune

_log = logging.getLogger(__name__)
_READY_TO_CUT = 0.25
"""The share of all steps after which the model knows the signs well enough to cut them out."""
_STRAYS = 8


class Trainer:
    def __init__(self, job: Job, state: State, device: torch.device) -> None:
        self.job, self.state = job, state
        torch.manual_seed(job.seed)
        self.objective = Objective(job, half_precision(device))
        self.descent = Descent(self.objective, self.objective.parts(), job.recipe.training, state, device)

    def fit(self, checkpoint: Path) -> Network:
        """Run the rounds that are left, and return the network to keep. All of it ends on the CPU."""
        views = self.job.measure_views()
        job, state = self.job, self.state
        adapting = self._adapting()
        reached = np.cumsum([0, *(len(round_.steps) for round_ in job.rounds)]).tolist()
        with progress("Training", reached[-1], reached[len(state.history)]) as advance:
            for index in range(len(state.history), len(job.rounds)):
                round_ = job.rounds[index]
                examples = job.all_examples if round_.refit else job.examples
                splicer = self._splicer(examples, reached[index] >= _READY_TO_CUT * reached[-1])
                # Signs that the model still cannot read are cut badly, and splicing them would teach noise.
                trust = math.exp(-state.history[-1].get("ctc", 0)) if state.history else 0
                batcher = Batcher(examples, job.recipe, job.vocabulary, splicer, trust, views, adapting)
                losses = self.descent.run(round_, batcher.batches, [job.seed, index], advance)
                state.history.append({"step": reached[index + 1], **losses})
                loss = losses.get("ctc", sum(losses.values()))
                message = f"Step {reached[index + 1]} of {reached[-1]}: loss {loss:.2f}"
                if job.validation and not round_.refit:
                    message += f", this checkpoint's validation WER {self._validate():.1f}%"
                _log.info("%s", message, extra={"history": state.history})
                if job.validation and not round_.refit and round_.steps.stop == round_.stage_steps:
                    self._select()
                if team().leads:
                    self.descent.record().save(checkpoint)
        return self.objective.cpu().eval().network

    def _adapting(self) -> Adapting:
        retention, kind = self.objective.retention, self.job.recipe.features
        if not retention:
            return Adapting()
        if not isinstance(kind, LandmarkFeatures):
            return Adapting(_STRAYS)
        mirrored_rows = retention.find_other_handed_rows(self.job.examples, kind)
        return Adapting(_STRAYS, mirrored_rows, self.job.adds_signs)

    def _validate(self) -> float:
        state, validation = self.state, self.job.validated
        model, samples = self._recognizer(), [example.sample for example in validation]
        report = assess(model, samples, lambda index, clip: validation[index].read_by(model, clip))
        wer = state.history[-1]["wer"] = report.wer or 0.0
        if wer == state.best_wer:
            state.best_weights = copy.deepcopy(self.objective.state_dict())
        return wer

    def _select(self) -> None:
        """Go back to the round that validated best, and settle what else the validation rows decide."""
        job, state = self.job, self.state
        self.objective.load_state_dict(state.best_weights)
        state.cuts = {}
        if isinstance(model := self._recognizer(), CtcRecognizer):
            language = (
                job.language_model(job.examples) if job.recipe.training.language_model else LanguageModel()
            )
            tuning = tune(model, language, job.untuned(state.best_wer), job.validated)
            state.tuned = msgspec.json.encode(tuning).decode()
            if tuning.weight:
                _log.info("Best checkpoint with a gloss language model: validation WER %.1f%%", tuning.wer)
        if job.rounds[-1].refit:
            _log.info("Training on the %d validation rows as well", len(job.validation))

    def _recognizer(self) -> Recognizer:
        recipe, encoding, extractor = (
            self.job.recipe,
            self.job.encoding,
            self.job.examples[0].cached.extractor,
        )
        if encoding and encoding.trained is not None:
            extractor = encoding.as_trained(recipe.training.mixed_precision)
        network, vocabulary = self.objective.network, self.job.vocabulary
        decoder = Decoder(scoring=self.job.untuned(None).scoring)
        return in_torch(recipe.features, extractor, recipe.network, vocabulary, network, decoder)

    def _splicer(self, examples: Sequence[Example], cut: bool) -> Splicer | None:
        """Until the model can `cut` sentences, it has only the single signs."""
        if not self.job.recipe.augmentation.recombine:
            return None
        landmarks = isinstance(self.job.recipe.features, LandmarkFeatures)
        if cut and not self.state.cuts:
            model = self._recognizer()
            uncut = (one for one in examples if len(one.sample.glosses) > 1 or not landmarks)
            self.state.cuts = {example.sample.row: find_cuts(model, example) for example in uncut}
        return Splicer(examples, self.state.cuts, landmarks)
