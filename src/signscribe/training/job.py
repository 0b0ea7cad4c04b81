"""What one run trains, on which rows, and for how long."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from signscribe.core.errors import SignscribeError
from signscribe.core.progress import progress
from signscribe.core.types import Clip, Vocabulary
from signscribe.corpus.overlap import TrainedSpans
from signscribe.corpus.validation import hold_out
from signscribe.decoding.language import LanguageModel
from signscribe.features.cache import CachedClip
from signscribe.features.spans import each_span, share_out
from signscribe.networks import LshanSettings
from signscribe.recognizer.folder import ModelFolder
from signscribe.training.preparation import Corpus, Example
from signscribe.training.recipe import Recipe
from signscribe.training.schedule import Round, plan, total_steps
from signscribe.training.tuning import Tuning, usual_scoring

if TYPE_CHECKING:
    from signscribe.training.adapting import Origin
    from signscribe.training.encoding import Encoding

_MOST_VALIDATED = 600
"""More would take as long as the training, and their scores are all held at once for tuning."""
MAX_SMOKE_TEST_STEPS = 200


def select_evenly[T](items: Sequence[T], max_count: int) -> list[T]:
    """Return all `items`, or `max_count` of them at even intervals."""
    count = min(len(items), max_count)
    return [items[index * len(items) // count] for index in range(count)]


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    vocabulary: Vocabulary
    examples: Sequence[Example]
    """To train on throughout."""
    validation: Sequence[Example]
    """To select on, and then to train on in any rounds of refitting."""
    rounds: Sequence[Round]
    seed: int
    encoding: Encoding | None
    origin: Origin | None
    """The model that it starts from."""
    pretrained_spans: TrainedSpans
    """What `origin` or the encoder was trained on before this job."""

    @classmethod
    def of(cls, corpus: Corpus, recipe: Recipe, seed: int, origin: Origin | None = None) -> Job:
        try:
            recipe = replace(recipe, features=corpus.features)
        except ValueError as error:
            raise SignscribeError(f"The recipe does not fit this corpus: {error}") from error
        examples, validation, settings = corpus.split("train"), corpus.split("dev"), recipe.training
        samples = [example.sample for example in examples]
        old = origin.folder.vocabulary if origin else Vocabulary(())
        new = sorted({gloss for sample in samples for gloss in sample.glosses if gloss not in old})
        vocabulary = Vocabulary([*old.glosses, *new], old.spellings | corpus.spellings)
        if origin and not new:  # It is to learn these signers, more than all others.
            recipe = replace(recipe, augmentation=recipe.augmentation.halved())
        if isinstance(recipe.network, LshanSettings):
            network = recipe.network.fitted([sample.glosses for sample in samples], corpus.seconds)
            recipe = replace(recipe, network=network)
        refit = False
        if not (validation or origin):
            held = hold_out(samples, seed)
            validation = [example for example in examples if example.sample.row in held]
            examples = [example for example in examples if example.sample.row not in held]
            refit = bool(held) and settings.refit
        if settings.epochs and not settings.steps:
            epoch = math.ceil(len(samples if refit else examples) / settings.batch_size)
            rounds = plan(settings.epochs, refit, epoch)
        else:
            rounds = plan(
                settings.steps or (origin.steps(samples) if origin else total_steps(samples, settings)), refit
            )
        pretrained_spans = TrainedSpans(is_complete=True)
        pretrained_spans.add_clips((sample.clip, digest) for sample, digest in corpus.pretraining_samples)
        if origin or recipe.pretrain.model:
            base_model = origin.folder if origin else ModelFolder(Path(recipe.pretrain.model).expanduser())
            pretrained_spans.merge(TrainedSpans.from_record(base_model.description.training))
        return cls(
            recipe, vocabulary, examples, validation, rounds, seed, corpus.encoding, origin, pretrained_spans
        )

    @property
    def all_examples(self) -> list[Example]:
        """Those that the finished model has trained on."""
        return [*self.examples, *(self.validation if self.rounds[-1].refit else ())]

    @property
    def adds_signs(self) -> bool:
        return self.origin is not None and len(self.vocabulary) > len(self.origin.folder.vocabulary)

    @property
    def validated(self) -> Sequence[Example]:
        """Those of the validation rows that are read after each round, evenly spread."""
        return select_evenly(self.validation, _MOST_VALIDATED)

    @property
    def is_smoke_test(self) -> bool:
        """Whether `training.steps` is so low that the run is a test of the pipeline, and need not learn."""
        return 0 < self.recipe.training.steps <= MAX_SMOKE_TEST_STEPS

    @property
    def validates_on_strangers(self) -> bool:
        """Whether the validation signers are known to be in no training row. A blank signer can be anyone."""
        trained = {example.sample.signer for example in self.examples}
        trained |= self.encoding.signers if self.encoding else set()
        validated = {example.sample.signer for example in self.validation}
        if self.origin or not validated or "" in trained | validated or self.overlapping_validation_row_count:
            return False
        return set(map(str.casefold, trained)).isdisjoint(map(str.casefold, validated))

    @cached_property
    def overlapping_validation_row_count(self) -> int:
        """The number of `validated` rows that show signing that the validated checkpoints were trained on."""
        trained = self.collect_trained_spans(self.examples)
        return sum(trained.overlaps(sample.clip, cached.content) for sample, cached in self.validated)

    def collect_trained_spans(self, examples: Sequence[Example]) -> TrainedSpans:
        """Return the spans of `examples`, and those that a base model or pre-training contributes."""
        trained = TrainedSpans(is_complete=True)
        trained.add_clips((sample.clip, cached.content) for sample, cached in examples)
        trained.merge(self.pretrained_spans)
        return trained

    def language_model(
        self, examples: Sequence[Example], weight: float = 0, bonus: float = 0
    ) -> LanguageModel:
        sentences = (self.vocabulary.encode(example.sample.glosses) for example in examples)
        language = LanguageModel.estimate(sentences, weight, bonus)
        return self.origin.with_language(language) if self.origin else language

    def untuned(self, wer: float | None) -> Tuning:
        """How the scores are read until validation sentences say otherwise. `wer` is the best so far."""
        if not self.origin:
            return Tuning(usual_scoring(self.recipe.network, flawless=not wer))
        scoring, language = self.origin.folder.description.scoring, self.origin.folder.language()
        scoring = scoring if scoring.calibration else usual_scoring(self.recipe.network, flawless=False)
        return Tuning(scoring, language.weight * self.recipe.training.language_model, language.bonus)

    def measure_views(self) -> Mapping[int, Sequence[CachedClip]]:
        """By row, the augmented copies of each clip, all in the cache."""
        encoding, settings = self.encoding, self.recipe.augmentation
        if not (encoding and settings.views):
            return {}
        views = {
            sample.row: [encoding.view(cached, number, settings) for number in range(settings.views)]
            for sample, cached in self.all_examples
        }
        clips = [view for copies in views.values() for view in copies]

        def measure(index: int, clip: Clip) -> None:
            changed(clips[index], clip=clip).features()

        share_out("Measuring augmented copies", measure, [view.clip for view in clips])
        with progress("Measuring augmented copies", len(clips)) as advance:
            for _, result in each_span(measure, [view.clip for view in clips], advance):
                if isinstance(result, SignscribeError):
                    raise result
        return views
