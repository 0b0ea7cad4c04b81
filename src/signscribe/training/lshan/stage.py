"""Trains the networks that a later stage builds on. Each has a checkpoint of its own, in one folder."""

import hashlib
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.core.progress import progress
from signscribe.training.checkpoint import State, guard_unfinished, resumed
from signscribe.training.descent import Batches, Descent
from signscribe.training.schedule import TrainingSettings, plan

_log = logging.getLogger(__name__)
_MARK = "run.checkpoint"
"""It holds the run's seed, and says that the folder is ours to delete."""


class _Losses(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Any) -> dict[str, Tensor]:
        return self.network.losses(batch)


@dataclass(frozen=True)
class Stages:
    folder: Path
    seed: int
    device: torch.device

    @classmethod
    def beside(cls, out: Path, seed: int, device: torch.device, may_exist: bool) -> Stages:
        folder = out.with_name(f"{out.name}.stages")
        if folder.exists() and not (folder / _MARK).is_file():
            raise SignscribeError(f"{folder} is in the way: training keeps its stages there. Move it.")
        guard_unfinished(folder, may_exist)
        return cls(folder, seed, device)

    def begin(self, resume: bool) -> None:
        fingerprint = {"seed": str(self.seed)}
        if resume and self.folder.exists():
            resumed(self.folder / _MARK, fingerprint, self.folder)
        else:
            self.remove()
            State(fingerprint).save(self.folder / _MARK)

    def remove(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def path_for(self, *depends_on: object) -> Path:
        """A stage is named for what it depends on, so a changed setting redoes only those that use it."""
        return self.folder / hashlib.sha256(repr(depends_on).encode()).hexdigest()[:16]

    def fit(
        self,
        title: str,
        depends_on: object,
        network: nn.Module,
        settings: TrainingSettings,
        batches: Batches,
    ) -> None:
        """Run the rounds that its checkpoint lacks, on the network's `losses`. It ends on the CPU."""
        checkpoint = self.path_for(depends_on, settings).with_suffix(".checkpoint")
        state = resumed(checkpoint, {}) if checkpoint.exists() else State({})
        descent = Descent(_Losses(network), dict(network.named_children()), settings, state, self.device)
        rounds, done = plan(settings.steps, refit=False), len(state.history)
        reached = rounds[done - 1].steps.stop if done else 0
        if done:
            _log.info("%s: %d of %d steps are already done", title, reached, settings.steps)
        with progress(title, settings.steps, reached) as advance:
            for index, round_ in enumerate(rounds[done:], done):
                losses = descent.run(round_, batches, [self.seed, index], advance)
                state.history.append({"step": round_.steps.stop, **losses})
                message = "%s: step %d of %d, loss %.2f"
                _log.info(message, title, round_.steps.stop, settings.steps, sum(losses.values()))
                descent.record().save(checkpoint)
        network.cpu().eval()
