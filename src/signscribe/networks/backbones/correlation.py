"""Lets a 2D backbone see movement."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_LEAST_WIDTH, _REDUCTION = 16, 8


class Correlation(nn.Module):
    """Matches every place in a frame with all places in the frame before, and in the frame after.

    What it found there, and how far away, is added to the frame's features through a gate. It starts at
    zero, so that the pretrained backbone begins unchanged.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels, width = channels, max(_LEAST_WIDTH, channels // _REDUCTION)
        self.reduce = nn.Linear(channels, width)
        self.gate = nn.Linear(3 * width, 1)
        self.restore = nn.Linear(2 * width, channels, bias=False)
        nn.init.zeros_(self.restore.weight)
        self.neighbours: tuple[Tensor, ...] = ()
        """For each frame of the current call, the index of the one before it and of the one after."""

    def after(self, stage: nn.Module, inputs: object, output: Tensor) -> Tensor:
        """A forward hook. Stages give (frames, channels, height, width), or have the channels last."""
        if output.dim() == 4 and int(output.shape[1]) == self.channels:
            return output + self(output.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return output + self(output)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.reduce(x).flatten(1, -2)
        # The last two channels give way to coordinates, whose change is the displacement.
        places = _coordinates([int(side) for side in x.shape[1:-1]], tokens).expand(tokens.shape[0], -1, -1)
        tokens = torch.cat([tokens[..., :-2], places], dim=-1)
        keys = functional.layer_norm(tokens, [self.reduce.out_features])[:, None].to(tokens.dtype)
        changes = [
            functional.scaled_dot_product_attention(keys, keys[other], tokens[other][:, None])[:, 0] - tokens
            for other in self.neighbours
        ]
        gate = self.gate(torch.cat([tokens, *changes], dim=-1)).sigmoid()
        return self.restore(torch.cat(changes, dim=-1) * gate).reshape(x.shape)


def _coordinates(sides: list[int], like: Tensor) -> Tensor:
    """(places, 2), from -1 to 1. A transformer's tokens are taken as the rows of a square."""
    count, columns = (sides[0] * sides[1], sides[1]) if len(sides) == 2 else (sides[0], int(sides[0] ** 0.5))
    index = torch.arange(count, device=like.device)
    return (torch.stack([index // columns, index % columns], dim=-1) * 2 / columns - 1).to(like.dtype)
