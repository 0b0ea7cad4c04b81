"""All that one server holds."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event
from typing import NamedTuple

from signscribe.core.parallel import cores
from signscribe.studio import limits, reviews
from signscribe.studio.cancellation import run_cancellable
from signscribe.studio.limits import Places
from signscribe.studio.runs import Runs
from signscribe.studio.workspace import Workspace


class ReviewJob(NamedTuple):
    future: Future[None]
    cancel_event: Event


class Studio:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.runs = workspace, Runs(workspace)
        self.uploads = Places(limits.UPLOADS, "uploads")
        self.jobs = Places(limits.JOBS, "videos to read")
        self.playing = Places(limits.UPLOADS, "videos to convert")
        self.streams = Places(limits.STREAMS, "streams")
        self.readers = ThreadPoolExecutor(cores() + 1)
        self.interactive_executor = ThreadPoolExecutor(limits.JOBS + limits.UPLOADS)
        """For playback and new examples, which must not queue behind long videos in `readers`."""
        self.review_jobs: dict[Path, ReviewJob] = {}
        """By video: the latest, until its outcome has been asked for."""

    def start_reading(self, video: Path, model: str | None) -> None:
        """In the background, since a long video takes longer than a browser waits."""
        with self.workspace.changing:
            if video in self.review_jobs and not self.review_jobs[video].future.done():
                return
            self.jobs.take()
            cancel_event = Event()
            read_video = partial(reviews.read, self.workspace, video, model)
            future = self.readers.submit(run_cancellable, read_video, cancel_event)
            future.add_done_callback(lambda _: self.jobs.release())
            self.review_jobs[video] = ReviewJob(future, cancel_event)

    def cancel_reading(self, video: Path) -> None:
        if job := self.review_jobs.pop(video, None):
            job.cancel_event.set()

    def close(self) -> None:
        self.runs.cancel()
        for video in list(self.review_jobs):
            self.cancel_reading(video)
        for executor in (self.readers, self.interactive_executor):
            executor.shutdown(wait=False, cancel_futures=True)
