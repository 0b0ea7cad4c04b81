"""CTM's two frozen backbones."""

from pathlib import Path

import torch
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.networks.backbones.clips import KINETICS_COLOURS, ResNet3d
from signscribe.networks.backbones.frames import FrameEncoder, Standardise
from signscribe.networks.backbones.weights import load_checked
from signscribe.networks.windows import windows


def layout_of(kinetics: dict[str, Tensor]) -> str:
    return "kinetics-b" if any(".downsample." in name for name in kinetics) else "kinetics-a"


class _MeanAndMaximum(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x.flatten(2).mean(-1), x.flatten(2).amax(-1)], dim=1)


class BackbonePair(nn.Module):
    """Takes whole clips, `window` long and `hop` apart. Each frame up to the last clip's first `hop` gets its
    2D feature, computed once, and the 3D feature of the latest clip to start."""

    def __init__(self, frames: FrameEncoder, layout: str, window: int, hop: int, layers: int) -> None:
        super().__init__()
        self.frames, self.clips, self.window, self.hop = frames, ResNet3d(layout), window, hop
        flat = frames.backbone.pretrained_cfg
        if flat["architecture"] != "resnet18":
            raise SignscribeError(f"CTM's features.backbone must be a resnet18, not {flat['architecture']}")
        self.standardise = Standardise(*KINETICS_COLOURS.get(layout, (flat["mean"], flat["std"])))
        if layout == "inflated":
            weights = frames.backbone.state_dict().items()
            self.clips.load_state_dict({name: w.unsqueeze(2) if w.dim() == 4 else w for name, w in weights})
        self._short = layers == 3
        if self._short:
            frames.backbone.layer4, frames.backbone.global_pool = nn.Identity(), _MeanAndMaximum()
            self.clips.layer4, self.clips.pool = nn.Sequential(), _MeanAndMaximum()

    def load_kinetics(self, weights: dict[str, Tensor], source: Path) -> None:
        used = {name: w for name, w in weights.items() if not (self._short and name.startswith("layer4."))}
        load_checked(self.clips, used, source, "Hara et al.'s 3D ResNet-18")

    def forward(self, pictures: Tensor) -> Tensor:
        clips = windows(self.standardise(pictures)[None], self.window, self.hop)[0]
        sides = [int(side) for side in pictures.shape[1:3]]
        of_clips = self.clips(clips.reshape(-1, self.window, 3, *sides).transpose(1, 2))
        own = torch.arange(pictures.shape[0] - (self.window - self.hop), device=pictures.device)
        return torch.cat([self.frames(pictures[own]), of_clips[own // self.hop]], dim=-1)
