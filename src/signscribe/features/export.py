"""Videos to `.pose` files."""

import logging
import math
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from signscribe.core.errors import SignscribeError
from signscribe.core.naming import name_recordings
from signscribe.core.parallel import each
from signscribe.core.region import RegionSpec, parse_region
from signscribe.core.team import team
from signscribe.core.types import Clip, Person
from signscribe.features.landmarks.tracker import track
from signscribe.formats.pose import write_pose
from signscribe.formats.replacing import claim


def extract(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    fps: float | None = None,
    person: Person = "auto",
    region: RegionSpec = None,
    overwrite: bool = False,
) -> Path:
    """Write the landmarks of every frame of a video or frame folder to `out/<stem>.pose`."""
    clip = Clip(Path(source), fps=fps, person=person, region=parse_region(region))
    return _extract_clip(clip, Path(out, f"{_get_stem(clip.path)}.pose"), overwrite)


def _extract_clip(clip: Clip, target: Path, overwrite: bool) -> Path:
    clip.require()
    if clip.holds != "pictures":
        raise SignscribeError(f"{clip.path}: it already holds features, and no pictures to extract them from")
    output = claim(target, overwrite)
    found = track(clip, None, face=True)
    clip.warn_of_damage()

    # A .pose file has one rate and starts at 0. Each of its frames is the one that a player shows then.
    count, first = len(found.times), found.times[0]
    rate = (count - 1) / (found.times[-1] - first) if count > 1 else 1 / (found.end - first)
    lead = math.floor(first * rate) if first > 0.1 else 0
    shown = np.searchsorted(found.times, first + (np.arange(-lead, count) + 0.5) / rate) - 1
    landmarks = found.landmarks[shown]
    landmarks[:lead] = 0
    with output.stage() as scratch:
        write_pose(scratch, landmarks, float(rate), found.size)
    return target


def extract_all(
    sources: Sequence[Path],
    out: Path,
    *,
    fps: float | None,
    person: Person,
    region: RegionSpec,
    resume: bool,
    overwrite: bool,
) -> Iterator[Path | SignscribeError]:
    """`extract` on every core. Yields the file or the error of each input in this process's share."""
    names = dict(zip(sources, name_recordings(sources, _get_stem), strict=True))
    rectangle = parse_region(region)

    def extract_source(source: Path) -> Path:
        if isinstance(name := names[source], SignscribeError):
            raise name
        target = out / f"{name}.pose"
        # Without hard links, a process that is killed while renaming can leave an empty file.
        if resume and target.is_file() and target.stat().st_size:
            logging.getLogger(__name__).info("Skipped %s, since %s.pose is already there", source, name)
            return target
        return _extract_clip(Clip(source, fps=fps, person=person, region=rectangle), target, overwrite)

    return each(extract_source, team().share(sources))


def _get_stem(source: Path) -> str:
    return source.resolve().name if source.is_dir() else source.stem
