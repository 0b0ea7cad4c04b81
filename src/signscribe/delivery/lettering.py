"""Draws a gloss in any script for which the machine has a font."""

import logging
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from signscribe.core.types import Pixels

_log = logging.getLogger(__name__)
_BUNDLED = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


@cache
def _installed() -> list[str]:
    """Plain sans-serif ones first."""

    def plainness(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem.lower()
        return (
            "sans" not in name,
            any(style in name for style in ("bold", "italic", "oblique")),
            len(name),
            name,
        )

    return sorted(findSystemFonts(), key=plainness)


@cache
def _lacking(font: str, letters: frozenset[str]) -> int:
    with suppress(OSError, RuntimeError):
        face = FT2Font(font)
        if face.scalable and "lastresort" not in font.lower():
            return sum(not face.get_char_index(ord(letter)) for letter in letters)
    return len(letters) + 1


@cache
def font_for(gloss: str) -> str:
    letters = frozenset(filter(str.isprintable, gloss))
    if not _lacking(_BUNDLED, letters):
        return _BUNDLED
    if font := next((font for font in _installed() if not _lacking(font, letters)), None):
        return font
    _log.warning("No font on this machine has every letter of %s. Install one, such as Noto Sans.", gloss)
    return min([_BUNDLED, *_installed()], key=lambda font: _lacking(font, letters))


@lru_cache(maxsize=64)
def lettering(gloss: str, size: int, widest: int) -> Pixels:
    """How much ink there is at each place of a box around the gloss, which shrinks to fit."""
    font = ImageFont.truetype(font_for(gloss), size)
    if (width := font.getlength(gloss) + size) > widest:
        font = font.font_variant(size=max(1, int(size * widest / width)))
    box = Image.new("L", (max(1, min(widest, round(font.getlength(gloss) + font.size))), round(size * 1.8)))
    ImageDraw.Draw(box).text((box.width / 2, box.height / 2), gloss, 255, font, "mm")
    return np.asarray(box)
