"""The `signscribe` command."""

import atexit
import gc
import io
import logging
import os
import signal
import sys

from signscribe.cli.commands import app
from signscribe.cli.output import Messages, say
from signscribe.core.errors import SignscribeError, convert_error, is_out_of_memory


def main() -> None:
    # Results are UTF-8 whatever the locale, and file names go out as the bytes that they came in as.
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)
    # Their jobs here are tiny, and their threads would spin on the cores that the networks need.
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")
    # Searching all that was imported for garbage, again and again and once more at the end, takes 0.1 s.
    gc.set_threshold(10_000)
    # With torch it is not worth it, and Triton would report all that is frozen as leaked.
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())
    # A scheduler's request to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger = logging.getLogger("signscribe")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [Messages()], False
    try:
        app(prog_name="signscribe")
    except (SignscribeError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        say(f"Error: {convert_error(error)}")
        sys.exit(1)
