"""The files of a model folder. None of them holds code or a path."""

import hashlib
import json
import os
import stat
from codecs import BOM_UTF8
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Vocabulary
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.reading import Scoring
from signscribe.features.kinds import FeatureKind
from signscribe.networks import DefaultSettings, NetworkSettings

FORMAT = 2
DESCRIPTION, VOCABULARY, GRAPH = "model.json", "vocabulary.txt", "network.onnx"
WEIGHTS, LANGUAGE, CARD, CURVES = "weights.safetensors", "language.json", "README.md", "curves.png"
ENCODER, ENCODER_WEIGHTS = "encoder.onnx", "encoder.safetensors"
DECODER, DETECTOR, DETECTOR_WEIGHTS = "decoder.onnx", "detector.onnx", "detector.safetensors"
FILES = (
    *(DESCRIPTION, VOCABULARY, GRAPH, WEIGHTS, LANGUAGE, CARD, CURVES),
    *(ENCODER, ENCODER_WEIGHTS, DECODER, DETECTOR, DETECTOR_WEIGHTS),
)
_LARGEST_TEXT, _LARGEST = 2**26, 2**32


class _Versioned(Struct, frozen=True):
    format: int


class Description(_Versioned, frozen=True):
    """The content of `model.json`."""

    features: FeatureKind
    network: NetworkSettings
    glosses: int
    sha256: dict[str, str]
    """Of the files in which damage would otherwise go unnoticed."""
    training: dict[str, object]
    """A record of how it was made, which changes no transcript."""
    spellings: dict[str, str] = {}
    scoring: Scoring = Scoring()


def _migrated(description: Description) -> Description:
    """A setting that an older format lacks gets the value that its networks had."""
    if description.format == 1 and isinstance(description.network, DefaultSettings):
        return replace(description, network=replace(description.network, ahead=0, handedness_prior=0))
    return description


def _vocabulary_digest(vocabulary: Vocabulary) -> str:
    """Of the glosses and not of the file, whose line endings may change on the way to another machine."""
    return hashlib.sha256("\n".join(vocabulary.glosses).encode()).hexdigest()


def _settings_digest(text: bytes) -> str:
    """Of what `model.json` says, however it is laid out. A changed number would change what is read."""
    found, names = (
        json.loads(text, parse_int=float),
        {*Description.__struct_fields__} - {"sha256", "training"},
    )
    settings = {name: value for name, value in found.items() if name in names}
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def write_folder(
    folder: Path,
    features: FeatureKind,
    network: NetworkSettings,
    vocabulary: Vocabulary,
    binaries: dict[str, bytes],
    training: dict[str, object],
    scoring: Scoring,
) -> None:
    folder.mkdir()
    for name, content in binaries.items():
        (folder / name).write_bytes(content)
    (folder / VOCABULARY).write_text("".join(f"{gloss}\n" for gloss in vocabulary.glosses), encoding="utf-8")
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in binaries.items()}
    digests[VOCABULARY] = _vocabulary_digest(vocabulary)
    description = Description(
        FORMAT, features, network, len(vocabulary), digests, training, vocabulary.spellings, scoring
    )
    digests[DESCRIPTION] = _settings_digest(msgspec.json.encode(description))
    (folder / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")


class ModelFolder:
    """A model folder whose description and vocabulary have been read and checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_dir():
            cause = (
                "it is a file, but a model is a folder" if path.exists() else "there is no such model folder"
            )
            raise SignscribeError(f"{path}: {cause}")
        text = self._read(DESCRIPTION).removeprefix(BOM_UTF8)
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).format) not in range(1, FORMAT + 1):
                raise SignscribeError(
                    f"{path / DESCRIPTION}: it is in format {version}, "
                    f"and this signscribe reads formats up to {FORMAT}. Upgrade signscribe."
                )
            self.description = _migrated(msgspec.json.decode(text, type=Description))
            digest = _settings_digest(text)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise self.damaged(DESCRIPTION, error) from error
        # Format 1 has no such digest.
        if digest != self.description.sha256.get(DESCRIPTION, digest if version == 1 else None):
            raise self.damaged(DESCRIPTION, "its settings have been changed")
        try:
            glosses = self._read(VOCABULARY).decode("utf-8-sig").split()
        except UnicodeDecodeError as error:
            raise self.damaged(VOCABULARY, "it is not UTF-8 text") from error
        self.vocabulary = Vocabulary(glosses, self.description.spellings)
        if len(self.vocabulary) != self.description.glosses:
            raise self.damaged(
                VOCABULARY, f"it has {len(self.vocabulary)} glosses, not {self.description.glosses}"
            )

        if _vocabulary_digest(self.vocabulary) != self.description.sha256.get(VOCABULARY):
            raise self.damaged(VOCABULARY, "its glosses have been edited or reordered")

    def binary(self, name: str) -> bytes:
        content = self._read(name)
        if content.startswith(b"version https://git-lfs"):
            raise SignscribeError(f"{self.path / name}: it is only a Git LFS pointer. Run git lfs pull.")
        if hashlib.sha256(content).hexdigest() != self.description.sha256.get(name):
            raise self.damaged(name, f"its SHA-256 is not the one in {DESCRIPTION}")
        # An ONNX tensor with this key is read from the file that it names, wherever that is.
        if name.endswith(".onnx") and b"location" in content:
            raise self.damaged(name, "it refers to other files")
        return content

    def language(self) -> LanguageModel:
        try:
            return msgspec.json.decode(self.binary(LANGUAGE), type=LanguageModel)
        except msgspec.DecodeError as error:
            raise self.damaged(LANGUAGE, error) from error

    def damaged(self, name: str, cause: object) -> SignscribeError:
        return SignscribeError(f"{self.path / name}: this part of the model is damaged: {cause}")

    def _read(self, name: str) -> bytes:
        file = self.path / name
        try:
            if file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(self.path.resolve()):
                raise SignscribeError(
                    f"{file}: it links to a file outside the model. Put a copy in its place, as cp -rL does."
                )
            if not stat.S_ISREG((status := file.stat()).st_mode):
                raise self.damaged(name, "it is not an ordinary file")
            if status.st_size > (most := _LARGEST_TEXT if file.suffix in (".json", ".txt") else _LARGEST):
                raise self.damaged(name, f"it is past the limit of {most // 2**20:,} MB")
            return file.read_bytes()
        except OSError as error:
            raise SignscribeError(
                f"{file}: {error.strerror}. {self.path} is not a complete model folder."
            ) from error
