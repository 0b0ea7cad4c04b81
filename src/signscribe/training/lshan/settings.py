"""The `[hands]` and `[pretrain]` sections of a recipe. They hold paths, so a model does not record them."""

import math
from typing import Annotated

from msgspec import Meta, Struct

from signscribe.features.pictures.kinds import DetectorSettings
from signscribe.training.schedule import LearningRate, TrainingSettings

Name = Annotated[str, Meta(min_length=1)]
_LEAST_STEPS = 500


class StageSettings(Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[int, Meta(ge=0)] = 0
    """0 takes them from `epochs`."""
    epochs: Annotated[int, Meta(ge=1)] = 16
    batch_size: Annotated[int, Meta(ge=1, le=4096)] = 4
    learning_rate: LearningRate = 1e-3

    def training(self, examples: int, **more: object) -> TrainingSettings:
        steps = self.steps or max(_LEAST_STEPS, math.ceil(self.epochs * examples / self.batch_size))
        return TrainingSettings(steps, 0, self.batch_size, learning_rate=self.learning_rate, **more)  # type: ignore[arg-type]


class HandSettings(StageSettings, frozen=True):
    epochs: Annotated[int, Meta(ge=1)] = 32
    boxes: Name | tuple[Name, ...] = ()
    """CSV files or PASCAL VOC folders. The detector is trained on the first and fine-tuned on the others."""
    detector: str = ""
    """A trained detector to start from, or with no `boxes` to use as it is. It brings its own `network`."""
    network: DetectorSettings = DetectorSettings()

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.boxes,) if isinstance(self.boxes, str) else self.boxes


class PretrainSettings(StageSettings, frozen=True):
    batch_size: Annotated[int, Meta(ge=1, le=4096)] = 16
    learning_rate: LearningRate = 1e-4
    corpus: str = ""
    """A manifest of single signs. Without one, the default model cuts the training sentences into signs."""
    model: str = ""
    """A trained model, whose `[features]`, hand detector and C3D are taken as they are."""
    aligner_steps: Annotated[int, Meta(ge=0)] = 0
    """That model's `training.steps`."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.5
