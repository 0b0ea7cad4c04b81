"""Scores a recogniser on the rows of a manifest."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from signscribe.core.errors import ProcessingError, SignscribeError, convert_error
from signscribe.core.progress import progress
from signscribe.core.team import Team, team
from signscribe.core.types import Clip, Features, Sample, Transcript
from signscribe.corpus.manifest import Problem, read_manifest, refuse, require_split
from signscribe.corpus.truncation import describe_truncation
from signscribe.evaluation.overlap import find_overlapping_samples
from signscribe.evaluation.report import Report, Scored
from signscribe.features.cache import CachedClip
from signscribe.features.spans import each_span
from signscribe.formats.text import as_text
from signscribe.recognizer import Recognizer, load
from signscribe.scoring import PROTOCOLS, protocol_named


def evaluate(
    model: Recognizer | str | PathLike[str],
    corpus: str | PathLike[str],
    split: str = "test",
    *,
    protocol: str | None = None,
) -> Report:
    """Score a model, or a model folder, on one split of a manifest. `protocol` replaces the manifest's."""
    loaded = model if isinstance(model, Recognizer) else load(model)
    manifest = read_manifest(Path(corpus), (require_split(split),))
    refuse(manifest.path, manifest.problems)
    if not (samples := manifest.samples):
        raise SignscribeError(
            f"{corpus}: it has no {split} rows. Rows with no split count as train; choose one with --split."
        )
    if protocol:
        samples = [replace(sample, protocol=protocol_named(protocol).name) for sample in samples]

    # By sample index, for this process's share: the content digest, and any truncation.
    inspected: dict[int, tuple[str, str]] = {}

    def measure(index: int, clip: Clip) -> Features:
        cached = CachedClip.of(clip, loaded.extractor)
        features = cached.features()
        clip.warn_of_damage()
        inspected[index] = cached.content, describe_truncation(samples[index], features)
        return features

    with progress("Evaluating", len(team().share(samples))) as advance:
        report = assess(loaded, samples, measure, advance, allow_unscored=True)
    digests, truncated_rows = [], []
    for index, (digest, cause) in sorted(item for own in team().gathered(inspected) for item in own.items()):
        sample = samples[index]
        digests.append((sample, digest))
        if cause:
            truncated_rows.append(Problem(sample.row, f"{sample.clip.path.name}: {cause}", fatal=False))
    for problem in truncated_rows if team().leads else ():
        logging.getLogger(__name__).warning("%s. All of the row's glosses are scored.", problem)
    overlapping = find_overlapping_samples(digests, loaded.training_record, manifest.path, loaded.extractor)
    return replace(
        report,
        subject=f"The {split} rows of {as_text(manifest.path.name)}",
        overlapping_rows=len(overlapping),
        overlapping_ids=[sample.id for sample in overlapping],
        truncated_rows=truncated_rows,
    )


def assess(
    model: Recognizer,
    samples: Sequence[Sample],
    measure: Callable[[int, Clip], Features],
    advance: Callable[[], None] = lambda: None,
    among: Team | None = None,
    allow_unscored: bool = False,
) -> Report:
    """Score a model on samples. `measure` takes a sample's index and clip.

    The work is shared `among` a team's processes: by default, all that were launched.

    Raises:
        ProcessingError: The machine failed on a sample. With `allow_unscored`, such a sample is only left
            out of the score and listed in `unscored_rows`, unless the machine failed on all of them.
    """
    among = among or team()
    found, failures, unscored_rows = {}, [], []
    for index, features in each_span(measure, [sample.clip for sample in samples], advance, among):
        result = _recognize_or_get_error(model, features, samples[index].clip)
        if isinstance(result, ProcessingError):
            if not allow_unscored:
                raise result
            unscored_rows.append(Problem(samples[index].row, str(result)))
        elif isinstance(result, SignscribeError):
            failures.append(Problem(samples[index].row, str(result)))
            found[index] = Transcript((), str(result))
        else:
            found[index] = result
    shares = among.gathered((found, failures, unscored_rows))
    found = {index: transcript for share, _, _ in shares for index, transcript in share.items()}
    failures = [problem for _, share, _ in shares for problem in share]
    unscored_rows = sorted(problem for _, _, share in shares for problem in share)
    if unscored_rows and not found:
        raise ProcessingError(f"No row could be scored. {unscored_rows[0].message}")
    sentences = [(samples[index], model.about(samples[index].clip, found[index])) for index in sorted(found)]
    clips = [
        Scored.of(sample.id, sample.signer, PROTOCOLS[sample.protocol], sample.glosses, transcript.glosses)
        for sample, transcript in sentences
    ]
    known = {
        name: PROTOCOLS[name].scored_as(model.vocabulary.glosses) for name in {c.protocol for c in clips}
    }
    unseen = Counter(
        gloss for clip in clips for gloss, _ in clip.pairs if gloss and gloss not in known[clip.protocol]
    )
    return Report(
        "", clips, dict(unseen.most_common()), sentences, sorted(failures), unscored_rows=unscored_rows
    )


def _recognize_or_get_error(
    model: Recognizer, features: Features | SignscribeError, clip: Clip
) -> Transcript | SignscribeError:
    if isinstance(features, SignscribeError):
        return features
    try:
        return model.recognize(features)
    except Exception as error:
        if isinstance(converted := convert_error(error, clip.path), ProcessingError):
            return converted
        raise  # The model itself is unusable.
