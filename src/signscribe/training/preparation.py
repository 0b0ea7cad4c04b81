"""Checks a corpus and measures its clips. `check` and `train` share this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from signscribe.core.errors import ProcessingError, SignscribeError, some
from signscribe.core.parallel import each
from signscribe.core.progress import progress
from signscribe.core.types import Clip, Features, Sample
from signscribe.corpus.manifest import SPLITS, Manifest, Problem, read_manifest, refuse
from signscribe.corpus.suspicions import (
    find_ambiguous_persons,
    leaks,
    lookalike_glosses,
    mistaken_signers,
    unseen_glosses,
)
from signscribe.corpus.truncation import describe_truncation
from signscribe.features.cache import CachedClip, Extractor
from signscribe.features.kinds import ArrayFeatures, FeatureKind, LandmarkFeatures
from signscribe.features.pictures.kinds import ClipFeatures, PictureFeatures, PictureKind
from signscribe.features.resampling import frame_count
from signscribe.features.spans import each_span, share_out
from signscribe.media import read_frames
from signscribe.networks import require_torch
from signscribe.recognizer import Recognizer
from signscribe.training.recipe import Overrides, Recipe, load_recipe
lazy from signscribe.training.lshan.encoding import ClipEncoding
lazy from signscribe.training.pictures import BackboneEncoding

if TYPE_CHECKING:
    from signscribe.training.encoding import Encoding

LONGEST_ROW = 300
"""Seconds. CTC's memory grows with frames times glosses."""
MOST_PICTURES = 1000
"""In a row that a backbone is trained on. Its memory grows with them."""


class Example(NamedTuple):
    sample: Sample
    cached: CachedClip

    def read_by(self, model: Recognizer, clip: Clip | None = None) -> Features:
        """`clip` is its own, as `each_span` gives it."""
        return changed(self.cached, extractor=model.extractor, clip=clip or self.cached.clip).features()


@dataclass
class Corpus:
    features: FeatureKind
    """The recipe's, fitted to what the training rows hold."""
    encoding: Encoding | None = None
    """For features of whole pictures."""
    examples: list[Example] = field(default_factory=list)
    """The rows that can be used."""
    warnings: list[Problem] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    """How long each training row is."""
    spellings: dict[str, str] = field(default_factory=dict)
    pretraining_samples: list[tuple[Sample, str]] = field(default_factory=list)
    """The rows of `pretrain.corpus`, each with its content digest."""

    def split(self, name: str) -> list[Example]:
        return [example for example in self.examples if example.sample.split == name]

    def summary(self) -> str:
        counts = ", ".join(f"{len(self.split(name))} {name}" for name in SPLITS if self.split(name))
        glosses = {gloss for example in self.split("train") for gloss in example.sample.glosses}
        signers = {example.sample.signer.casefold() for example in self.examples}
        named_count = len(signers - {""})
        signer_count = f"{named_count} or more" if named_count and "" in signers else named_count
        return f"rows: {counts}; glosses: {len(glosses)}; signers: {signer_count or 'not named'}"


def check(
    corpus: str | PathLike[str], *, recipe: str | PathLike[str] = "default", settings: Overrides = ()
) -> Corpus:
    """Check every row as `train` does, which also fills the feature cache.

    Raises one error that lists every problem, if any would stop training. Lesser ones are in `warnings`.
    """
    return prepare(read_manifest(Path(corpus)), load_recipe(recipe, settings))


def prepare(
    manifest: Manifest,
    recipe: Recipe,
    device: str = "auto",
    encoding: Encoding | None = None,
    learned: Sequence[str] = (),
) -> Corpus:
    """`encoding` is that of an earlier call, for a recipe whose stages change what measures the clips.

    With the glosses that a model has `learned`, the recipe's features are that model's, and stay as they are.
    """
    samples, problems = manifest.samples, [*manifest.problems, *mistaken_signers(manifest.samples)]
    if encoding:
        corpus = Corpus(encoding.kind, encoding)
    else:
        corpus = Corpus(recipe.features) if learned else _begin(samples, recipe, device)
    kind, extractor, inspector = corpus.features, *_measurers(corpus)
    # Once the corpus is sure to be refused, decoding finds the remaining problems far sooner than tracking.
    doomed = any(problem.fatal for problem in problems)

    seconds: dict[int, float] = {}

    def inspect(index: int, clip: Clip) -> tuple[Example | None, Problem | None, list[Problem]]:
        sample = samples[index]
        if doomed and sample.clip.holds == "pictures":
            frames = [(frame.time, frame.end) for frame in read_frames(clip)]
            return None, _length_problem(sample, frames[-1][1] - frames[0][0], kind, recipe), []
        cached = CachedClip.of(clip, extractor)
        features = changed(cached, extractor=inspector).features()
        problem = _length_problem(sample, features.duration, kind, recipe)
        # A still clip is short only because its stillness was cut.
        if sample.glosses and (corpus.encoding or not problem) and (cause := kind.absence(features)):
            problem = _unlearnable(sample, cause)
        seconds[sample.row] = float(features.duration)
        if not (problem and problem.fatal) and (cause := describe_truncation(sample, features)):
            problem = _unlearnable(sample, cause)
        lesser = (
            [Problem(sample.row, f"{clip.path}: {clip.damage_note()}", fatal=False)] if clip.damage else []
        )
        return Example(sample, changed(cached, clip=sample.clip)), problem, lesser

    clips = [sample.clip for sample in samples]
    if inspector.identity() and not doomed:
        share_out("Measuring clips", inspect, clips)
    machine_failures: list[str] = []
    with progress("Reading clips", len(samples)) as advance:
        for index, result in each_span(inspect, clips, advance):
            sample = samples[index]
            if isinstance(result, ProcessingError):  # The row is not at fault, and the others are still read.
                machine_failures.append(str(result))
                continue
            if isinstance(result, SignscribeError):
                problems.append(Problem(sample.row, str(result)))
                doomed = True
                continue
            example, problem, lesser = result
            problems += [problem] if problem else []
            problems += lesser
            if example and not (problem and sample.split == "train"):
                corpus.examples.append(example)

    if machine_failures:
        lines = [f"The machine could not process {len(machine_failures)} of {len(samples)} rows:"]
        lines += [f"  {message}" for message in dict.fromkeys(machine_failures)]
        lines += [f"In {manifest.path}, {problem}" for problem in sorted(problems) if problem.fatal]
        raise ProcessingError("\n".join(lines))
    corpus.examples.sort(key=lambda example: example.sample.row)
    contents = [(sample, cached.content) for sample, cached in corpus.examples]
    problems += [*unseen_glosses(samples, learned), *lookalike_glosses(samples, learned), *leaks(contents)]
    problems += find_ambiguous_persons(samples)
    if corpus.encoding and corpus.encoding.signs:
        signs = [(one, CachedClip.of(one.clip, extractor).content) for one in corpus.encoding.signs.samples]
        corpus.pretraining_samples = signs
        problems += leaks(
            [*signs, *(pair for pair in contents if pair[0].split != "train")], "pretrain.corpus's"
        )
    if not doomed:
        problems += _lost_glosses(samples, corpus, learned)
    if not doomed and not corpus.split("train"):
        problems.append(Problem(0, "there are no rows to train on"))
    refuse(manifest.path, problems)
    corpus.warnings, corpus.spellings = sorted(problems), manifest.spellings
    corpus.seconds = [seconds[example.sample.row] for example in corpus.split("train")]
    if isinstance(kind, LandmarkFeatures) and not learned:
        corpus.features = kind.fitted(example.cached.features().values for example in corpus.split("train"))
    return corpus


def _begin(samples: list[Sample], recipe: Recipe, device: str) -> Corpus:
    """An empty corpus, with the features that its clips will be measured for."""
    if not isinstance(recipe.features, PictureKind):
        return Corpus(_kind_for(samples, recipe.features))
    require_torch("A recipe that reads pictures", "timm")
    clips = [sample.clip for sample in samples if sample.split == "train"]
    encoding = (
        ClipEncoding(recipe.features, recipe, clips)
        if isinstance(recipe.features, ClipFeatures)
        else BackboneEncoding(recipe.features, recipe.pretrained, clips, device)
    )
    return Corpus(encoding.kind, encoding)


def _measurers(corpus: Corpus) -> tuple[Extractor, Extractor]:
    """What measures its clips for training, and what does so for checking them."""
    if corpus.encoding:
        return corpus.encoding.extractor, corpus.encoding.inspector
    assert not isinstance(corpus.features, PictureKind)
    return corpus.features, corpus.features


def _kind_for(
    samples: list[Sample], kind: LandmarkFeatures | ArrayFeatures
) -> LandmarkFeatures | ArrayFeatures:
    """A corpus of `.npy` files brings its own features, of the size of the first."""
    arrays = [sample.clip for sample in samples if sample.clip.holds == ".npy"]
    if len(arrays) * 2 <= len(samples):
        return kind
    unsized = ArrayFeatures(kind.rate)
    sizes = each(lambda clip: unsized.measure(clip).values.shape[1], arrays)
    return replace(unsized, size=next((size for size in sizes if isinstance(size, int)), 0))


def _lost_glosses(samples: list[Sample], corpus: Corpus, learned: Sequence[str]) -> Iterator[Problem]:
    kept = {*learned, *(gloss for example in corpus.split("train") for gloss in example.sample.glosses)}
    for sample in samples:
        if sample.split == "train" and (lost := sorted(set(sample.glosses) - kept)):
            kept.update(lost)
            yield Problem(sample.row, f"without it, the model will not know {some(lost)}", fatal=False)


def _unlearnable(sample: Sample, cause: str) -> Problem:
    outcome = "It is left out of training." if sample.split == "train" else "Expect errors on it."
    return Problem(sample.row, f"{sample.clip.path}: {cause}. {outcome}", fatal=False)


def _length_problem(sample: Sample, seconds: float, kind: FeatureKind, recipe: Recipe) -> Problem | None:
    longest = (
        min(LONGEST_ROW, MOST_PICTURES / kind.rate)
        if isinstance(kind, PictureFeatures | ClipFeatures)
        else LONGEST_ROW
    )
    if seconds > longest and sample.split == "train":
        return Problem(
            sample.row,
            f"{sample.clip.path}: {seconds:.0f} s is past the limit of {longest:.0f} s for a training row. "
            "Give each sentence a row, with start and end.",
        )
    if frame_count(seconds, kind.vector_rate) < recipe.fewest_frames(sample.glosses):
        glosses = f"{len(sample.glosses)} glosses" if sample.glosses[1:] else "gloss"
        return _unlearnable(sample, f"{seconds:.2f} s is too short for its {glosses}")
    return None
