"""Scores a saved model on its own training rows, to detect a run that has learned nothing."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from msgspec import Struct

from signscribe.core.progress import progress
from signscribe.core.team import ALONE
from signscribe.core.types import Clip, Features, Sample
from signscribe.evaluation.model import assess
from signscribe.features.cache import CachedClip
from signscribe.recognizer import load
from signscribe.scoring import PROTOCOLS, Errors
from signscribe.training.job import Job, select_evenly

MAX_SCORED_ROWS = 200
_BASELINE_SENTENCE_COUNT = 10
_BASELINE_FRACTION = 0.9
"""A model must make less than this fraction of the baseline's errors."""
_MIN_WER_FOR_MARGIN = 50.0
"""Below this WER, any improvement on the baseline passes."""
_MIN_FAILING_WER = 20.0
"""A lower WER always passes: in a corpus that is mostly one sentence, the baseline is hard to beat."""


class TrainingScore(Struct, frozen=True):
    """The saved model's errors on a sample of its training rows."""

    wer: float
    baseline_wer: float
    """The lowest WER of a constant transcript, which ignores the input."""
    clips: int
    glosses: int
    total_clips: int
    """The number of rows that the model was trained on."""

    @property
    def has_learned(self) -> bool:
        fraction = _BASELINE_FRACTION if self.wer >= _MIN_WER_FOR_MARGIN else 1
        return self.wer < max(_MIN_FAILING_WER, fraction * self.baseline_wer)

    def describe_rows(self) -> str:
        if self.clips < self.total_clips:
            return f"an even sample of {self.clips} of its {self.total_clips} training clips"
        return f"its {self.clips} training clip{'s' if self.clips > 1 else ''}"


def score_saved_model(model_directory: Path, job: Job, device: torch.device) -> TrainingScore | None:
    """Load the model as a user does, and score it. Returns None if no row with a gloss can be read.

    The exported graphs are run, except that a picture model that was trained on a GPU is read there.
    """
    model = load(model_directory, device.type if job.encoding else "cpu")
    examples = select_evenly(sorted(job.all_examples, key=lambda one: one.sample.row), MAX_SCORED_ROWS)
    samples = [example.sample for example in examples]

    def extract_features(index: int, clip: Clip) -> Features:
        if job.encoding:  # The example's cache key does not cover the saved encoder's weights.
            return CachedClip.of(clip, model.extractor).features()
        return examples[index].cached.features()

    with progress("Scoring the saved model", len(samples)) as advance:
        report = assess(model, samples, extract_features, advance, ALONE)
    # A recording that became unreadable during the run says nothing about the model.
    for failure in report.failures:
        logging.getLogger(__name__).warning("The saved model is not scored on %s", failure)
    failed_rows = {failure.row for failure in report.failures}
    indices = [index for index, sample in enumerate(samples) if sample.row not in failed_rows]
    errors = sum((report.clips[index].errors for index in indices), Errors())
    if errors.wer is None:
        return None
    baseline_wer = compute_baseline_wer([samples[index] for index in indices])
    return TrainingScore(errors.wer, baseline_wer, len(indices), errors.words, len(job.all_examples))


def compute_baseline_wer(samples: Sequence[Sample]) -> float:
    """Return the lowest WER from giving every sample one transcript: no gloss, or a frequent sentence."""
    sentence_counts = Counter(sample.glosses for sample in samples)
    transcripts = [(), *(glosses for glosses, _ in sentence_counts.most_common(_BASELINE_SENTENCE_COUNT))]

    def compute_wer(transcript: Sequence[str]) -> float:
        pairs = [pair for one in samples for pair in PROTOCOLS[one.protocol].align(one.glosses, transcript)]
        return Errors.of(pairs).wer or 0.0

    return min(map(compute_wer, transcripts))
