"""Augmented examples in batches of similar length."""

from collections.abc import Generator as Stream
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from signscribe.core import points
from signscribe.core.parallel import each_or_raise
from signscribe.core.team import team
from signscribe.core.types import BLANK, Features, Floats, Vocabulary
from signscribe.features.cache import CachedClip
from signscribe.features.kinds import LandmarkFeatures
from signscribe.features.pictures.kinds import PictureFeatures
from signscribe.networks.losses import Batch
from signscribe.training import augmentation
from signscribe.training.preparation import Example
from signscribe.training.recipe import Recipe
from signscribe.training.recombination import Splicer
from signscribe.training.strays import fidget, stray, swayed

_LENGTH_STEP = 8
"""Padded lengths are multiples of this, since oneDNN compiles its kernels anew for each shape."""
_HELD_BYTES = 200 * 2**20
_COMPOSED = 0.9
"""The chance that a single sign is put in a sentence."""
_AMONG_OTHERS = 0.5
"""The chance that made-up signs stand in that sentence for those of a model that gets new ones. Without
them it learns that a new sign is followed by a rest or a new sign, and misses it before an old one."""


class Adapting(NamedTuple):
    """What a model that is trained further needs of its batches."""

    strays: int = 0
    """How many to add to each."""
    mirrored_rows: frozenset[int] = frozenset()
    adds_signs: bool = False


class _Labelled(NamedTuple):
    clip: Floats
    labels: list[int]
    partial: bool


class _Held:
    """Splicing reads several clips for each example, so as many as fit are kept in memory."""

    def __init__(self) -> None:
        self._features: dict[str, Features] = {}
        self._room = _HELD_BYTES

    def features(self, cached: CachedClip) -> Features:
        if cached.key in self._features:
            return self._features[cached.key]
        features = cached.features()
        if features.values.nbytes <= self._room:
            self._features[cached.key], self._room = features, self._room - features.values.nbytes
        return features


@dataclass(frozen=True)
class Batcher:
    examples: Sequence[Example]
    recipe: Recipe
    vocabulary: Vocabulary
    splicer: Splicer | None
    trust: float
    """In the splicer's cuts, from 0 to 1."""
    views: Mapping[int, Sequence[CachedClip]]
    """By row: augmented copies, where the features are too slow to measure anew for each use."""
    adapting: Adapting
    _held: _Held = field(default_factory=_Held)

    def batches(self, count: int, rng: Generator) -> Stream[Batch]:
        """Of each batch, this process's share. The processes take the examples in one order, and take their
        short and their long batches at the same steps."""
        order, turns = rng.spawn(2) if (together := team()).size > 1 else (rng, rng)
        rng = rng.spawn(together.size)[together.rank] if together.size > 1 else rng
        size, stream = len(together.share(range(self.recipe.training.batch_size))), self._stream(order, rng)
        with closing(stream):
            for done in range(0, count, self.recipe.training.bucket):
                number = min(self.recipe.training.bucket, count - done)
                bucket = sorted(islice(stream, number * size), key=lambda labelled: len(labelled.clip))
                for index in turns.permutation(number):
                    yield self._collate(bucket[index * size : (index + 1) * size], rng)

    def _stream(self, shuffler: Generator, rng: Generator) -> Stream[_Labelled]:
        places = range(self.recipe.training.batch_size)
        ours = cycle([place in team().share(places) for place in places])
        while True:
            order = [self.examples[index] for index in shuffler.permutation(len(self.examples)) if next(ours)]
            if not isinstance(self.recipe.features, PictureFeatures):
                yield from (self._augmented(example, None, rng) for example in order)
                continue
            # Videos are decoded and varied for every use, on all cores and ahead of the training.
            yield from each_or_raise(
                lambda job: self._augmented(job[0], job[0].cached.features(), job[1]),
                zip(order, rng.spawn(len(order)), strict=True),
            )

    def _augmented(self, example: Example, decoded: Features | None, rng: Generator) -> _Labelled:
        def read(example: Example) -> Features:
            copies = [example.cached, *self.views.get(example.sample.row, ())]
            return self._held.features(copies[rng.integers(len(copies)) if self.views else 0])

        settings, kind = self.recipe.augmentation, self.recipe.features
        single = len(example.sample.glosses) == 1
        chance = max(settings.recombine * self.trust, _COMPOSED * single)
        partial = False
        if self.splicer and self.splicer.has(example) and rng.random() < chance:
            partial = self.adapting.adds_signs and rng.random() < _AMONG_OTHERS
            features, glosses = self.splicer.sentence(example, read, rng, made_up=partial)
        else:
            features, glosses = decoded or read(example), list(example.sample.glosses)
        shortest = self.recipe.fewest_frames(glosses)
        # A backbone's batch norm needs two pictures.
        shortest = max(shortest, 2) if isinstance(kind, PictureFeatures) else shortest
        clip = augmentation.retime(features, kind.vector_rate, shortest, settings, rng)
        if isinstance(kind, LandmarkFeatures):
            if (lot := rng.random()) < settings.idle + settings.stray:
                clip, glosses = self._unsigned(example, clip, glosses, lot < settings.idle, rng)
            clip = swayed(clip, settings.sway, rng) if settings.sway else clip
            if example.sample.row in self.adapting.mirrored_rows:
                clip = clip[:, points.MIRROR] * np.array([-1, 1], np.float32)
            # Turning a squeezed picture would shear the signer, so vary them in the network's proportions.
            widen = np.tile(np.array([kind.widen, 1], np.float32), (points.COUNT, 1))
            clip = augmentation.vary_landmarks(clip * widen, settings, rng) / widen
        elif rng.random() < settings.idle:
            clip, glosses = augmentation.idle(clip, rng), []
        if isinstance(kind, PictureFeatures):
            clip = augmentation.PictureChange.random(kind, settings, rng)(clip)  # type: ignore[arg-type, assignment]
        return _Labelled(clip, self.vocabulary.encode(glosses), partial)

    def _unsigned(
        self, example: Example, clip: Floats, glosses: list[str], idle: bool, rng: Generator
    ) -> tuple[Floats, list[str]]:
        """Rest or made-up signs in place of a clip of landmarks, unless they could be taken for its signs."""
        if not idle:
            return (clip, glosses) if np.isnan(clip[:, points.HANDS]).all() else (stray(clip, rng), [])
        if not (self.splicer and len(example.sample.glosses) == 1):
            still = augmentation.idle(clip, rng)
        elif len(rests := self.splicer.rest(example, self._held.features(example.cached))):
            still = np.repeat(rng.choice(rests, 1), len(clip), axis=0)
        else:
            return clip, glosses
        return fidget(still, rng) if self.recipe.augmentation.stray else still, []

    def _collate(self, group: Sequence[_Labelled], rng: Generator) -> Batch:
        shown = [len(one.clip) for one in group]
        frames = [self.recipe.network.timing.filled(length) for length in shown]
        places = np.arange(-(-max(frames) // _LENGTH_STEP) * _LENGTH_STEP)
        inputs = np.stack([one.clip.take(places, axis=0, mode="clip") for one in group])
        counts = [len(one.labels) for one in group]
        labels = [one.labels + [BLANK] * (max(1, *counts) - len(one.labels)) for one in group]
        packed = torch.from_numpy(self.recipe.features.network_input(inputs))
        batch = Batch(packed, *map(torch.tensor, (frames, labels, counts, shown)))
        if not self.adapting.strays:
            return batch
        strays = np.stack([stray(clip, rng, near=True) for clip in inputs[: self.adapting.strays]])
        return batch._replace(
            strays=torch.from_numpy(self.recipe.features.network_input(strays)),
            partial=torch.tensor([one.partial for one in group]),
        )
