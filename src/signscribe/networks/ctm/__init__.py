"""The settings of CTM: Connectionist Temporal Modeling of Video and Language (Guo, Tang and Wang, 2019)."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from signscribe.core.types import CONTEXT_STEPS, Timing, check_hop
lazy from signscribe.networks.ctm.network import CtmNetwork

Width = Annotated[int, Meta(ge=4, le=4096)]


class CtmSettings(Struct, frozen=True, forbid_unknown_fields=True, tag="ctm", tag_field="kind"):
    fusion: Literal["2d", "pyramid", "3d", "sum", "mlp"] = "mlp"
    """What the BGRU reads: the rows of the paper's feature ablation."""
    classification: bool = True
    correlation: bool = True
    pseudo_labels: Literal["argmax", "aligned"] = "argmax"
    beta: Annotated[float, Meta(ge=-1, le=1)] = 0.5
    window: Literal[2, 4, 8, 16, 32, 64] = 8
    hop: Annotated[int, Meta(ge=1, le=64)] = 4
    width: Width = 512
    """Of the pyramid."""
    hidden: Width = 512
    """Of the fused features, each direction of the BGRU, and the correlation head."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.2
    clip_features: Annotated[int, Meta(ge=0, le=65536)] = 0
    """How many of a frame's values, at the end, describe the clip that starts there. With 0, both streams
    are learned from the frames."""
    standardise: bool = False
    """Whether given features go through a batch norm first, which allows a higher learning rate."""
    feature_dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """The share of given features that are hidden for the whole of a training video."""
    place_noise: Annotated[float, Meta(ge=0, le=10)] = 0.4

    def __post_init__(self) -> None:
        check_hop(self.hop, self.window)

    @property
    def outputs(self) -> tuple[str, ...]:
        return "log_probs", "timing_scores"

    @property
    def timing(self) -> Timing:
        hop, window = (1, 1) if self.fusion == "2d" else (self.hop, self.window)
        return Timing(hop, 0, CONTEXT_STEPS * self.hop, window, causal=False)

    def build(self, shape: tuple[int, ...], glosses: int) -> CtmNetwork:
        return CtmNetwork(self, shape, glosses)
