"""SRT and WebVTT, with a cue for each gloss."""

import html
import re
from collections.abc import Iterator

from signscribe.core.types import Transcript

_JOINER = "\u2060"
_BRACES = str.maketrans("{}", "\uff5b\uff5d")
_MARKUP = re.compile(r"(?<=[<\\])|(?<=--)(?=>)|(?<=&)(?=#?\w+;)")


def _cues(transcript: Transcript, decimal: str) -> Iterator[tuple[str, str]]:
    def clock(milliseconds: int) -> str:
        seconds, rest = divmod(milliseconds, 1000)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal}{rest:03}"

    for sign in transcript:
        start = round(sign.start * 1000)
        yield f"{clock(start)} --> {clock(max(start + 1, round(sign.end * 1000)))}", sign.gloss


def as_srt(transcript: Transcript) -> str:
    """SRT has no escapes, and players obey HTML tags and ASS codes in it. An invisible word joiner after
    the character that would start one leaves it as text. Braces would be hidden, so they go full-width."""
    return "".join(
        f"{number}\n{times}\n{_MARKUP.sub(_JOINER, gloss).translate(_BRACES)}\n\n"
        for number, (times, gloss) in enumerate(_cues(transcript, ","), 1)
    )


def as_vtt(transcript: Transcript) -> str:
    cues = (f"{times}\n{html.escape(gloss, quote=False)}\n\n" for times, gloss in _cues(transcript, "."))
    return "".join(["WEBVTT\n\n", *cues])
