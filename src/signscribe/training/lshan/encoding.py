"""LS-HAN's picture encoder as training builds it up: first the source of hand boxes, and then the C3D."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace as changed
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from safetensors.torch import load as load_weights

from signscribe.core.errors import SignscribeError
from signscribe.core.types import Clip
from signscribe.corpus.manifest import Problem, read_manifest, refuse
from signscribe.features.hands.detection import OUTPUTS, Detector
from signscribe.features.hands.finding import DetectedHands, HandFinder, without_face
from signscribe.features.pictures.clips import ClipExtractor
from signscribe.features.pictures.kinds import ClipFeatures
from signscribe.networks.devices import runner
from signscribe.networks.export import serialised
from signscribe.networks.lshan.c3d import TwoStreamC3d
from signscribe.recognizer.encoders import build_c3d, detector_runner, extractor_of
from signscribe.recognizer.folder import DETECTOR, DETECTOR_WEIGHTS, ENCODER, ENCODER_WEIGHTS, ModelFolder
from signscribe.training.encoder_graph import blocks, float_graph
from signscribe.training.encoding import Encoding, at_corpus_rate
from signscribe.training.lshan.detector import DetectorJob
from signscribe.training.lshan.settings import HandSettings, PretrainSettings
from signscribe.training.recipe import Recipe


class ClipEncoding(Encoding):
    """It reads the boxes and single signs that the recipe names at once, so that a mistake costs no wait."""

    kind: ClipFeatures
    extractor: ClipExtractor

    def __init__(self, kind: ClipFeatures, recipe: Recipe, clips: Sequence[Clip]) -> None:
        hands, self.c3d = recipe.hands, None
        if recipe.pretrain.model:
            kind, hands, self.c3d = _from_model(Path(recipe.pretrain.model).expanduser())
        else:
            kind = at_corpus_rate(kind, clips)
        if recipe.pretrain.corpus:
            self.signs = read_manifest(Path(recipe.pretrain.corpus).expanduser(), ("train",))
            several = [sample for sample in self.signs.samples if len(sample.glosses) > 1]
            problems = [Problem(sample.row, "pretrain.corpus takes one gloss in a row") for sample in several]
            refuse(self.signs.path, self.signs.problems + problems)
        self.detection = None
        if hands.sources or hands.detector:
            self.detection = DetectorJob(hands, recipe.pretrained.frames)
        self.kind = replace(kind, detector=self.detection and self.detection.settings)
        self._files: dict[str, bytes] = {}
        finder = None if self.detection else HandFinder(without_face(self.kind.rate), cached=True)
        # Until the C3D is trained, each clip's feature only says that it was read.
        self.extractor = ClipExtractor(self.kind, self._placeholders, hands=finder)
        self.origin = _origin(self.kind, recipe.pretrain)

    def _placeholders(self, pictures: np.ndarray) -> np.ndarray:
        return np.ones(((len(pictures) - self.kind.window) // self.kind.hop + 1, 1), np.float32)

    def use_detector(self, job: DetectorJob, graph: bytes, device: torch.device) -> None:
        self._files |= {DETECTOR: graph, DETECTOR_WEIGHTS: job.serialised()}
        on_cpu = device.type == "cpu"
        run = detector_runner(graph) if on_cpu else runner(job.network.to(device), OUTPUTS)
        name = hashlib.sha256(self._files[DETECTOR if on_cpu else DETECTOR_WEIGHTS]).hexdigest()
        source = DetectedHands(Detector(job.settings.size, run), self.kind.rate, name)
        self.extractor = changed(self.extractor, hands=HandFinder(source, cached=True))

    def use_c3d(self, c3d: TwoStreamC3d, device: torch.device) -> None:
        self.encoder = c3d
        graph = float_graph(c3d, self.kind, [blocks(self.kind)])
        self._files |= {ENCODER: graph, ENCODER_WEIGHTS: serialised(c3d)}
        self.digest = hashlib.sha256(self._files[ENCODER_WEIGHTS]).hexdigest()
        frozen = extractor_of(self.kind, *self._frozen(graph, device.type))
        self.extractor = changed(self.extractor, encode=frozen.encode, weights=frozen.weights)

    def files(self, clips: Sequence[Clip], quantise: bool) -> dict[str, bytes]:
        return self._files


def _from_model(path: Path) -> tuple[ClipFeatures, HandSettings, TwoStreamC3d]:
    folder = ModelFolder(path)
    if not isinstance(kind := folder.description.features, ClipFeatures):
        raise SignscribeError(f"{path}: pretrain.model must be a model with a C3D")
    c3d = build_c3d(kind).eval()
    c3d.load_state_dict(load_weights(folder.binary(ENCODER_WEIGHTS)))
    return kind, HandSettings(detector=str(path / DETECTOR_WEIGHTS) if kind.detector else ""), c3d


def _origin(kind: ClipFeatures, pretrain: PretrainSettings) -> str:
    streams = "a C3D on the hands alone" if kind.hands_only else "a two-stream C3D"
    if pretrain.corpus:
        signs = "a corpus of single signs"
    elif pretrain.model:
        signs = "another model's signs, which that model's card describes"
    else:
        signs = (
            "signs that the default model cut from the training sentences, where LS-HAN's paper has a "
            "corpus of single signs (the setting pretrain.corpus)"
        )
    hands = (
        f"a Faster R-CNN on {kind.detector.backbone}, with compressive tracking"
        if kind.detector
        else "the landmark extractor, where LS-HAN's paper has a Faster R-CNN and compressive tracking (the "
        "setting hands.boxes)"
    )
    return f"{streams}, frozen after pre-training on {signs}. The hands' boxes come from {hands}."
