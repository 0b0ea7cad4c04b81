"""CTM's pseudo labels, and the two losses on them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from signscribe.core.types import BLANK
from signscribe.decoding.ctc import force_align
from signscribe.networks.losses import Batch, inside

_MOST_PAIRED = 2048
"""Clips in a batch. Pairs grow with the square of it."""


def pseudo_labels(log_probs: Tensor, steps: Tensor, batch: Batch, aligned: bool) -> Tensor:
    """The likeliest path's label for every clip of the batch: among all paths, or those that are right."""
    if not aligned:
        return log_probs.argmax(-1)[inside(steps, log_probs.shape[1])]
    # A diverged network has no best path. The loop reports that from the loss.
    scores = log_probs.detach().nan_to_num(-1e4, -1e4, -1e4).cpu().numpy()
    videos = zip(scores, steps.tolist(), batch.labels.tolist(), batch.label_counts.tolist(), strict=True)
    paths = [force_align(video[:length], labels[:count]) for video, length, labels, count in videos]
    return torch.from_numpy(np.concatenate(paths)).to(log_probs.device)


def classification_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Equation 8, as a mean over clips. The blank is one of the classes."""
    return functional.cross_entropy(logits.float(), labels)


def sample_pairs(labels: Tensor) -> tuple[Tensor, Tensor]:
    """(2, pairs) indices: all pairs of clips with one gloss, and as many random pairs with two."""
    worded = (labels != BLANK).nonzero()[:, 0]
    worded = worded[torch.randperm(len(worded))[:_MOST_PAIRED]]
    pairs = worded[torch.triu_indices(len(worded), len(worded), 1)]
    same = labels[pairs[0]] == labels[pairs[1]]
    positive, negative = pairs[:, same], pairs[:, ~same]
    return positive, negative[:, torch.randperm(negative.shape[1])[: positive.shape[1]]]


def correlation_loss(embeddings: Tensor, positive: Tensor, negative: Tensor, beta: float) -> Tensor:
    """Equation 11 on cosine similarity, as a mean over pairs."""
    paired, places = torch.cat([positive, negative], dim=1).unique(return_inverse=True)
    unit = functional.normalize(embeddings[paired].float(), dim=-1)
    similarity = (unit @ unit.T).float()[places[0], places[1]]
    alike, unlike = similarity.split([positive.shape[1], negative.shape[1]])
    return ((beta - alike).relu().sum() + (unlike - beta).relu().sum()) / max(1, len(similarity))
