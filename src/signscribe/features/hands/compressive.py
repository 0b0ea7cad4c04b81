"""Compressive tracking (Zhang, Zhang and Yang, 2012), with its authors' settings."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from signscribe.core.types import Flags, Floats, Integers, Pixels

_FEATURES, _RECTANGLES = 50, 3
_POSITIVE, _NEGATIVE, _NEGATIVES, _SEARCH = 4, (8, 37.5), 75, 25
"""Radii in pixels, and the number of negative samples."""
_MEMORY = 0.85
_TINY = 1e-30
"""Added to each likelihood, so that no one feature can overrule all others."""
_SMALLEST = 4


class CompressiveTracker:
    """Follows a box of fixed size through grey pictures of one size.

    A feature is a signed sum of 2 or 3 random rectangles. A naive Bayes classifier, with a Gaussian for
    each feature and class, picks the best place within reach and then learns from it.
    """

    def __init__(self, grey: Pixels, box: Floats, seed: int = 0) -> None:
        self._rng = rng = np.random.default_rng(seed)
        sides = np.array(grey.shape[::-1])
        self._size = np.rint(box[2:] - box[:2]).astype(int).clip(_SMALLEST).clip(max=sides)
        self._corner = np.rint(box[:2]).astype(int).clip(0, sides - self._size)
        shape = _FEATURES, _RECTANGLES
        first = rng.integers(0, np.maximum(1, self._size - 2), (*shape, 2))
        last = rng.integers(first + 1, self._size + 1)
        self._edges = np.concatenate([first, last], axis=-1).transpose(2, 0, 1)
        used = np.arange(_RECTANGLES) < rng.integers(2, _RECTANGLES + 1, (_FEATURES, 1))
        signs = rng.choice([-1, 1], shape) * used
        self._weights = (signs / np.sqrt(used.sum(1, keepdims=True))).astype(np.float32)
        self._mean, self._variance = np.zeros((2, _FEATURES, 1)), np.ones((2, _FEATURES, 1))
        """For the target, and for the background."""
        # The authors start from those, which takes longer to forget than a detector's gap lasts.
        self._learn(grey, memory=0)

    def push(self, grey: Pixels) -> Floats:
        """Where the box is in the next picture."""
        shifts, corners = self._around(grey, _SEARCH)
        features = self._features(lambda y, x: corners[y, x].reshape(*y.shape, -1))
        spread = self._variance + _TINY
        mean, steepness, peak = (
            part.astype(np.float32) for part in (self._mean, -0.5 / spread.clip(1e-6), -0.5 * np.log(spread))
        )
        likelihoods = features - mean
        likelihoods *= likelihoods
        likelihoods *= steepness
        likelihoods += peak
        target, background = likelihoods.clip(np.float32(np.log(_TINY)), out=likelihoods).sum(1)
        scores, distances = target - background, np.hypot(*shifts).ravel()
        scores[distances >= _SEARCH] = -np.inf
        # In a featureless picture all places tie, and the box stays where it is.
        best = np.where(scores == scores.max(), distances, np.inf).argmin()
        self._corner = self._corner + shifts.reshape(2, -1)[:, best]
        self._learn(grey, _MEMORY)
        return np.r_[self._corner, self._corner + self._size].astype(float)

    def _around(self, grey: Pixels, radius: float) -> tuple[Integers, Integers]:
        """The (2, rows, columns) shifts within a square that keep the box in the picture, and a view whose
        [y, x] is the integral image at that point of the box, under each shift."""
        reach = int(radius)
        low = np.maximum(self._corner - reach, 0)
        high = np.minimum(self._corner + reach, grey.shape[::-1] - self._size)
        (left, top), (right, bottom) = low, high + self._size
        # Differences of these sums are right even if the sums themselves overflow.
        integral = cv2.integral(grey[top:bottom, left:right], sdepth=cv2.CV_32S)
        shifts = np.meshgrid(*map(np.arange, low - self._corner, high - self._corner + 1, strict=True))
        return np.array(shifts), sliding_window_view(integral, shifts[0].shape)

    def _features(self, integral: Callable[[Integers, Integers], Integers]) -> Floats:
        """(features, places). `integral` gives the integral image at a y and x of the box, for each place."""
        left, top, right, bottom = self._edges
        sums = integral(top, left)
        sums += integral(bottom, right)
        sums -= integral(top, right)
        sums -= integral(bottom, left)
        return (self._weights[:, None] @ sums.astype(np.float32))[:, 0]

    def _learn(self, grey: Pixels, memory: float) -> None:
        shifts, corners = self._around(grey, _NEGATIVE[1])
        distances = np.hypot(*shifts)
        ring: Flags = (distances >= _NEGATIVE[0]) & (distances < _NEGATIVE[1])
        negatives = ring & (self._rng.random(ring.shape) * ring.sum() < _NEGATIVES)
        for kind, chosen in enumerate((distances < _POSITIVE, negatives)):
            if chosen.any():
                at = np.nonzero(chosen)
                features = self._features(lambda y, x, at=at: corners[y[..., None], x[..., None], *at])  # type: ignore[misc]
                mean, variance = features.mean(1, keepdims=True), features.var(1, keepdims=True)
                drift = memory * np.square(self._mean[kind] - mean)
                self._variance[kind] = memory * self._variance[kind] + (1 - memory) * (variance + drift)
                self._mean[kind] = memory * self._mean[kind] + (1 - memory) * mean
