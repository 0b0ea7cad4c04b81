"""Trains, fine-tunes, scores and stores the hand detector."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from signscribe.core.errors import SignscribeError
from signscribe.core.parallel import each
from signscribe.core.types import Clip
from signscribe.corpus.boxes import BoxedPicture, read_boxes
from signscribe.corpus.manifest import Problem, refuse
from signscribe.features.hands.detection import OUTPUTS, Detector, average_precision
from signscribe.features.pictures.kinds import DetectorSettings
from signscribe.media import read_picture
from signscribe.networks.backbones.weights import load_checked, read_checkpoint
from signscribe.networks.devices import runner
from signscribe.networks.export import serialised, to_onnx
from signscribe.recognizer.encoders import build_detector, detector_runner
from signscribe.training.lshan.box_batches import BoxBatcher
from signscribe.training.lshan.settings import HandSettings
from signscribe.training.lshan.stage import Stages

_log = logging.getLogger(__name__)
_METADATA = "signscribe detector 1"
_BACKBONE_SHARE = 0.2
"""Of the learning rate."""


class DetectorJob:
    """`weights`, for the backbone of a new detector, is `hub`, `none` or a file."""

    def __init__(self, hands: HandSettings, weights: str, splits: tuple[str, ...] = ("train", "dev")) -> None:
        self._hands = hands
        sets = {source: read_boxes(source) for source in (Path(name).expanduser() for name in hands.sources)}
        held = {one.path.resolve() for pictures in sets.values() for one in pictures if one.split != "train"}
        self.sets = [_checked(source, pictures, splits, held) for source, pictures in sets.items()]
        start = Path(hands.detector).expanduser()
        self.settings = _stored_settings(start) if hands.detector else hands.network
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self.network = build_detector(self.settings, "none" if hands.detector else weights)
        if hands.detector:
            load_checked(self.network, read_checkpoint(start), start, "a hand detector")
        if hands.detector or weights != "none":
            self.network.keep_early_layers()

    def fit(self, stages: Stages) -> None:
        hands = self._hands
        for number, pictures in enumerate(self.sets, 1):
            chosen = [picture for picture in pictures if picture.split == "train"]
            rates = {"backbone": hands.learning_rate * _BACKBONE_SHARE}
            settings = hands.training(len(chosen), learning_rates=rates, gradient_limit=5)
            marked = [(picture.path.name, picture.path.stat().st_size, picture.boxes) for picture in chosen]
            start = hashlib.sha256(self.serialised()).hexdigest()
            title = "Fine-tuning the hand detector" if number > 1 or hands.detector else "Hand detector"
            batches = BoxBatcher(chosen, self.settings.size, hands.batch_size).batches
            hands_in = sum(len(picture.boxes) for picture in chosen)
            held = len(pictures) - len(chosen)
            _log.info("%s: %d hands in %d pictures, with %d held out", title, hands_in, len(chosen), held)
            stages.fit(title, (start, marked), self.network, settings, batches)

    def scores(self, graph: bytes) -> dict[str, float]:
        """AP50, through its exported graph, on the last set's dev and test pictures."""
        held = [picture for pictures in self.sets[-1:] for picture in pictures if picture.split != "train"]
        if not held:
            return {}
        detector = Detector(self.settings.size, detector_runner(graph))
        return {
            split: _score(detector, chosen)
            for split in ("dev", "test")
            if (chosen := [picture for picture in held if picture.split == split])
        }

    def serialised(self) -> bytes:
        return serialised(self.network, {_METADATA: msgspec.json.encode(self.settings).decode()})

    def graph(self) -> bytes:
        """Traced on one picture and checked on another, since the number of boxes must not be frozen."""
        size, known = self.settings.size, [picture for pictures in self.sets for picture in pictures]
        noise = np.random.default_rng(0).integers(256, size=(1, size, size, 3), dtype=np.uint8)
        graph = to_onnx(self.network.cpu(), {"picture": noise}, OUTPUTS, None)
        picture = read_picture(known[0].path) if known else noise[0, ::-1].copy()
        runs = runner(self.network, OUTPUTS), detector_runner(graph)
        expected, found = (Detector(size, run)(picture)[1].max(initial=0) for run in runs)
        if not abs(expected - found) < 0.1:
            raise SignscribeError(f"{self.settings.backbone} cannot be exported: its graph finds other hands")
        return graph


def _score(detector: Detector, pictures: Sequence[BoxedPicture]) -> float:
    found = [detector(read_picture(picture.path)) for picture in pictures]
    return average_precision(found, [np.reshape(picture.boxes, (-1, 4)) for picture in pictures])


def _checked(
    source: Path, pictures: list[BoxedPicture], splits: tuple[str, ...], held: set[Path]
) -> list[BoxedPicture]:
    """The pictures of these splits, each of which can be read and holds its boxes."""
    pictures = [picture for picture in pictures if picture.split in splits]
    problems = [
        Problem(0, f"{picture.path} is for training here, but is held out elsewhere")
        for picture in pictures
        if picture.split == "train" and picture.path.resolve() in held
    ]
    for picture, shape in zip(pictures, each(lambda p: read_picture(p.path).shape, pictures), strict=True):
        if isinstance(shape, SignscribeError):
            problems.append(Problem(0, str(shape)))
        elif any(
            not (0 < (x0 + x1) / 2 < shape[1] and 0 < (y0 + y1) / 2 < shape[0])
            for x0, y0, x1, y1 in picture.boxes
        ):
            problems.append(
                Problem(0, f"{picture.path}: a box lies outside its {shape[1]}×{shape[0]} pixels")
            )
    if not any(picture.boxes for picture in pictures if picture.split == "train"):
        problems.append(Problem(0, "there are no hands to train on"))
    refuse(source, problems)
    return pictures


def _stored_settings(path: Path) -> DetectorSettings:
    Clip(path).require()
    try:
        with safe_open(path, "np") as file:
            return msgspec.json.decode((file.metadata() or {})[_METADATA], type=DetectorSettings)
    except (OSError, SafetensorError, KeyError, msgspec.DecodeError) as error:
        raise SignscribeError(
            f"{path}: hands.detector must be a file from train-hands, or a model's detector.safetensors"
        ) from error
