"""What every recogniser does, whichever way it searches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from signscribe.core.errors import SignscribeError, some
from signscribe.core.parallel import each
from signscribe.core.region import RegionSpec, parse_region
from signscribe.core.types import (
    BLANK,
    Clip,
    Features,
    Floats,
    Integers,
    Person,
    Sign,
    Timing,
    Transcript,
    Vocabulary,
    split_glosses,
)
from signscribe.features.cache import Extractor
from signscribe.features.kinds import FeatureKind, LandmarkFeatures
from signscribe.features.landmarks.diagnosis import explain_no_signs
from signscribe.features.resampling import frame_count, in_seconds
lazy from signscribe.formats.elan.media import only_video
lazy from signscribe.recognizer.stream import Stream

Runner = Callable[..., dict[str, Floats]]
"""Takes a graph's inputs and gives its named outputs. A network's input is (1, frames, ...)."""


_MISFIT = 8.0
"""Nats. A sentence that is this much less likely than the model's own reading is doubted."""
_UNSEEN = 0.005
"""So is one with a gloss of less confidence. Even a good model charges only about 7 nats for an extra one."""
_SURE = 0.9
"""And so is one that is shorter than a reading whose glosses all have this confidence."""
_LONGEST_ALIGNED = 600
_NO_SIGNS = "no signs were recognised"


class Fit(NamedTuple):
    """A known sentence, laid over a clip."""

    frames: Integers | Floats
    """(glosses, 2) spans of the grid."""
    confidences: Sequence[float]
    misfit: float
    """How much less likely it is than the best reading, in nats."""


def _recording(source: Path) -> Path:
    if source.suffix.lower() != ".eaf":
        return source
    return only_video(source)


@dataclass(frozen=True)
class Recognizer(ABC):
    features: FeatureKind
    extractor: Extractor
    timing: Timing
    vocabulary: Vocabulary
    run: Runner
    training_record: Mapping[str, object] = field(
        default_factory=dict, kw_only=True, compare=False, repr=False
    )
    """The `training` record of its `model.json`."""

    def transcribe(
        self,
        source: str | PathLike[str],
        *,
        start: float = 0.0,
        end: float = math.inf,
        fps: float | None = None,
        person: Person = "auto",
        region: RegionSpec = None,
    ) -> Transcript:
        """The timed glosses in a video, frame folder, `.pose` file or `.npy` file.

        `fps` is for inputs that have no rate of their own. `person` says whom to follow when there are
        several, and `region` (left, top, width, height) in which area of the image to look for them. Times
        are seconds from the start of the recording, whatever `start` is. An ELAN file stands
        for the video that it links.
        """
        clip = Clip(_recording(Path(source)), start, end, fps, person, parse_region(region))
        return self.about(clip, self.recognize(self.extractor.measure(clip)), Path(source))

    def about(self, clip: Clip, transcript: Transcript, source: Path | None = None) -> Transcript:
        """The transcript, with all that saving it needs."""
        note = "; ".join(filter(None, [clip.damage_note(), transcript.note]))
        return replace(transcript, note=note, clip=clip, source=source, spellings=self.vocabulary.spellings)

    def stream(self, person: Person = "auto", region: RegionSpec = None) -> Stream:
        """Recognise frames as they come. The final signs are those that `transcribe` would give."""
        return Stream(self, person, parse_region(region))

    def align(
        self,
        source: str | PathLike[str],
        glosses: str | Sequence[str],
        *,
        start: float = 0.0,
        end: float = math.inf,
        fps: float | None = None,
        person: Person = "auto",
        region: RegionSpec = None,
    ) -> Transcript:
        """Time a known sentence. Its `note` is filled if that is probably not what is signed."""
        labels = self.labels_of(split_glosses(glosses) if isinstance(glosses, str) else glosses)
        clip = Clip(_recording(Path(source)), start, end, fps, person, parse_region(region))
        features = self.extractor.measure(clip)
        try:
            return self.about(clip, self.timed(features, labels), Path(source))
        except SignscribeError as error:
            raise SignscribeError(f"{source}: {error}") from error

    def labels_of(self, glosses: Sequence[str]) -> list[int]:
        if unknown := [gloss for gloss in dict.fromkeys(glosses) if gloss not in self.vocabulary]:
            raise SignscribeError(f"the model does not know {some(unknown)}, so it cannot time that sentence")
        if not glosses:
            raise SignscribeError("there are no glosses to time")
        return self.vocabulary.encode(glosses)

    def timed(self, features: Features, labels: Sequence[int]) -> Transcript:
        """`align`, for features that are already measured."""
        if cause := self.features.absence(features):
            raise SignscribeError(cause)
        if features.duration > _LONGEST_ALIGNED:
            raise SignscribeError(
                f"{features.duration:.0f} s is past the limit of {_LONGEST_ALIGNED} s for aligning. "
                "Give each sentence a start and an end."
            )
        if not (fit := self._fit(features, labels)):
            raise SignscribeError(f"{len(labels)} glosses do not fit in {features.duration:.2f} s")
        numbers = np.column_stack(
            [in_seconds(features, fit.frames, self.features.vector_rate), fit.confidences]
        )
        signs = tuple(
            Sign(self.vocabulary.gloss(n), *row)
            for n, row in zip(labels, numbers.round(3).tolist(), strict=True)
        )
        timed = Transcript(signs)
        fits = fit.misfit < _MISFIT and min(fit.confidences) >= _UNSEEN
        reading = self.recognize(features)
        omits = len(reading) > len(timed) and min(sign.confidence for sign in reading) >= _SURE
        if (fits and not omits) or reading.glosses == timed.glosses:
            return timed
        read_as = " ".join(reading.glosses) or "no signs"
        return Transcript(signs, f"the glosses may not be what is signed. The model reads {read_as}")

    def transcribe_all(
        self,
        sources: Iterable[str | PathLike[str]],
        *,
        start: float = 0.0,
        end: float = math.inf,
        fps: float | None = None,
        person: Person = "auto",
        region: RegionSpec = None,
    ) -> Iterator[Transcript | SignscribeError]:
        """`transcribe` on every core. Yields each input's transcript, or its error, in order."""
        if isinstance(sources, str | PathLike):
            raise SignscribeError(
                f"transcribe_all takes a list of inputs. For {sources} alone, use transcribe."
            )
        region = parse_region(region)
        return each(
            lambda source: self.transcribe(
                source, start=start, end=end, fps=fps, person=person, region=region
            ),
            sources,
        )

    def recognize(self, features: Features) -> Transcript:
        """The timed glosses in features that are already measured."""
        if cause := self.features.absence(features):
            frames = frame_count(features.duration, self.features.vector_rate)
            steps = self.timing.steps(self.timing.filled(frames))
            transcript = Transcript((), cause, self._labels(features, np.full(steps, BLANK), np.ones(steps)))
        else:
            transcript = self._read(features)
        return replace(
            transcript, note="; ".join(filter(None, [transcript.note, features.unread_people_note]))
        )

    def explain_no_signs(self, features: Features) -> str:
        """Return the note for `features` that may hold signs, but in which none was recognised."""
        if not isinstance(self.features, LandmarkFeatures):
            return _NO_SIGNS
        return f"{_NO_SIGNS}: {explain_no_signs(features, self.features.rate)}"

    def rivals(self, features: Features, signs: Sequence[Sign], count: int) -> list[list[str]]:
        """For each of a transcript's signs, up to `count` other glosses that it may be, likeliest first."""
        return [[] for _ in signs]

    @abstractmethod
    def boundaries(self, features: Features, labels: Sequence[int]) -> list[float]:
        """The grid's frames at which each sign of a known sentence starts, and the last one ends."""

    @abstractmethod
    def _fit(self, features: Features, labels: Sequence[int]) -> Fit | None:
        """None if the clip is too short for them."""

    @abstractmethod
    def _read(self, features: Features) -> Transcript:
        """`recognize`, for features that may hold signs."""

    def _labels(self, features: Features, path: Integers, chances: Floats) -> tuple[Sign, ...]:
        """Each step's label, over the frames that the step describes."""
        first = np.arange(len(path)) * self.timing.stride - self.timing.lookahead
        frames = np.stack([first.clip(0), (first + self.timing.window).clip(1)], axis=1)
        times = in_seconds(features, frames, self.features.vector_rate)
        numbers = np.column_stack([times, chances]).round(3).tolist()
        glosses = ("", *self.vocabulary.glosses)
        return tuple(Sign(glosses[label], *row) for label, row in zip(path.tolist(), numbers, strict=True))
