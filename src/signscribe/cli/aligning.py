"""The `align` command."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from signscribe.cli.options import AddTo, Device, End, FormatName, Model, Out, Overwrite, Rate, Region, Start
from signscribe.cli.output import say
from signscribe.core.errors import SignscribeError
lazy from signscribe.cli.transcribing import destination
lazy from signscribe.core.types import Person
lazy from signscribe.delivery.saving import DOCUMENTS, Format
lazy from signscribe.evaluation import aligning
lazy from signscribe.evaluation.aligning import Aligned
lazy from signscribe.formats.replacing import claim
lazy from signscribe.recognizer import load


def align(
    model: Model,
    source: Annotated[str, Argument(help="A recording, a manifest or an ELAN file.", metavar="INPUT")],
    glosses: Annotated[str | None, Option(help="What is signed in the recording.", metavar='"A B C"')] = None,
    sentence_tier: Annotated[
        list[str] | None,
        Option(help="The ELAN tier whose annotations are sentences of glosses.", metavar="TIER"),
    ] = None,
    format_: FormatName = None,
    out: Out = None,
    add_to: AddTo = None,
    start: Start = 0,
    end: End = math.inf,
    fps: Rate = None,
    person: Annotated[
        list[str] | None,
        Option(
            help="Whom to follow: auto, largest, left, centre or right. In an ELAN file, for each signer.",
            metavar="[SIGNER=]PLACE",
        ),
    ] = None,
    region: Region = None,
    video: Annotated[
        list[str] | None, Option(help="Which of an ELAN file's videos to use.", metavar="[SIGNER=]NAME")
    ] = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Time known sentences, and name those that do not seem to be what is signed."""
    chosen, path = Format.chosen(format_, Path(out) if out else None, add_to, False), Path(source)
    if chosen.name in ("labels", "nbest"):
        raise SignscribeError(f"The format {chosen.name} is only for transcribe")
    table = path.suffix.lower() in (".csv", ".tsv", ".txt")
    if glosses is not None and not (sentence_tier or video or table):
        place = cast("Person", (person or ["auto"])[-1])
        with destination(chosen, out, [source], [model], overwrite) as write:
            found = load(model, device).align(
                source, glosses, start=start, end=end, fps=fps, person=place, region=region
            )
            write(source, found)
        if found.note:
            say(f"Warning: {source}: {found.note}")
        return
    if glosses is not None or not (table or path.suffix.lower() == ".eaf"):
        raise SignscribeError(
            "Give a recording with --glosses, an ELAN file with --sentence-tier, or a manifest alone"
        )
    if add_to or region or (start, end, fps) != (0, math.inf, None):
        raise SignscribeError("--add-to, --start, --end, --fps and --region are only for use with --glosses")
    choices = {"sentence_tier": sentence_tier or (), "video": video or (), "person": person or ()}
    if chosen.name == "eaf" and out and path.suffix.lower() == ".eaf":
        claim(Path(out), overwrite, [model, path])
        rows = aligning.align(load(model, device), path, **choices)
        if any(found.signs for _, found in rows):
            aligning.save_tiers(rows, path, Path(out))
    elif chosen.name in DOCUMENTS:
        raise SignscribeError("Many sentences go in text, json, csv or ctm, or from ELAN in --out COPY.eaf")
    else:
        with destination(replace(chosen, by_id=True), out, [source], [model], overwrite) as write:
            rows = aligning.align(load(model, device), path, **choices)
            for sample, transcript in rows:
                write(sample.id, transcript)
    raise typer.Exit(_report(rows))


def _report(rows: list[Aligned]) -> int:
    for sample, found in rows:
        if found.note:
            place = (
                f"row {sample.row} ({sample.id})"
                if sample.row
                else f"{sample.id} ({sample.clip.start:g} s into the video)"
            )
            say(f"{'Warning' if found.signs else 'Error'}: {place}: {found.note}")
    timed = [found for _, found in rows if found.signs]
    say(f"Timed: {len(timed)} of {len(rows)}. Doubted: {sum(bool(found.note) for found in timed)}.")
    return int(len(timed) < len(rows))
