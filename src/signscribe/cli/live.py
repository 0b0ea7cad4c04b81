"""The `live` command: final glosses to standard output, and provisional ones on the terminal."""

import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Option
lazy from rich.live import Live
lazy from rich.text import Text

from signscribe.cli.options import Model, NoLanguage, Overwrite, Person, Rate, Region, Sentences
from signscribe.cli.output import say
from signscribe.core.errors import SignscribeError
lazy from signscribe.core.progress import console
lazy from signscribe.core.region import parse_region
lazy from signscribe.core.types import Clip
lazy from signscribe.delivery.incremental import LiveWriter
lazy from signscribe.delivery.saving import Format
lazy from signscribe.formats.replacing import claim
lazy from signscribe.formats.transcripts import sign_line
lazy from signscribe.media.live import is_camera
lazy from signscribe.recognizer import load


def live(
    model: Model,
    source: Annotated[
        str, Option(help="A camera's number, or a video to play at its own pace.", metavar="CAMERA|FILE")
    ] = "0",
    out: Annotated[Path | None, Option(help="Also save the glosses, in the format of its suffix.")] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print a line for each change, provisional ones too.")
    ] = False,
    fps: Rate = None,
    person: Person = "auto",
    region: Region = None,
    no_language_model: NoLanguage = False,
    sentences: Sentences = None,
    overwrite: Overwrite = False,
) -> None:
    """Show the glosses as they are signed, until Ctrl-C."""
    chosen, filmed = Format.chosen(None, out, None, False), is_camera(source)
    if filmed and chosen.name in ("eaf", "mp4"):
        raise SignscribeError(f"A camera's pictures are not kept, so there is no video for {out}")
    output = claim(out, overwrite, [model, Path(source), *filter(None, [sentences])]) if out else None
    loaded = load(model, "cpu", language_model=not no_language_model, sentences=sentences)
    stream, shown, watched = loaded.stream(person, region), list[str](), False
    clip = Clip(Path(source), fps=fps, person=person, region=parse_region(region))
    name = f"camera-{source.removeprefix('/dev/video')}" if filmed else source
    writer = LiveWriter(chosen, name, output, loaded.about(clip, stream.transcript)) if output else None
    say(f"Watching {f'camera {source}' if filmed else source}. Ctrl-C ends it.")
    line = Live(
        Text("…"), console=console(), auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    )
    try:
        with line:
            for update in stream.watch(source, fps=fps, stop=_on_interrupt()):
                glosses, watched = [sign.gloss for sign in update.provisional], True
                if writer:
                    writer.add(update.final, update.time)
                if as_json and (update.final or glosses != shown):
                    print(
                        json.dumps(asdict(update) | {"time": round(update.time, 3)}, ensure_ascii=False),
                        flush=True,
                    )
                elif update.final:
                    print(*map(sign_line, update.final), sep="\n", flush=True)
                if glosses != shown:
                    line.update(Text(" ".join([*glosses, "…"]), "dim"), refresh=True)
                shown = glosses
    finally:
        # What was recognised is kept, though the camera was unplugged or the terminal closed.
        stream.finish()
        if writer and watched:
            writer.finish(loaded.about(clip, stream.transcript))


def _on_interrupt() -> Event:
    """Set by Ctrl-C, so that the frame in hand is finished first. A second one does not wait."""
    stop = Event()

    def interrupt(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, interrupt)
    return stop
