"""The process of one training run: `OUT MANIFEST [RECIPE]`, or only a folder for the demo.

It reports on standard output, as a JSON list on each line.
"""

import json
import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from signscribe.core.errors import SignscribeError
from signscribe.core.progress import STEPS
from signscribe.studio.workspace import RECIPE
lazy from signscribe.demo.run import run_demo
lazy from signscribe.training import train
lazy from signscribe.training.checkpoint import UnusableCheckpoint


def _report(*event: object) -> None:
    print(json.dumps(event, default=str), file=sys.__stdout__, flush=True)


class _Reporter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name == STEPS.name:
            _report("progress", *record.args or ())
        elif record.levelno >= logging.WARNING:
            _report("warning", record.getMessage())
        elif history := getattr(record, "history", None):
            _report("history", history)


def _end_with_server() -> None:
    """The server holds standard input open, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _run(out: Path, manifest: Path | None = None, recipe: Path | None = None) -> tuple[Path, Path | str]:
    if not manifest:
        outcome = run_demo(out)
        return outcome.folder / "model", outcome.video
    try:
        train(manifest, out, recipe=recipe or "default", resume=True)
    except UnusableCheckpoint:  # The examples have changed since.
        train(manifest, out, recipe=recipe or "default", overwrite=not out.exists())
    return out, ""


def main() -> None:
    Thread(target=_end_with_server, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(os, "nice"):
        os.nice(10)  # The camera's frames come first.
    sys.stdout, logger = sys.stderr, logging.getLogger("signscribe")
    logger.setLevel(logging.DEBUG)
    logger.handlers, logger.propagate = [_Reporter()], False
    with suppress(KeyboardInterrupt):
        try:
            _report("done", *_run(*map(Path, sys.argv[1:])))
        except (SignscribeError, OSError) as error:
            hint = (
                f"\nIn the studio, settings go in the workspace's {RECIPE}." if "--set" in str(error) else ""
            )
            _report("error", f"{error}{hint}")


if __name__ == "__main__":
    main()
