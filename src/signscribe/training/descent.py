"""Gradient descent, for every stage of every recipe: the optimiser, precision, and one round of steps."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from statistics import fmean
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.state import AcceleratorState
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.core.parallel import ahead
from signscribe.core.team import team
from signscribe.networks.devices import half_precision
from signscribe.training.checkpoint import State
from signscribe.training.schedule import Round, TrainingSettings

Batches = Callable[[int, np.random.Generator], Generator[Any]]
"""Gives so many batches, each a named tuple of tensors."""


class Descent:
    """`objective` takes a batch and gives the named losses whose sum is minimised.

    `parts` hold its parameters, under the names that `learning_rates` knows them by.
    """

    def __init__(
        self,
        objective: nn.Module,
        parts: dict[str, nn.Module],
        settings: TrainingSettings,
        state: State,
        device: torch.device,
    ) -> None:
        self._settings, self._state = settings, state
        precision = {torch.bfloat16: "bf16", torch.float16: "fp16", None: "no"}[half_precision(device)]
        # A recipe can leave a part without a loss, such as CTM's fusion layer.
        optional = any(getattr(module, "optional", ()) for module in objective.children())
        parallel = DistributedDataParallelKwargs(find_unused_parameters=optional)
        warnings.filterwarnings("ignore", "Grad strides do not match")  # They differ on axes of length 1.
        # Accelerate keeps the first run's device and precision for the whole process.
        AcceleratorState._reset_state(reset_partial_state=True)
        self._accelerator = Accelerator(
            cpu=device.type == "cpu", mixed_precision=precision, kwargs_handlers=[parallel]
        )
        if self._accelerator.num_processes != team().size:
            raise SignscribeError("Only train runs in several processes, and only as torchrun starts them")
        objective.to(self._accelerator.device)
        self._objective = objective
        self._parallel, self._optimiser = self._accelerator.prepare(objective, _optimiser(parts, settings))
        if state.history:
            self._objective.load_state_dict(state.weights)
            self._optimiser.load_state_dict(state.optimiser)

    def run(
        self, round_: Round, batches: Batches, seed: list[int], advance: Callable[[], None]
    ) -> dict[str, float]:
        """Run one round, and return its mean losses."""
        rng = np.random.default_rng(seed)
        torch.manual_seed(int(rng.integers(2**32)) + team().rank)
        self._objective.train()
        totals: dict[str, Tensor | float] = defaultdict(float)
        stream = batches(len(round_.steps), rng)
        with closing(ahead(stream, 2) if self._accelerator.device.type != "cpu" else stream) as coming:
            for step, batch in zip(round_.steps, coming, strict=True):
                for name, loss in self.step(batch, round_.learning_rate_share(step, self._settings)).items():
                    totals[name] += loss.detach()
                advance()
        shares = team().gathered({name: float(total) / len(round_.steps) for name, total in totals.items()})
        means = {name: fmean(share[name] for share in shares) for name in totals}
        if not all(map(math.isfinite, means.values())):
            raise SignscribeError("Training diverged: the loss is not finite. Lower the learning rate.")
        return means

    def step(self, batch: Any, rate_share: float) -> dict[str, Tensor]:
        for group in self._optimiser.param_groups:
            group["lr"] = group["full_rate"] * rate_share
        losses = self._parallel(batch._make(tensor.to(self._accelerator.device) for tensor in batch))
        self._accelerator.backward(sum(losses.values()))
        if limit := self._settings.gradient_limit:
            self._accelerator.clip_grad_norm_(self._objective.parameters(), limit)
        self._optimiser.step()
        self._optimiser.zero_grad()
        return losses

    def record(self) -> State:
        """The state, with the weights and the optimiser as they now are."""
        self._state.weights = self._objective.state_dict()
        self._state.optimiser = self._optimiser.state_dict()
        return self._state


def _optimiser(parts: dict[str, nn.Module], settings: TrainingSettings) -> torch.optim.Optimizer:
    """Each group of parameters keeps its rate, before any decay, as `full_rate`."""
    by_rate: dict[float, list[nn.Parameter]] = {}
    for name, part in parts.items():
        rate = settings.learning_rates.get(name, settings.learning_rate)
        by_rate.setdefault(rate, []).extend(part.parameters())
    groups = [{"params": parameters, "full_rate": rate} for rate, parameters in by_rate.items()]
    match settings.optimiser:
        case "sgd":
            return torch.optim.SGD(groups, momentum=0.9, weight_decay=settings.weight_decay, fused=True)
        case "adam":
            return torch.optim.Adam(groups, weight_decay=settings.weight_decay, fused=True)
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True)
