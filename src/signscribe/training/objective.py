"""All that is trained, as one module."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.networks.default.network import DefaultNetwork
from signscribe.networks.losses import Batch
from signscribe.training.adapting import Retention
from signscribe.training.job import Job


class Objective(nn.Module):
    """Accelerate adds mixed precision to `forward`, so the losses have to be one."""

    def __init__(self, job: Job, half: torch.dtype | None) -> None:
        super().__init__()
        self._settings = settings = job.recipe.training
        self.network = job.recipe.network.build(job.recipe.features.shape, len(job.vocabulary))
        self.retention = None
        if job.origin and isinstance(self.network, DefaultNetwork):
            job.origin.restore(self.network)
            self.retention = Retention(self.network)
        self.backbone = job.encoding.trained if job.encoding else None
        if self.backbone is not None and settings.gradient_checkpointing:
            self.backbone.checkpoint_gradients()
        if self.backbone is not None and settings.frozen_stages and job.recipe.pretrained.frames != "none":
            self.backbone.freeze(settings.frozen_stages)
        # Only a backbone gains enough from float16 to be worth its narrow range.
        self._mixed_network = settings.mixed_precision and half == torch.bfloat16

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        exact = torch.autocast(batch.inputs.device.type, enabled=False)
        if self.backbone is not None:
            with nullcontext() if self._settings.mixed_precision else exact:
                batch = batch._replace(inputs=self.backbone.clips(batch.inputs, batch.shown).float())
        with nullcontext() if self._mixed_network else exact:
            losses = self.network.losses(batch)
            if self.retention:
                losses["retention"] = self.retention(self.network, batch.strays)
            return losses

    def parts(self) -> dict[str, nn.Module]:
        parts = dict(self.network.named_children())
        parts |= {} if self.backbone is None else {"backbone": self.backbone}
        if unknown := sorted(self._settings.learning_rates.keys() - parts.keys() - self.network.optional):
            raise SignscribeError(
                f"training.learning_rates: this model has no part {unknown[0]!r}, only {', '.join(parts)}"
            )
        return parts
