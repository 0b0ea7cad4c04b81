"""Dynamic time warping between a video's clips and a sentence's glosses, as in LS-HAN's paper."""

from typing import NamedTuple

import numpy as np

from signscribe.core.types import Flags, Floats, Integers


class Path(NamedTuple):
    """The pairs of a clip and a gloss along each video's best path, as two (videos, longest path) arrays."""

    clips: Integers
    words: Integers
    on: Flags
    """Which pairs are on the path. The rest pad it, and point at its last pair."""


def within_windows(clips: Integers, words: Integers, shape: tuple[int, int]) -> Flags:
    """(videos, *shape): whether clip i of n may match word j of m.

    Their middles, as shares of the video, must lie within a quarter. A lone word takes the whole video,
    so sharing the clips evenly is always allowed.
    """
    n, m = clips[:, None, None], words[:, None, None]
    i, j = np.ogrid[: shape[0], : shape[1]]
    return 2 * np.abs((2 * i + 1) * m - (2 * j + 1) * n) <= n * np.maximum(m, 2)


def warp(distances: Floats, clips: Integers, words: Integers, windowed: bool) -> Path:
    """Equation 3 and its back-tracking, for (videos, clips, words) distances padded to the longest.

    Each clip matches one word, and each word at least one clip. Where words outnumber clips there is no
    such path, so clips are repeated, evenly, until there is one for each word. No words give no path.
    """
    lengths, videos = np.maximum(clips, words), np.arange(len(distances))
    places = np.arange(lengths.max())
    rows = np.minimum(places, lengths[:, None] - 1) * clips[:, None] // lengths[:, None]
    costs = distances[videos[:, None], rows].astype(np.float64)
    if windowed:
        costs[~within_windows(lengths, words, (len(places), costs.shape[2]))] = np.inf

    # totals[:, 1 + j] is D[i, j]. The column in front is where every path sets out from.
    totals = np.full((len(costs), 1 + costs.shape[2]), np.inf)
    totals[:, 0] = 0
    entered = np.empty(costs.shape, bool)
    for i in places:
        entered[:, i] = totals[:, :-1] < totals[:, 1:]
        totals[:, 1:] = np.minimum(totals[:, :-1], totals[:, 1:]) + costs[:, i]
        totals[:, 0] = np.inf

    on = (places < lengths[:, None]) & (words[:, None] > 0)
    matched, word = np.empty(rows.shape, int), np.maximum(words - 1, 0)
    for i in places[::-1]:
        matched[:, i] = word
        word = word - (entered[videos, i, word] & on[:, i])
    return Path(rows, matched, on)


def match(distances: Floats) -> tuple[float, Integers]:
    """For one video's (clips, words) distances: D(n, m) without windows, and the word at each place."""
    clips, words = distances.shape
    path = warp(distances[None], np.array([clips]), np.array([words]), windowed=False)
    return float(distances[path.clips[0], path.words[0]].sum()), path.words[0]
