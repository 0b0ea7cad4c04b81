"""A recipe: the features, the network and how to train it, read from TOML."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from signscribe.core.errors import SignscribeError
from signscribe.decoding.ctc import steps_needed
from signscribe.features.kinds import ArrayFeatures, FeatureKind, LandmarkFeatures
from signscribe.features.pictures.kinds import RESNET_WIDTH, BackboneFeatures, ClipFeatures, PictureFeatures
from signscribe.networks import CtmSettings, NetworkSettings, RgbSettings
from signscribe.networks.lshan import GLOSSES_PER_CLIP, LshanSettings
from signscribe.training.augmentation import AugmentationSettings
from signscribe.training.lshan.settings import HandSettings, PretrainSettings
from signscribe.training.schedule import TrainingSettings

Overrides = Mapping[str, object] | Iterable[str]
_BUILT_IN = Path(__file__).parent / "recipes"


class Pretrained(Struct, frozen=True, forbid_unknown_fields=True):
    """Where backbones get their weights. A model does not record this, since it may hold paths."""

    frames: Annotated[str, Meta(min_length=1)] = "hub"
    """`hub`, `none`, or a file."""
    clips: str = ""
    """A Kinetics checkpoint for the 3D network. Without one, the 2D weights are inflated."""


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    features: FeatureKind
    network: NetworkSettings
    training: TrainingSettings = TrainingSettings()
    augmentation: AugmentationSettings = AugmentationSettings()
    pretrained: Pretrained = Pretrained()
    hands: HandSettings = HandSettings()
    pretrain: PretrainSettings = PretrainSettings()

    def __post_init__(self) -> None:
        features, network = self.features, self.network
        frozen = isinstance(features, BackboneFeatures)
        if isinstance(network, RgbSettings) and isinstance(features, LandmarkFeatures):
            raise ValueError("the rgb network cannot read landmarks")
        c3d = isinstance(features, ClipFeatures)
        if not frozen and (self.pretrained.clips or (self.augmentation.views and not c3d)):
            raise ValueError("pretrained.clips and augmentation.views are only for CTM's frozen backbones")
        if not c3d and (self.hands, self.pretrain) != (HandSettings(), PretrainSettings()):
            raise ValueError("hands and pretrain are only for the C3D of the recipes lshan and lshan-small")
        if self.pretrain.model and (self.pretrain.corpus or self.hands.sources or self.hands.detector):
            raise ValueError(
                "pretrain.model takes the place of pretrain.corpus, hands.boxes and hands.detector"
            )
        if isinstance(features, ClipFeatures) and features.batch_norm and self.pretrain.batch_size < 2:
            raise ValueError("features.batch_norm needs a pretrain.batch_size of 2 or more")
        varies_pictures = self.augmentation.views if frozen else c3d or isinstance(features, PictureFeatures)
        if (self.augmentation.flip or self.augmentation.light) and not varies_pictures:
            raise ValueError(
                "augmentation.flip and light need a trained backbone, or augmentation.views above 0"
            )
        if isinstance(network, LshanSettings) and self.training.language_model:
            raise ValueError("LS-HAN's decoder is its language model: set training.language_model = false")
        if not isinstance(network, CtmSettings):
            return
        if isinstance(features, BackboneFeatures):
            if (network.window, network.hop) != (features.window, features.hop):
                raise ValueError("features and network must have the same window and hop")
            if network.clip_features not in (0, RESNET_WIDTH):
                raise ValueError(f"network.clip_features must be {RESNET_WIDTH} for these backbones")
        elif network.clip_features and not (
            isinstance(features, ArrayFeatures) and not 0 < features.size <= network.clip_features
        ):
            raise ValueError("network.clip_features needs CTM's backbones, or .npy files with more values")

    def fewest_frames(self, glosses: Sequence[str]) -> int:
        """The shortest input from which the network can give this sentence."""
        attends = isinstance(self.network, LshanSettings)
        steps = math.ceil(len(glosses) / GLOSSES_PER_CLIP) if attends else steps_needed(glosses)
        return self.network.timing.fewest_frames(steps)


def load_recipe(name: str | PathLike[str] = "default", overrides: Overrides = ()) -> Recipe:
    """A built-in recipe or a file, with `section.key` settings changed."""
    built_in = {file.stem: file for file in _BUILT_IN.glob("*.toml")}
    file = built_in.get(str(name), Path(name))
    if not file.is_file():
        raise SignscribeError(
            f"The recipe {str(name)!r} is neither a file nor one of: {', '.join(sorted(built_in))}"
        )
    try:
        tables = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SignscribeError(f"{file}: cannot read this recipe: {error}") from error
    changes = overrides.items() if isinstance(overrides, Mapping) else map(_parse, overrides)
    for key, value in changes:
        *sections, setting = key.split(".")
        _table(tables, sections, key)[setting] = value.item() if isinstance(value, np.generic) else value
    _table(tables, ["features"], "features").setdefault("kind", "landmarks")
    _table(tables, ["network"], "network").setdefault("kind", "default")
    try:
        return msgspec.convert(tables, Recipe)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`").replace("Object contains unknown field", "there is no setting")
        if wrong := re.fullmatch(r"Invalid enum value .* `.*\.(\w+)`", cause):
            cause += f". It is one of: {', '.join(map(str, _choices(wrong[1])))}"
        raise SignscribeError(f"In the recipe {name}: {cause}") from error


def _choices(setting: str) -> list[object]:
    schemas = msgspec.json.schema(Recipe)["$defs"].values()
    return [choice for schema in schemas for choice in schema["properties"].get(setting, {}).get("enum", ())]


def _table(tables: Any, sections: list[str], key: str) -> dict[str, object]:
    for section in sections:
        tables = tables.setdefault(section, {})
        if not isinstance(tables, dict):
            raise SignscribeError(f"Cannot set {key}: {section} is a value, not a section")
    return tables


def _parse(override: str) -> tuple[str, object]:
    key, equals, text = override.partition("=")
    if not equals:
        raise SignscribeError(
            f"Write a setting as SECTION.KEY=VALUE, such as training.steps=500, not {override!r}"
        )
    try:
        return key.strip(), tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), text  # A shell has removed the quotes around a string.
