"""The routes, and what they share: the studio, the video that a request names, and an upload."""

import asyncio
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from starlette.requests import ClientDisconnect, HTTPConnection

from signscribe.core.errors import SignscribeError
from signscribe.studio import limits, state
from signscribe.studio.limits import Refusal
from signscribe.studio.workspace import file_stem


async def _studio(request: HTTPConnection) -> state.Studio:
    return request.app.state.studio


Studio = Annotated[state.Studio, Depends(_studio)]


def _video(studio: Studio, video: Annotated[str, Query(description="Its path in the workspace")]) -> Path:
    return studio.workspace.video(video)


Video = Annotated[Path, Depends(_video)]
ModelName = Annotated[str | None, Query(description="A model's path in the workspace. By default the newest")]
Region = Annotated[
    str | None,
    Query(description="Where to look for the signer: LEFT,TOP,WIDTH,HEIGHT, in pixels or fractions"),
]
FileName = Annotated[str, Query(description="The name of the file that the body holds")]
UPLOAD: dict[str, Any] = {
    "max_body_size": sys.maxsize,  # `uploaded` has the limit, and a message that states it.
    "openapi_extra": {
        "requestBody": {
            "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
        }
    },
}
"""For a route whose body is a file."""
_SPARE_BYTES = 100 * 2**20


@asynccontextmanager
async def uploaded(studio: state.Studio, request: Request, name: str) -> AsyncIterator[Path]:
    """The request's body as a file, which is gone afterwards. Errors call it by its name alone."""
    written = PureWindowsPath(name)
    suffix = written.suffix if written.suffix[1:].isalnum() and len(written.suffix) < 9 else ""
    with studio.workspace.scratch() as folder:
        path = folder / (file_stem(written.name.removesuffix(suffix)) + suffix)
        try:
            await _receive(request, path)
            yield path
        except SignscribeError as error:
            error.args = (str(error).replace(str(path), path.name),)
            raise


async def _receive(request: Request, path: Path) -> None:
    free = shutil.disk_usage(path.parent).free - _SPARE_BYTES

    def allow(size: int) -> None:
        if size > limits.UPLOAD_BYTES:
            raise Refusal(413, f"{path} is past the limit of {limits.UPLOAD_BYTES / 1e9:g} GB for an upload")
        if size > free:
            raise Refusal(507, f"The workspace's disk has no room for {path}")

    allow(int(request.headers.get("content-length", 0)))
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Refusal(415, "Send the file itself as the body, and not a form. With curl, use --data-binary.")
    try:
        with path.open("wb") as file:
            async with asyncio.timeout(limits.SILENCE) as deadline:
                async for chunk in request.stream():
                    allow(file.tell() + len(chunk))
                    file.write(chunk)
                    deadline.reschedule(asyncio.get_running_loop().time() + limits.SILENCE)
    except (TimeoutError, ClientDisconnect) as error:
        raise Refusal(408, f"The upload of {path} stopped halfway") from error
