"""How long to train, and at what learning rate."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from signscribe.core.types import Sample

_STEPS_PER_ROOT_SIGN, _STEPS_PER_ROOT_GLOSS = 48, 220
_STEPS_PER_ROOT_SINGLE = 140
"""A sign that is filmed alone has to be learned in all the sentences that are made of it."""
_LEAST_STEPS, _LEAST_EPOCHS = 1400, 30
_SELECTION_SHARE = 0.4
"""Of the steps, when a refit follows."""
_LEAST_ROUNDS, _LONGEST_ROUND = 4, 600
_WARM_UP = 0.05

LearningRate = Annotated[float, Meta(gt=0, le=1)]


class TrainingSettings(Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[int, Meta(ge=0)] = 0
    """0 takes them from `epochs`, or else fits them to the corpus."""
    epochs: Annotated[int, Meta(ge=0)] = 0
    batch_size: Annotated[int, Meta(ge=1, le=4096)] = 16
    bucket: Annotated[int, Meta(ge=1, le=100)] = 12
    """How many batches' worth of examples are sorted by length together."""
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: LearningRate = 6e-3
    learning_rates: dict[str, LearningRate] = {}
    """For parts of the model that have their own."""
    decay_epochs: tuple[Annotated[int, Meta(ge=1)], ...] = ()
    """After each, the rates are multiplied by `decay`. With none, they warm up and follow a cosine."""
    decay: Annotated[float, Meta(gt=0, le=1)] = 0.1
    weight_decay: Annotated[float, Meta(ge=0, le=1)] = 0.05
    gradient_limit: Annotated[float, Meta(ge=0)] = 1.0
    """On the norm of the gradient. 0 is no limit."""
    mixed_precision: bool = True
    frozen_stages: Annotated[int, Meta(ge=0)] = 0
    """How many of a backbone's first stages keep their weights, which spares their gradients."""
    gradient_checkpointing: bool = False
    quantise: bool = True
    """Whether a trained backbone is exported in 8 bits, provided that its vectors stay nearly the same."""
    language_model: bool = True
    """Whether to try a gloss bigram on the validation rows, and keep it if it helps."""
    refit: bool = True
    """Whether rows that were held out of `train` for validation are trained on in the end."""

    def __post_init__(self) -> None:
        if self.decay_epochs and not self.epochs:
            raise ValueError("decay_epochs needs epochs")


class Round(NamedTuple):
    """The steps between two checkpoints. Each stage has a learning-rate cycle of its own."""

    refit: bool
    steps: range
    """Counted within the stage."""
    stage_steps: int

    def learning_rate_share(self, step: int, settings: TrainingSettings) -> float:
        if settings.decay_epochs:
            # As shares of the stage, so that a run cut to fewer steps keeps the schedule's shape.
            passed = sum(
                step * settings.epochs >= epoch * self.stage_steps for epoch in settings.decay_epochs
            )
            return settings.decay**passed
        warming = (step + 1) / (_WARM_UP * self.stage_steps + 1)
        return min(warming, 0.5 + 0.5 * math.cos(math.pi * step / self.stage_steps))


def total_steps(samples: Sequence[Sample], settings: TrainingSettings) -> int:
    """A small corpus needs many passes and a large one few, so steps grow with the root of its size."""
    signs = sum(len(sample.glosses) for sample in samples)
    epochs = _LEAST_EPOCHS * len(samples) / settings.batch_size
    glosses = len({gloss for sample in samples for gloss in sample.glosses})
    needs = _STEPS_PER_ROOT_SIGN * math.sqrt(signs), _STEPS_PER_ROOT_GLOSS * math.sqrt(glosses)
    singles = sum(len(sample.glosses) == 1 for sample in samples)
    return round(max(_LEAST_STEPS, epochs, *needs, _STEPS_PER_ROOT_SINGLE * math.sqrt(singles)))


def plan(steps: int, refit: bool, unit: int = 1) -> list[Round]:
    """`steps` are counted in units, such as epochs, of so many steps. No round ends within one."""
    selection = math.ceil(steps * _SELECTION_SHARE) if refit else steps
    rounds = []
    for stage, length in ((False, selection), (True, steps - selection)):
        count = min(length, max(_LEAST_ROUNDS, math.ceil(length * unit / _LONGEST_ROUND)))
        edges = [n * length // max(1, count) * unit for n in range(count + 1)]
        rounds += [Round(stage, range(*pair), length * unit) for pair in pairwise(edges)]
    return rounds
