"""Where `transcribe` puts its results: all in one place, or in a file for each input."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from signscribe.cli.output import say
from signscribe.core.errors import SignscribeError
from signscribe.core.files import OutputConflictError, WriteError, numbered_suffixes
from signscribe.core.naming import name_recordings
from signscribe.core.types import Clip, Transcript
from signscribe.delivery.incremental import IncrementalFile
from signscribe.delivery.saving import DOCUMENTS, Format
from signscribe.formats.replacing import OutputFile, claim
from signscribe.formats.transcripts import HEADERS, as_lines, ctm_id, file_text
lazy from signscribe.formats.elan.reading import read_document

Write = Callable[[str, Transcript], None]


@contextmanager
def destination(
    format_: Format, out: str | None, inputs: list[str], others: list[Path | None], overwrite: bool
) -> Iterator[Write]:
    """Yield a function that writes one input's result. All that can be refused is refused before the work."""
    sources = (*map(Path, inputs), *filter(None, [*others, format_.add_to]))
    _check(format_, out, inputs)
    if format_.name == "ctm" and not format_.by_id:
        recording_ids = _get_ctm_ids(inputs)
        with destination(replace(format_, by_id=True), out, inputs, others, overwrite) as write_by_id:
            yield lambda name, transcript: write_by_id(recording_ids[name], transcript)
    elif out is None:
        header = iter([HEADERS.get(format_.name, "")])
        yield lambda name, found: print(
            next(header, "") + format_.text(name, found, Path()), end="", flush=True
        )
    elif format_.name in DOCUMENTS:
        paths = _paths(format_.name, out, inputs)
        outputs = {source: claim(path, overwrite, sources) for source, path in paths.items()}
        yield lambda source, transcript: _write_document(format_, source, transcript, outputs[source])
    else:
        if Path(out).is_dir():
            raise SignscribeError(
                f"{out} is a folder. In this format, --out names one file for all the results."
            )
        with _collect_results(format_, claim(Path(out), overwrite, sources)) as write:
            yield write


def _check(format_: Format, out: str | None, inputs: list[str]) -> None:
    if format_.add_to:
        if inputs[1:]:
            raise SignscribeError(
                "--add-to takes one input. To add to many ELAN files, give them as the inputs."
            )
        read_document(format_.add_to)
    if out is None and format_.name == "mp4":
        raise SignscribeError("A video needs a file. Name it with --out.")
    if out is None and format_.name in DOCUMENTS and inputs[1:]:
        raise SignscribeError(
            f"Each input needs its own .{format_.name} file. Name a folder for them with --out."
        )
    if format_.name == "ctm":
        recording_ids = _get_ctm_ids(inputs)
        _refuse_twins([(name, ctm_id(recording_ids[name])) for name in inputs])


def _get_ctm_ids(inputs: list[str]) -> dict[str, str]:
    """Return each input's id. `extract` turns PHOENIX-2014's `<id>/1` into `<id>/1.pose`, whose id stays."""
    paths = [Path(name) for name in inputs]
    if len(paths) > 1 and all(path.name == "1.pose" for path in paths):
        paths = [path.absolute().with_suffix("") for path in paths]
    return {name: Clip(path).name for name, path in zip(inputs, paths, strict=True)}


def _refuse_twins(names: list[tuple[str, str]]) -> None:
    firsts: dict[str, int] = {}
    for index, (source, name) in enumerate(names):
        if (first := firsts.setdefault(name.casefold(), index)) != index:
            raise SignscribeError(
                f"{names[first][0]} and {source} would both be called {name}. Transcribe them apart."
            )


def _paths(suffix: str, out: str, inputs: list[str]) -> dict[str, Path]:
    if Path(out).suffix and not (inputs[1:] or out.endswith(("/", os.sep)) or Path(out).is_dir()):
        return {inputs[0]: Path(out)}
    if out.lower().endswith(f".{suffix}") and not Path(out).is_dir():
        raise SignscribeError(f"{out}: each input needs its own .{suffix} file. Name a folder for them.")
    paths = {}
    names = name_recordings([Path(source) for source in inputs], lambda path: Clip(path).name)
    for source, name in zip(inputs, names, strict=True):
        if isinstance(name, SignscribeError):
            raise name
        paths[source] = Path(out, f"{name}.{suffix}")
    return paths


def _write_document(format_: Format, source: str, transcript: Transcript, output: OutputFile) -> None:
    """Write one input's file. If that fails, print its signs, so that the work is not lost."""
    try:
        format_.write(source, transcript, output)
    except OutputConflictError:
        raise
    except Exception:
        print(as_lines(source, transcript), end="", flush=True)
        raise


@contextmanager
def _collect_results(format_: Format, output: OutputFile) -> Iterator[Write]:
    """Yield a function that adds a result to `FILE.unfinished`, and write `output` when the block ends."""
    out = output.path
    paths = (out.with_name(f"{out.name}.unfinished{number}") for number in numbered_suffixes())
    journal_path = next(path for path in paths if not os.path.lexists(path))
    journal = IncrementalFile(OutputFile(journal_path, overwrite=False), partial(file_text, format_.name))

    def add_result(source: str, transcript: Transcript) -> None:
        with suppress(WriteError):  # The result stays in `journal.parts`.
            journal.append(format_.text(source, transcript, out.parent))

    try:
        yield add_result
        if journal.parts:
            output.write_text(file_text(format_.name, journal.parts))
    except OutputConflictError:
        journal.remove()
        raise
    except BaseException:
        _keep_unfinished_results(format_, journal)
        raise
    journal.remove()


def _keep_unfinished_results(format_: Format, journal: IncrementalFile) -> None:
    if not any(journal.parts):
        return
    try:
        journal.flush()
    except WriteError:
        print(HEADERS.get(format_.name, ""), *journal.parts, sep="", end="", flush=True)
        say(f"The finished results ({len(journal.parts)}) could not be saved, and are on standard output.")
    else:
        say(f"The finished results ({len(journal.parts)}) are in {journal.path}.")
