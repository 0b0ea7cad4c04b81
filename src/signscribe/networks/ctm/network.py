"""CTM's network. Equations are numbered as in the paper."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from signscribe.networks.ctm import CtmSettings
from signscribe.networks.ctm.pseudo import classification_loss, correlation_loss, pseudo_labels, sample_pairs
from signscribe.networks.encoders import frame_encoder
from signscribe.networks.losses import Batch, Network, ctc_per_clip, inside
from signscribe.networks.recurrent import BatchNorm, BothWays, timing_scores
from signscribe.networks.windows import Neighbours, clip_dropout, starts, windows


class Pyramid(nn.Sequential):
    """Equation 1, on (clips, window, channels). Each convolution, of kernel 2 and stride 2, halves a clip."""

    def __init__(self, inputs: int, width: int, outputs: int, window: int, dropout: float) -> None:
        widths = pairwise([inputs, *[width] * (window.bit_length() - 2), outputs])
        super().__init__(
            *(nn.Sequential(Neighbours(*sizes, 2, 2), nn.ReLU(), nn.Dropout(dropout)) for sizes in widths)
        )


class CtmNetwork(Network):
    """A stream of frames and a stream of clips are fused, and a BGRU labels each clip.

    The paper's streams come from frozen backbones. For other features, both are learned: a vector for
    each frame, and a convolution over the whole clip in place of the 3D network.
    """

    optional = frozenset({"pyramid"})

    def __init__(self, settings: CtmSettings, shape: tuple[int, ...], glosses: int) -> None:
        super().__init__()
        self.settings = settings
        width, hidden, given, fusion = (
            settings.width,
            settings.hidden,
            settings.clip_features,
            settings.fusion,
        )
        frame_width, clip_width = (shape[0] - given, given) if given else (width, width)
        self.standardise = BatchNorm(shape[0]) if given and settings.standardise else None
        self.frames = None
        if not given:
            self.frames = nn.Sequential(
                frame_encoder(shape, width, settings.place_noise), nn.LayerNorm(width)
            )
        if fusion in ("pyramid", "sum", "mlp"):
            peak = clip_width if fusion == "sum" else width
            self.pyramid = Pyramid(frame_width, width, peak, settings.window, settings.dropout)
        if fusion in ("3d", "sum", "mlp") and not given:
            self.clips = nn.Sequential(Neighbours(width, width, settings.window, settings.hop), nn.ReLU())
        if fusion == "mlp":
            self.mlp = nn.Sequential(
                nn.Linear(width + clip_width, hidden), nn.ReLU(), nn.Linear(hidden, hidden)
            )
        # torch's own initial weights shrink the signal at each of the layers so far, which has no other norm.
        for name, layer in self.named_modules():
            if isinstance(layer, nn.Linear | Neighbours) and not name.startswith("frames"):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        fused = {"2d": frame_width, "pyramid": width, "mlp": hidden}.get(fusion, clip_width)
        self.bgru = BothWays(nn.GRU, fused, hidden)
        self.head = nn.Linear(2 * hidden, glosses + 1)
        if settings.classification:
            self.fcls = nn.Sequential(nn.Linear(fused, glosses + 1), BatchNorm(glosses + 1))
        if settings.correlation:
            self.fcor = nn.Sequential(nn.Linear(fused, hidden), BatchNorm(hidden))

    def fuse(self, inputs: Tensor, lengths: Tensor | None) -> Tensor:
        """Equation 2, or the ablation that stands in for it: (batch, frames, ...) to (batch, steps, _)."""
        window, hop, given = self.settings.window, self.settings.hop, self.settings.clip_features
        if self.standardise is not None:
            inputs = self.standardise.over_clips(inputs, lengths)
        if self.training and self.settings.feature_dropout:
            inputs = inputs * clip_dropout(inputs, self.settings.feature_dropout, self.training)
        frames = inputs[..., :-given] if self.frames is None else self.frames(inputs)

        def pyramid() -> Tensor:
            peaks = self.pyramid(windows(frames, window, hop).flatten(0, 1))
            return peaks.reshape(frames.shape[0], -1, int(peaks.shape[-1]))

        def clips() -> Tensor:
            return inputs[:, starts(inputs, window, hop), -given:] if given else self.clips(frames)

        match self.settings.fusion:
            case "2d":
                return frames
            case "pyramid":
                return pyramid()
            case "3d":
                return clips()
            case "sum":
                return pyramid() + clips()
        return self.mlp(torch.cat([pyramid(), clips()], dim=-1))

    def translate(self, fused: Tensor, steps: Tensor | None) -> Tensor:
        """Equations 3 and 4, as logarithms."""
        return self.head(self.bgru(fused, steps)).float().log_softmax(-1)

    def _steps(self, frames: Tensor) -> Tensor:
        timing = self.settings.timing
        return (frames - timing.window) // timing.stride + 1

    def forward(self, inputs: Tensor, frames: Tensor | None = None) -> tuple[Tensor, Tensor]:
        log_probs = self.translate(self.fuse(inputs, frames), None if frames is None else self._steps(frames))
        return log_probs, timing_scores(log_probs)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Equation 7."""
        settings, fused, steps = (
            self.settings,
            self.fuse(batch.inputs, batch.frames),
            self._steps(batch.frames),
        )
        log_probs = self.translate(fused, steps)
        found = {"ctc": ctc_per_clip(log_probs, steps, batch)}
        if settings.classification or settings.correlation:
            labels = pseudo_labels(log_probs, steps, batch, aligned=settings.pseudo_labels == "aligned")
            clips = fused[inside(steps, fused.shape[1])]
        if settings.classification:
            found["classification"] = classification_loss(self.fcls(clips), labels)
        if settings.correlation:
            found["correlation"] = correlation_loss(self.fcor(clips), *sample_pairs(labels), settings.beta)
        return found
