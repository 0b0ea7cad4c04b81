"""Results to standard output, and messages to standard error."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from signscribe.core.errors import SignscribeError, convert_error
lazy from signscribe.core.progress import console, progress
lazy from signscribe.evaluation.page import page_path
lazy from signscribe.evaluation.report import Report
lazy from signscribe.formats.replacing import OutputFile, claim


def say(message: str) -> None:
    console().print(message)


def print_line(text: object) -> None:
    """In one write, so that the lines of several processes do not run into each other."""
    print(f"{text}\n", end="", flush=True)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def deliver[Result](
    title: str,
    names: Sequence[str],
    results: Iterable[Result | SignscribeError],
    take: Callable[[str, Result], None],
) -> int:
    """Hand over each input's result and report each failure. Returns the exit status."""
    failed = 0
    with progress(title, len(names)) as advance:
        for name, result in zip(names, results, strict=True):
            try:
                if isinstance(result, SignscribeError):
                    raise result
                take(name, result)
            except BrokenPipeError:
                raise
            except Exception as error:
                failed += 1
                say(f"Error: {convert_error(error, name)}")
            advance()
    if failed and len(names) > 1:
        say(f"{failed} of {len(names)} inputs failed.")
    return int(failed > 0)


def claim_page(page: Path | None, overwrite: bool, sources: list[Path]) -> OutputFile | None:
    return claim(page_path(page), overwrite, sources) if page else None


def show_report(report: Report, as_json: bool, page: OutputFile | None, ctm: OutputFile | None = None) -> int:
    """Print `report`, and write each of its files even if another fails. Returns the exit status."""
    status = 0
    try:
        print(json.dumps(report.as_dict(), ensure_ascii=False) if as_json else report_text(report))
    finally:
        for output, write in ((page, report.write_page), (ctm, report.write_ctm)):
            if output:
                status |= _write_report_file(output, write)
    return status


def _write_report_file(output: OutputFile, write: Callable[[Path], object]) -> int:
    try:
        with output.stage() as scratch:
            write(scratch)
    except SignscribeError as error:
        say(f"Error: {error}")
        return 1
    say(f"Wrote {output.path}")
    return 0


def report_text(report: Report) -> str:
    lines = [f"{'WER %':>6} {'words':>7} {'subst.':>7} {'del.':>7} {'ins.':>7}"]
    signers = [(f"signer {signer or '(not named)'}", errors) for signer, errors in report.signers.items()]
    for name, errors in [*signers, ("overall", report.overall)]:
        wer = "n/a" if errors.wer is None else f"{errors.wer:.2f}"
        counts = (errors.words, errors.substitutions, errors.deletions, errors.insertions)
        lines.append(f"{wer:>6} {' '.join(f'{count:7}' for count in counts)}  {name}")
    if report.accuracy is not None:
        lines.append(f"Accuracy (1 - errors / words): {report.accuracy:.3f}")
    if report.unscored_rows:
        lines.append(f"Incomplete. Rows that the machine could not process: {len(report.unscored_rows)}")
    if report.overlapping_rows:
        lines.append(
            f"Rows that the model was trained on: {report.overlapping_rows} of {len(report.clips)}. "
            "The score overstates its accuracy on new signing."
        )
    if report.protocol != "plain":
        lines.append(f"Protocol: {report.protocol}")
    if report.unseen_glosses:
        listed = ", ".join(f"{gloss} ({count})" for gloss, count in report.unseen_glosses.items())
        lines.append(f"Not in the model's vocabulary, and counted as errors: {listed}")
    return "\n".join(lines)
