"""The settings of LS-HAN, from Video-based Sign Language Recognition without Temporal Segmentation
(Huang, Zhou, Zhang, Li and Li, 2018)."""

from collections.abc import Sequence
from statistics import mean
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from signscribe.core.types import Timing, check_hop
lazy from signscribe.networks.lshan.network import LshanNetwork

GLOSSES_PER_CLIP = 2
"""The most that a sentence may have: in training, and from a decoder that would never stop."""
DECODER_INPUTS, DECODER_OUTPUTS = ("labels", "states"), ("log_probs", "next_states")
MOST_SENTENCES = 100

Width = Annotated[int, Meta(ge=4, le=4096)]
Share = Annotated[float, Meta(ge=0, le=1)]
Dropout = Annotated[float, Meta(ge=0, lt=1)]


class Search(Struct, frozen=True, forbid_unknown_fields=True):
    beam: Annotated[int, Meta(ge=1, le=MOST_SENTENCES)] = 1
    """How many sentences to find. 1 is greedy."""
    rerank: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    """Sentences are ranked by their log-probability less this many times their latent distance."""


class LshanSettings(Search, frozen=True, tag="lshan", tag_field="kind"):
    latent: Width = 1024
    hidden: Width = 1024
    """Of the decoder, and of each direction of both encoders."""
    relevance: Share = 0.6
    """λ1."""
    regularisation: Share = 2e-4
    """λ2."""
    windows: bool = True
    contrast: Annotated[float, Meta(ge=0, le=100)] = 1.0
    """The weight, within the relevance loss, of a clip's being nearer to its own gloss than to others."""
    strategy: Literal["halves", "pairs", "even"] = "even"
    groups: Annotated[int, Meta(ge=0, le=1000)] = 0
    """For the strategy `even`. Training replaces 0 with its sentences' mean length."""
    aligned: Share = 0.0
    """The share of training videos whose clips are grouped by their DTW path, and not by the strategy."""
    longest: Annotated[float, Meta(ge=0, le=300)] = 0.0
    """Seconds beyond which a recording may be several sentences. Training replaces 0 with the length that
    98% of its own keep within."""
    dropout: Dropout = 0.0
    window: Annotated[int, Meta(ge=1, le=64)] = 1
    """Frames in a clip, whose feature is learned. With 1, each of the given vectors is a clip's feature."""
    hop: Annotated[int, Meta(ge=1, le=64)] = 1
    width: Width = 128
    """Of a learned feature."""
    place_noise: Annotated[float, Meta(ge=0, le=10)] = 0.4

    def __post_init__(self) -> None:
        check_hop(self.hop, self.window)

    @property
    def outputs(self) -> tuple[str, ...]:
        return "distances", "state"

    @property
    def timing(self) -> Timing:
        return Timing(self.hop, 0, 0, self.window, causal=False)

    def fitted(self, sentences: Sequence[Sequence[str]], seconds: Sequence[float]) -> LshanSettings:
        groups = self.groups or int(mean(map(len, sentences)) + 0.5)
        longest = self.longest or round(sorted(seconds)[int(0.98 * len(seconds))], 2)
        return replace(self, groups=min(groups, 1000), longest=longest)

    def build(self, shape: tuple[int, ...], glosses: int) -> LshanNetwork:
        return LshanNetwork(self, shape, glosses)
