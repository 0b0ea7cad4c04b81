"""Threads for work that leaves Python: FFmpeg, OpenCV and OpenVINO all release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event, local

from signscribe.core.errors import SignscribeError, convert_error
from signscribe.core.team import team


class CancelledError(BaseException):
    """Work was stopped by `cancellable`. Like `KeyboardInterrupt`, it passes through `except Exception`."""


class _ThreadState(local):
    crowded = False
    cancel_events: tuple[Event, ...] = ()


_worker = _ThreadState()


@contextmanager
def cancellable(cancel_event: Event) -> Iterator[None]:
    """Make this thread's work raise `CancelledError` soon after `cancel_event` is set.

    The event is polled by `raise_if_cancelled`, `ahead` and `each`, also in the threads that they start.
    """
    outer_events = _worker.cancel_events
    _worker.cancel_events = (*outer_events, cancel_event)
    try:
        yield
    finally:
        _worker.cancel_events = outer_events


def raise_if_cancelled() -> None:
    """Raise `CancelledError` if the event of any enclosing `cancellable` is set. Call this in long loops."""
    if any(event.is_set() for event in _worker.cancel_events):
        raise CancelledError


def _set_thread_state(is_crowded: bool, cancel_events: tuple[Event, ...]) -> None:
    _worker.crowded = is_crowded
    _worker.cancel_events = cancel_events


def cores() -> int:
    """This process's share of them."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, usable // team().local_size)


def crowded() -> bool:
    """Whether this thread's job is one of enough to keep every core busy without threads of its own."""
    return _worker.crowded


def ahead[Item](items: Generator[Item], count: int) -> Generator[Item]:
    """Run a generator in another thread, at most `count` items ahead of the reader."""
    thread_state = (crowded(), _worker.cancel_events)
    with closing(items), ThreadPoolExecutor(1, initializer=_set_thread_state, initargs=thread_state) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(count))
        while (item := coming.popleft().result()) is not None:
            raise_if_cancelled()
            coming.append(pool.submit(next, items, None))
            yield item


def each[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result | SignscribeError]:
    """`each_or_raise`, in which a job that fails yields its error, so that the other results are not lost."""

    def run_job(item: Item) -> Result | SignscribeError:
        try:
            return job(item)
        except Exception as error:
            return convert_error(error, item if isinstance(item, str | os.PathLike) else None)

    return each_or_raise(run_job, items)


def each_or_raise[Item, Result](job: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    """Run `job` for each item on every core, and yield the results in order.

    When the consumer stops early, as on Ctrl-C, running jobs are cancelled as by `cancellable`.
    """
    abandoned = Event()
    cancel_events = (*_worker.cancel_events, abandoned)

    def run_job(item: Item) -> Result:
        _set_thread_state(len(running) > cores(), cancel_events)
        raise_if_cancelled()
        return job(item)

    workers = min(cores() + 1, 12)
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(run_job, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
