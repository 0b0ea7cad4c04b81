"""Augmented pictures of hands, in batches for the detector."""

from collections.abc import Generator as Stream
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count as forever
from itertools import islice
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator

from signscribe.core.parallel import each_or_raise
from signscribe.core.types import Floats, Pixels
from signscribe.corpus.boxes import BoxedPicture
from signscribe.features.hands.detection import BORDER, scaled
from signscribe.media import read_picture
from signscribe.networks.lshan.detector import BoxBatch

_CROP = 0.6
"""The side of a training picture, as a share of the detector's size."""
_ZOOM = 1.6
_LEAST_SHOWN = 0.3
"""A hand of which a crop shows a smaller share is not to be found in it."""
_GREY = 0.15
"""The chance of losing its colours."""


@dataclass(frozen=True)
class BoxBatcher:
    pictures: Sequence[BoxedPicture]
    size: int
    batch_size: int

    def batches(self, count: int, rng: Generator) -> Stream[BoxBatch]:
        order = (index for _ in forever() for index in rng.permutation(len(self.pictures)))
        chosen = [self.pictures[index] for index in islice(order, count * self.batch_size)]
        with closing(each_or_raise(lambda picture: read_picture(picture.path), chosen)) as decoded:
            varied = (self._varied(*pair, rng) for pair in zip(chosen, decoded, strict=True))
            for _ in range(count):
                crops, boxes = zip(*islice(varied, self.batch_size), strict=True)
                most = max(map(len, boxes))
                padded = np.array([np.pad(found, [(0, most - len(found)), (0, 0)]) for found in boxes])
                yield BoxBatch(torch.from_numpy(np.stack(crops)), torch.from_numpy(padded).float())

    def _varied(self, picture: BoxedPicture, pixels: Pixels, rng: Generator) -> tuple[Pixels, Floats]:
        """A square, mostly around one of the hands, at another distance and in another light."""
        side = max(64, 16 * round(self.size * _CROP / 16))
        factor = self.size / max(pixels.shape[:2]) * _ZOOM ** rng.uniform(-1, 1)
        pixels, boxes = scaled(pixels, factor), np.reshape(picture.boxes, (-1, 2, 2)) * factor
        sides = np.array(pixels.shape[1::-1])
        boxes = boxes.clip(0, sides)
        centre = rng.choice(boxes).mean(0) if len(boxes) and rng.random() < 0.7 else rng.uniform(0, sides)
        corner = centre - side * rng.uniform(0.15, 0.85, 2)
        corner = corner.clip(np.minimum(0, sides - side), np.maximum(0, sides - side)).round()
        shift = np.column_stack([np.eye(2), -corner])
        crop = cv2.warpAffine(_relit(pixels, rng), shift, (side, side), borderValue=(BORDER,) * 3)
        shown = (boxes - corner).clip(0, side)
        sizes, whole = shown[:, 1] - shown[:, 0], boxes[:, 1] - boxes[:, 0]
        shown = shown[(sizes.prod(1) >= _LEAST_SHOWN * whole.prod(1)) & (sizes >= 2).all(1)]
        # A hand may point any way, and these eight turns keep its box tight.
        if rng.random() < 0.25:
            crop, shown = crop.transpose(1, 0, 2), shown[..., ::-1].copy()
        for axis, chance in enumerate((0.5, 0.25)):
            if rng.random() < chance:
                crop, shown[..., axis] = np.flip(crop, 1 - axis), side - shown[:, ::-1, axis]
        return np.asarray(crop, np.uint8), shown.reshape(-1, 4)


def _relit(pixels: Pixels, rng: Generator) -> Any:
    colour = 0 if rng.random() < _GREY else rng.uniform(0.5, 1.5)
    tint = 1.15 ** rng.uniform(-1, 1, (3, 1)) if colour else 1
    mix = (colour * np.eye(3) + (1 - colour) / 3) * tint * 1.4 ** rng.uniform(-1, 1)
    levels = ((np.arange(256) / 255) ** (1.6 ** rng.uniform(-1, 1)) * 255).round().astype(np.uint8)
    return cv2.transform(cv2.LUT(pixels, levels), mix)
