"""Parts shared by the networks that read a whole sentence in both directions."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.networks.losses import inside


class BothWays(nn.Module):
    """A bidirectional layer over (clips, steps, channels), in 32 bits, with `width` channels each way.

    It reads each clip backwards from that clip's own end. Packed sequences would too, but on a CPU
    their gradient takes time that grows with the square of the length.
    """

    def __init__(self, kind: type[nn.GRU | nn.LSTM], inputs: int, width: int) -> None:
        super().__init__()
        self.forwards, self.backwards = (kind(inputs, width, batch_first=True) for _ in range(2))

    def forward(self, x: Tensor, steps: Tensor | None) -> Tensor:
        def turned(x: Tensor) -> Tensor:
            if steps is None:
                return x.flip(1)
            places = (steps[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
            return x.gather(1, places[..., None].expand_as(x))

        with torch.autocast(x.device.type, enabled=False):
            return torch.cat(
                [self.forwards(x.float())[0], turned(self.backwards(turned(x.float()))[0])], dim=-1
            )


class BatchNorm(nn.BatchNorm1d):
    """Over (rows, channels). One row has no variance of its own, so it takes the running one."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and len(input) < 2:
            return functional.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(input)

    def over_clips(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        """Over (clips, steps, channels). What lies past a clip's length is not counted, and becomes 0."""
        if lengths is None:
            return self(x.flatten(0, 1)).reshape(x.shape)
        real = inside(lengths, x.shape[1])
        return torch.zeros_like(x).index_put((real,), self(x[real]).to(x.dtype))


def timing_scores(logits: Tensor) -> Tensor:
    """Scores on which to place each gloss.

    CTC gives most steps to the blank, but the runner-up still says which sign is showing. So a gloss
    takes the steps at which it is likelier than all other glosses together.
    """
    glosses = logits[..., 1:].float().log_softmax(-1)
    return torch.cat([torch.full_like(glosses[..., :1], math.log(0.5)), glosses], dim=-1)
