"""Videos, prompts and examples."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from signscribe.core.types import PAUSE
from signscribe.studio import examples, limits, prompts, reviews, videos
from signscribe.studio.api import UPLOAD, FileName, Studio, Video, uploaded
from signscribe.studio.cancellation import run_while_connected

router = APIRouter(tags=["Record"])
ConvertToUtf8 = Annotated[
    bool,
    Query(description="Whether the file may be converted to UTF-8 if the change needs it. Otherwise: 412"),
]


class About(BaseModel):
    folder: str
    upload_bytes: int = limits.UPLOAD_BYTES
    pause: float = Field(default=PAUSE, description="Seconds without a sign that end a sentence")


class Saved(BaseModel):
    video: str


@router.get("/workspace")
def about(studio: Studio) -> About:
    return About(folder=studio.workspace.plain(studio.workspace.root))


@router.get("/videos")
def list_videos(studio: Studio) -> list[str]:
    """The workspace's videos, the newest first."""
    return [studio.workspace.plain(studio.workspace.name(path)) for path in studio.workspace.videos()]


@router.post("/videos", status_code=201, **UPLOAD)
async def add_video(studio: Studio, request: Request, name: FileName) -> Saved:
    """Keep a video. It gets another name if that one is taken."""
    with studio.uploads:
        async with uploaded(studio, request, name) as path:
            kept = await run_in_threadpool(videos.keep, studio.workspace, path)
    return Saved(video=studio.workspace.name(kept))


@router.get("/videos/play", response_class=FileResponse)
async def play_video(studio: Studio, request: Request, video: Video) -> FileResponse:
    """The video, or a copy that a browser can play."""
    with studio.playing:
        convert_video = partial(videos.playable, studio.workspace, video)
        return FileResponse(await run_while_connected(request, studio.interactive_executor, convert_video))


@router.delete("/videos", status_code=204)
def remove_video(studio: Studio, video: Video) -> None:
    """Move a video that no example uses, and its review, to the folder `removed`."""
    workspace = studio.workspace
    with workspace.changing:
        examples.require_unused(workspace, video)
        studio.cancel_reading(video)
        videos.copy_of(workspace, video).unlink(missing_ok=True)
        reviews.set_aside(workspace, video)
        workspace.remove(video)


@router.get("/corpus")
def read_corpus(studio: Studio) -> examples.Corpus:
    return examples.corpus(studio.workspace)


@router.put("/corpus/prompts")
def set_prompts(studio: Studio, texts: Annotated[prompts.PromptList, Body()]) -> examples.Corpus:
    """Replace the whole list of signs and sentences that are to be recorded."""
    prompts.replace_prompts(studio.workspace, texts)
    return examples.corpus(studio.workspace)


@router.patch("/corpus/prompts")
def update_prompts(
    studio: Studio, changes: prompts.PromptChanges, convert_to_utf8: ConvertToUtf8 = False
) -> examples.Corpus:
    """Add and remove prompts, and keep all others."""
    prompts.update_prompts(studio.workspace, changes, convert_to_utf8)
    return examples.corpus(studio.workspace)


@router.post("/corpus/examples")
async def add_example(
    studio: Studio, request: Request, example: examples.Example, convert_to_utf8: ConvertToUtf8 = False
) -> examples.Corpus:
    """Add a row to the manifest, or correct the row that shows the same signing."""
    with studio.jobs:
        add_row = partial(examples.add, studio.workspace, example, convert_to_utf8)
        await run_while_connected(request, studio.interactive_executor, add_row)
    return await run_in_threadpool(examples.corpus, studio.workspace)


@router.delete("/corpus/examples")
def remove_example(
    studio: Studio, row: int, revision: str, convert_to_utf8: ConvertToUtf8 = False
) -> examples.Corpus:
    """Remove a row of the corpus that has this revision. Its video stays."""
    examples.remove(studio.workspace, row, revision, convert_to_utf8)
    return examples.corpus(studio.workspace)
