"""Temporal convolutions and a BiLSTM, each under CTC, with the second teaching the first."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.networks.losses import Batch, Network, ctc_per_clip, inside
from signscribe.networks.recurrent import BatchNorm, BothWays, timing_scores
from signscribe.networks.rgb import RgbSettings
from signscribe.networks.windows import Neighbours


class NormalisedLinear(nn.Linear):
    """A classifier with no bias, whose every class has a weight of length 1."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, functional.normalize(self.weight, dim=1))


class _Block(nn.Module):
    """Convolution, batch norm, ReLU and pooling by 2. Steps past a clip's end stay out of the statistics."""

    def __init__(self, inputs: int, width: int, kernel: int) -> None:
        super().__init__()
        self.kernel, self.convolution, self.norm = kernel, Neighbours(inputs, width, kernel), BatchNorm(width)

    def forward(self, x: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor | None]:
        lengths = None if lengths is None else lengths - self.kernel + 1
        x = self.norm.over_clips(self.convolution(x), lengths)
        pooled = functional.max_pool1d(x.relu().transpose(1, 2), 2).transpose(1, 2)
        return pooled, None if lengths is None else lengths // 2


def distillation(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """KL(teacher ‖ student) over the glosses, from (steps, labels) logits, as a mean over the steps.

    The blank is left out, the teacher is not trained by it, and it is scaled by the temperature's square.
    """
    ours, theirs = ((logits[:, 1:].float() / temperature).log_softmax(-1) for logits in (student, teacher))
    return functional.kl_div(ours, theirs.detach(), reduction="batchmean", log_target=True) * temperature**2


class RgbNetwork(Network):
    def __init__(self, settings: RgbSettings, shape: tuple[int, ...], glosses: int) -> None:
        super().__init__()
        self.settings, width, layers = settings, settings.width, settings.layers
        inputs = [shape[0]] + [width] * (settings.blocks - 1)
        self.convolutions = nn.ModuleList(_Block(size, width, settings.kernel) for size in inputs)
        self.bilstm = nn.ModuleList(BothWays(nn.LSTM, width, width // 2) for _ in range(layers))
        self.head = (NormalisedLinear if settings.shared_classifier else nn.Linear)(width, glosses + 1)
        self.local_head = None if settings.shared_classifier else nn.Linear(width, glosses + 1)

    def _logits(self, inputs: Tensor, frames: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        """The BiLSTM's and the convolutions' logits, and each clip's steps."""
        # The convolutions do not pad, so the first and last frames are repeated by what they will use up.
        edge = (self.settings.kernel // 2) * (self.settings.timing.stride - 1)
        places = torch.arange(-edge, inputs.shape[1] + edge, device=inputs.device)
        x = inputs[:, places.clamp(min=0).clamp(max=inputs.shape[1] - 1)]
        lengths = None if frames is None else frames + 2 * edge
        for block in self.convolutions:
            x, lengths = block(x, lengths)
        local_head = self.head if self.local_head is None else self.local_head
        local = local_head(x).float()
        for depth, layer in enumerate(self.bilstm):
            x = layer(functional.dropout(x, self.settings.dropout, self.training and depth > 0), lengths)
        return self.head(x).float(), local, lengths

    def forward(self, inputs: Tensor, frames: Tensor | None = None) -> tuple[Tensor, Tensor]:
        logits, local, _ = self._logits(inputs, frames)
        return logits.log_softmax(-1), timing_scores(local if self.settings.convolution_weight else logits)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings, (logits, local, steps) = self.settings, self._logits(batch.inputs, batch.frames)
        assert steps is not None
        found = {"ctc": ctc_per_clip(logits.log_softmax(-1), steps, batch)}
        if settings.convolution_weight:
            found["convolution"] = settings.convolution_weight * ctc_per_clip(
                local.log_softmax(-1), steps, batch
            )
        if settings.distillation_weight:
            real = inside(steps, logits.shape[1])
            taught = distillation(local[real], logits[real], settings.temperature)
            found["distillation"] = settings.distillation_weight * taught
        return found
