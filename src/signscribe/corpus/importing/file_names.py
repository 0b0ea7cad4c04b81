"""Glosses and signers from file names, such as `HELLO_signer1_take2.mp4` or Signbank's `DA/DAY-100.mp4`."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from signscribe.core.errors import SignscribeError, some
from signscribe.formats.text import as_text

SIGNER = re.compile(r"(?i:(signer|person|participant|subject|user|speaker)([-_ ]?\d+|[-_ ][a-z]))")

_log = logging.getLogger(__name__)
_SIGNER_FIELD = re.compile(rf"(?:^|[-_ ])({SIGNER.pattern})(?![^-_ ])")
_TAKE_SUFFIX = re.compile(r"(?i)( ?\(\d+\)|[-_ ]+(take|rep|trial)[-_ ]?\d+| - copy|(?-i: copy( \d+)?))+$")
_NUMBER_SUFFIX = re.compile(r"[-_ ]+\d+$")
_NUMBER_PREFIX = re.compile(r"^\d{2,}[-_ ]+(?=\D)")
_CAMERA_NAME = re.compile(
    r"(?i)[\W\d_]*|((img|vid|mvi|mov|dscf?n?|gopr|g[hx]|pxl|dji|win|c|take|clip|video|sample|recording)"
    r"[-_ ]?\d|gmt\d{8}|whatsapp video|screen recording|movie on \d|[\da-f]{8}(-[\da-f]{4}){3}).*"
)
_MIN_DISTINCT_FRACTION = 0.9
_SIGNBANK_NAME = re.compile(r".+-\d+(_\w+)?")
_SIGNBANK_EXTRA_VIEW = re.compile(r"(.+-\d+)_\w+")


def _get_stem(clip: Path) -> str:
    return unicodedata.normalize("NFC", as_text(clip.stem))


def is_letter_index(clips: Sequence[Path]) -> bool:
    """Return whether the clips' directories only repeat the first one or two characters of their names."""
    prefixes = [unicodedata.normalize("NFC", as_text(clip.parent.name)) for clip in clips]
    if any(len(prefix) > 2 for prefix in prefixes):
        return False
    pairs = list(zip(prefixes, map(_get_stem, clips), strict=True))
    # In `A/A_1.mp4` and `GO/GO2.mp4` no letter follows the prefix, and the directory names the sign.
    extended_prefixes = [
        prefix for prefix, stem in pairs if re.match(rf"(?i){re.escape(prefix)}[^\W\d_]", stem)
    ]
    if all(stem[:2] == prefix and _SIGNBANK_NAME.fullmatch(stem) for prefix, stem in pairs):
        return bool(extended_prefixes)
    # One or two Han, kana or Hangul characters are a word, and no separator need follow it in a file name.
    match_count = sum(unicodedata.east_asian_width(prefix[0]) != "W" for prefix in extended_prefixes)
    # In `A/Alice.mp4` and `B/Alice.mp4` the file names a signer, and starts with the letter by chance.
    has_distinct_stems = len({stem for _, stem in pairs}) > _MIN_DISTINCT_FRACTION * len(set(pairs))
    return 2 * match_count > len(clips) and has_distinct_stems


def remove_extra_views(clips: Sequence[Path]) -> list[Path]:
    """Return `clips` without Signbank's other versions of a video, such as `DAY-100_small.mp4`."""
    stems = {clip.stem for clip in clips}
    extra_views = {
        clip for clip in clips if (match := _SIGNBANK_EXTRA_VIEW.fullmatch(clip.stem)) and match[1] in stems
    }
    if extra_views:
        names = sorted(clip.name for clip in extra_views)
        _log.info("These are other versions of a video, and are left out: %s", some(names, 3))
    return [clip for clip in clips if clip not in extra_views]


def parse_file_names(
    source: Path, clips: Sequence[Path], keep_whole_name: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return each clip's gloss, and each clip's signer or an empty string.

    Args:
        source: The imported directory, for messages.
        clips: The takes.
        keep_whole_name: Use each stem as the gloss, with no number or signer removed.

    Raises:
        SignscribeError: The names are serial numbers, or the clips are frame directories.
    """
    stems = list(map(_get_stem, clips))
    if keep_whole_name:
        return tuple(stems), ("",) * len(clips)
    signers = tuple(match[1] if (match := _SIGNER_FIELD.search(stem)) else "" for stem in stems)
    names = [_TAKE_SUFFIX.sub("", _SIGNER_FIELD.sub("", stem)).strip("-_ ") for stem in stems]
    if all(map(_NUMBER_PREFIX.match, names)):
        names = [_NUMBER_PREFIX.sub("", name) for name in names]
    unnumbered_names = [_NUMBER_SUFFIX.sub("", name) for name in names]
    counts = Counter(unnumbered_names)
    all_numbered = all(map(_NUMBER_SUFFIX.search, names))
    glosses = tuple(
        unnumbered if all_numbered or counts[unnumbered] > 1 else name
        for name, unnumbered in zip(names, unnumbered_names, strict=True)
    )
    # A directory of images directly in `source` may be photographs of one sign, and not the frames of a take.
    has_directories = any(clip.is_dir() for clip in clips)
    serial_count = sum(bool(_CAMERA_NAME.fullmatch(name)) for name in names)
    if has_directories or 2 * serial_count > len(clips) or not all(glosses):
        raise SignscribeError(
            f"{source}: its takes, such as {clips[0].name}, are not in a directory for each sign, and "
            f"{'are frame directories' if has_directories else 'their file names name no signs'}. "
            "Put them in a directory for each sign, or pass --variant name if each take's name is its gloss."
        )
    if not all_numbered:
        _warn_of_merged_names(names, glosses)
    return glosses, signers


def _warn_of_merged_names(names: Sequence[str], glosses: Sequence[str]) -> None:
    """Warn where a number may be part of the gloss: `IX-1` and `IX-2` became `IX`, and no file is `IX`."""
    known_names = set(names)
    if merged_names := [name for name, gloss in zip(names, glosses, strict=True) if gloss not in known_names]:
        _log.warning(
            "The final number in these names is read as a take number: %s. "
            "If it is part of the gloss, pass --variant name.",
            some(merged_names),
        )
