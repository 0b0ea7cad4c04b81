"""The names of the files that a batch of recordings produces, one for each input."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from signscribe.core.errors import SignscribeError


def name_recordings(sources: Sequence[Path], get_name: Callable[[Path], str]) -> list[str | SignscribeError]:
    """Return each source's output name, which is a relative path without a suffix, or why it has none.

    If `get_name` tells all sources apart, its names are used. Otherwise every source keeps its path below the
    directory that contains them all, and `a.mp4` beside `a.mov` keeps its suffix too. Names are compared
    without case, as many file systems do. They depend on the set of sources, but not on its order.
    """
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 (links keep their own name)
    names = {path: get_name(source) for path, source in zip(paths, sources, strict=True)}
    if _find_collisions(names):
        directories = _get_relative_directories(list(names))
        names = {
            path: "/".join([*directories[path], path.name if path.is_dir() else path.stem]) for path in names
        }
        names |= {path: "/".join([*directories[path], path.name]) for path in _find_collisions(names)}
    indices_by_name = defaultdict(list)
    for index, path in enumerate(paths):
        indices_by_name[names[path].casefold()].append(index)
    results: list[str | SignscribeError] = [names[path] for path in paths]
    for indices in indices_by_name.values():
        if len(indices) > 1:
            for index, other_index in zip(indices, [*indices[1:], indices[0]], strict=True):
                results[index] = SignscribeError(
                    f"{sources[index]} and {sources[other_index]} would both be called "
                    f"{names[paths[index]]}. List each input once. "
                    "Inputs that differ only in case need separate output directories."
                )
    return results


def _find_collisions(names: dict[Path, str]) -> list[Path]:
    counts = Counter(name.casefold() for name in names.values())
    return [path for path, name in names.items() if counts[name.casefold()] > 1]


def _get_relative_directories(paths: Sequence[Path]) -> dict[Path, tuple[str, ...]]:
    """Return the directories between each absolute path and the deepest ancestor that all of them share."""
    # Paths on two Windows drives or shares have no common ancestor, so the drive becomes a directory.
    parts = {path: (re.sub(r"\W+", "_", path.anchor).strip("_"), *path.parent.parts[1:]) for path in paths}
    levels = zip(*parts.values(), strict=False)
    common_depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return {path: directories[common_depth:] for path, directories in parts.items()}
