"""Sentences to score, from STM, CTM, a table, our JSON or plain lines."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, pairwise
from pathlib import Path

import msgspec

from signscribe.core.errors import SignscribeError
from signscribe.core.types import span_name, split_glosses
from signscribe.formats.table import (
    GLOSS_COLUMNS,
    Row,
    find_header,
    parse_table,
    read_table_text,
    records_with_lines,
    unguarded,
)
from signscribe.formats.text import to_number
from signscribe.formats.workbook import WORKBOOK_SUFFIXES

_NAMES, _PATHS = ("id", "name"), ("path", "input")
_OFFICIAL = {"phoenix2014": {"id", "folder", "annotation"}, "phoenix2014t": {"name", "video", "orth"}}
"""The columns by which a corpus's own table is known, and so its protocol."""
_IGNORE_MARKER = "IGNORE_TIME_SEGMENT_IN_SCORING"
_COLUMN_NAME = re.compile(
    r"(?i)((id|name|path|file|filename|video|clip|sample|utt|utterance|key|sentence|gloss|glosses|text|label"
    r"|ref|reference|hyp|hypothesis|prediction)s?[-_ ]?)+"
)
Line = tuple[int, str]
_Sign = tuple[str, tuple[str, str], str, float, float]
"""Its place in the file, its recording and channel, its gloss, its start and its end."""


@dataclass
class Sentence:
    place: str
    """Where it stands in its file, for messages."""
    glosses: tuple[str, ...]
    id: str = ""
    recording: str = ""
    """Its path or name, as written. A plain line has neither this nor an id."""
    start: float = 0.0
    end: float = math.inf
    middles: tuple[float, ...] | None = None
    """When each gloss is signed, where the file says so."""
    signer: str = ""
    split: str = ""
    protocol: str = ""
    channel: str = ""
    allows_alternations: bool = False
    """Whether `{ A / B }` in `glosses` is sclite's markup, as it is in STM and TRN files."""

    @property
    def name(self) -> str:
        return self.id or span_name(self.recording, self.start, self.end) or self.place


class _Timed(msgspec.Struct):
    gloss: str
    start: float | None = None
    end: float | None = None

    @property
    def middle(self) -> float:
        return math.nan if self.start is None or self.end is None else (self.start + self.end) / 2


class _Transcript(msgspec.Struct):
    input: str
    glosses: list[_Timed]


def read_sentences(path: Path) -> list[Sentence]:
    """The suffix says which format it is, or else the content does."""
    text, suffix = unicodedata.normalize("NFC", read_table_text(path, _is_header)), path.suffix.lower()
    if suffix in (".eaf", ".srt", ".vtt") or "\0" in text or text.startswith(("<?xml", "WEBVTT")):
        hint = " Make a manifest of it with `signscribe prepare elan`." * (suffix == ".eaf")
        raise SignscribeError(
            f"{path}: unsupported format: expected STM, CTM, a table, JSON or plain lines.{hint}"
        )
    lines = list(enumerate(re.split(r"\r\n?|\n", text), 1))
    filled = [(number, line) for number, line in lines if line.strip()]
    nist = [(number, line) for number, line in filled if not line.lstrip().startswith(";;")]
    if suffix in (".json", ".jsonl") or re.match(r'\s*\[?\s*\{\s*"', text):
        return _json(path, text)
    if suffix == ".ctm" or (suffix != ".stm" and _mostly(nist, 2, 6)):
        return _ctm(path, nist)
    if suffix == ".stm" or _mostly(nist, 3, math.inf):
        return _stm(path, nist)
    official = bool(re.match(r"(id\|folder|name\|video|index\|name)\|", text))
    if (rows := parse_table(path, text, _is_header, official=official)) is not None:
        return _table(path, rows)
    is_table = suffix in (".csv", ".tsv", *WORKBOOK_SUFFIXES)
    if sentences := _parse_id_gloss_pairs(text, "|\t;," if is_table else "|" + "\t" * (" " in text)):
        return sentences
    if is_table:
        raise SignscribeError(
            f"{path}: expected a header row with the columns glosses, and id or path, "
            "or no header and two cells in every row: an id and its glosses"
        )
    if any(re.fullmatch(r" *(\d+\.\d\d +){3} \S+", line) for _, line in filled[:100]):
        raise SignscribeError(f"{path}: this is transcribe's text format. Write it with --format json.")
    if fence := next((number for number, line in filled if line.startswith("```")), None):
        raise SignscribeError(f"{path}: line {fence} is a Markdown code fence. Remove it.")
    trn = [re.fullmatch(r"(.*\s|)\((\S+)\)\s*", line) for _, line in filled]
    if (suffix == ".trn" or len({match[2] for match in trn if match}) == len(trn) > 1) and all(trn):
        pairs = zip(filled, filter(None, trn), strict=True)
        return [
            Sentence(f"line {n}", split_glosses(match[1]), match[2], allows_alternations=True)
            for (n, _), match in pairs
        ]
    return [Sentence(f"line {n}", split_glosses(line)) for n, line in (lines if lines[-1][1] else lines[:-1])]


def _parse_id_gloss_pairs(text: str, separators: str) -> list[Sentence]:
    """Return the rows of a headerless table of ids and glosses, or an empty list if `text` is not one."""
    for separator in separators:
        records = records_with_lines(text, separator, quoted=separator != "|" or text.startswith('"'))
        rows = [(number, cells) for number, (cells, _) in enumerate(records, 1) if any(cells)]
        rows = list(dropwhile(lambda row: _is_title(row[1]), rows))
        if not rows or not all(len(cells) > 1 and cells[0] and not any(cells[2:]) for _, cells in rows):
            continue
        if not any(_COLUMN_NAME.fullmatch(cells[0]) for _, cells in rows[:2]):
            return [
                Sentence(f"row {number}", split_glosses(cells[1]), recording=cells[0])
                for number, cells in rows
            ]
    return []


def _is_title(cells: list[str]) -> bool:
    """Return whether a row is Excel's `sep=` line, or a phrase padded to the table's width."""
    return len(cells) > 1 and not any(cells[1:]) and (" " in cells[0] or cells[0] == "sep=")


def holds_labels(path: Path) -> bool:
    """Whether a file is a table of sentences, such as a manifest, and not one of `transcribe`'s."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return True  # signscribe writes no workbook, so one is always a user's own.
    with path.open("rb") as file:
        start = file.read(1 << 16).replace(b"\0", b"").decode("ascii", "ignore")
    header = find_header(start, _is_header)
    return header is not None and "input" not in header[2]


def _is_header(names: list[str]) -> bool:
    return not set(names).isdisjoint(GLOSS_COLUMNS) and not set(names).isdisjoint((*_NAMES, *_PATHS))


def _mostly(lines: list[Line], first: int, most_fields: float) -> bool:
    """Whether most lines have a channel, and two times from this field on."""
    fits = [
        5 <= len(fields := line.split()) <= most_fields
        and len(fields[1]) == 1
        and all(re.fullmatch(r"\d+([.,]\d+)?(e[-+]\d+)?", time) for time in fields[first : first + 2])
        and not "".join(fields[first : first + 2]).isdigit()
        for _, line in lines[:100]
    ]
    return sum(fits) > len(fits) / 2


def _times(path: Path, place: str, cells: list[str], expected: str) -> tuple[float, float]:
    times = list(map(to_number, cells))
    if len(times) != 2 or math.isnan(sum(times)):
        raise SignscribeError(f"{path}: {place} should have {expected}")
    return times[0], times[1]


def _gathered(signs: Iterable[_Sign]) -> list[Sentence]:
    """A sentence for each recording and channel."""
    recordings = defaultdict(list)
    for sign in signs:
        recordings[sign[1]].append(sign)
    sentences = []
    for (name, channel), found in recordings.items():
        in_order = sorted(found, key=lambda sign: sign[3])
        timed = [
            (gloss, (start + end) / 2) for *_, text, start, end in in_order for gloss in split_glosses(text)
        ]
        glosses, middles = tuple(pair[0] for pair in timed), tuple(pair[1] for pair in timed)
        sentences.append(Sentence(found[0][0], glosses, recording=name, middles=middles, channel=channel))
    return sentences


def _ctm(path: Path, lines: list[Line]) -> list[Sentence]:
    def signs() -> Iterator[_Sign]:
        expected = "an id, a channel, a start, a duration, one gloss and at most a confidence"
        for number, line in lines:
            fields, place = line.split(), f"line {number}"
            surplus = len(fields) > 6 or (len(fields) == 6 and math.isnan(to_number(fields[5])))
            start, duration = _times(path, place, [] if surplus else fields[2:4], expected)
            yield place, (fields[0], fields[1]), "".join(fields[4:5]), start, start + duration

    return _gathered(signs())


def _stm(path: Path, lines: list[Line]) -> list[Sentence]:
    sentences, recordings = [], defaultdict(list)
    for number, line in lines:
        fields, place = line.split(), f"line {number}"
        start, end = _times(path, place, fields[3:5], "an id, a channel, a speaker, a start and an end")
        # sclite takes any first field in angle brackets for the segment's labels.
        glosses = split_glosses(re.sub(r"^<[^<>]*>(?!\S)", "", " ".join(fields[5:])))
        sentences.append(
            Sentence(
                place,
                glosses,
                "",
                fields[0],
                start,
                end,
                signer=fields[2],
                channel=fields[1],
                allows_alternations=True,
            )
        )
        recordings[fields[0], fields[1]].append(sentences[-1])
    # As in sclite, a gloss between two segments belongs to the later, and none falls outside them all.
    channels = Counter(name for name, _ in recordings)
    for (name, channel), segments in recordings.items():
        segments.sort(key=lambda segment: segment.start)
        for segment in segments:
            segment.id = (segment.name if len(segments) > 1 else name) + f":{channel}" * (channels[name] > 1)
        for before, after in pairwise(segments):
            if after.start < before.end:
                raise SignscribeError(f"{path}: {before.place} and {after.place} both give {name}")
            after.start = before.end
        segments[0].start, segments[-1].end = 0, math.inf
    official = re.sub("[-_]", "", path.name.lower()).partition("groundtruth")[0]
    protocol = official if official in _OFFICIAL else ""
    return [
        replace(one, protocol=protocol)
        for one in sentences
        if _IGNORE_MARKER not in map(str.upper, one.glosses)
    ]


def _json(path: Path, text: str) -> list[Sentence]:
    try:
        if text.lstrip().startswith("["):
            records = msgspec.json.decode(text, type=list[_Transcript], strict=False)
        else:
            records = msgspec.json.Decoder(_Transcript, strict=False).decode_lines(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SignscribeError(f"{path}: it is not what `transcribe --format json` writes: {error}") from error
    sentences = []
    for number, record in enumerate(records, 1):
        signs = [(gloss, s.middle) for s in record.glosses for gloss in split_glosses(s.gloss)]
        glosses, middles = tuple(sign[0] for sign in signs), tuple(sign[1] for sign in signs)
        name, timed = unicodedata.normalize("NFC", record.input), not math.isnan(sum(middles))
        sentences.append(Sentence(f"record {number}", glosses, "", name, middles=middles if timed else None))
    return sentences


def _table(path: Path, rows: list[Row]) -> list[Sentence]:
    def cell(row: Row, *columns: str) -> str:
        return next((row.cells[column] for column in columns if column in row.cells), "")

    def span(row: Row) -> tuple[float, float]:
        if not cell(row, *_PATHS):  # PHOENIX-2014T's have a start and an end of -1.
            return 0, math.inf
        cells = [cell(row, "start") or "0", cell(row, "end") or "inf"]
        return _times(path, f"row {row.number}", cells, "plain numbers as its start and end")

    for row in rows:
        if row.surplus or not (cell(row, *_NAMES) or cell(row, *_PATHS)):
            cause = "more cells than the header has columns" if row.surplus else "no id or path"
            raise SignscribeError(f"{path}: row {row.number} has {cause}")
    if any({"input", "gloss"} <= row.cells.keys() for row in rows):  # Ours, with a row for each sign.
        return _gathered(
            (
                f"row {row.number}",
                (unguarded(cell(row, "input")), ""),
                unguarded(cell(row, "gloss")),
                *span(row),
            )
            for row in rows
        )
    return [
        Sentence(
            f"row {row.number}",
            split_glosses(cell(row, *GLOSS_COLUMNS)),
            cell(row, *_NAMES),
            cell(row, *_PATHS),
            *span(row),
            signer=cell(row, "signer", "speaker"),
            split=cell(row, "split"),
            protocol=cell(row, "protocol")
            or next((name for name, own in _OFFICIAL.items() if own <= row.cells.keys()), ""),
        )
        for row in rows
    ]
