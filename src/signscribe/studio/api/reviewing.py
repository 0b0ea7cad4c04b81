"""Reading a video for review, correcting it, and exporting the result."""

from concurrent.futures import wait
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import BaseModel

from signscribe.studio import models, reviews
from signscribe.studio.api import ModelName, Studio, Video

router = APIRouter(tags=["Review"])


class Revision(BaseModel):
    revision: str


@router.post("/review", status_code=202, response_class=Response)
def start_review(studio: Studio, video: Video, model: ModelName = None) -> None:
    """Start to read a video. With no model in the workspace, its review is empty.

    An earlier review of it moves to the folder `removed`.
    """
    workspace = studio.workspace
    studio.start_reading(
        video, models.chosen(workspace, model) if model or models.models(workspace) else None
    )


@router.get("/review")
def read_review(studio: Studio, video: Video) -> reviews.Review | None:
    """Null while the video is being read."""
    if job := studio.review_jobs.get(video):
        if not wait([job.future], 0.5).done:
            return None
        studio.review_jobs.pop(video, None)
        job.future.result()
    return reviews.stored(studio.workspace, video)


@router.put("/review")
def correct_review(studio: Studio, video: Video, correction: reviews.Correction) -> Revision:
    """Replace its signs. They are on the disk when this answers."""
    return Revision(revision=reviews.correct(studio.workspace, video, correction))


@router.get("/review/export", response_class=Response)
def export_review(studio: Studio, video: Video, format: Literal["eaf", "srt", "vtt", "csv"]) -> Response:
    return Response(
        reviews.exported(studio.workspace, video, format),
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{quote(video.stem, '')}.{format}"},
        media_type="application/octet-stream",
    )
