"""Takes of single signs, named by their directories or their files, under optional splits and signers."""

import logging
import os
import re
from pathlib import Path
from typing import Literal

from signscribe.core.errors import SignscribeError, some
from signscribe.core.files import walk
from signscribe.core.types import MEASUREMENTS, PICTURES, VIDEOS, Clip
from signscribe.corpus.importing.entries import Entry, Found
from signscribe.corpus.importing.file_names import (
    SIGNER,
    is_letter_index,
    parse_file_names,
    remove_extra_views,
)
from signscribe.corpus.manifest import SPLIT_NAMES
from signscribe.formats.arrays import is_frame_array
from signscribe.formats.text import as_text

_log = logging.getLogger(__name__)
_PERHAPS_SIGNER = re.compile(rf"{SIGNER.pattern}|signer.*|[sp][-_ ]?\d+")
_WRAPPER_NAMES = {"videos", "clips", "signs", "gifs", "poses", "data", "dataset"}
Parts = tuple[str, ...]


def folders(
    source: Path,
    *,
    variant: Literal["signer/sign", "sign/signer", "name"] | None = None,
    fps: float | None = None,
) -> Found:
    if not (clips := _find_clips(source)):
        raise SignscribeError(f"{source}: it holds no folders of videos, frame folders, .pose or .npy files")
    has_letter_index = variant in (None, "name") and is_letter_index(clips)
    if has_letter_index:
        clips = remove_extra_views(clips)
    above = {clip: tuple(map(as_text, clip.relative_to(source).parts[:-1])) for clip in clips}
    if len({len(parts) for parts in above.values()}) > 1:
        shallow, *_, deep = sorted(clips, key=lambda clip: len(clip.parts))
        raise SignscribeError(
            f"{source}: every take must lie equally deep in it, and these two do not: {shallow}, {deep}"
        )
    levels = list(zip(*above.values(), strict=True))[: -1 if has_letter_index else None]
    uses_file_names = variant == "name" or has_letter_index or not _has_sign_level(levels)
    # TRAIN and TEST are signs too, so a level holds splits only if it holds nothing else.
    splits = next(filter(_is_split_level, levels), None)
    levels = [level for level in levels if level is not splits]
    if uses_file_names:
        signs, signers = parse_file_names(source, clips, keep_whole_name=variant == "name")
        signers = next(filter(_is_signer_level, levels), signers)
    else:
        signs, signers = _signs_and_signers(source, levels, variant)
    names = sorted(set(signs))
    if _is_signer_level(signs) or _is_split_level(signs):
        raise SignscribeError(
            f"{source}: its takes, such as {clips[0].name}, are named {some(names, 3)}, "
            "which are no signs. Put them in a folder for each sign."
        )
    _log.info("The signs are %s", some(names))
    entries = []
    for index, clip in enumerate(clips):
        rate = fps if clip.is_dir() or clip.suffix.lower() == ".npy" else None
        if rate is None and (clip.is_dir() or clip.suffix.lower() == ".npy"):
            Clip(clip).stated_rate()
        name, split = "/".join((*above[clip], as_text(clip.name))), splits[index].lower() if splits else ""
        entries.append(
            Entry(name, clip, [signs[index].strip()], signers[index], SPLIT_NAMES[split], fps=rate)
        )
    return Found(entries)


def _is_split_level(level: Parts) -> bool:
    return all(name.lower() in SPLIT_NAMES for name in level)


def _is_signer_level(level: Parts) -> bool:
    return all(map(SIGNER.fullmatch, level))


def _has_sign_level(levels: list[Parts]) -> bool:
    """Return whether a directory level can name the signs: it is not splits, signers or `videos/`."""
    return not all(
        _is_split_level(level) or _is_signer_level(level) or set(map(str.lower, level)) <= _WRAPPER_NAMES
        for level in levels
    )


def _find_clips(source: Path) -> list[Path]:
    """Pictures beside videos are thumbnails, and a GIF or `.pose` file beside its video is the same take."""
    clips, others = [], []
    for folder, inner, names in walk(source):
        files = [folder / name for name in names]
        takes = _select_takes(files)
        if not inner and _are_frames(files, takes):
            if folder == source and takes:
                raise SignscribeError(f"{source}: its files, such as {names[0]}, are the frames of one take")
            clips += [folder] if folder != source else []
            continue
        if folder != source:
            others += [os.path.relpath(file, source) for file in sorted(set(files) - set(takes))]
        clips += takes
    if clips and others:
        _log.info("These are not takes, and are left out: %s", some(others, 3))
    return clips


def _select_takes(files: list[Path]) -> list[Path]:
    """Return the videos among `files`, then the GIFs and keypoint files that share no earlier one's stem."""
    takes: list[Path] = []
    for suffixes in (VIDEOS - {".gif"}, MEASUREMENTS, {".gif"}):
        stems = {take.stem for take in takes}
        takes += [file for file in files if file.suffix.lower() in suffixes and file.stem not in stems]
    return takes


def _are_frames(files: list[Path], takes: list[Path]) -> bool:
    """Return whether a directory's `files` are the frames of one take, as images or as `.npy` arrays."""
    take_suffixes = {take.suffix.lower() for take in takes}
    if take_suffixes == {".npy"}:
        return is_frame_array(takes[0]) and is_frame_array(takes[-1])
    image_count = sum(file.suffix.lower() in PICTURES for file in files)
    # A GIF among many images is their preview.
    return take_suffixes <= {".gif"} and image_count > 2 * len(takes)


def _signs_and_signers(source: Path, levels: list[Parts], variant: str | None) -> tuple[Parts, Parts]:
    nobody = ("",) * len(levels[0])
    # A level with one name is only a wrapper, such as the folder that an archive unpacked to.
    varied = [level for level in levels if len(set(level)) > 1] or levels[-1:]
    if variant:
        varied = varied if len(varied) > 1 else levels[-2:]
    elif len(varied) == 1 and varied[0] is not levels[-1] and all(map(SIGNER.fullmatch, varied[0])):
        return levels[-1], varied[0]
    elif len(varied) == 1:
        return varied[0], nobody
    if len(varied) != 2:
        raise SignscribeError(
            f"{source}: besides any for splits, there can be one level of folders for signs and one for "
            f"signers. It has {len(varied)}."
        )
    named = [all(map(_PERHAPS_SIGNER.fullmatch, level)) for level in varied]
    if not variant and named[0] == named[1]:
        first, second = (some(sorted(set(level)), 3) for level in varied)
        raise SignscribeError(
            f"{source}: folders called {first} hold folders called {second}. Say which are the signs, with "
            "--variant signer/sign or --variant sign/signer."
        )
    return (
        (varied[1], varied[0])
        if (variant == "signer/sign" if variant else named[0])
        else (varied[0], varied[1])
    )
