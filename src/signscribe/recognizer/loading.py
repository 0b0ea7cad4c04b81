"""A model folder to a recogniser."""

import logging
import platform
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from numpy.typing import NDArray
lazy from safetensors.torch import load as load_weights
lazy from torch.nn import Module

from signscribe.core.devices import check_device
from signscribe.core.types import Floats
from signscribe.decoding.reading import Decoder
from signscribe.features.cache import Extractor
from signscribe.features.pictures.kinds import ClipFeatures, PictureKind
from signscribe.networks import NetworkSettings, has_torch, require_torch
from signscribe.networks.lshan import DECODER_OUTPUTS, LshanSettings
from signscribe.recognizer.attention import AttentionRecognizer
from signscribe.recognizer.ctc import CtcRecognizer
from signscribe.recognizer.folder import (
    DECODER,
    DESCRIPTION,
    DETECTOR,
    DETECTOR_WEIGHTS,
    ENCODER,
    ENCODER_WEIGHTS,
    GRAPH,
    WEIGHTS,
    ModelFolder,
)
from signscribe.recognizer.model import Recognizer, Runner
from signscribe.recognizer.searching import Sentences, searching
from signscribe.recognizer.shared import local_folder
lazy from signscribe.features.hands.detection import OUTPUTS, Detector
lazy from signscribe.features.hands.finding import DetectedHands, HandFinder, without_face
lazy from signscribe.networks.devices import pick_device, picture_runner, runner
lazy from signscribe.recognizer.encoders import (
    build_c3d,
    build_detector,
    build_encoder,
    detector_runner,
    extractor_of,
    graph_runner,
)
lazy from signscribe.recognizer.in_torch import in_torch
lazy from signscribe.runtime import Graph


def load(
    path: str | PathLike[str],
    device: str = "auto",
    *,
    beam: int | None = None,
    rerank: float | None = None,
    language_model: bool = True,
    sentences: Sentences | None = None,
) -> Recognizer:
    """Load a model folder, or `hf://owner/name` from the Hugging Face hub.

    On `cpu` the exported graphs run without torch. `auto` picks that too, except for a model that reads
    pictures on a machine with a GPU: the others are too small to gain. A GPU needs the `train` extra.

    `beam` asks for that many `alternatives`. With `rerank`, it replaces an LS-HAN model's own search. The
    other models can do without their `language_model`, or give only some `sentences`: a list, or a file.
    """
    check_device(device)
    folder = ModelFolder(local_folder(path))
    settings, decoder = searching(folder, beam, rerank, language_model, sentences)
    record = folder.description.training
    if record.get("has_learned") is False:
        logging.getLogger(__name__).warning(
            "%s learned nothing in training, so its output is meaningless", path
        )
    return replace(_build_recognizer(folder, settings, decoder, device), training_record=record)


def _build_recognizer(
    folder: ModelFolder, settings: NetworkSettings, decoder: Decoder, device: str
) -> Recognizer:
    kind = folder.description.features
    if device == "auto":
        device = _best_device() if isinstance(kind, PictureKind) else "cpu"
    extractor = _picture_extractor(folder, kind, device) if isinstance(kind, PictureKind) else kind
    if device != "cpu":
        return _in_torch(folder, extractor, settings, decoder, device)
    shared = kind, extractor, settings.timing, folder.vocabulary, _exported(folder, GRAPH, settings.outputs)
    if isinstance(settings, LshanSettings):
        return AttentionRecognizer(*shared, settings, _exported(folder, DECODER, DECODER_OUTPUTS))
    return CtcRecognizer(*shared, decoder)


def _best_device() -> str:
    # Importing torch takes seconds, so it is asked only where there can be a GPU.
    if not (has_torch("timm") and (shutil.which("nvidia-smi") or platform.system() == "Darwin")):
        return "cpu"
    return pick_device("auto").type


def _exported(folder: ModelFolder, name: str, outputs: Sequence[str]) -> Runner:
    graph = _compiled(folder, name, lambda onnx: Graph.exact(onnx, outputs, keep=True))

    def run(*arrays: NDArray[Any]) -> dict[str, Floats]:
        try:
            found = graph(*arrays)
        except RuntimeError as error:
            raise folder.damaged(name, f"it cannot read the features that {DESCRIPTION} describes") from error
        if "log_probs" in found and found["log_probs"].shape[-1] != len(folder.vocabulary) + 1:
            raise folder.damaged(name, "it is for another vocabulary")
        return found

    return run


def _compiled[Compiled](folder: ModelFolder, name: str, compile_: Callable[[bytes], Compiled]) -> Compiled:
    try:
        return compile_(folder.binary(name))
    except RuntimeError as error:
        raise folder.damaged(name, "OpenVINO cannot read it") from error


def _in_torch(
    folder: ModelFolder, extractor: Extractor, settings: NetworkSettings, decoder: Decoder, device: str
) -> Recognizer:
    require_torch(f"The device {device!r}")
    kind, vocabulary = folder.description.features, folder.vocabulary
    network = _restored(settings.build(kind.shape, len(vocabulary)), folder.binary(WEIGHTS), device)
    return in_torch(kind, extractor, settings, vocabulary, network, decoder)


def _restored(module: Module, weights: bytes, device: str) -> Module:
    module.load_state_dict(load_weights(weights))
    return module.to(pick_device(device))


def _picture_extractor(folder: ModelFolder, kind: PictureKind, device: str) -> Extractor:
    digests = folder.description.sha256
    if device != "cpu":
        require_torch(f"The device {device!r}", "timm")
    hands = _hand_finder(folder, kind, device) if isinstance(kind, ClipFeatures) else None
    if device == "cpu":
        return extractor_of(kind, _compiled(folder, ENCODER, graph_runner), digests[ENCODER], hands)
    untrained = build_c3d(kind) if isinstance(kind, ClipFeatures) else build_encoder(kind)
    encoder = _restored(untrained, folder.binary(ENCODER_WEIGHTS), device)
    return extractor_of(kind, picture_runner(encoder, mixed=True), digests[ENCODER_WEIGHTS], hands)


def _hand_finder(folder: ModelFolder, kind: ClipFeatures, device: str) -> HandFinder:
    if kind.detector is None:
        return HandFinder(without_face(kind.rate))
    if device == "cpu":
        run, name = _compiled(folder, DETECTOR, detector_runner), DETECTOR
    else:
        network = _restored(build_detector(kind.detector), folder.binary(DETECTOR_WEIGHTS), device)
        run, name = runner(network, OUTPUTS), DETECTOR_WEIGHTS
    detector = Detector(kind.detector.size, run)
    return HandFinder(DetectedHands(detector, kind.rate, folder.description.sha256[name]))
