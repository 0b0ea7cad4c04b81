"""The `prepare` command, which has the options of every kind of corpus."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from signscribe.cli.options import Overwrite, Rate
from signscribe.cli.output import say
lazy from signscribe.corpus import importing

Names = list[str] | None
_VARIANTS = (
    "phoenix2014: multisigner or si5. phoenix2014t: simple or complex. "
    "ustc-csl: signers, sentences or lshan. folders: signer/sign, sign/signer or name."
)


def prepare(
    kind: Annotated[
        Literal["phoenix2014", "phoenix2014t", "csl-daily", "ustc-csl", "elan", "folders"],
        Argument(help="phoenix2014, phoenix2014t, csl-daily, ustc-csl, elan or folders.", metavar="KIND"),
    ],
    source: Annotated[Path, Argument(help="The unpacked download, or your own files.", metavar="SOURCE")],
    out: Annotated[Path, Option(help="The manifest to write.", metavar="CORPUS.csv")],
    variant: Annotated[str | None, Option(help=_VARIANTS, metavar="NAME")] = None,
    gloss_tier: Annotated[
        Names,
        Option(help="elan: a tier with one gloss in each annotation. Repeat it, or use *.", metavar="TIER"),
    ] = None,
    sentence_tier: Annotated[
        Names,
        Option(
            help="elan: a tier that spans the sentences. Given alone, it holds their glosses.", metavar="TIER"
        ),
    ] = None,
    pause: Annotated[
        float | None, Option(help="elan: the seconds between glosses that end a sentence. [default: 0.7]")
    ] = None,
    media: Annotated[
        Path | None, Option(help="elan: a folder in which to seek the videos.", metavar="DIR")
    ] = None,
    video: Annotated[
        Names, Option(help="elan: part of the name of the linked video to use.", metavar="[SIGNER=]NAME")
    ] = None,
    person: Annotated[
        Names,
        Option(
            help="elan: left, centre or right, for signers who sign at the same time.",
            metavar="[SIGNER=]PLACE",
        ),
    ] = None,
    sentences: Annotated[
        Path | None, Option(help="ustc-csl: its sentences, with spaces between the words.", metavar="FILE")
    ] = None,
    fps: Rate = None,
    dev: Annotated[
        Names, Option(help="elan, folders: a signer or id to validate on.", metavar="PATTERN")
    ] = None,
    test: Annotated[
        Names, Option(help="elan, folders: a signer or id to test on.", metavar="PATTERN")
    ] = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Keep rows whose media are missing.")
    ] = False,
    skip_missing: Annotated[bool, Option("--skip-missing", help="Leave those rows out.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the manifest for a public corpus, ELAN files, a folder per sign or named clips."""
    prepared = importing.prepare(
        kind,
        source,
        out,
        variant=variant,
        gloss_tier=gloss_tier,
        sentence_tier=sentence_tier,
        pause=pause,
        media=media,
        video=video,
        person=person,
        sentences=sentences,
        fps=fps,
        dev=dev or (),
        test=test or (),
        allow_missing=allow_missing,
        skip_missing=skip_missing,
        overwrite=overwrite,
    )
    print(prepared.summary())
    say(f"Wrote {prepared.path}")
