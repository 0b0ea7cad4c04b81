"""The processes that `torchrun` or `accelerate launch` started for one job."""

import atexit
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

lazy import torch
lazy from torch import distributed

_PATIENCE = timedelta(days=2)
"""One share of the videos can take far longer than another. A process that dies is noticed at once."""


class Team(NamedTuple):
    rank: int = 0
    size: int = 1
    local_size: int = 1
    """How many of the processes are on this machine."""

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints and writes what all have worked on."""
        return self.rank == 0

    def share[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def gathered[Item](self, own: Item) -> list[Item]:
        """Wait for every process, and return what each gave."""
        if self.size == 1:
            return [own]
        everybody: list[Any] = [None] * self.size
        distributed.all_gather_object(everybody, own)
        return everybody

    def meet(self) -> None:
        self.gathered(None)


_team = ALONE = Team()


def team() -> Team:
    """Outside `launched`, a process is on its own, so that a user's parallel program can call us freely."""
    return _team


@contextmanager
def launched() -> Iterator[Team]:
    """Join the launcher's other processes, if there are any."""
    global _team
    names = "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"
    if "TORCHELASTIC_RUN_ID" not in os.environ or _team.size > 1:
        yield _team
        return
    _team = Team(*(int(os.environ[name]) for name in names))
    logger = logging.getLogger("signscribe")
    level = logger.level
    try:
        logger.setLevel(level if _team.leads else logging.WARNING)
        if _team.size > 1:
            _connect()
        yield _team
    finally:
        _team = ALONE
        logger.setLevel(level)


def _connect() -> None:
    if distributed.is_initialized():
        return
    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    # NCCL refuses processes that share a GPU.
    backend = "cpu:gloo,cuda:nccl" if gpus >= _team.local_size else "gloo"
    distributed.init_process_group(backend, timeout=_PATIENCE)
    atexit.register(distributed.destroy_process_group)
