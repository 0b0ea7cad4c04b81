"""The settings of the network that the `rgb` recipes put on top of their backbone."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from signscribe.core.types import CONTEXT_STEPS, Timing
lazy from signscribe.networks.rgb.network import RgbNetwork

Weight = Annotated[float, Meta(ge=0, le=1000)]


class RgbSettings(Struct, frozen=True, forbid_unknown_fields=True, tag="rgb", tag_field="kind"):
    width: Annotated[int, Meta(ge=4, le=4096, multiple_of=2)] = 1024
    """Of the convolutions, and of the BiLSTM's two directions together."""
    kernel: Literal[1, 3, 5, 7, 9] = 5
    blocks: Annotated[int, Meta(ge=1, le=4)] = 2
    """Each halves the length."""
    layers: Annotated[int, Meta(ge=1, le=8)] = 2
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.3
    """Between the BiLSTM's layers."""
    convolution_weight: Weight = 1.0
    """Of the CTC loss on the convolutions' output."""
    shared_classifier: bool = True
    distillation_weight: Weight = 25.0
    temperature: Annotated[float, Meta(gt=0, le=100)] = 8.0

    @property
    def outputs(self) -> tuple[str, ...]:
        return "log_probs", "timing_scores"

    @property
    def timing(self) -> Timing:
        stride = 2**self.blocks
        return Timing(stride, 0, CONTEXT_STEPS * stride, stride, causal=False)

    def build(self, shape: tuple[int, ...], glosses: int) -> RgbNetwork:
        return RgbNetwork(self, shape, glosses)
