"""Times the known sentences of a manifest or an ELAN file, and doubts those that do not fit their video."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

from signscribe.core.errors import SignscribeError, convert_error
from signscribe.core.progress import progress
from signscribe.core.types import Clip, Features, Person, Sample, Transcript, split_glosses
from signscribe.corpus.manifest import read_manifest, refuse
from signscribe.corpus.suspicions import mistaken_signers
from signscribe.corpus.truncation import describe_truncation
from signscribe.features.cache import CachedClip
from signscribe.features.spans import each_span
from signscribe.formats.elan.writing import as_eaf
from signscribe.formats.replacing import OutputFile
from signscribe.recognizer import Recognizer, load
lazy from signscribe.corpus.importing.elan import elan


class Aligned(NamedTuple):
    sample: Sample
    transcript: Transcript
    """Its `note` says why the sentence is doubted, or, if there are no signs, why it could not be timed."""


def align(
    model: Recognizer | str | PathLike[str],
    corpus: str | PathLike[str],
    *,
    sentence_tier: str | Sequence[str] = (),
    video: str | Sequence[str] = (),
    person: str | Sequence[str] = (),
) -> list[Aligned]:
    """Every row of a manifest, or every annotation on an ELAN file's tiers of glossed sentences.

    The options are for an ELAN file, and mean what they do in `prepare`.
    """
    loaded, path = model if isinstance(model, Recognizer) else load(model), Path(corpus)
    options = [[one] if isinstance(one, str) else one for one in (sentence_tier, video, person)]
    if path.suffix.lower() != ".eaf" and any(options):
        raise SignscribeError(f"{path}: --sentence-tier, --video and --person do not go with a manifest")
    samples = _elan_sentences(path, *options) if path.suffix.lower() == ".eaf" else _rows(path)

    def measure(index: int, clip: Clip) -> Features:
        loaded.labels_of(samples[index].glosses)
        return CachedClip.of(clip, loaded.extractor).features()

    found = {}
    with progress("Aligning", len(samples)) as advance:
        for index, features in each_span(measure, [sample.clip for sample in samples], advance):
            try:
                if isinstance(features, SignscribeError):
                    raise features
                if cause := describe_truncation(samples[index], features):
                    raise SignscribeError(cause)
                found[index] = loaded.timed(features, loaded.labels_of(samples[index].glosses))
            except Exception as error:
                found[index] = Transcript((), str(convert_error(error, samples[index].clip.path)))
    return [Aligned(one, loaded.about(one.clip, found[index])) for index, one in enumerate(samples)]


def _rows(path: Path) -> list[Sample]:
    manifest = read_manifest(path)
    refuse(path, manifest.problems)
    if not manifest.samples:
        raise SignscribeError(f"{path}: it has no rows")
    return manifest.samples


def _elan_sentences(
    path: Path, tiers: Sequence[str], video: Sequence[str], person: Sequence[str]
) -> list[Sample]:
    if not tiers:
        raise SignscribeError(f"{path}: name the tier that holds its sentences' glosses with --sentence-tier")
    samples = []
    for entry in elan(path.resolve(), sentence_tier=tiers, video=video, person=person).entries:
        if entry.missing:
            raise SignscribeError(entry.missing)
        assert entry.start is not None and entry.end is not None
        clip = Clip(entry.path, entry.start, entry.end, person=cast(Person, entry.person or "auto"))
        samples.append(Sample(entry.id, clip, split_glosses(" ".join(entry.glosses)), entry.signer))
    if any(mistaken_signers(samples)):
        raise SignscribeError(
            f"{path}: two signers sign at once in one video. Say where each is, with --person SIGNER=left."
        )
    return samples


def save_tiers(aligned: Sequence[Aligned], original: Path, out: Path) -> None:
    """Write a copy of the ELAN file with a tier of glosses, and one of confidence, for each signer."""
    signers = defaultdict(list)
    for sample, transcript in aligned:
        signers[sample.signer].append(transcript)
    joined = [
        (replace(own[0], signs=tuple(sign for one in own for sign in one)), own[0].clip.path, signer)
        for signer, own in signers.items()
        if own[0].clip
    ]
    OutputFile(out, overwrite=False).write_text(as_eaf(joined, out.parent, original))
