"""The latent space of clips and glosses, and its relevance loss. Equations are numbered as in the paper."""

import torch
from torch import Tensor, nn

from signscribe.decoding.dtw import warp


class LatentSpace(nn.Module):
    """Equation 2. `clips` is T_v. `words` is T_s, whose product with a one-hot vector is a look-up."""

    def __init__(self, features: int, labels: int, size: int) -> None:
        super().__init__()
        self.clips, self.words = nn.Linear(features, size, bias=False), nn.Embedding(labels, size)
        # As far from the origin as standardised clips start.
        nn.init.uniform_(self.words.weight, -1, 1)

    def distances(self, clips: Tensor) -> Tensor:
        """Equation 4, from (videos, clips, size) points to every label."""
        words = self.words.weight
        squares = clips.square().sum(-1, keepdim=True) - 2 * clips @ words.T + words.square().sum(-1)
        # The root has no gradient at 0.
        return squares.clamp(min=1e-8).sqrt()


class Alignment:
    """Each video's best path through its sentence, from (videos, clips, labels) distances.

    The path is found without gradients, and what is summed along it has them: that is equation 11.
    """

    def __init__(
        self, distances: Tensor, clips: Tensor, labels: Tensor, words: Tensor, windows: bool
    ) -> None:
        to_words = distances.detach().take_along_dim(labels[:, None], dim=2)
        path = warp(to_words.cpu().numpy(), clips.cpu().numpy(), words.cpu().numpy(), windows)
        self._clips, self.words, self.on = (torch.from_numpy(part).to(distances.device) for part in path)
        self._labels = labels.gather(1, self.words)

    def along(self, values: Tensor) -> Tensor:
        """(videos,) sums of (videos, clips, labels) values. Of the distances, that is equation 5."""
        videos = torch.arange(len(values), device=values.device)[:, None]
        return (values[videos, self._clips, self._labels] * self.on).sum(1)

    def edges(self, count: int) -> Tensor:
        """(videos, count + 1): the clip at which each word starts. Past the last word, the video's end."""
        earlier = self.words[..., None] < torch.arange(count + 1, device=self.words.device)
        return ((self._clips[..., None] + 1) * (earlier & self.on[..., None])).amax(1)


def contrast(distances: Tensor) -> Tensor:
    """How much nearer each clip is to other glosses than to each, as a negative log-probability.

    Not in the paper. Distances alone are least when everything lies at one point, and this is not.
    """
    return distances + (-distances[..., 1:]).logsumexp(-1, keepdim=True)
