"""The state of an unfinished run, kept in one file beside the model that it will become."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import torch

from signscribe.core.errors import SignscribeError
from signscribe.core.files import atomic
from signscribe.networks.backbones.weights import UNREADABLE
from signscribe.training.recombination import Cuts
from signscribe.training.tuning import Tuning


@dataclass
class State:
    """All that the next round depends on. Random numbers are seeded anew for each round."""

    fingerprint: dict[str, str]
    """What must not change between a run and its resumption, by the name that users know it by."""
    history: list[dict[str, float]] = field(default_factory=list)
    """For each finished round: the step reached, the mean losses and any validation `wer`."""
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    optimiser: dict[str, Any] = field(default_factory=dict)
    cuts: Cuts = field(default_factory=dict)
    tuned: str = ""
    """Once selection is over, its `Tuning` as JSON."""

    @property
    def tuning(self) -> Tuning | None:
        return msgspec.json.decode(self.tuned, type=Tuning) if self.tuned else None

    @property
    def best_wer(self) -> float | None:
        return min((entry["wer"] for entry in self.history if "wer" in entry), default=None)

    def save(self, path: Path) -> None:
        # Given a path, torch reports a full disk as a RuntimeError with no cause.
        with atomic(path, durable=True) as scratch, scratch.open("wb") as file:
            torch.save(vars(self), file)


class UnusableCheckpoint(SignscribeError):
    """The run can only be started again."""


def resumed(path: Path, fingerprint: dict[str, str], whole: Path | None = None) -> State:
    """`whole` is the folder of stages that it is one of."""
    try:
        state = State(**torch.load(path, map_location="cpu", weights_only=True))
    except (OSError, TypeError, *UNREADABLE) as error:
        raise UnusableCheckpoint(
            f"{path}: this checkpoint is damaged. Delete {whole or 'it'} to start again."
        ) from error
    if changed := [name for name, value in fingerprint.items() if state.fingerprint.get(name) != value]:
        raise UnusableCheckpoint(
            f"{whole or path} is from a run with another {' and '.join(changed)}. "
            "Resume with the same arguments, or delete it to start again."
        )
    return state


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise SignscribeError(f"The seed must be from 0 to {2**32 - 1}, not {seed}")


def guard_unfinished(path: Path, may_exist: bool) -> None:
    if path.exists() and not may_exist:
        raise SignscribeError(
            f"{path} holds an unfinished run. Continue it with --resume, or start again with --overwrite."
        )


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        logging.getLogger(__name__).info("Interrupted. To continue, repeat the command with --resume.")
        raise
