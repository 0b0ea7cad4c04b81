"""Clips, samples, features, vocabularies and transcripts. All times are in seconds."""

import logging
import math
import os
import stat
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from signscribe.core.errors import SignscribeError
from signscribe.core.region import Rectangle

Floats = NDArray[np.floating]
Flags = NDArray[np.bool]
Integers = NDArray[np.integer]
Pixels = NDArray[np.uint8]
Person = Literal["auto", "largest", "left", "centre", "right"]

BLANK = 0
"""CTC's label for "no gloss". A vocabulary's glosses count from 1."""
EDGE = BLANK
"""The label with which a decoder starts and ends a sentence."""
MAX_SECONDS = 6 * 3600
RATES = (1, 1000)
CONTEXT_STEPS = 64
"""What a network that reads both ways is shown on each side of a piece of a long recording."""
PICTURES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
VIDEOS = frozenset(
    f".{suffix}"
    for family in (
        "mp4 m4v mov qt 3gp",
        "mkv webm ogv gif",
        "mpg mpeg m2v ts mts m2ts vob",
        "avi wmv flv mxf dv",
    )
    for suffix in family.split()
)
"""Suffixes by which videos are found in a folder. One that is named is read whatever its suffix."""
MEASUREMENTS = frozenset({".pose", ".npy"})
"""Suffixes of files that stand in for a video."""
PAUSE = 1.0
"""Seconds without a sign that end a sentence."""
ROUNDING = 1e-3
"""Spans are given in rounded seconds, and should not lose the frame that they start on."""


@dataclass(frozen=True)
class Clip:
    """A video, frame folder, `.pose` or `.npy` file, or a span of one."""

    path: Path
    start: float = 0.0
    end: float = math.inf
    fps: float | None = None
    """Only for inputs that have no rate of their own."""
    person: Person = "auto"
    """Whom to follow when the image shows several people. `auto` follows whoever is signing."""
    region: Rectangle | None = None
    """The area of the image in which to look for the signer. None is the whole image."""
    shared: dict[str, Any] | None = field(default=None, compare=False, repr=False)
    """What the spans of one recording leave for each other, while they are read in turn."""
    damage: set[float] = field(default_factory=set, compare=False, repr=False)
    """Reading it adds the times of any frames that the decoder had to patch up."""

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise SignscribeError(f"start ({self.start:g}) must be 0 or more, and before end ({self.end:g})")
        if self.fps is not None and not RATES[0] <= self.fps <= RATES[1]:
            raise SignscribeError(f"fps must be from {RATES[0]} to {RATES[1]}, not {self.fps:g}")
        check_person(self.person)

    @property
    def holds(self) -> Literal["pictures", ".pose", ".npy"]:
        match self.path.suffix.lower():
            case ".pose" | ".npy" as suffix if not os.path.isdir(self.path):  # noqa: PTH112 (it never raises)
                return suffix
        return ".npy" if _has_only_array_frames(self.path) else "pictures"

    @property
    def name(self) -> str:
        return clip_name(self.path.resolve() if os.path.isdir(self.path) else self.path)  # noqa: PTH112

    def once[Kept](self, name: str, make: Callable[[], Kept]) -> Kept:
        """Something of the whole recording, which its other spans then need not make again."""
        shared = {} if self.shared is None else self.shared
        if name not in shared:
            shared[name] = make()
        return shared[name]

    def require(self) -> None:
        """Fail unless the path is an ordinary file or a folder."""
        try:
            mode = self.path.stat().st_mode
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise SignscribeError(f"{self.path}: {cause}") from error
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise SignscribeError(f"{self.path}: it is a pipe or a device, not a file")

    def require_pictures(self) -> None:
        self.require()
        if self.holds != "pictures":
            raise SignscribeError(
                f"{self.path}: this model reads videos and frame folders, not {self.holds} files"
            )

    def empty(self) -> SignscribeError:
        span = f" from {self.start:g} s on" if self.start else ""
        return SignscribeError(f"{self.path}: it has no frames{span}")

    def too_long(self) -> SignscribeError:
        return SignscribeError(f"{self.path}: it is longer than the limit of {MAX_SECONDS // 3600} hours")

    def damage_note(self) -> str:
        if not self.damage:
            return ""
        first, last = (f"{pick(self.damage):.1f}" for pick in (min, max))
        where = f"at {first} s" if first == last else f"between {first} and {last} s"
        return f"the video is damaged {where}, so signs may be wrong or missing from there on"

    def warn_of_damage(self) -> None:
        if self.damage:
            logging.getLogger(__name__).warning("%s: %s", self.path, self.damage_note())

    def stated_rate(self) -> float:
        if self.fps is None:
            raise SignscribeError(
                f"{self.path}: it has no frame rate of its own. Give one with --fps or an fps column."
            )
        return self.fps


def _has_only_array_frames(path: Path) -> bool:
    """Return whether `path` is a directory with `.npy` files and no images."""
    try:
        names = [entry.name.lower() for entry in path.iterdir() if not entry.name.startswith(".")]
    except OSError, ValueError:
        return False
    return any(name.endswith(".npy") for name in names) and not any(name.endswith(PICTURES) for name in names)


def check_person(person: str) -> None:
    if person not in get_args(Person):
        raise SignscribeError(f"person must be one of {', '.join(get_args(Person))}, not {person!r}")


def clip_name(path: PurePath) -> str:
    """What a recording is called in a CTM file, and what files made from it are named after."""
    if path.name == "1" and path.parent.name:  # PHOENIX-2014 keeps a clip's frames in <id>/1.
        return path.parent.name
    return path.stem if path.suffix.lower() in {*VIDEOS, *MEASUREMENTS, ".eaf"} else path.name


def span_name(recording: str, start: float, end: float) -> str:
    """The id of a row that has none."""
    return f"{recording}@{start:.9g}" if start or end < math.inf else recording


def split_glosses(text: str) -> tuple[str, ...]:
    """Some systems store Ä as one character and some as two. They are the same gloss."""
    return tuple(unicodedata.normalize("NFC", text.replace("\ufeff", "")).split())


@dataclass(frozen=True)
class Sample:
    """One row of a manifest: a clip and the sentence signed in it."""

    id: str
    clip: Clip
    glosses: tuple[str, ...]
    signer: str = ""
    split: str = "train"
    row: int = 0
    protocol: str = "plain"


@dataclass(frozen=True)
class Features:
    """What an extractor measured in a clip."""

    values: Floats
    """(frames, ...). Landmarks are (frames, points, 2) in pixels, NaN where missing."""
    times: Floats
    """(frames,), rising, on the clock of the whole recording."""
    end: float
    """When the last frame stops showing."""
    shown: Floats | None = None
    """Only for whole pictures: when each frame starts and stops showing in the recording, and then a row
    for the clip's end. Their `times` and `end` are on a clock that skips long stillness."""
    no_hands_reason: str = ""
    """Only for landmarks from images: what probably explains it, if they have no hands."""
    unread_people_note: str = ""
    """Only for landmarks: says so if the choice among several people may have left signing unread."""
    is_stabilized: bool = False
    """Whether landmarks were turned upright or moved across a cut, and so are not the image's pixels."""

    @property
    def duration(self) -> float:
        return self.end - float(self.times[0])


class Vocabulary:
    """Glosses, exactly as written, and their labels."""

    def __init__(self, glosses: Iterable[str], spellings: Mapping[str, str] | None = None) -> None:
        self.glosses = tuple(glosses)
        self.spellings = {
            gloss: spellings[gloss] for gloss in self.glosses if spellings and gloss in spellings
        }
        """How ELAN spells the glosses that a manifest cannot, such as those with spaces."""
        self._labels = {gloss: label for label, gloss in enumerate(self.glosses, 1)}

    def __len__(self) -> int:
        return len(self.glosses)

    def __contains__(self, gloss: str) -> bool:
        return gloss in self._labels

    def encode(self, glosses: Sequence[str]) -> list[int]:
        return [self._labels[gloss] for gloss in glosses]

    def gloss(self, label: int) -> str:
        return self.glosses[label - 1]


@dataclass(frozen=True)
class Sign:
    gloss: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Alternative:
    """One of the sentences that a search found."""

    glosses: tuple[str, ...]
    log_probability: float
    distance: float | None = None
    """Only for LS-HAN: from the video, in its latent space."""


@dataclass(frozen=True)
class Transcript:
    """The signs found in one input, in order."""

    signs: tuple[Sign, ...]
    note: str = ""
    """Why there are none, or why they stop early."""
    labels: tuple[Sign, ...] = field(default=(), compare=False, repr=False)
    """What each of the network's steps was read as. A blank has an empty gloss."""
    alternatives: tuple[Alternative, ...] = field(default=(), compare=False, repr=False)
    """From a beam search: the best sentences, of which these signs are the first."""
    clip: Clip | None = field(default=None, compare=False, repr=False)
    """What was transcribed."""
    source: Path | None = field(default=None, compare=False, repr=False)
    """What was named: the clip's path, or an ELAN file that links it."""
    spellings: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The vocabulary's."""

    def __iter__(self) -> Iterator[Sign]:
        return iter(self.signs)

    def __len__(self) -> int:
        return len(self.signs)

    def __getitem__(self, index: int) -> Sign:
        return self.signs[index]

    @property
    def glosses(self) -> list[str]:
        return [sign.gloss for sign in self.signs]

    @property
    def sentences(self) -> list[tuple[Sign, ...]]:
        """The signs, divided at pauses."""
        cuts = [n for n, (a, b) in enumerate(pairwise(self.signs), 1) if b.start - a.end >= PAUSE]
        return [self.signs[a:b] for a, b in pairwise([0, *cuts, len(self.signs)]) if a < b]


def check_hop(hop: int, window: int) -> None:
    """For settings: windows that far apart would leave frames unread."""
    if hop > window:
        raise ValueError("hop must not be longer than window")


@dataclass(frozen=True)
class Timing:
    """How a network's output steps lie over its input frames."""

    stride: int
    """Input frames per output step."""
    lookahead: int
    """Frames by which an output trails what it describes. The last frame is repeated this often."""
    context: int
    """How many earlier frames an output can depend on. If it reads the future too, how many to show it."""
    window: int
    """The frames that one step describes. The last frame is repeated to fill the last window."""
    causal: bool
    """Whether an output depends on nothing but `context` and `future`, so that a stream can be read."""
    future: int = 0
    """How many later frames it can depend on. Until they have come, it is provisional."""

    def steps(self, frames: int) -> int:
        return max(1, math.ceil((frames - self.window) / self.stride) + 1)

    def filled(self, frames: int) -> int:
        """The length that the network needs a clip to have."""
        return (
            frames + self.lookahead if self.causal else (self.steps(frames) - 1) * self.stride + self.window
        )

    def fewest_frames(self, steps: int) -> int:
        if self.causal:
            return steps * self.stride
        return (steps - 2) * self.stride + self.window + 1 if steps > 1 else 1

    def first_frame(self, step: int) -> int:
        """Where a step's own `stride` frames begin: in the middle of its window."""
        return step * self.stride + (self.window - self.stride) // 2 - self.lookahead
