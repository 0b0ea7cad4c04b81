"""The two-stream C3D of the paper's Figure 1."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from signscribe.networks.windows import windows

_STAGES = ((1,), (2,), (4, 4), (8, 8), (8, 8))
"""The convolutions before each of the five poolings, in multiples of the first one's channels."""
_MEAN, _SPREAD = 114, 58


def _stream(inputs: int, channels: int, frames: int, batch_norm: bool) -> tuple[nn.Sequential, int]:
    """C3D's eight convolutions and five poolings, and how many frames they leave."""
    layers: list[nn.Module] = []
    for stage, multiples in enumerate(_STAGES):
        in_time = 2 if stage and frames > 1 else 1
        for place, multiple in enumerate(multiples, 1):
            layers.append(nn.Conv3d(inputs, inputs := channels * multiple, 3, padding=1, bias=not batch_norm))
            # Pooling before the ReLU gives the same result from an eighth of the values.
            layers += [nn.MaxPool3d((in_time, 2, 2))] if place == len(multiples) else []
            layers += [nn.BatchNorm3d(inputs), nn.ReLU(True)] if batch_norm else [nn.ReLU(True)]
        frames //= in_time
    return nn.Sequential(*layers, nn.Flatten()), frames


class TwoStreamC3d(nn.Module):
    """It ends at the first fully connected layer, fc6, whose output is a clip's feature."""

    def __init__(
        self, size: int, window: int, hop: int, channels: int, width: int, hands_only: bool, batch_norm: bool
    ) -> None:
        super().__init__()
        self.size, self.window, self.hop = size, window, hop
        self.hands, frames = _stream(6, channels, window, batch_norm)
        self.frames = None if hands_only else _stream(3, channels, window, batch_norm)[0]
        each = _STAGES[-1][-1] * channels * frames * (size // 2 ** len(_STAGES)) ** 2
        self.fc6 = nn.Linear(each * (2 - hands_only), width)
        for layer in self.modules():
            if isinstance(layer, nn.Conv3d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.to(memory_format=torch.channels_last_3d)

    def of_clips(self, clips: Tensor) -> Tensor:
        """(clips, window, 3, size, size, 3) RGB bytes to (clips, width)."""

        def read(stream: nn.Module, pictures: Tensor) -> Tensor:
            return stream(((pictures.float() - _MEAN) / _SPREAD).permute(0, 4, 1, 2, 3))

        streams = [read(self.hands, torch.cat([clips[:, :, 1], clips[:, :, 2]], dim=-1))]
        streams += [] if self.frames is None else [read(self.frames, clips[:, :, 0])]
        return self.fc6(torch.cat(streams, dim=1)).relu()

    def forward(self, pictures: Tensor) -> Tensor:
        """The features of the clips that slide over (frames, 3, size, size, 3) pictures."""
        clips = windows(pictures[None], self.window, self.hop)[0]
        return self.of_clips(clips.reshape(-1, self.window, 3, self.size, self.size, 3))


class SignBatch(NamedTuple):
    clips: Tensor
    labels: Tensor


class SignClassifier(nn.Module):
    """The C3D with the second fully connected layer and the softmax, which pre-training alone needs."""

    def __init__(self, c3d: TwoStreamC3d, signs: int, dropout: float) -> None:
        super().__init__()
        width = c3d.fc6.out_features
        self.c3d = c3d
        self.head = nn.Sequential(
            *(nn.Dropout(dropout), nn.Linear(width, width), nn.ReLU()),
            *(nn.Dropout(dropout), nn.Linear(width, signs)),
        )

    def forward(self, clips: Tensor) -> Tensor:
        # On a CPU, torch 2.14's bfloat16 gives wrong gradients for a 3D convolution over two frames.
        with torch.autocast("cpu", enabled=False):
            return self.head(self.c3d.of_clips(clips)).float()

    def losses(self, batch: SignBatch) -> dict[str, Tensor]:
        # A clip at the edge of its span may show more of the next sign than of its own.
        return {"signs": functional.cross_entropy(self(batch.clips), batch.labels, label_smoothing=0.1)}
