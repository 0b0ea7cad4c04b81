"""`cancellable` stops the calling thread's work, and the work that it starts in other threads."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from signscribe.core.parallel import CancelledError, ahead, cancellable, each, raise_if_cancelled


def consume_forever(cancel_event):
    for number in ahead((number for number in count()), 2):
        if number == 5:
            cancel_event.set()


def test_ahead_stops_after_cancellation():
    cancel_event = Event()
    with pytest.raises(CancelledError), cancellable(cancel_event):
        consume_forever(cancel_event)


def test_each_stops_running_jobs_after_cancellation():
    cancel_event = Event()
    with pytest.raises(CancelledError), cancellable(cancel_event):
        list(each(consume_forever, [cancel_event] * 100))


def test_ahead_producer_inherits_cancel_event():
    cancel_event = Event()

    def produce():
        cancel_event.set()
        raise_if_cancelled()
        pytest.fail("The producer thread did not see the cancellation")
        yield

    with pytest.raises(CancelledError), cancellable(cancel_event):
        list(ahead(produce(), 1))


def test_cancellation_is_limited_to_its_thread_and_block():
    cancel_event = Event()
    cancel_event.set()
    with cancellable(cancel_event), ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: list(each(abs, [-1]))).result() == [1]
        with pytest.raises(CancelledError), cancellable(Event()):
            raise_if_cancelled()
    assert list(each(abs, [-2])) == [2]
