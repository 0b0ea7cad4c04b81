"""Runs a request's blocking work in a thread, and stops it when the client disconnects."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from threading import Event

from starlette.requests import Request

from signscribe.core.parallel import CancelledError, cancellable, raise_if_cancelled
from signscribe.studio.limits import Refusal

_CLIENT_CLOSED_REQUEST = 499


def run_cancellable[T](job: Callable[[], T], cancel_event: Event) -> T:
    """Return the result of `job`, or raise a `Refusal` soon after `cancel_event` is set."""
    try:
        with cancellable(cancel_event):
            raise_if_cancelled()
            return job()
    except CancelledError as error:
        raise Refusal(_CLIENT_CLOSED_REQUEST, "The request was cancelled") from error


async def run_while_connected[T](request: Request, executor: Executor, job: Callable[[], T]) -> T:
    """Run `job` on `executor`, and cancel it, queued or running, if the client disconnects.

    Unless the server is shutting down, this returns only when `job` has stopped, so that the caller can
    release its slot and delete its files. The body of `request` must have been read already.
    """
    cancel_event = Event()
    future = executor.submit(run_cancellable, job, cancel_event)
    result = asyncio.wrap_future(future)
    disconnection = asyncio.create_task(_wait_for_disconnect(request))
    try:
        await asyncio.wait((result, disconnection), return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError as error:  # Uvicorn would print a traceback for it.
        result.cancel()
        raise Refusal(503, "The studio is shutting down") from error
    finally:
        disconnection.cancel()
        cancel_event.set()
    if future.cancel():
        raise Refusal(_CLIENT_CLOSED_REQUEST, "The request was cancelled before it started")
    return await result


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
