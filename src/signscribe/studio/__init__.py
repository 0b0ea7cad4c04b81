"""The studio: a local server and its page, for recording, training, live captions and correction."""

import os
import socket
import ssl
from collections.abc import Iterable
from contextlib import closing
from ipaddress import ip_address
from os import PathLike
from pathlib import Path
from urllib.parse import quote

import uvicorn

from signscribe.core.errors import SignscribeError
from signscribe.studio import limits
from signscribe.studio.app import build_app
from signscribe.studio.guard import Access
from signscribe.studio.workspace import Workspace


def serve(
    workspace: str | PathLike[str] = "signscribe-workspace",
    *,
    host: str = "127.0.0.1",
    port: int = 8470,
    token: str | None = None,
    allow_origins: Iterable[str] = (),
    certificate: str | PathLike[str] | None = None,
) -> None:
    """Print the studio's address, and serve it until Ctrl-C.

    The address includes `token`, or a random one, which the workspace's routes need. Transcription and
    streams need it only if `token` is given or other machines can reach `host`.
    `allow_origins` are other sites whose pages may call the API. `certificate` is a PEM file for HTTPS.
    """
    with closing(_listener(host, port)) as listener:
        address, port = listener.getsockname()[:2]
        access = Access.from_options(token, allow_origins, is_loopback=ip_address(address).is_loopback)
        with Workspace.opened(Path(workspace)) as opened:
            config = uvicorn.Config(
                build_app(opened, access),
                log_level="error",
                proxy_headers=False,
                ws_max_size=limits.FRAME_BYTES,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=2,
                ssl_certfile=certificate and os.fspath(certificate),
            )
            try:
                config.load()
            except (ssl.SSLError, FileNotFoundError) as error:
                raise SignscribeError(
                    f"{certificate}: it is not a certificate with its key: {error}"
                ) from error
            name = socket.gethostname() if ip_address(address).is_unspecified else address
            name = f"[{name}]" if ":" in name else name
            scheme = "https" if certificate else "http"
            print(f"{scheme}://{name}:{port}/?token={quote(access.token, safe='')}", flush=True)
            uvicorn.Server(config).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        raise SignscribeError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port."
        ) from error
    # Connections inherit it. Without it, a small reply can wait 40 ms for the last one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
