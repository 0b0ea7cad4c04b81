"""Joins the page, the API and the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from signscribe.core.errors import SignscribeError
from signscribe.studio import limits
from signscribe.studio.api import collecting, recognizing, reviewing, streaming, training
from signscribe.studio.guard import Access, Guard
from signscribe.studio.media_types import register_media_types
from signscribe.studio.state import Studio
from signscribe.studio.workspace import Workspace


def build_app(workspace: Workspace, access: Access) -> ASGIApp:
    register_media_types()
    studio = Studio(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        studio.close()

    async def explain(_: Request, error: Exception) -> JSONResponse:
        message, status = str(error), getattr(error, "status", 422)
        if isinstance(error, RequestValidationError):
            message = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        elif isinstance(error, OSError):
            message, status = f"The workspace cannot be used: {error.strerror or error}", 507
        return JSONResponse({"detail": workspace.plain(message)}, status)

    app = FastAPIOffline(
        title="signscribe",
        version=version("signscribe"),
        description=streaming.DESCRIPTION,
        redoc_url=None,
        lifespan=lifespan,
        max_body_size=limits.JSON_BYTES,
        exception_handlers=dict.fromkeys((SignscribeError, RequestValidationError, OSError), explain),
        telemetry=dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False),
    )
    app.state.studio = studio
    # `Guard` checks the token. This declares it in the schema, which gives /docs its Authorize button.
    token_scheme = Security(HTTPBearer(scheme_name="token", auto_error=False))
    for module in (recognizing, collecting, training, reviewing):
        app.include_router(module.router, prefix="/api", dependencies=[token_scheme])
    app.include_router(streaming.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return Guard(CORSMiddleware(app, access.origins, allow_methods=["*"], allow_headers=["*"]), access)
