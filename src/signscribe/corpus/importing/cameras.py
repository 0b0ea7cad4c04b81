"""Which of an ELAN file's videos shows a signer."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.formats.elan.media import Medium
from signscribe.formats.text import alike_for


def video_of(file: Path, linked: list[Medium], signer: str, mark: str, asked: str, alone: bool) -> Medium:
    """The one asked for, or named after the signer. A signer who is alone is in the first that is there."""
    media, names, wanted = linked, ", ".join(medium.name for medium in linked), asked.casefold()
    if asked:
        exact = [one for one in media if wanted in (one.name.casefold(), Path(one.name).stem.casefold())]
        if not (media := exact or [one for one in media if fnmatchcase(one.name.casefold(), f"*{wanted}*")]):
            raise SignscribeError(f"{file}: none of its videos is called {asked!r}. It links {names}.")
    stems = [Path(one.name).stem.casefold() for one in media]
    common = len(re.sub(r"[a-z]+$", "", stems[0][: alike_for(*stems)]))
    words = [re.escape(word.casefold()) for word in (signer, mark) if len(word) > 1 and not word.isdigit()]

    def is_theirs(stem: str) -> bool:
        """A single letter counts only as the first in which the names differ, as in `1413703_1a1`."""
        named = any(re.search(rf"(?<![^\W_]){word}(?![^\W_])", stem) for word in words)
        return named or re.findall("[a-z]+", stem[common:])[:1] == [mark.lower()]

    theirs = [one for one, stem in zip(media, stems, strict=True) if is_theirs(stem)]
    if len(set(stems)) > 1 and not (theirs or asked or alone):
        raise SignscribeError(
            f"{file}: it is not clear which of its videos shows {signer or 'each signer'}. "
            f"Say so with --video {signer}=NAME. It links {names}."
        )
    return min(theirs or media, key=lambda medium: bool(medium.missing))
