"""A training batch, and the CTC losses that networks share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.core.types import BLANK

_NEVER = -1e4
"""A log-score. Minus infinity would give undefined gradients."""


class Batch(NamedTuple):
    inputs: Tensor
    """(clips, frames, ...), with each clip's last frame repeated on the right."""
    frames: Tensor
    """(clips,) how many of them belong to each clip, with those that its network needs at the end."""
    labels: Tensor
    """(clips, longest sentence), padded with blanks."""
    label_counts: Tensor
    shown: Tensor
    """(clips,) how many frames are the clip's own, and no repeat of its last."""
    strays: Tensor = torch.zeros(0)
    """Inputs with no labels, on which a model that is trained further must not change."""
    partial: Tensor = torch.zeros(0, dtype=torch.bool)
    """(clips,) or empty: which clips may show other signs beside those in their labels."""


class Network(nn.Module):
    """What the training loop needs. `forward` gives the outputs that the network's settings name."""

    optional: frozenset[str] = frozenset()
    """Parts that a setting may leave out, though a recipe gives them a learning rate."""

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The terms whose sum is minimised. Training logs `ctc`, or without one their sum."""
        raise NotImplementedError


def inside(steps: Tensor, length: int) -> Tensor:
    """(clips, length): which steps belong to their clip."""
    return torch.arange(length, device=steps.device) < steps[:, None]


def ctc(log_probs: Tensor, steps: Tensor, batch: Batch) -> Tensor:
    """The negative log-likelihood of the sentences per gloss, from (clips, steps, labels) scores.

    A clip with too few steps for its sentence adds nothing, so the loss stays finite.
    """
    # The CTC kernel for Apple GPUs is untested with our unnormalized scores, so the CPU's is used.
    device = torch.device("cpu") if log_probs.is_mps else log_probs.device
    total = functional.ctc_loss(
        log_probs.float().transpose(0, 1).to(device),
        batch.labels.to(device),
        steps.to(device),
        batch.label_counts.to(device),
        blank=BLANK,
        reduction="sum",
        zero_infinity=True,
    )
    return total.to(log_probs.device) / batch.label_counts.sum().clamp(min=1)


def ctc_per_clip(log_probs: Tensor, steps: Tensor, batch: Batch) -> Tensor:
    """The mean negative log-likelihood of a whole sentence."""
    return ctc(log_probs, steps, batch) * batch.label_counts.sum().clamp(min=1) / len(steps)


def unnormalised_ctc(scores: Tensor, steps: Tensor, batch: Batch) -> Tensor:
    """CTC on log-scores that need not sum to one.

    torch's CTC gradient is only right for normalised scores. Dividing each step's scores by their sum
    divides every path by the same amount, which is put back afterwards. So the labels that a clip does not
    have can be left out, and the cost does not grow with the vocabulary.
    """
    labels = functional.pad(batch.labels, (1, 0), value=BLANK)
    own = labels[:, None].expand(-1, scores.shape[1], -1)
    every, scores = scores, scores.gather(-1, own)
    if len(batch.partial):  # There, any other gloss is as good as a blank.
        others = every.scatter(-1, own, _NEVER).logsumexp(-1, keepdim=True)
        blank = scores[..., :1].logaddexp(others.where(batch.partial[:, None, None], _NEVER))
        scores = torch.cat([blank, scores[..., 1:]], -1)
    columns = (batch.labels[:, :, None] == labels[:, None]).int().argmax(-1)
    repeats = ((labels[:, 1:] == labels[:, :-1]) & (batch.labels != BLANK)).sum(1)
    counted = inside(steps * (steps >= batch.label_counts + repeats), scores.shape[1])
    sums = scores.logsumexp(-1, keepdim=True)
    restored = (sums[..., 0] * counted).sum() / batch.label_counts.sum().clamp(min=1)
    return ctc(scores - sums, steps, batch._replace(labels=columns)) - restored
