"""Works through many clips so that a recording with several spans is read once."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from signscribe.core.errors import ProcessingError, SignscribeError, convert_error
from signscribe.core.parallel import each_or_raise, raise_if_cancelled
from signscribe.core.progress import progress
from signscribe.core.team import ALONE, Team, team
from signscribe.core.types import Clip


def each_span[Result](
    job: Callable[[int, Clip], Result],
    clips: Sequence[Clip],
    advance: Callable[[], None] = lambda: None,
    among: Team = ALONE,
) -> Generator[tuple[int, Result | SignscribeError]]:
    """Yield each clip's index with the job's result or error, a recording at a time.

    Recordings run side by side. The spans of one run in order of time, and the job is given each as a
    clip that shares the recording's decoder. `among` a team, only this process's recordings are done.
    """
    recordings = defaultdict(list)
    for index, clip in enumerate(clips):
        recordings[clip.path, clip.fps].append(index)

    def in_turn(indices: list[int]) -> list[tuple[int, Result | SignscribeError]]:
        shared: dict[str, Any] = {}
        results: list[tuple[int, Result | SignscribeError]] = []
        for index in sorted(indices, key=lambda index: clips[index].start):
            clip = replace(clips[index], shared=shared) if len(indices) > 1 else clips[index]
            raise_if_cancelled()
            try:
                results.append((index, job(index, clip)))
            except Exception as error:
                results.append((index, convert_error(error, clip.path)))
                if isinstance(results[-1][1], ProcessingError):
                    shared.clear()  # The shared decoder may have stopped in mid-frame.
            advance()
        shared.clear()
        return results

    with closing(each_or_raise(in_turn, among.share(list(recordings.values())))) as finished:
        for results in finished:
            yield from results


def share_out(title: str, store: Callable[[int, Clip], object], clips: Sequence[Clip]) -> None:
    """With several processes, each fills the cache for its share, so that all then find every clip there.

    A clip that fails is left for that later reading to report.
    """
    if (together := team()).size > 1:
        with progress(title, math.ceil(len(clips) / together.size)) as advance:
            deque(each_span(store, clips, advance, together), 0)
        together.meet()
