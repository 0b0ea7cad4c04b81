"""LS-HAN's network and its joint objective. Equations are numbered as in the paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.core.types import EDGE
from signscribe.networks.encoders import frame_encoder
from signscribe.networks.losses import Batch, Network, inside
from signscribe.networks.lshan import LshanSettings
from signscribe.networks.lshan.han import Groups, Han, by_strategy
from signscribe.networks.lshan.latent import Alignment, LatentSpace, contrast
from signscribe.networks.recurrent import BatchNorm
from signscribe.networks.windows import Neighbours, clip_dropout


class LshanNetwork(Network):
    """The paper's clip features come from the frozen C3D. From other features they are learned."""

    def __init__(self, settings: LshanSettings, shape: tuple[int, ...], glosses: int) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        given = len(shape) == 1 and settings.window == 1
        self.clips = nn.Sequential()
        if not given:
            self.clips = nn.Sequential(
                frame_encoder(shape, width, settings.place_noise),
                nn.LayerNorm(width),
                Neighbours(width, width, settings.window, settings.hop),
                nn.ReLU(),
            )
        self.standardise = BatchNorm(shape[0] if given else width).requires_grad_(False)
        self.latent = LatentSpace(self.standardise.num_features, glosses + 1, settings.latent)
        self.han = Han(settings.latent, settings.hidden, glosses + 1, settings.dropout)

    def _embed(self, inputs: Tensor, frames: Tensor | None) -> tuple[Tensor, Tensor]:
        """(videos, frames, ...) to (videos, clips, latent), in 32 bits, and each video's number of clips."""
        settings, features = self.settings, self.clips(inputs).float()
        counts = None if frames is None else (frames - settings.window) // settings.hop + 1
        features = self.standardise.over_clips(features, counts)
        kept = clip_dropout(features, settings.dropout, self.training)
        whole = torch.ones_like(features[..., 0], dtype=torch.long).sum(1)
        return self.latent.clips(features * kept).float(), whole if counts is None else counts

    def _groups(self, clips: Tensor, counts: Tensor) -> Groups:
        return by_strategy(self.settings.strategy, counts, clips.shape[1], max(1, self.settings.groups))

    def forward(self, inputs: Tensor, frames: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Each clip's distance from each label, and the state that the decoder starts from."""
        clips, counts = self._embed(inputs, frames)
        return self.latent.distances(clips), self.han.encode(clips, counts, self._groups(clips, counts))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Equation 9."""
        settings, (clips, counts) = self.settings, self._embed(batch.inputs, batch.frames)
        with torch.autocast(clips.device.type, enabled=False):
            distances = self.latent.distances(clips)
            path = Alignment(distances, counts, batch.labels, batch.label_counts, settings.windows)
            groups = self._groups(clips, counts)
            if settings.aligned:
                groups = self._partly_aligned(groups, path, batch)
            found = {
                "recognition": (1 - settings.relevance)
                * self.recognition_loss(self.han.encode(clips, counts, groups), batch).mean(),
                "relevance": settings.relevance * path.along(distances).mean(),
            }
            if settings.contrast:
                weight = settings.relevance * settings.contrast
                found["contrast"] = weight * path.along(contrast(distances)).mean()
        if settings.regularisation:
            squares = [
                weights.square().sum() for weights in (*self.latent.parameters(), *self.han.parameters())
            ]
            found["regularisation"] = settings.regularisation * torch.stack(squares).sum()
        return found

    def recognition_loss(self, state: Tensor, batch: Batch) -> Tensor:
        """Equation 8 with the minus sign that it lacks, for each video: from #Start, up to #End."""
        # A batch pads its sentences with the label that ends them.
        before, after = (functional.pad(batch.labels, side, value=EDGE) for side in ((1, 0), (0, 1)))
        log_probs, _ = self.han.decode(self.latent.words(before), state)
        own = inside(batch.label_counts + 1, after.shape[1])
        return -(log_probs.gather(2, after[..., None])[..., 0] * own).sum(1)

    def _partly_aligned(self, groups: Groups, path: Alignment, batch: Batch) -> Groups:
        words = batch.label_counts
        chosen = (torch.rand(len(words), device=words.device) < self.settings.aligned) & (words > 0)
        count = max(batch.labels.shape[1], groups.edges.shape[1] - 1)
        columns = torch.arange(count + 1, device=words.device).clamp(max=groups.edges.shape[1] - 1)
        edges = torch.where(chosen[:, None], path.edges(count), groups.edges[:, columns])
        return Groups(edges, torch.where(chosen, words, groups.counts))


class DecoderStep(nn.Module):
    """One step of a network's decoder, for several sentences at once. Search runs it."""

    def __init__(self, network: LshanNetwork) -> None:
        super().__init__()
        self.words, self.han = network.latent.words, network.han

    def forward(self, labels: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        log_probs, states = self.han.decode(self.words(labels)[:, None], states)
        return log_probs[:, 0], states
