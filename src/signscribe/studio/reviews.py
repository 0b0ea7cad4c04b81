"""A video's glosses while they are being corrected: one JSON file for each video."""

import hashlib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from signscribe.core.errors import SignscribeError
from signscribe.core.files import write_text
from signscribe.core.parallel import raise_if_cancelled
from signscribe.core.types import MAX_SECONDS, Clip, Sign, Transcript, split_glosses
from signscribe.delivery.saving import Format
from signscribe.formats.transcripts import file_text
from signscribe.studio import limits, models, videos
from signscribe.studio.limits import Refusal
from signscribe.studio.workspace import REVIEWS, Workspace

Seconds = Annotated[float, Field(ge=0, le=MAX_SECONDS + 1)]
_ALTERNATIVES = 3


class Gloss(BaseModel):
    gloss: str = Field(max_length=limits.LETTERS)
    start: Seconds
    end: Seconds
    confidence: float = Field(1, ge=0, le=1)
    alternatives: list[str] = Field([], max_length=10)
    checked: bool = Field(False, description="Whether a person has confirmed or written it")

    @field_validator("gloss")
    @classmethod
    def _one_word(cls, text: str) -> str:
        if len(words := split_glosses(text)) != 1 or min(words[0]) < " ":
            raise ValueError("a gloss is one word, with no control characters")
        return words[0]


class Correction(BaseModel):
    revision: str = Field(description="That of the review which was corrected")
    signs: list[Gloss] = Field(max_length=limits.SIGNS)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(a > b for a, b in pairwise(time for sign in self.signs for time in (sign.start, sign.end))):
            raise ValueError("signs must be in order of time, and must not overlap")
        return self


class Review(Correction):
    format: Literal[1] = 1
    revision: str = ""
    seconds: float
    video_bytes: int = Field(description="So that another video of the same name is noticed")
    model: str | None = None
    note: str = ""
    spellings: dict[str, str] = {}


def _file(workspace: Workspace, video: Path) -> Path:
    return workspace.path(REVIEWS, f"{workspace.name(video)}.json")


def stored(workspace: Workspace, video: Path) -> Review:
    if not (file := _file(workspace, video)).exists():
        raise Refusal(404, f"{video.name} has not been read yet")
    try:
        review = Review.model_validate_json(content := file.read_bytes())
    except ValidationError as error:
        raise SignscribeError(
            f"{file} is damaged, or is from a later signscribe. Mend or move it."
        ) from error
    if review.video_bytes != video.stat().st_size:
        raise Refusal(404, f"{video.name} has changed since it was read")
    return review.model_copy(update={"revision": hashlib.sha256(content).hexdigest()})


def _store(workspace: Workspace, video: Path, review: Review) -> str:
    text = review.model_dump_json(exclude={"revision"})
    workspace.create_directory(REVIEWS)
    write_text(_file(workspace, video), text, durable=True)
    return hashlib.sha256(text.encode()).hexdigest()


def read(workspace: Workspace, video: Path, model: str | None) -> None:
    """Start a review with the model's reading, or empty if there is no model. An earlier one is set aside."""
    seconds = videos.checked(videos.playable(workspace, video)).seconds or 0
    review = Review(signs=[], seconds=seconds, video_bytes=video.stat().st_size, model=model)
    if model:
        recognizer = models.loaded(workspace, model)
        features = recognizer.extractor.measure(Clip(video))
        transcript = recognizer.recognize(features)
        rivals = recognizer.rivals(features, transcript.signs, _ALTERNATIVES)
        review.signs = [Gloss(**vars(s), alternatives=r) for s, r in zip(transcript, rivals, strict=True)]
        review.note, review.spellings = transcript.note, recognizer.vocabulary.spellings
    with workspace.changing:
        raise_if_cancelled()  # The video may have been removed meanwhile.
        set_aside(workspace, video)
        _store(workspace, video, review)


def set_aside(workspace: Workspace, video: Path) -> None:
    if (file := _file(workspace, video)).exists():
        workspace.remove(file)


def correct(workspace: Workspace, video: Path, correction: Correction) -> str:
    """Returns the new revision."""
    with workspace.changing:
        review = stored(workspace, video)
        # The same signs again are from a page that did not hear the answer.
        if review.revision != correction.revision and review.signs != correction.signs:
            raise Refusal(409, "This video was changed in another window.")
        return _store(workspace, video, review.model_copy(update={"signs": correction.signs}))


def exported(workspace: Workspace, video: Path, format_: str) -> str:
    """An ELAN file links the video by its full path, and as its neighbour."""
    review = stored(workspace, video)
    signs = tuple(Sign(s.gloss, s.start, s.end, 1.0 if s.checked else s.confidence) for s in review.signs)
    transcript = Transcript(signs, clip=Clip(video), spellings=review.spellings)
    return file_text(format_, [Format(format_).text(workspace.name(video), transcript, video.parent)])
