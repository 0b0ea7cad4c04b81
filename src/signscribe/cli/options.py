"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from signscribe.core.devices import DeviceName
lazy from signscribe.recognizer.shared import local_folder


def _folder(model: str) -> Path:
    return local_folder(model)


Corpus = Annotated[Path, Argument(help="A CSV with the columns path and glosses.", metavar="CORPUS.csv")]
Model = Annotated[Path, Argument(help="A model folder, or hf://owner/name.", metavar="MODEL", parser=_folder)]
Recipe = Annotated[str, Option(help="A built-in recipe, or a TOML file.", metavar="NAME|FILE")]
Settings = Annotated[
    list[str] | None,
    Option("--set", help="Change a setting, such as training.steps=500.", metavar="KEY=VALUE"),
]
Device = Annotated[DeviceName, Option(help="Where the network runs.")]
Rate = Annotated[
    float | None, Option(help="Frames a second, for inputs that have no rate of their own.", min=1, max=1000)
]
Person = Annotated[
    Literal["auto", "largest", "left", "centre", "right"],
    Option(help="Whom to follow when several people are in view. auto follows whoever is signing."),
]
Region = Annotated[
    str | None,
    Option(
        help="Look for the signer only in this area, in pixels or in fractions of the image.",
        metavar="LEFT,TOP,WIDTH,HEIGHT",
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result of the same name.")]
Resume = Annotated[bool, Option("--resume", help="Continue an interrupted run, if there is one.")]
Beam = Annotated[
    int | None,
    Option(help="How many sentences to find. The formats json and nbest list them.", min=1, max=100),
]
NoLanguage = Annotated[
    bool, Option("--no-language-model", help="Assume nothing about the order of the glosses.")
]
Sentences = Annotated[
    Path | None,
    Option(help="Give only sentences from this file, which has one on each line.", metavar="FILE"),
]
Rerank = Annotated[
    float | None, Option(help="For LS-HAN: how much their latent distance counts in ranking them.", min=0)
]
Protocol = Annotated[
    str | None,
    Option(
        help="How to score. By default as the manifest says, or plain.",
        metavar="plain|phoenix2014|phoenix2014t",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the report as JSON.")]
Page = Annotated[
    Path | None, Option("--report", help="Also write DIR/index.html, or FILE.html.", metavar="DIR")
]
Split = Literal["train", "dev", "test"]
FormatName = Annotated[
    Literal["text", "json", "csv", "eaf", "srt", "vtt", "ctm", "labels", "nbest", "mp4"] | None,
    Option(
        "--format",
        help="By default that of --out's suffix, or text. labels has every step of the network, "
        "nbest the likeliest sentences, and mp4 is a captioned video.",
    ),
]
Out = Annotated[
    str | None, Option(help="A file to write. For eaf, srt, vtt and mp4 it may be a folder.", metavar="PATH")
]
AddTo = Annotated[Path | None, Option(help="Add the tiers to a copy of this ELAN file.", metavar="FILE.eaf")]
Start = Annotated[float, Option(help="Read from this second on.", min=0, show_default=False)]
End = Annotated[float, Option(help="Read up to this second.", show_default=False)]
