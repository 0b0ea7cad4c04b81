"""The demo: draw a corpus, train on its videos, and transcribe a signer that the model has not seen."""

import csv
import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import cv2

from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic, numbered_suffixes
from signscribe.core.parallel import each
from signscribe.core.progress import progress
from signscribe.core.types import Pixels, Sign, Transcript
from signscribe.demo.drawing import pictures
from signscribe.demo.motion import SIDE, SIGNERS, Performance, perform
from signscribe.demo.signs import SIGNS
from signscribe.evaluation.model import evaluate
from signscribe.evaluation.report import Report
from signscribe.media import write_video
from signscribe.networks import require_torch
from signscribe.training import train

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    folder: Path
    video: Path
    truth: tuple[Sign, ...]
    transcript: Transcript
    report: Report

    def text(self) -> str:
        def cell(sign: Sign | None) -> str:
            return f"{sign.gloss:5} {sign.start:5.2f} to {sign.end:4.2f} s" if sign else " " * 21

        rows = [
            f"  {cell(true)}     {cell(found)}  {f'{found.confidence:.2f}' if found else ''}"
            for true, found in zip_longest(self.truth, self.transcript)
        ]
        return "\n".join(
            [
                "\nA new sentence, by a signer that the model has not seen:\n",
                f"  {'Signed':26}{'Recognised':23}Confidence",
                *rows,
                f"\nWord error rate on their {len(self.report.sentences)} sentences: {self.report.wer:.1f}%",
                "The signer is drawn, and the signs are invented: they belong to no sign language.",
                f"\nWatch:     {self.folder / 'captioned.mp4'}",
                f"Try next:  signscribe transcribe {self.folder / 'model'} {self.video}",
            ]
        )


def run_demo(out: Path, device: str = "auto", sentences: int = 20) -> Outcome:
    """Work in `out`, or in `out-2` and so on if it is in use. Each signer signs `sentences` sentences."""
    require_torch("The demo")
    names = (Path(f"{out.resolve()}{number}") if number else out for number in numbered_suffixes())
    folder = next(name for name in names if not name.exists() or (name.is_dir() and not any(name.iterdir())))
    _log.info("Drawing a cartoon signer who uses %d invented signs, in %s", len(SIGNS), folder)
    performances = draw_corpus(folder, sentences)
    _log.info("Finding the hands, body and face in the videos")
    model = train(folder / "corpus.csv", folder / "model", device=device)
    video, performance = list(performances.items())[-1]
    transcript = model.transcribe(video)
    write_video(folder / "captioned.mp4", _captioned(performance, transcript), performance.rate)
    return Outcome(folder, video, performance.signs, transcript, evaluate(model, folder / "corpus.csv"))


def draw_corpus(folder: Path, sentences: int) -> dict[Path, Performance]:
    """Write videos and `corpus.csv`. No sentence occurs twice, and the last signer's are the test rows."""
    rng, used = random.Random(0), set[tuple[str, ...]]()
    rows, performances = [("path", "glosses", "signer", "split")], {}
    for name, signer in SIGNERS.items():
        for number in range(sentences):
            while (glosses := tuple(rng.choices(list(SIGNS), k=rng.randint(3, 5)))) in used:
                pass
            used.add(glosses)
            path = f"videos/{name}-{number:02}.mp4"
            rows.append((path, " ".join(glosses), name, "test" if name == list(SIGNERS)[-1] else "train"))
            performances[folder / path] = perform(glosses, signer, seed=len(rows))

    def film(path: Path) -> None:
        write_video(path, pictures(performances[path]), performances[path].rate)

    with progress("Drawing", len(performances)) as advance:
        for failure in each(film, performances):
            if isinstance(failure, SignscribeError):
                raise failure
            advance()
    with atomic(folder / "corpus.csv") as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return performances


def _captioned(performance: Performance, transcript: Transcript) -> Iterator[Pixels]:
    for index, picture in enumerate(pictures(performance)):
        time = index / performance.rate
        picture[-64:] //= 4
        for line, (title, signs) in enumerate(
            (("Signed:", performance.signs), ("Recognised:", transcript.signs))
        ):
            gloss = next((sign.gloss for sign in signs if sign.start <= time < sign.end), "")
            for x, text in ((16, title), (180, gloss)):
                place = x, SIDE - 38 + 27 * line
                cv2.putText(
                    picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 1, cv2.LINE_AA
                )
        cv2.putText(
            picture, "Invented signs", (12, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (30, 30, 30), 1, cv2.LINE_AA
        )
        yield picture
