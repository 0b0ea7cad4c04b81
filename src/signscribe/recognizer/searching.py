"""The choices of how a model searches, which its user makes on loading it."""

from collections.abc import Iterable, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from signscribe.core.errors import SignscribeError, some
from signscribe.core.types import Vocabulary, split_glosses
from signscribe.decoding.language import LanguageModel
from signscribe.decoding.reading import Decoder
from signscribe.decoding.search import Allowed
from signscribe.networks import NetworkSettings
from signscribe.networks.lshan import LshanSettings, Search
from signscribe.recognizer.folder import ModelFolder
lazy from signscribe.corpus.manifest import split_named
lazy from signscribe.formats.table import parse_table, read_table_text

Sentences = str | PathLike[str] | Iterable[str | Sequence[str]]
"""A file, or the sentences themselves."""
_MOST_SENTENCES, _LONGEST_SENTENCE = 100_000, 100


def searching(
    folder: ModelFolder, beam: int | None, rerank: float | None, language: bool, sentences: Sentences | None
) -> tuple[NetworkSettings, Decoder]:
    """LS-HAN keeps its search in its settings, and the others in their decoder."""
    settings, asked = folder.description.network, {"beam": beam, "rerank": rerank}
    changes = {name: np.array(value).tolist() for name, value in asked.items() if value is not None}
    try:
        msgspec.convert(changes, Search)
    except msgspec.ValidationError as error:
        raise SignscribeError(str(error).replace("`$.", "`")) from error
    if isinstance(settings, LshanSettings):
        if sentences is not None or not language:
            raise SignscribeError(
                f"{folder.path}: LS-HAN's decoder is its language model. It cannot do without, "
                "or keep to a list of sentences."
            )
        if rerank and (beam or settings.beam) == 1:
            raise SignscribeError("rerank has only one sentence to rank. Give a beam of 2 or more as well.")
        return replace(settings, **changes), Decoder()
    if rerank is not None:
        raise SignscribeError(f"{folder.path}: rerank is only for LS-HAN models")
    allowed = None if sentences is None else _allowed(sentences, folder.vocabulary)
    bigram = folder.language() if language and not allowed else LanguageModel()
    return settings, Decoder(bigram, folder.description.scoring, allowed, changes.get("beam", 1))


def _allowed(sentences: Sentences, vocabulary: Vocabulary) -> Allowed:
    if isinstance(sentences, str | PathLike):
        name, texts = str(sentences), _read(Path(sentences))
    else:
        name = "The list of sentences"
        texts = [" ".join(map(str, one)) if isinstance(one, list | tuple) else str(one) for one in sentences]
    different = [glosses for glosses in dict.fromkeys(map(split_glosses, texts)) if glosses]
    if not 0 < len(different) <= _MOST_SENTENCES:
        raise SignscribeError(f"{name} has {len(different):,} sentences, not from 1 to {_MOST_SENTENCES:,}")
    if max(map(len, different)) > _LONGEST_SENTENCE:
        raise SignscribeError(f"{name} has a sentence past the limit of {_LONGEST_SENTENCE} glosses")
    if unknown := [gloss for gloss in dict.fromkeys(chain(*different)) if gloss not in vocabulary]:
        raise SignscribeError(
            f"{name} has {some(list(map(repr, unknown)))}, which the model does not know. "
            "Glosses must be written as in its vocabulary.txt, in the same case."
        )
    return Allowed(map(vocabulary.encode, different))


def _read(path: Path) -> list[str]:
    """A sentence on each line, or a table's `glosses`. Dev and test rows would be the answers."""
    is_header = {"glosses"}.issubset
    text = read_table_text(path, is_header)
    if (rows := parse_table(path, text, is_header)) is None:
        return text.splitlines()
    sentences = []
    for row in rows:
        try:
            split = split_named(row.cells.get("split", ""))
        except SignscribeError as error:
            raise SignscribeError(f"{path}, row {row.number}: {error}") from error
        if split == "train":
            sentences.append(row.cells.get("glosses", ""))
    return sentences
