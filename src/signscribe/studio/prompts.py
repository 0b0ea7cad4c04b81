"""The workspace's list of signs and sentences to record, one on each line."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, Field

from signscribe.core.errors import SignscribeError
from signscribe.core.types import split_glosses
from signscribe.formats.lines import LineEditor
from signscribe.studio import limits
from signscribe.studio.editing import save_edits
from signscribe.studio.workspace import PROMPTS, Workspace

PromptList = Annotated[
    list[Annotated[str, Field(max_length=limits.LETTERS)]], Field(max_length=limits.PROMPTS)
]


class PromptChanges(BaseModel):
    add: PromptList = []
    remove: PromptList = []


def read_prompts(workspace: Workspace) -> list[str]:
    return _normalize_prompts(LineEditor(workspace.path(PROMPTS)).lines)


def replace_prompts(workspace: Workspace, prompts: list[str]) -> None:
    """Replace every line. If the file's encoding cannot store `prompts`, convert it and keep a backup."""
    with workspace.changing:
        editor = LineEditor(workspace.path(PROMPTS))
        editor.delete(slice(None))
        for prompt in _normalize_prompts(prompts):
            editor.append(prompt)
        save_edits(workspace, editor, convert_to_utf8=True)


def update_prompts(workspace: Workspace, changes: PromptChanges, convert_to_utf8: bool) -> None:
    """Apply `changes` to the file as it is now, so that other clients' changes are kept."""
    removed_prompts = set(_normalize_prompts(changes.remove))
    with workspace.changing:
        editor = LineEditor(workspace.path(PROMPTS))
        for index, line in enumerate(editor.lines):
            if _normalize_prompt(line) in removed_prompts:
                editor.delete(slice(index, index + 1))
        kept_prompts = set(_normalize_prompts(editor.lines)) - removed_prompts
        new_prompts = [prompt for prompt in _normalize_prompts(changes.add) if prompt not in kept_prompts]
        if new_prompts and len(kept_prompts) + len(new_prompts) > limits.PROMPTS:
            raise SignscribeError(f"The list would exceed the limit of {limits.PROMPTS} prompts")
        for prompt in new_prompts:
            editor.append(prompt)
        save_edits(workspace, editor, convert_to_utf8)


def _normalize_prompt(text: str) -> str:
    return " ".join(split_glosses(text))


def _normalize_prompts(texts: Iterable[str]) -> list[str]:
    """Return the distinct non-empty prompts, in order."""
    return list(dict.fromkeys(filter(None, map(_normalize_prompt, texts))))
