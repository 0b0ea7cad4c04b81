"""How much the studio takes at once, and its refusal of more."""

from threading import BoundedSemaphore

from signscribe.core.errors import SignscribeError

UPLOAD_BYTES = 8 * 10**9
JSON_BYTES = 32 * 2**20
FRAME_BYTES, FRAME_PIXELS = 8 * 2**20, 4096 * 2304
UPLOADS, JOBS, STREAMS = 8, 16, 8
SILENCE = 60
"""Seconds after which an upload or a stream that sends nothing gives up its place."""
SIGNS, PROMPTS, LETTERS = 100_000, 5000, 500


class Refusal(SignscribeError):
    """An error with an HTTP status of its own. The others are 422."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Places:
    """A place is taken at once, or refused."""

    def __init__(self, count: int, what: str) -> None:
        self._free = BoundedSemaphore(count)
        self._message = f"The studio is busy with {count} {what}, which is its limit. Try again soon."

    def take(self) -> None:
        if not self._free.acquire(blocking=False):
            raise Refusal(429, self._message)

    def release(self) -> None:
        self._free.release()

    def __enter__(self) -> None:
        self.take()

    def __exit__(self, *_: object) -> None:
        self.release()
