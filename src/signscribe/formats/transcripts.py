"""Transcripts in the formats that hold many in one file."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path

from signscribe.core.types import Alternative, Clip, Sign, Transcript
from signscribe.formats.table import for_excel, guarded, table_text


def sign_line(sign: Sign) -> str:
    return f"{sign.start:8.2f} {sign.end:8.2f} {sign.confidence:6.2f}  {sign.gloss}"


def as_lines(name: str, transcript: Transcript) -> str:
    """The input's name, then start, end, confidence and gloss on a line for each sign."""
    return "\n".join([name, *map(sign_line, transcript)]) + "\n"


def as_json(name: str, transcript: Transcript) -> str:
    note = {"note": transcript.note} if transcript.note else {}
    others: dict[str, object] = {}
    if transcript.alternatives:
        others["alternatives"] = [
            {key: value for key, value in asdict(one).items() if value is not None}
            for one in transcript.alternatives
        ]
    if len(sentences := transcript.sentences) > 1:
        others["sentences"] = [len(sentence) for sentence in sentences]
    record = {"input": name, "glosses": [asdict(sign) for sign in transcript], **note, **others}
    return json.dumps(record, ensure_ascii=False) + "\n"


def as_labels(name: str, transcript: Transcript) -> str:
    """As text, with a line for each of the network's steps."""
    steps = (replace(label, gloss=label.gloss or "<blank>") for label in transcript.labels)
    return as_lines(name, Transcript(tuple(steps)))


def as_nbest(name: str, transcript: Transcript) -> str:
    """The input's name, then a line for each sentence with its probability."""
    found = transcript.alternatives or [Alternative(tuple(transcript.glosses), 0.0)]
    lines = (f"{math.exp(one.log_probability):8.3f}  {' '.join(one.glosses) or '<nothing>'}" for one in found)
    return "\n".join([name, *lines]) + "\n"


def as_csv(name: str, transcript: Transcript) -> str:
    """A row for each sign."""
    rows = (
        (guarded(name), guarded(s.gloss), *(f"{x:.3f}" for x in (s.start, s.end, s.confidence)))
        for s in transcript
    )
    return table_text(rows)


def ctm_id(name: str) -> str:
    return "_".join(name.split())


def ctm_lines(name: str, transcript: Transcript) -> str:
    """PHOENIX's scripts take the last field for the gloss, so there is no confidence. They sort the times
    as text, so those are padded to one width."""
    width = max((len(f"{sign.start:.3f}") for sign in transcript), default=0)
    return "".join(
        f"{ctm_id(name)} 1 {s.start:0{width}.3f} {s.end - s.start:.3f} {s.gloss}\n" for s in transcript
    )


def as_ctm(name: str, transcript: Transcript) -> str:
    return ctm_lines(Clip(Path(name)).name, transcript)


WRITERS = {
    "text": as_lines,
    "json": as_json,
    "labels": as_labels,
    "nbest": as_nbest,
    "csv": as_csv,
    "ctm": as_ctm,
}
HEADERS = {"csv": "input,gloss,start,end,confidence\n"}


def file_text(format_: str, parts: list[str]) -> str:
    text = "".join([HEADERS.get(format_, ""), *parts])
    return for_excel(text) if format_ == "csv" else text
