"""What an importer finds, and the manifest that it becomes."""

import json
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.corpus.manifest import SPELLINGS
from signscribe.formats.table import spaced, table_text
from signscribe.formats.text import as_text, relative

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """A row of the manifest to be."""

    id: str
    path: Path
    glosses: Sequence[str]
    """As the source spells them, so they may hold spaces."""
    signer: str = ""
    split: str = "train"
    start: float | None = None
    end: float | None = None
    fps: float | None = None
    person: str = ""
    protocol: str = ""
    missing: str = ""
    """What is wrong with its media, if they are not there."""
    also: tuple[str, ...] = ()
    """Other names than its id and signer by which it can be put in a split."""


@dataclass
class Found:
    entries: list[Entry]
    sources: list[Path] = field(default_factory=list)
    """The annotation files that were read."""


def _one_word(spelling: str) -> str:
    return re.sub(r"\s", "_", unicodedata.normalize("NFC", spelling.replace("\ufeff", "")))


def name_glosses(spellings: Iterable[str]) -> dict[str, str]:
    """Each spelling's gloss in a manifest, the commonest first. Different spellings stay different."""
    counts = Counter(spellings)
    plain = {_one_word(spelling) for spelling in counts}
    owners: dict[str, str] = {}
    glosses = {}
    # One that has no spaces keeps its name.
    for spelling in sorted(counts, key=lambda spelling: (len(spelling.split()) > 1, -counts[spelling])):
        composed, number = unicodedata.normalize("NFC", spelling.replace("\ufeff", "")), 1
        first = gloss = _one_word(spelling)
        while (number > 1 and gloss in plain) or owners.setdefault(gloss, composed) != composed:
            gloss = f"{first}_{(number := number + 1)}"
        if number > 1:
            _log.warning("%r is written %s, since %r is another gloss", spelling, gloss, owners[first])
        glosses[spelling] = gloss
    return glosses


def manifest_text(entries: Sequence[Entry], folder: Path) -> str:
    """Columns that would be empty are left out."""
    glosses = name_glosses(spelling for entry in entries for spelling in entry.glosses)
    commonest = {gloss: spelling for spelling, gloss in reversed(glosses.items())}
    places = {
        parent: relative(parent / "_", folder)[:-1] for parent in {entry.path.parent for entry in entries}
    }

    def number(value: float | None) -> str:
        return "" if value is None else f"{value:.3f}".rstrip("0").rstrip(".")

    def cells(entry: Entry) -> dict[str, str]:
        named = [glosses[spelling] for spelling in entry.glosses]
        respelt = {gloss: commonest[gloss] for gloss in named if commonest[gloss] != gloss}
        path = places[entry.path.parent] + as_text(entry.path.name)
        if re.search("[\ud800-\udfff]", path + entry.id):
            raise SignscribeError(
                f"{entry.path}: its name is not UTF-8, so a manifest cannot hold it. Rename it."
            )
        return {
            "id": entry.id,
            # Cells are read without the spaces at their ends.
            "path": "./" * (path != path.lstrip()) + path + "/" * (path != path.rstrip()),
            "glosses": " ".join(named),
            "signer": entry.signer,
            "split": entry.split,
            **{column: number(getattr(entry, column)) for column in ("start", "end", "fps")},
            "person": entry.person,
            "protocol": entry.protocol,
            SPELLINGS: json.dumps(respelt, ensure_ascii=False) if respelt else "",
        }

    rows = list(map(cells, entries))
    columns = [column for column in rows[0] if column == "glosses" or any(row[column] for row in rows)]
    table = ([spaced(row[column]) for column in columns] for row in rows)
    return table_text([columns, *table])
