"""The hierarchical attention network of the paper's Figure 4."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from signscribe.networks.losses import inside
from signscribe.networks.recurrent import BothWays

_GAIN = 2.5
"""About what an LSTM's gates take from its input."""


class Groups(NamedTuple):
    """The clips that stand for each word."""

    edges: Tensor
    """(videos, groups + 1): where each starts, and where the last ends. An empty one takes the next clip."""
    counts: Tensor
    """(videos,) how many of the groups are a video's own."""


def by_strategy(strategy: str, clips: Tensor, longest: int, even: int) -> Groups:
    """Figure 5, for videos of (videos,) `clips`. `longest` is their padded length."""
    if strategy == "pairs":
        edges = torch.minimum(torch.arange(0, longest + 2, 2, device=clips.device), clips[:, None])
        return Groups(edges, (clips + 1) // 2)
    count = 2 if strategy == "halves" else even
    return Groups(torch.arange(count + 1, device=clips.device) * clips[:, None] // count, clips * 0 + count)


class Encoder(nn.Module):
    """A bidirectional LSTM, whose outputs are averaged with learned weights."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = BothWays(nn.LSTM, inputs, hidden)
        self.attention = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1, bias=False)
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """(sequences, steps, inputs) to (sequences, 2 × hidden)."""
        read = self.lstm(x, lengths)
        scores = self.attention(read).masked_fill(~inside(lengths, x.shape[1])[..., None], -1e9)
        return (scores.softmax(1) * read).sum(1)


class Han(nn.Module):
    def __init__(self, latent: int, hidden: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.clip_encoder, self.word_encoder = Encoder(latent, hidden), Encoder(2 * hidden, hidden)
        self.project = nn.Linear(2 * hidden, 2 * hidden)
        self.decoder = nn.LSTM(latent, hidden, batch_first=True)
        self.softmax = nn.Linear(hidden, labels, bias=False)
        self.dropout = nn.Dropout(dropout)
        # From torch's own initial weights, so little of a video reaches the decoder that SGD never finds it.
        for name, weights in self.named_parameters():
            if "weight_ih" in name or name in ("project.weight", "softmax.weight"):
                nn.init.normal_(weights, std=_GAIN / weights.shape[1] ** 0.5)

    def encode(self, clips: Tensor, counts: Tensor, groups: Groups) -> Tensor:
        """(videos, clips, latent) to the decoder's first state, (videos, 2 × hidden)."""
        starts = groups.edges[:, :-1]
        lengths = (groups.edges[:, 1:] - starts).clamp(min=1)
        places = starts[..., None] + torch.arange(lengths.max(), device=clips.device)  # type: ignore[call-overload]
        videos = torch.arange(clips.shape[0], device=clips.device)[:, None, None]
        grouped = clips[videos, torch.minimum(places, counts[:, None, None] - 1)]
        words = self.clip_encoder(self.dropout(grouped.flatten(0, 1)), lengths.flatten())
        words = words.reshape(clips.shape[0], -1, self.project.in_features)
        return self.project(self.dropout(self.word_encoder(self.dropout(words), groups.counts)))

    def decode(self, words: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Equation 7 as logarithms, after each of (videos, steps, latent) words, and the last state."""
        size = self.decoder.hidden_size
        hidden, cell = state[None, :, :size].contiguous(), state[None, :, size:].contiguous()
        outputs, (hidden, cell) = self.decoder(self.dropout(words), (hidden, cell))
        return self.softmax(self.dropout(outputs)).log_softmax(-1), torch.cat([hidden[0], cell[0]], dim=-1)
