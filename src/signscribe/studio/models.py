"""The models in a workspace: which there are, how good each is, and loading them once."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from pydantic import BaseModel, ValidationError

from signscribe.core.errors import SignscribeError
from signscribe.recognizer import Recognizer, load
from signscribe.recognizer.folder import DESCRIPTION, ModelFolder
from signscribe.studio.limits import Refusal
from signscribe.studio.verdict import TrainingRecord, describe_accuracy
from signscribe.studio.workspace import MODELS, REMOVED, Workspace

_FAILED_RUN = re.compile(r".*\.failed(-\d+)?")
"""The directory in which `train` keeps a model that has learned nothing."""
_loading = Lock()


class Model(BaseModel):
    name: str
    glosses: list[str] = []
    verdict: str
    """How good it is in plain words, or why it cannot be used."""
    history: list[dict[str, float]] = []


def _folders(workspace: Workspace) -> Iterator[Path]:
    """The newest first."""
    files = (file for depth in (1, 2) for file in workspace.root.glob("*/" * depth + DESCRIPTION))
    ours = [file for file in files if workspace.holds(file) and file.is_file()]
    for file in sorted(ours, key=lambda file: -file.stat().st_mtime_ns):
        parts = file.relative_to(workspace.root).parts
        is_hidden = parts[0] == REMOVED or any(part[0] == "." for part in parts)
        if not (is_hidden or _FAILED_RUN.fullmatch(file.parent.name)):
            yield file.parent


def models(workspace: Workspace) -> list[Model]:
    found = []
    for path in _folders(workspace):
        name, record = workspace.name(path), TrainingRecord()
        try:
            folder = ModelFolder(path)
        except SignscribeError as error:
            found.append(Model(name=name, verdict=workspace.plain(error)))
            continue
        with suppress(ValidationError):
            record = TrainingRecord.model_validate(folder.description.training)
        glosses = list(folder.vocabulary.glosses)
        found.append(
            Model(name=name, glosses=glosses, verdict=describe_accuracy(record), history=record.history)
        )
    return found


def chosen(workspace: Workspace, name: str | None) -> str:
    """With no name, the newest."""
    for found in map(workspace.name, _folders(workspace)):
        if name in (None, found):
            return found
    raise Refusal(
        404, f"The workspace has no model {name}" if name else "There is no model yet. Train one first."
    )


def loaded(workspace: Workspace, name: str | None) -> Recognizer:
    folder = workspace.path(chosen(workspace, name))
    with _loading:
        return _load(folder, (folder / DESCRIPTION).stat().st_mtime_ns)


@lru_cache(maxsize=3)
def _load(folder: Path, version: int) -> Recognizer:
    return load(folder)


def next_name(workspace: Workspace) -> str:
    """Every run makes a new model, so that a worse one replaces nothing."""
    endings = (path.name.removeprefix("model-") for path in workspace.path(MODELS).glob("model-*"))
    return f"{MODELS}/model-{max((int(ending) for ending in endings if ending.isdecimal()), default=0) + 1}"
