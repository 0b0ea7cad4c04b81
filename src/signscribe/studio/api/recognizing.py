"""The models, and transcription of a file."""

import math
from typing import Literal

from fastapi import APIRouter, Request, Response

from signscribe.core.errors import SignscribeError
from signscribe.core.region import parse_region
from signscribe.core.types import Clip, Person
from signscribe.delivery.saving import Format
from signscribe.formats.transcripts import file_text
from signscribe.studio import models, videos
from signscribe.studio.api import UPLOAD, FileName, ModelName, Region, Studio, uploaded
from signscribe.studio.cancellation import run_while_connected

router = APIRouter(tags=["Recognise"])


@router.get("/models")
def list_models(studio: Studio) -> list[models.Model]:
    """The workspace's models, the newest first."""
    return models.models(studio.workspace)


@router.post("/transcribe", **UPLOAD)
async def transcribe(
    studio: Studio,
    request: Request,
    name: FileName = "video",
    model: ModelName = None,
    format: Literal["json", "text", "csv", "ctm", "srt", "vtt"] = "json",
    start: float = 0,
    end: float | None = None,
    fps: float | None = None,
    person: Person = "auto",
    region: Region = None,
) -> Response:
    """The glosses in a video, as the `transcribe` command writes them. The video is not kept.

    For a `.pose` or `.npy` file, give a `name` with that suffix.
    """
    rectangle = parse_region(region)
    with studio.jobs:
        chosen = models.chosen(studio.workspace, model)
        async with uploaded(studio, request, name) as path:

            def read() -> str:
                if path.suffix.lower() == ".eaf":
                    raise SignscribeError(f"{path} only links a video. Send that video.")
                if Clip(path).holds == "pictures":
                    videos.checked(path)
                transcript = models.loaded(studio.workspace, chosen).transcribe(
                    path,
                    start=start,
                    end=math.inf if end is None else end,
                    fps=fps,
                    person=person,
                    region=rectangle,
                )
                return file_text(format, [Format(format).text(path.name, transcript, path.parent)])

            text = await run_while_connected(request, studio.readers, read)
    return Response(text, media_type="application/json" if format == "json" else "text/plain")
