"""Who may use the studio. Every request and WebSocket passes here first."""

import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signscribe.core.errors import SignscribeError
from signscribe.studio.limits import Refusal

_PAGES = ("/", "/docs")
_RECOGNITION_ROUTES = ("/api/transcribe", "/api/stream", "/api/track")
"""These read only what the client sends, and change nothing in the workspace."""
_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_SWAGGER = "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Access:
    token: str
    origins: tuple[str, ...]
    has_open_recognition: bool
    """Whether clients on this machine may use `_RECOGNITION_ROUTES` without the token."""

    @classmethod
    def from_options(cls, token: str | None, origins: Iterable[str], is_loopback: bool) -> Access:
        """Validate the options of `serve`, and generate a token if `token` is empty."""
        if token and len(token) < _SHORTEST_TOKEN:
            raise SignscribeError(f"A token needs at least {_SHORTEST_TOKEN} characters")
        named = tuple(origin.lower().removesuffix("/") for origin in origins)
        for origin in named:
            if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?", origin):
                raise SignscribeError(f"An origin is one site, such as http://localhost:3000, not {origin!r}")
        return cls(token or secrets.token_urlsafe(24), named, has_open_recognition=is_loopback and not token)

    def check(self, request: HTTPConnection) -> None:
        headers, method = request.headers, request.scope.get("method")
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Another site can point its own name at this machine, but it cannot know a token.
        if self.has_open_recognition and not _is_loopback(host):
            raise Refusal(403, "The studio answers only to localhost. Open the address that it printed.")
        if origin is not None:
            welcome = origin.lower() in (f"http://{host}", f"https://{host}", *self.origins)
        else:  # Browsers send no origin for a link or a <video>, but do say that another site asked.
            link = method == "GET" and request.scope["path"] in _PAGES
            welcome = link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not welcome:
            raise Refusal(
                403, "Another site asked for this. To let it, start the studio with --allow-origin."
            )
        preflight = method == "OPTIONS" and origin in self.origins
        if self._needs_token(request.scope["path"]) and not (preflight or self._has_token(request)):
            raise Refusal(401, "This needs the studio's token. Open the whole address that it printed last.")

    def _needs_token(self, path: str) -> bool:
        """The page's files and the API's description, outside `/api`, are the same in every workspace."""
        return path.startswith("/api/") and not (self.has_open_recognition and path in _RECOGNITION_ROUTES)

    def _has_token(self, request: HTTPConnection) -> bool:
        # Never a cookie: browsers send it to every port of the host, and so to other accounts' servers.
        candidates = (
            request.headers.get("authorization", "").removeprefix("Bearer "),
            request.query_params.get("token", ""),
        )
        return any(secrets.compare_digest(one.encode(), self.token.encode()) for one in candidates)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname
        return "@" not in host and (name == "localhost" or ip_address(name or "").is_loopback)
    return False


@dataclass
class Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _POLICY + _SWAGGER * (scope["path"] == "/docs")
                MutableHeaders(scope=message).update(_HEADERS | {"Content-Security-Policy": policy})
            await send(message)

        return await self._answerer(HTTPConnection(scope))(scope, receive, send_guarded)

    def _answerer(self, request: HTTPConnection) -> ASGIApp:
        try:
            self.access.check(request)
        except Refusal as refusal:
            response = JSONResponse({"detail": str(refusal)}, refusal.status)
            # An allowed origin's page can read the reason only with CORS headers.
            return CORSMiddleware(response, self.access.origins)
        return self.app
