"""Starts, watches and cancels a training run. It has a process of its own, which ends with the server."""

import json
import subprocess
import sys
from threading import Lock, Thread
from time import monotonic
from typing import Literal

from pydantic import BaseModel

from signscribe.networks import require_torch
from signscribe.studio import models
from signscribe.studio.limits import Refusal
from signscribe.studio.workspace import DEMO, MANIFEST, MODELS, RECIPE, Workspace

_STEADY = 3.0
"""Seconds of a stage after which its pace says how long it will take."""


class Run(BaseModel):
    state: Literal["none", "unfinished", "running", "done", "cancelled", "failed"] = "none"
    demo: bool = False
    cancelling: bool = False
    stage: str = ""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    history: list[dict[str, float]] = []
    warnings: list[str] = []
    error: str = ""
    model: str = ""
    video: str = ""
    """After the demo, a video to try it on."""


class Runs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, Lock()
        self._process: subprocess.Popen[str] | None = None
        unfinished = workspace.path(f"{models.next_name(workspace)}.checkpoint").exists()
        self.latest = Run(state="unfinished" if unfinished else "none")

    def start(self, demo: bool) -> None:
        workspace = self._workspace
        require_torch("Training")
        if demo:
            arguments = [workspace.path(DEMO)]
        elif (manifest := workspace.path(MANIFEST)).exists():
            workspace.create_directory(MODELS)
            recipe = [path] if (path := workspace.path(RECIPE)).exists() else []
            arguments = [workspace.path(models.next_name(workspace)), manifest, *recipe]
        else:
            raise Refusal(409, "There are no examples yet. Record some first.")
        with self._lock:
            if self.latest.state == "running":
                raise Refusal(409, "A model is already training. Wait for it, or cancel it.")
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "signscribe.studio.worker", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            self.latest = Run(state="running", demo=demo, stage="Starting")
            Thread(target=self._watch, args=(self._process, self.latest), daemon=True).start()

    def cancel(self) -> None:
        """Its checkpoint stays, so that the next run goes on from it."""
        with self._lock:
            if self._process and self.latest.state == "running" and not self.latest.cancelling:
                self.latest.cancelling = True
                self._process.terminate()

    def _watch(self, process: subprocess.Popen[str], run: Run) -> None:
        assert process.stdout
        plain, began, first = self._workspace.plain, monotonic(), 0
        with process:
            for line in process.stdout:
                match json.loads(line):
                    case ["progress", stage, done, total]:
                        if stage != run.stage or done < run.done:
                            began, first = monotonic(), done
                        spent, run.stage, run.done, run.total = monotonic() - began, stage, done, total
                        steady = spent > _STEADY and done > first
                        run.seconds_left = round(spent * (total - done) / (done - first)) if steady else None
                    case ["history", history]:
                        run.history = history
                    case ["warning", message] if message not in run.warnings:
                        run.warnings.append(plain(message))
                    case ["error", message]:
                        run.error = plain(message)
                    case ["done", model, video]:
                        run.model, run.video = (
                            name and self._workspace.name(name) for name in (model, video)
                        )
        if not (run.model or run.error or run.cancelling):
            run.error = "Training stopped by itself, perhaps for lack of memory. Press Train to go on."
        run.state = "done" if run.model else "failed" if run.error else "cancelled"
