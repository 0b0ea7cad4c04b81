"""A timm backbone as training finds it: pretrained, fitted to the corpus, and ready to measure clips."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace

from signscribe.core.types import Clip
from signscribe.features.pictures.extractor import PictureExtractor, centred
from signscribe.features.pictures.kinds import BackboneFeatures, PictureFeatures
from signscribe.networks.backbones.frames import FrameEncoder
from signscribe.networks.backbones.pair import BackbonePair, layout_of
from signscribe.networks.backbones.weights import read_checkpoint
from signscribe.networks.export import serialised
from signscribe.recognizer.encoders import build_encoder, extractor_of
from signscribe.recognizer.folder import ENCODER, ENCODER_WEIGHTS
from signscribe.training.encoder_graph import SAMPLE_FRAMES, blocks, float_graph, integer_graph
from signscribe.training.encoding import Encoding, at_corpus_rate
from signscribe.training.recipe import Pretrained

_SAMPLE_CLIPS = 16


class BackboneEncoding(Encoding):
    def __init__(
        self,
        kind: PictureFeatures | BackboneFeatures,
        pretrained: Pretrained,
        clips: Sequence[Clip],
        device: str,
    ) -> None:
        kind = at_corpus_rate(kind, clips)
        source = Path(pretrained.clips).expanduser()
        kinetics = read_checkpoint(source) if pretrained.clips else None
        if isinstance(kind, BackboneFeatures):
            kind = replace(kind, clips="inflated" if kinetics is None else layout_of(kinetics))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)  # So that what is not pretrained is the same in every run, and in the cache.
            self.encoder = encoder = build_encoder(kind, pretrained.frames)
        if kinetics is not None and isinstance(self.encoder, BackbonePair):
            self.encoder.load_kinetics(kinetics, source)
        self.kind = replace(kind, width=encoder.width) if isinstance(kind, PictureFeatures) else kind
        self.origin = _origin(kind, pretrained)
        self.digest = hashlib.sha256(serialised(self.encoder)).hexdigest()
        # Also for one that will change, so that no run ends with a backbone that cannot be exported.
        self._graph = float_graph(self.encoder, self.kind, [blocks(self.kind)])
        self.extractor = PictureExtractor(self.kind, lambda pictures: pictures)
        if isinstance(self.encoder, BackbonePair):
            self.extractor = extractor_of(self.kind, *self._frozen(self._graph, device))

    @property
    def trained(self) -> FrameEncoder | None:
        return self.encoder if isinstance(self.encoder, FrameEncoder) else None

    @property
    def inspector(self) -> PictureExtractor:
        if self.trained is None:
            return self.extractor
        return PictureExtractor(self.kind, lambda pictures: np.empty((len(pictures), 0)))

    def files(self, clips: Sequence[Clip], quantise: bool) -> dict[str, bytes]:
        return {ENCODER: self._exported(clips, quantise), ENCODER_WEIGHTS: serialised(self.encoder)}

    def _exported(self, clips: Sequence[Clip], quantise: bool) -> bytes:
        if self.trained is None:
            return self._graph
        samples = []
        for clip in clips[:: len(clips) // _SAMPLE_CLIPS + 1]:
            pictures: Any = self.extractor.measure(clip).values
            middle = max(0, len(pictures) - SAMPLE_FRAMES) // 2 + np.arange(SAMPLE_FRAMES)
            samples.append(centred(pictures.take(middle, axis=0, mode="clip"), self.kind.size))
        integers = integer_graph(self.encoder, self.kind, samples) if quantise else None
        return integers or float_graph(self.encoder, self.kind, samples[:2])


def _origin(kind: PictureFeatures | BackboneFeatures, pretrained: Pretrained) -> str:
    source = {"hub": "its pretrained weights from the hub", "none": "random weights"}
    frames = f"{kind.backbone} with {source.get(pretrained.frames, 'weights from a file')}"
    if isinstance(kind, PictureFeatures):
        return f"{frames}, trained further."
    if kind.clips == "inflated":
        return (
            f"{frames}, frozen. The 3D ResNet-18 is inflated from it, unlike the one in CTM's paper, "
            "which has Kinetics weights (the setting pretrained.clips)."
        )
    return f"{frames}, frozen. The 3D ResNet-18 is from a Kinetics checkpoint, as in CTM's paper."
