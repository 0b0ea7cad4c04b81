"""The `serve` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from signscribe.cli.output import say
lazy from signscribe import studio


def serve(
    workspace: Annotated[
        Path, Argument(help="A folder for the videos, the manifest and the models.", metavar="[WORKSPACE]")
    ] = Path("signscribe-workspace"),
    port: Annotated[int, Option(help="0 takes any that is free.", min=0, max=65535, metavar="N")] = 8470,
    host: Annotated[
        str, Option(help="Where to listen. Off loopback, every API route needs the token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            help="Use this token instead of a random one, and require it on every API route. Prefer the "
            "variable, since other accounts can read a command's arguments.",
            envvar="SIGNSCRIBE_TOKEN",
        ),
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(help="Let this site's pages call the API.", metavar="http://HOST:PORT")
    ] = None,
    certificate: Annotated[
        Path | None, Option(help="Serve HTTPS with this certificate and key.", metavar="FILE.pem")
    ] = None,
) -> None:
    """Record, train, try live and correct, in a browser."""
    say(f"Starting the studio for {workspace}. Open its address in a browser. Ctrl-C ends it.")
    with suppress(KeyboardInterrupt):
        studio.serve(
            workspace,
            host=host,
            port=port,
            token=token,
            allow_origins=allow_origin or (),
            certificate=certificate,
        )
