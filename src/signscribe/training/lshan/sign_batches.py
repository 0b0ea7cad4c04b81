"""Augmented clips of single signs, in batches for the C3D."""

from collections.abc import Generator as Stream
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from signscribe.core.parallel import each_or_raise
from signscribe.core.types import Clip, Features, Pixels
from signscribe.features.pictures.clips import ClipExtractor
from signscribe.networks.lshan.c3d import SignBatch
from signscribe.training.augmentation import AugmentationSettings, random_change

_DRAWS = 3
"""Clips that are taken from each sign when its video is decoded."""
_SHUFFLED_BYTES = 2**28


class SignedClip(NamedTuple):
    clip: Clip
    edges: list[float]
    """The seconds at which each sign starts, and the last one ends."""
    glosses: tuple[str, ...]


@dataclass(frozen=True)
class SignBatcher:
    videos: Sequence[SignedClip]
    glosses: Sequence[str]
    extractor: ClipExtractor
    settings: AugmentationSettings
    batch_size: int

    def batches(self, count: int, rng: Generator) -> Stream[SignBatch]:
        """The clips of several videos are shuffled together, as many as fit a fixed amount of memory."""
        kind, size = self.extractor.kind, self.batch_size
        bucket = min(32, max(2, _SHUFFLED_BYTES // (size * kind.window * 9 * kind.size**2)))
        with closing(self._stream(rng)) as stream:
            for done in range(0, count, bucket):
                drawn = list(islice(stream, min(bucket, count - done) * size))
                for chosen in rng.permutation(len(drawn)).reshape(-1, size):
                    clips, labels = zip(*(drawn[index] for index in chosen), strict=True)
                    yield SignBatch(torch.from_numpy(np.stack(clips)), torch.tensor(labels))

    def _stream(self, rng: Generator) -> Stream[tuple[Pixels, int]]:
        labels = {gloss: label for label, gloss in enumerate(self.glosses)}
        while True:
            order = [self.videos[index] for index in rng.permutation(len(self.videos))]
            with closing(each_or_raise(lambda video: self.extractor.pictures(video.clip), order)) as decoded:
                for video, pictures in zip(order, decoded, strict=True):
                    shown: Any = pictures.shown
                    edges = np.searchsorted(shown[:-1].mean(1), video.edges)
                    for place, gloss in enumerate(video.glosses):
                        for middle in rng.uniform(edges[place], edges[place + 1], _DRAWS):
                            yield self._clip(pictures, middle, rng), labels[gloss]

    def _clip(self, pictures: Features, middle: float, rng: Generator) -> Pixels:
        """It may reach into the signs on either side, as the clips of a sentence will."""
        kind, settings = self.extractor.kind, self.settings
        places = middle + (np.arange(kind.window) - (kind.window - 1) / 2) * settings.speed ** rng.uniform(
            -1, 1
        )
        frames: Any = pictures.values.take(np.floor(places).astype(int), axis=0, mode="clip")
        clip = random_change(kind, settings, rng)(frames)
        # Each stream must learn to manage without the other, and both without a hand that was lost.
        if rng.random() < settings.no_body:
            clip[:, 0] = 0
        else:
            clip[:, 1:][:, rng.random(2) < settings.gaps] = 0
        return clip
