"""Joins the settings of picture features to the torch encoder, or the exported graph, that computes them."""

from collections.abc import Callable

lazy import torch

from signscribe.core.types import Floats, Pixels
from signscribe.features.pictures.extractor import PictureExtractor, centred
from signscribe.features.pictures.kinds import (
    CORRELATED_STAGES,
    BackboneFeatures,
    ClipFeatures,
    DetectorSettings,
    PictureFeatures,
    PictureKind,
)
lazy from signscribe.features.hands.detection import OUTPUTS
lazy from signscribe.features.hands.finding import HandFinder
lazy from signscribe.features.pictures.clips import ClipExtractor
lazy from signscribe.networks.backbones.frames import FrameEncoder
lazy from signscribe.networks.backbones.pair import BackbonePair
lazy from signscribe.networks.lshan.c3d import TwoStreamC3d
lazy from signscribe.networks.lshan.detector import HandDetector
lazy from signscribe.runtime import Graph

OUTPUT = "vectors"


def build_c3d(kind: ClipFeatures) -> TwoStreamC3d:
    return TwoStreamC3d(
        kind.size, kind.window, kind.hop, kind.channels, kind.width, kind.hands_only, kind.batch_norm
    )


def build_detector(settings: DetectorSettings, weights: str = "none") -> HandDetector:
    return HandDetector(settings.backbone, settings.size, settings.width, weights).eval()


def build_encoder(
    kind: PictureFeatures | BackboneFeatures, weights: str = "none"
) -> FrameEncoder | BackbonePair:
    """`weights`, for the 2D backbone, is `hub`, `none` or a file."""
    correlated = 0 if isinstance(kind, BackboneFeatures) else CORRELATED_STAGES * kind.correlation
    frames = FrameEncoder(kind.backbone, kind.size, correlated, weights)
    frames.to(memory_format=torch.channels_last)
    if isinstance(kind, BackboneFeatures):
        return BackbonePair(frames, kind.clips, kind.window, kind.hop, kind.layers).eval()
    return frames


def graph_runner(onnx: bytes) -> Callable[[Pixels], Floats]:
    graph = Graph.large(onnx, [OUTPUT])
    return lambda pictures: graph(pictures)[OUTPUT]


def detector_runner(onnx: bytes) -> Callable[[Pixels], dict[str, Floats]]:
    return Graph.large(onnx, OUTPUTS, exact=True)


def extractor_of(
    kind: PictureKind, run: Callable[[Pixels], Floats], weights: str = "", hands: HandFinder | None = None
) -> PictureExtractor:
    """It shows the encoder the middle of each picture."""

    def encode(pictures: Pixels) -> Floats:
        return run(centred(pictures, kind.size))

    if isinstance(kind, ClipFeatures):
        return ClipExtractor(kind, encode, weights, hands)
    return PictureExtractor(kind, encode, weights)
