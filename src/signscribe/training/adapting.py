"""A finished model as the start of a run: for a new signer, or for more signs."""

import copy
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from msgspec.structs import replace
from safetensors.torch import load
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Sample
from signscribe.decoding.language import LanguageModel
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.pictures.kinds import PictureKind
from signscribe.features.resampling import grid
from signscribe.features.resampling import sample as resampled
from signscribe.networks.default import DefaultSettings
from signscribe.networks.default.network import DefaultNetwork
from signscribe.recognizer.folder import WEIGHTS, ModelFolder
from signscribe.training.preparation import Example
from signscribe.training.recipe import Recipe, load_recipe

_LEAST_STEPS, _STEPS_PER_ROOT_SIGN, _STEPS_PER_ROOT_GLOSS = 400, 30, 400
_RATE_SHARE = 0.2
"""Of the recipe's learning rate."""
_RETENTION, _DRIFT = 8.0, 0.03
"""The weight of keeping the old probabilities, and beside that of keeping the logits of unlikely glosses."""
_HANDEDNESS_ROWS = 30
_DECISIVE_MARGIN = 70.0
"""Log-odds of handedness. Symmetric and unfamiliar signs give smaller margins, of either sign."""
_UNLIKELY = -4.0
"""Where a new gloss's logit starts, against the mean of the old ones."""


@dataclass(frozen=True)
class Origin:
    folder: ModelFolder

    @classmethod
    def of(cls, path: Path) -> Origin:
        folder = ModelFolder(path)
        about = folder.description
        if not isinstance(about.network, DefaultSettings) or isinstance(about.features, PictureKind):
            raise SignscribeError(f"{path}: only a model of the default recipe can be trained further")
        folder.binary(WEIGHTS), folder.language()
        return cls(folder)

    @property
    def digest(self) -> str:
        return self.folder.description.sha256[WEIGHTS]

    def fitted(self, recipe: Recipe) -> Recipe:
        """The model brings its features and its network. The recipe says how to train."""
        about, usual = self.folder.description, load_recipe()
        for name in ("features", "network"):
            if getattr(recipe, name) not in (getattr(usual, name), getattr(about, name)):
                raise SignscribeError(
                    f"{self.folder.path} brings its own {name}, so a recipe or setting cannot change that"
                )
        training = replace(recipe.training, learning_rate=recipe.training.learning_rate * _RATE_SHARE)
        return replace(recipe, features=about.features, network=about.network, training=training)

    def steps(self, samples: Sequence[Sample]) -> int:
        signs = [gloss for sample in samples for gloss in sample.glosses]
        new = {gloss for gloss in signs if gloss not in self.folder.vocabulary}
        needs = _STEPS_PER_ROOT_SIGN * math.sqrt(len(signs)), _STEPS_PER_ROOT_GLOSS * math.sqrt(len(new))
        return round(max(_LEAST_STEPS, *needs))

    def with_language(self, language: LanguageModel) -> LanguageModel:
        """Its bigram, with the new one's pairs. They may be from the same sentences, so are not added."""
        old, new = (
            Counter({(a, b): n for a, b, n in one.pairs}) for one in (self.folder.language(), language)
        )
        # A few new sentences must not make the model's other glosses unlikely.
        pairs = old | new if old else old
        return replace(language, pairs=tuple(sorted((*pair, count) for pair, count in pairs.items())))

    def restore(self, network: DefaultNetwork) -> None:
        """Give the network the model's weights. Each new gloss starts as an unlikely one."""
        weights = load(self.folder.binary(WEIGHTS))
        for name, own in network.state_dict().items():
            if own.shape != (old := weights[name]).shape:
                typical = old[1:].mean(0, keepdim=True) + _UNLIKELY * name.endswith("bias")
                weights[name] = torch.cat([old, typical.expand(len(own) - len(old), *old.shape[1:])])
        network.load_state_dict(weights)


class Retention(nn.Module):
    """Holds a network to what it made of other movements, since the clips that taught it are not here."""

    def __init__(self, network: DefaultNetwork) -> None:
        super().__init__()
        self._original = copy.deepcopy(network).requires_grad_(False)

    @torch.no_grad()
    def find_other_handed_rows(self, examples: Sequence[Example], kind: LandmarkFeatures) -> frozenset[int]:
        """Return the rows whose signer leads with the other hand than the model's. They are learned mirrored.

        A signer's rows are decided together. Rows with a blank signer can be by several people, so each
        is decided alone if its own evidence is strong.
        """
        margins, device = defaultdict[str, dict[int, float]](dict), self._original.prior.device
        for sample, cached in examples:
            if not sample.signer or len(margins[sample.signer]) < _HANDEDNESS_ROWS:
                features = cached.features()
                inputs = kind.network_input(resampled(features, grid(features, kind.rate)))
                margin = self._original.eval().handedness(torch.tensor(inputs, device=device))
                margins[sample.signer][sample.row] = margin
        medians = {signer: statistics.median(own.values()) for signer, own in margins.items()}
        decisive = {row: margin for row, margin in margins[""].items() if abs(margin) >= _DECISIVE_MARGIN}
        return frozenset(one.row for one, _ in examples if decisive.get(one.row, medians[one.signer]) < 0)

    def forward(self, network: DefaultNetwork, strays: Tensor) -> Tensor:
        training = network.training
        with torch.no_grad():
            targets = self._original.eval().logits(strays)
        found = network.eval().logits(strays)
        network.train(training)
        gaps = ((new - old).float() for new, old in zip(found, targets, strict=True))
        drift = sum((gap - gap.mean(-1, keepdim=True)).square().mean() for gap in gaps)
        old, new = (x[0].float().log_softmax(-1) for x in (targets, found))
        return _RETENTION * (_DRIFT * drift + (old.exp() * (old - new)).sum(-1).mean())
