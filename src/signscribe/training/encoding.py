"""What training needs of a picture encoder, whichever kind it is."""

import hashlib
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Set
from dataclasses import replace as changed
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from torch import nn

from signscribe.core.types import Clip, Floats, Pixels
from signscribe.corpus.manifest import Manifest
from signscribe.features.cache import CachedClip
from signscribe.features.pictures.extractor import PictureExtractor, usual_rate
from signscribe.features.pictures.kinds import PictureKind
from signscribe.networks.devices import pick_device, picture_runner
from signscribe.recognizer.encoders import extractor_of, graph_runner
from signscribe.training.augmentation import AugmentationSettings, random_change

if TYPE_CHECKING:
    from signscribe.networks.backbones.frames import FrameEncoder


def at_corpus_rate[Kind: PictureKind](kind: Kind, clips: Sequence[Clip]) -> Kind:
    return replace(kind, rate=max(1, min(kind.rate, usual_rate(clips) or kind.rate)))


class Encoding(ABC):
    """A frozen encoder measures clips once, into the cache. One that is trained is given their pictures."""

    kind: PictureKind
    encoder: nn.Module
    extractor: PictureExtractor
    origin: str
    """Where its weights came from, in words that name no file."""
    digest: str
    """Of those weights."""
    signs: Manifest | None = None
    """A corpus of its own that it is pre-trained on."""
    signers: Set[str] = frozenset()
    """Those whom it was pre-trained on."""
    _run: Callable[[Pixels], Floats]

    @property
    def trained(self) -> FrameEncoder | None:
        """The encoder, if it is trained together with the network."""
        return None

    @property
    def inspector(self) -> PictureExtractor:
        """For checking a corpus: it reads all that `extractor` does, but never holds a clip's pictures."""
        return self.extractor

    def as_trained(self, mixed: bool) -> PictureExtractor:
        """It measures with the weights of the moment, so it caches nothing."""
        return extractor_of(self.kind, picture_runner(self.encoder, mixed))

    @abstractmethod
    def files(self, clips: Sequence[Clip], quantise: bool) -> dict[str, bytes]:
        """Its part of the model folder, as it now is. 8 bits take their ranges from some of the clips."""

    def _frozen(self, graph: bytes, device: str) -> tuple[Callable[[Pixels], Floats], str]:
        """What runs the encoder from now on, and a name for its results. A CPU runs its `graph`."""
        if (chosen := pick_device(device)).type == "cpu":
            self._run = graph_runner(graph)
            return self._run, hashlib.sha256(graph).hexdigest()
        self._run = picture_runner(self.encoder.to(chosen), mixed=True)
        return self._run, self.digest

    def view(self, cached: CachedClip, number: int, settings: AugmentationSettings) -> CachedClip:
        """A frozen encoder's features of an augmented copy of a clip. The same number gives the same copy."""
        rng = np.random.default_rng(
            [zlib.crc32(cached.content.encode()), round(cached.clip.start * 1e3), number]
        )
        change = random_change(self.kind, settings, rng)

        def encode(pictures: Pixels) -> Any:
            return self._run(change(pictures))

        name = f"{self.extractor.weights} {change!r}"
        return CachedClip.of(cached.clip, changed(self.extractor, encode=encode, weights=name))
