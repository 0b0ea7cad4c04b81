"""Aligned sentences, and the figures that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Sample, Sign, Transcript
from signscribe.corpus.manifest import Problem
from signscribe.formats.replacing import claim
from signscribe.formats.transcripts import ctm_lines
from signscribe.scoring import Errors, Pair, Protocol
lazy from signscribe.evaluation.page import write_page

RESAMPLES = 2000


@dataclass(frozen=True)
class Scored:
    """One sentence, as its protocol rewrote and aligned it."""

    id: str
    signer: str
    protocol: str
    pairs: list[Pair]
    errors: Errors
    hypothesis: tuple[str, ...] = ()
    """The glosses before the protocol rewrote them."""

    @classmethod
    def of(
        cls, id_: str, signer: str, protocol: Protocol, reference: Sequence[str], hypothesis: Sequence[str]
    ) -> Scored:
        try:
            pairs = protocol.align(reference, hypothesis)
        except SignscribeError as error:
            raise SignscribeError(f"{id_}: {error}") from error
        return cls(id_, signer, protocol.name, pairs, Errors.of(pairs), tuple(hypothesis))


@dataclass(frozen=True)
class Report:
    subject: str
    """What was scored, in words."""
    clips: list[Scored]
    unseen_glosses: dict[str, int] = field(default_factory=dict)
    """Reference glosses that the model does not know, with their counts. Each one is an error."""
    sentences: list[tuple[Sample, Transcript]] = field(default_factory=list)
    """Only from a model: each row, and what it was read as."""
    failures: list[Problem] = field(default_factory=list)
    """Rows whose media could not be read. All of their glosses count as deleted."""
    missing: list[str] = field(default_factory=list)
    """Ids that a file of hypotheses lacks. They count as empty."""
    unknown: list[str] = field(default_factory=list)
    """Its ids that no reference has. They do not count."""
    overlapping_rows: int = 0
    """Only from a model: the number of scored rows whose signing it was trained on, in whole or in part."""
    overlapping_ids: list[str] = field(default_factory=list)
    """The ids of those rows."""
    truncated_rows: list[Problem] = field(default_factory=list)
    """Rows whose span continues past the end of their recording. They are scored on all of their glosses."""
    unscored_rows: list[Problem] = field(default_factory=list)
    """Rows on which the machine failed, as for lack of memory. They are in no figure."""

    @cached_property
    def overall(self) -> Errors:
        return sum((clip.errors for clip in self.clips), Errors())

    @cached_property
    def signers(self) -> dict[str, Errors]:
        """Empty if no signers are named."""
        signers: dict[str, Errors] = defaultdict(Errors)
        for clip in self.clips:
            signers[clip.signer] += clip.errors
        return dict(sorted(signers.items())) if any(signers) else {}

    @property
    def protocol(self) -> str:
        return ", ".join(sorted({clip.protocol for clip in self.clips}))

    @property
    def wer(self) -> float | None:
        return self.overall.wer

    @property
    def accuracy(self) -> float | None:
        return self.overall.accuracy

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The middle 95% of the word error rates of test sets that are drawn from these sentences with
        replacement. None with fewer than two sentences that have words."""
        if sum(clip.errors.words > 0 for clip in self.clips) < 2:
            return None
        # Only how many of each kind are drawn matters, and there are few kinds however many sentences.
        kinds = Counter((clip.errors.total, clip.errors.words) for clip in self.clips)
        counts, size = np.array(sorted((*kind, count) for kind, count in kinds.items())), len(self.clips)
        drawn = np.random.default_rng(0).multinomial(size, counts[:, 2] / size, RESAMPLES)
        errors, words = (drawn @ counts[:, :2]).T
        low, high = np.percentile(100 * errors[words > 0] / words[words > 0], [2.5, 97.5])
        return float(low), float(high)

    def as_dict(self) -> dict[str, object]:
        def counts(errors: Errors) -> dict[str, object]:
            return {"wer": errors.wer, "accuracy": errors.accuracy, **asdict(errors)}

        return {
            **counts(self.overall),
            "interval": self.interval,
            "protocol": self.protocol,
            "sentences": len(self.clips),
            "signers": {signer: counts(errors) for signer, errors in self.signers.items()},
            "unseen_glosses": self.unseen_glosses,
            "failures": [{"row": problem.row, "error": problem.message} for problem in self.failures],
            "unscored_rows": [
                {"row": problem.row, "error": problem.message} for problem in self.unscored_rows
            ],
            "overlapping_rows": self.overlapping_rows,
            "overlapping_ids": self.overlapping_ids,
            "truncated_rows": [problem.row for problem in self.truncated_rows],
            "missing": self.missing,
            "unknown": self.unknown,
            "clips": [{"id": clip.id, **vars(clip.errors)} for clip in self.clips],
        }

    def write_ctm(self, out: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the hypotheses under the references' ids, as a corpus's own scorer takes them.

        A report from `score` has no sign times, so each gloss gets one second, in order.
        """
        output = claim(Path(out), overwrite)
        transcripts = [(sample.id, transcript) for sample, transcript in self.sentences] or [
            (clip.id, Transcript(tuple(Sign(gloss, i, i + 1, 1) for i, gloss in enumerate(clip.hypothesis))))
            for clip in self.clips
        ]
        transcripts.sort(key=lambda pair: pair[0])
        output.write_text("".join(ctm_lines(name, transcript) for name, transcript in transcripts))
        return output.path

    def write_page(self, out: str | PathLike[str], *, overwrite: bool = False) -> Path:
        """Write one self-contained page, as `out/index.html` or as `out` if that ends in `.html`."""
        return write_page(self, Path(out), overwrite)
