"""Downloads from the Hugging Face hub."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

lazy from huggingface_hub import constants

from signscribe.core.errors import SignscribeError

_WRITE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM)
_SCHEME = "hf://"
_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?", re.ASCII)


@contextmanager
def downloading(what: str, advice: str, raise_write_errors: bool = False) -> Iterator[None]:
    """Turn the hub client's errors into `SignscribeError`, except write errors if `raise_write_errors`."""
    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except Exception as error:  # Its errors share no base, and differ with the HTTP client of each version.
        if raise_write_errors and isinstance(error, OSError) and error.errno in _WRITE_ERRNOS:
            raise
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise SignscribeError(
            f"Could not download {what} from the Hugging Face hub: {cause} {advice}"
        ) from error


def on_hub(model: str | PathLike[str]) -> tuple[str, str] | None:
    """The repository and revision in `hf://owner/name@revision`. None for a path."""
    if not (isinstance(model, str) and model.startswith(_SCHEME)):
        return None
    if not (match := _NAME.fullmatch(model.removeprefix(_SCHEME))):
        raise SignscribeError(f"{model}: write it as hf://owner/name, or hf://owner/name@revision")
    return match[1], match[2] or "main"
