"""Finds the rows of a manifest that a model was trained on."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Clip, Sample
from signscribe.corpus.manifest import read_manifest
from signscribe.corpus.overlap import TrainedSpans
from signscribe.features.cache import CachedClip, Extractor
from signscribe.media import frame_files


def find_overlapping_samples(
    samples: Sequence[tuple[Sample, str]],
    training_record: Mapping[str, object],
    manifest_path: Path,
    extractor: Extractor,
) -> list[Sample]:
    """Return the samples that show signing that a model was trained on.

    Args:
        samples: Each sample with its recording's content digest.
        training_record: The model's `training` record.
        manifest_path: Its train rows count as trained on if `training_record` has no complete list of spans.
        extractor: The model's extractor. Nothing is extracted.
    """
    trained = TrainedSpans.from_record(training_record)
    if not trained.is_complete:
        train_samples = read_manifest(manifest_path, ("train",)).samples
        copies = digest_possible_copies(train_samples, (sample.clip for sample, _ in samples), extractor)
        trained.add_clips((sample.clip, digest) for sample, digest in copies)
    return [sample for sample, digest in samples if trained.overlaps(sample.clip, digest)]


def digest_possible_copies(
    samples: Iterable[Sample], originals: Iterable[Clip], extractor: Extractor
) -> list[tuple[Sample, str]]:
    """Return (sample, content digest) for the samples whose recording has the size of one of `originals`.

    No other recording can be a copy, so none is read. Unreadable recordings are skipped.
    """
    sizes = set(map(_get_first_file_size, {clip.path for clip in originals}))
    copies = []
    for sample in samples:
        if _get_first_file_size(sample.clip.path) in sizes:
            with suppress(SignscribeError):
                copies.append((sample, CachedClip.of(sample.clip, extractor).content))
    return copies


def _get_first_file_size(path: Path) -> int | None:
    """Return the size in bytes of a file, or of a directory's first frame. None if it is unreadable."""
    try:
        return (frame_files(path)[0] if path.is_dir() else path).stat().st_size
    except OSError, IndexError, SignscribeError:
        return None
