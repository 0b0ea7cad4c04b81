"""Saves changes to the workspace's text files, which users also edit in other programs."""

import shutil

from signscribe.formats.lines import EncodingConflictError, LineEditor
from signscribe.studio.limits import Refusal
from signscribe.studio.workspace import REMOVED, Workspace

CONVERSION_REQUIRED = 412
"""The HTTP status of a change that can be saved only with `convert_to_utf8`."""


def save_edits(workspace: Workspace, editor: LineEditor, convert_to_utf8: bool) -> None:
    """Save the file in its own encoding.

    Converting it would change lines that were not edited, and make a wrong guess of the encoding permanent.
    So that is done only if it is necessary and `convert_to_utf8` is set, and the original is kept.
    """
    try:
        data = editor.encode()
    except EncodingConflictError as error:
        if not convert_to_utf8:
            raise Refusal(CONVERSION_REQUIRED, f"Nothing was changed. {error}") from error
        data = editor.encode_as_utf8()
        with workspace.scratch() as temporary_directory:
            shutil.copy(editor.path, backup := temporary_directory / editor.path.name)
            workspace.adopt(backup, REMOVED, backup.name)
    editor.write(data)
