"""The default network's settings."""

from typing import Annotated

from msgspec import Meta, Struct

from signscribe.core.types import Timing
lazy from signscribe.networks.default.network import DefaultNetwork

REFERENCE_WINDOW = 45
"""Frames over which the signer's size and place are averaged."""
POOL = 5
"""Frames over which a hand that the tracker has lost is still remembered."""
LOCAL_KERNEL = 5
HANDEDNESS_WINDOW = 120


class DefaultSettings(Struct, frozen=True, forbid_unknown_fields=True, tag="default", tag_field="kind"):
    width: Annotated[int, Meta(ge=8, le=2048)] = 128
    blocks: Annotated[int, Meta(ge=1, le=32)] = 4
    kernel: Annotated[int, Meta(ge=2, le=31)] = 9
    ahead: Annotated[int, Meta(ge=0, le=30)] = 4
    stride: Annotated[int, Meta(ge=1, le=8)] = 2
    lookahead: Annotated[int, Meta(ge=4, le=30)] = 4
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    place_noise: Annotated[float, Meta(ge=0, le=10)] = 0.4
    timing_weight: Annotated[float, Meta(gt=0, le=100)] = 0.3
    prior_weight: Annotated[float, Meta(ge=0, le=1)] = 0.4
    handedness_prior: Annotated[float, Meta(ge=0, le=100)] = 2.0

    @property
    def later(self) -> int:
        """The steps of the future that each block reads."""
        return min(self.ahead, self.kernel // 2)

    @property
    def outputs(self) -> tuple[str, ...]:
        return "log_probs", "timing_scores"

    @property
    def timing(self) -> Timing:
        local = 2 * REFERENCE_WINDOW + POOL + LOCAL_KERNEL
        trunk = (self.kernel - 1) * self.blocks * self.stride + self.stride
        context = local + max(trunk, self.lookahead, HANDEDNESS_WINDOW)
        future = self.later * self.blocks * self.stride
        return Timing(self.stride, self.lookahead, context, self.stride, causal=True, future=future)

    def build(self, shape: tuple[int, ...], glosses: int) -> DefaultNetwork:
        return DefaultNetwork(self, shape, glosses)
