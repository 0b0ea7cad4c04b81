"""The commands. Each is a thin call of one library function, imported only when it runs."""

import math
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import signscribe
from signscribe.cli.aligning import align
from signscribe.cli.live import live
from signscribe.cli.options import (
    AddTo,
    AsJson,
    Beam,
    Corpus,
    Device,
    End,
    FormatName,
    Model,
    NoLanguage,
    Out,
    Overwrite,
    Page,
    Person,
    Protocol,
    Rate,
    Recipe,
    Region,
    Rerank,
    Resume,
    Sentences,
    Settings,
    Split,
    Start,
)
from signscribe.cli.output import claim_page, deliver, print_line, say, show_report
from signscribe.cli.preparing import prepare
from signscribe.cli.serving import serve
from signscribe.core.team import launched
lazy from signscribe.cli.transcribing import destination
lazy from signscribe.core.types import Transcript
lazy from signscribe.delivery.saving import Format
lazy from signscribe.demo.run import run_demo
lazy from signscribe.features.export import extract_all
lazy from signscribe.formats.replacing import claim

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"signscribe {signscribe.__version__}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, Option("--version", help="Print the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Continuous sign language recognition: video in, timed glosses out."""


@app.command()
def demo(
    out: Annotated[Path, Option(help="A folder for its files.", metavar="DIR")] = Path("signscribe-demo"),
    device: Device = "auto",
) -> None:
    """Draw a cartoon signer, train on it and transcribe a new signer."""
    print(run_demo(out, device).text())


app.command()(prepare)


@app.command()
def check(corpus: Corpus, recipe: Recipe = "default", settings: Settings = None) -> None:
    """List every problem in a corpus, by row."""
    with launched() as team:
        checked = signscribe.check(corpus, recipe=recipe, settings=settings or ())
    if not team.leads:
        return
    for warning in checked.warnings:
        print(f"Warning: {warning}")
    print(f"{corpus} is ready to train on. {checked.summary().capitalize()}.")


@app.command()
def train(
    corpus: Corpus,
    out: Annotated[Path, Option(help="The model folder to write.", metavar="MODEL")],
    recipe: Recipe = "default",
    settings: Settings = None,
    from_model: Annotated[
        str | None,
        Option("--from", help="A model to adapt to new signers, or to add signs to.", metavar="MODEL"),
    ] = None,
    seed: Annotated[int, Option(help="Seeds the weights, the augmentation and the validation rows.")] = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Train a model on videos labelled with whole sentences."""
    signscribe.train(
        corpus,
        out,
        recipe=recipe,
        settings=settings or (),
        from_model=from_model,
        seed=seed,
        resume=resume,
        overwrite=overwrite,
        device=device,
    )


@app.command()
def train_hands(
    boxes: Annotated[
        list[Path], Argument(help="CSV files or PASCAL VOC folders, in training order.", metavar="BOXES")
    ],
    out: Annotated[Path, Option(help="The file to write.", metavar="DETECTOR.safetensors")],
    recipe: Recipe = "lshan-small",
    settings: Settings = None,
    seed: Annotated[int, Option(help="Seeds the order and the augmentation.")] = 0,
    resume: Resume = False,
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Train LS-HAN's hand detector alone, and print its AP50."""
    scores = signscribe.train_hands(
        boxes,
        out,
        recipe=recipe,
        settings=settings or (),
        seed=seed,
        resume=resume,
        overwrite=overwrite,
        device=device,
    )
    for split, score in scores.items():
        print(f"AP50 on {split}: {score:.3f}")


@app.command()
def transcribe(
    model: Model,
    inputs: Annotated[
        list[str], Argument(help="Videos, frame folders, .pose, .npy or ELAN files.", metavar="INPUT")
    ],
    format_: FormatName = None,
    out: Out = None,
    add_to: AddTo = None,
    skeleton: Annotated[bool, Option("--skeleton", help="Draw the landmarks on a captioned video.")] = False,
    start: Start = 0,
    end: End = math.inf,
    fps: Rate = None,
    person: Person = "auto",
    region: Region = None,
    beam: Beam = None,
    rerank: Rerank = None,
    no_language_model: NoLanguage = False,
    sentences: Sentences = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Print each input's glosses, with times and confidence."""
    chosen = Format.chosen(format_, Path(out) if out else None, add_to, skeleton)
    beam = beam or (5 if chosen.name == "nbest" else None)
    with destination(chosen, out, inputs, [model, sentences], overwrite) as write:

        def take(name: str, transcript: Transcript) -> None:
            write(name, transcript)
            if transcript.note:
                say(f"{name}: {transcript.note}")

        loaded = signscribe.load(
            model, device, beam=beam, rerank=rerank, language_model=not no_language_model, sentences=sentences
        )
        results = loaded.transcribe_all(inputs, start=start, end=end, fps=fps, person=person, region=region)
        status = deliver("Transcribing", inputs, results, take)
    raise typer.Exit(status)


@app.command()
def evaluate(
    model: Model,
    corpus: Corpus,
    split: Annotated[Split, Option(help="The rows to score.")] = "test",
    protocol: Protocol = None,
    as_json: AsJson = False,
    page: Page = None,
    ctm: Annotated[Path | None, Option(help="Also write the glosses, by id.", metavar="FILE.ctm")] = None,
    beam: Beam = None,
    rerank: Rerank = None,
    no_language_model: NoLanguage = False,
    sentences: Sentences = None,
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Measure a model's word error rate, overall and per signer."""
    sources = [model, corpus, *filter(None, [sentences])]
    page_output = claim_page(page, overwrite, sources)
    ctm_output = claim(ctm, overwrite, sources) if ctm else None
    with launched() as team:
        loaded = signscribe.load(
            model, device, beam=beam, rerank=rerank, language_model=not no_language_model, sentences=sentences
        )
        report = signscribe.evaluate(loaded, corpus, split, protocol=protocol)
    if not team.leads:
        return
    status = show_report(report, as_json, page_output, ctm_output)
    for failure in report.failures:
        say(f"Error: {failure}. Its glosses count as deleted.")
    for problem in report.unscored_rows:
        say(f"Error: {problem}. The row is left out of the score; repeat the command to include it.")
    raise typer.Exit(1 if report.failures or report.unscored_rows else status)


@app.command()
def score(
    reference: Annotated[Path, Argument(help="What was signed.", metavar="REFERENCE")],
    hypothesis: Annotated[Path, Argument(help="What was recognised.", metavar="HYPOTHESIS")],
    protocol: Protocol = None,
    split: Annotated[Split | None, Option(help="The rows to score, if the reference is a manifest.")] = None,
    as_json: AsJson = False,
    page: Page = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the word error rate of any system's output.

    Each file may be STM, CTM, a manifest, transcribe's JSON or CSV, or a sentence on each line.
    """
    page_output = claim_page(page, overwrite, [reference, hypothesis])
    report = signscribe.score(reference, hypothesis, protocol=protocol, split=split)
    raise typer.Exit(show_report(report, as_json, page_output))


app.command()(align)
app.command()(live)
app.command()(serve)


@app.command()
def extract(
    inputs: Annotated[list[str], Argument(help="Videos or frame folders.", metavar="INPUT")],
    out: Annotated[
        Path,
        Option(
            help="The folder that gets <stem>.pose for each input. "
            "If inputs share a stem, all keep their relative paths in it.",
            metavar="DIR",
        ),
    ],
    fps: Rate = None,
    person: Person = "auto",
    region: Region = None,
    resume: Annotated[bool, Option("--resume", help="Skip inputs whose file is already there.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write the landmarks of every frame to .pose files."""
    with launched() as team:
        sources = [Path(name) for name in inputs]
        results = extract_all(
            sources, out, fps=fps, person=person, region=region, resume=resume, overwrite=overwrite
        )
        status = deliver("Extracting", team.share(inputs), results, lambda _, file: print_line(file))
        team.meet()  # The launcher stops all the processes as soon as one ends with an error.
    raise typer.Exit(status)
