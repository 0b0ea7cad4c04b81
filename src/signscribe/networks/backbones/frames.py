"""A timm backbone on every frame, with optional correlation between neighbours."""

from pathlib import Path
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn

from signscribe.core.errors import SignscribeError
from signscribe.networks.backbones.correlation import Correlation
from signscribe.networks.backbones.weights import hub_file, load_checked, read_checkpoint
from signscribe.networks.losses import inside


class Standardise(nn.Module):
    """RGB bytes, channels last, to floats with the channels second. `mean` and `std` are shares of 255."""

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean).reshape(3, 1, 1) * 255)
        self.std = nn.Buffer(torch.tensor(std).reshape(3, 1, 1) * 255)

    def forward(self, pictures: Tensor) -> Tensor:
        return (pictures.float().permute(0, 3, 1, 2) - self.mean) / self.std


def timm_backbone(name: str, size: int, weights: str, setting: str = "features.backbone") -> Any:
    try:
        known = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise SignscribeError(f"{setting}: timm has no such weights as {name!r}") from error
    if not timm.is_model(name):
        raise SignscribeError(f"{setting}: timm has no model named {name!r}")
    options: dict[str, Any] = {"img_size": size} if known and known.fixed_input_size else {}
    if weights == "hub":
        if not (known and known.hf_hub_id):
            raise SignscribeError(
                f"timm has no weights for {name}. Set pretrained.frames to a file, or to none."
            )
        overlay = {"file": hub_file(known.hf_hub_id), "custom_load": False}
        options |= {"pretrained": True, "pretrained_cfg_overlay": overlay}
    backbone = timm.create_model(name, num_classes=0, **options)
    if weights not in ("hub", "none"):
        path = Path(weights).expanduser()
        load_checked(backbone, read_checkpoint(path), path, name)
    return backbone


def freeze_stages(backbone: Any, count: int) -> list[nn.Module]:
    """Stop the gradients of a timm backbone's first stages, and return their modules."""
    last = list(backbone.get_submodule(backbone.feature_info[count - 1]["module"]).modules())[-1]
    modules = list(backbone.modules())
    del modules[modules.index(last) + 1 :]
    for module in modules:
        for parameter in module.parameters(recurse=False):
            parameter.requires_grad = False
    return modules


class FrameEncoder(nn.Module):
    """`weights` is `hub`, `none` or a file. The last `correlated` stages each get a correlation block."""

    def __init__(self, name: str, size: int, correlated: int = 0, weights: str = "none") -> None:
        super().__init__()
        self.correlations = nn.ModuleList()
        self._frozen: list[nn.Module] = []
        try:
            self.backbone = timm_backbone(name, size, weights)
            settings = self.backbone.pretrained_cfg
            self.standardise = Standardise(settings["mean"], settings["std"])
            for stage in self.backbone.feature_info[-correlated:] if correlated else ():
                self._correlate(self.backbone.get_submodule(stage["module"]), stage["num_chs"])
            with torch.no_grad():
                self.width = self.eval()(torch.zeros(2, size, size, 3, dtype=torch.uint8)).shape[1]
        except (RuntimeError, AssertionError, AttributeError, TypeError, ValueError) as error:
            without = ", or features.correlation=false" * bool(correlated)
            raise SignscribeError(
                f"{name} cannot run with these settings ({error}). Try another features.size{without}."
            ) from error

    def _correlate(self, stage: nn.Module, channels: int) -> None:
        # timm's checkpointing calls the children of a plain sequence, and not the sequence itself.
        while type(stage) is nn.Sequential:
            stage = stage[-1]
        self.correlations.append(block := Correlation(channels))
        stage.register_forward_hook(block.after)

    def freeze(self, count: int) -> None:
        """Keep the weights and statistics up to the end of so many stages, as timm counts them."""
        if count > (stages := len(getattr(self.backbone, "feature_info", []))):
            raise SignscribeError(f"training.frozen_stages: this backbone has only {stages}")
        self._frozen = [part for part in freeze_stages(self.backbone, count) if hasattr(part, "running_mean")]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for norm in self._frozen:
            norm.eval()
        return self

    def checkpoint_gradients(self) -> None:
        """Keep only each block's input for the backward pass, and compute the rest again."""
        try:
            self.backbone.set_grad_checkpointing()
        except (AssertionError, AttributeError) as error:
            raise SignscribeError(
                "timm cannot checkpoint this backbone. Set training.gradient_checkpointing=false."
            ) from error

    def forward(self, pictures: Tensor, lengths: Tensor | None = None) -> Tensor:
        """With `lengths`, the pictures are several clips end to end."""
        places = torch.arange(pictures.shape[0], device=pictures.device)
        before, after = (places - 1).clamp(min=0), (places + 1).clamp(max=pictures.shape[0] - 1)
        if lengths is not None:
            ends = lengths.cumsum(0)
            before[ends - lengths], after[ends - 1] = ends - lengths, ends - 1
        for block in self.correlations:
            block.neighbours = before, after  # type: ignore[assignment]
        return self.backbone(self.standardise(pictures))

    def clips(self, pictures: Tensor, lengths: Tensor) -> Tensor:
        """(clips, frames, ...) to (clips, frames, width). Padding never reaches the backbone's batch norm."""
        places = torch.arange(pictures.shape[1], device=pictures.device)
        vectors = self(pictures[inside(lengths, len(places))], lengths)
        last = lengths.cumsum(0)[:, None] - 1
        return vectors[torch.minimum(last + 1 - lengths[:, None] + places, last)]
