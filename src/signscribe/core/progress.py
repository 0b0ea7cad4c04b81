"""A progress bar on standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

STEPS = logging.getLogger("signscribe.progress")
"""At DEBUG, a record for each advance, whose `args` are the title, the count done and the total."""


@cache
def console() -> Console:
    """For messages. It prints them as they are, since they quote the user's glosses and file names."""
    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yield a function that advances the bar. It shows on a terminal, when signscribe logs at INFO."""
    shown = console().is_terminal and logging.getLogger("signscribe").isEnabledFor(logging.INFO)
    columns = (
        TextColumn(title, markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "left",
    )
    with Progress(
        *columns, console=console(), transient=True, disable=not shown, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task, counts = bar.add_task(title, total=total, completed=done), count(done)

        def advance() -> None:
            bar.update(task, completed=(reached := next(counts)))
            STEPS.debug("%s: %d of %d", title, reached, total)

        advance()
        yield advance
