"""USTC's continuous CSL corpus (SLR100): 100 sentences, each by 50 signers in 5 takes."""

import logging
import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Literal

from signscribe.core.errors import SignscribeError
from signscribe.core.files import walk
from signscribe.core.types import VIDEOS, split_glosses
from signscribe.corpus.importing.entries import Entry, Found
from signscribe.corpus.importing.finding import find_near, has_frames
from signscribe.formats.text import read_text

_log = logging.getLogger(__name__)
_CLIP = re.compile(r"P(\d\d)_s(\d\d?)_(\d\d)_(\d)\.?_color", re.IGNORECASE)
_SENTENCES, _SIGNERS, _TAKES, _UNSEEN = 100, 50, 5, 6
_LAST_SIGNERS = {"signers": {"train": 40, "test": 50}, "lshan": {"train": 34, "dev": 38, "test": 50}}
_BULK = ("color", "depth", "skeleton", "body", "0000")
_RATE = 25
Key = tuple[int, int, int]
"""Sentence, signer and take."""


def ustc_csl(
    source: Path,
    *,
    variant: Literal["signers", "sentences", "lshan"] = "signers",
    sentences: Path | None = None,
) -> Found:
    """It has no list of its videos. One is missing if others have its sentence, its signer and its take."""
    texts, sources = _read_sentences(source, sentences)
    clips = _find_clips(source if source.is_dir() else source.parent) or _find_clips(sources[0].parent)
    clips = {key: path for key, path in clips.items() if variant != "sentences" or key[2] == 0}
    takes = 1 if variant == "sentences" else _TAKES
    whole = range(len(texts)), range(1, _SIGNERS + 1), range(takes)
    keys = list(product(*(map(sorted, map(set, zip(*clips, strict=True))) if clips else whole)))
    if len(keys) != _SENTENCES * _SIGNERS * takes:
        _log.warning(
            "The published figures are on %d videos, and this copy has %d",
            _SENTENCES * _SIGNERS * takes,
            len(keys),
        )
    unseen = unseen_sentences(texts) if variant == "sentences" else set()
    if unseen:
        _log.info("The test sentences are %s", ", ".join(f"{number:06}" for number in sorted(unseen)))
    top = next((path.parents[1] for path in clips.values()), sources[0].parent / "color")
    entries = []
    for number, signer, take in keys:
        name = f"P{signer:02}_s{number // 10 + 1}_{number % 10:02}_{take}"
        if not texts.get(number) or not 1 <= signer <= _SIGNERS:
            raise SignscribeError(
                f"{sources[0]}: it has no sentence {number:06} by signer {signer}, for {name}"
            )
        if variant == "sentences":
            split = "test" if number in unseen else "train"
        else:
            split = next(split for split, last in _LAST_SIGNERS[variant].items() if signer <= last)
        path = clips.get((number, signer, take), top / f"{number:06}" / f"{name}._color.avi")
        missing = "" if (number, signer, take) in clips else f"{path}: no such video"
        rate = None if path.suffix.lower() in VIDEOS and not path.is_dir() else _RATE
        entries.append(Entry(name, path, texts[number], f"P{signer:02}", split, fps=rate, missing=missing))
    return Found(entries, sources)


def unseen_sentences(texts: dict[int, tuple[str, ...]]) -> set[int]:
    """Going back from the last, the first six whose words all stay in training. No paper lists them."""
    left, chosen = Counter(word for words in texts.values() for word in set(words)), set[int]()
    for number in sorted(texts, reverse=True):
        if len(chosen) < _UNSEEN and all(left[word] > 1 for word in texts[number]):
            left.subtract(set(texts[number]))
            chosen.add(number)
    return chosen


def _find_clips(top: Path) -> dict[Key, Path]:
    """Videos, or else the folders that their frames were written to."""
    clips: dict[Key, Path] = {}
    for folder, folders, files in walk(top):
        for name in (*folders, *files):
            if match := _CLIP.match(name):
                signer, block, index, take = map(int, match.groups())
                key, path = (10 * (block - 1) + index, signer, take), folder / name
                is_video = path.suffix.lower() in VIDEOS and path.is_file()
                if is_video or (key not in clips and has_frames(path)):
                    clips[key] = path
        folders[:] = [name for name in folders if not re.match(r"P\d\d_s|depth", name, re.IGNORECASE)]
    return clips


def _read_sentences(source: Path, given: Path | None) -> tuple[dict[int, tuple[str, ...]], list[Path]]:
    """By number, from a file with a sentence on each line, after its number if it has one."""
    found = (find_near(source, pattern, "", _BULK) for pattern in (r"corpus\.txt", r".*segmented.*\.txt"))
    if not (file := given or next((files[0] for files in found if files), None)):
        raise SignscribeError(
            f"{source}: corpus.txt is not in it or near it. Name the file with --sentences."
        )
    texts = {}
    for place, words in enumerate(filter(None, map(split_glosses, read_text(file).splitlines()))):
        numbered = words[0].isascii() and words[0].isdigit()
        texts[int(words[0]) if numbered else place] = words[numbered:]
    if any(len(words) > 1 for words in texts.values()):
        return texts, [file]
    if not (dictionaries := find_near(file.parent, r"dictionary\.txt", "", _BULK)):
        raise SignscribeError(
            f"{file}: its sentences are not divided into words, and dictionary.txt is not near it. "
            "Give divided ones with --sentences."
        )
    dictionary = _read_dictionary(dictionaries[0])
    return {n: _segment("".join(words), dictionary, file) for n, words in texts.items()}, [
        file,
        *dictionaries,
    ]


def _read_dictionary(file: Path) -> dict[str, str]:
    """Each word's gloss. A synonym, in brackets after a word, is the same sign and has that word's."""
    lines = (re.sub(r"^\W*[0-9]+", "", line) for line in read_text(file).splitlines())
    entries = list(
        filter(None, (re.findall(r"[^\s()\uff08\uff09\u3001,\uff0c\ufeff]+", line) for line in lines))
    )
    return {word: words[0] for words in entries for word in words} | {words[0]: words[0] for words in entries}


def _segment(sentence: str, dictionary: dict[str, str], file: Path) -> tuple[str, ...]:
    """By the longest match that leaves a rest which can be divided too."""
    rests: dict[int, tuple[str, ...]] = {len(sentence): ()}
    longest = max(map(len, dictionary), default=0)
    for start in reversed(range(len(sentence))):
        ends = range(min(start + longest, len(sentence)), start, -1)
        if end := next((end for end in ends if end in rests and sentence[start:end] in dictionary), None):
            rests[start] = (dictionary[sentence[start:end]], *rests[end])
    if 0 not in rests:
        raise SignscribeError(
            f"{file}: the dictionary's words do not make up {sentence}. "
            "Give divided sentences with --sentences."
        )
    return rests[0]
