"""A density in some of its coordinates."""

from collections.abc import Callable

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.runtime.density import Density

_BATCH_VALUES = 1_000_000


class Held(Density):
    """The others are held at zero, and counted as standard normal, as in Laplace's formula."""

    def __init__(self, whole: Density, kept: Array) -> None:
        self._whole, self._kept = whole, kept
        self.model, self.data, self.cost = whole.model, whole.data, whole.cost
        self.initial, self.size = whole.initial[kept], len(kept)

    def padded(self, points: Array) -> Array:
        whole = np.zeros((*points.shape[:-1], self._whole.size))
        whole[..., self._kept] = points
        return whole

    def logp(self, points: Array) -> Array:
        volume = (self._whole.size - self.size) * np.log(2 * np.pi) / 2
        return self._in_batches(lambda whole: {"": self._whole.logp(whole)}, points)[""] + volume

    def gradient(self, points: Array, scales: Array | float = 1.0) -> Array:
        if not self.model.gradient:
            return super().gradient(points, scales)

        def kept_slopes(whole: Array) -> Arrays:
            return {"": self._whole.gradient(whole)[:, self._kept]}

        return self._in_batches(kept_slopes, points)[""] * scales

    def parameters(self, points: Array) -> Arrays:
        """Without the variables that are held."""
        held = [name for name, own in self._whole.places.items() if own[0] not in self._kept]

        def kept_values(whole: Array) -> Arrays:
            return {n: v for n, v in self._whole.parameters(whole).items() if n not in held}

        return self._in_batches(kept_values, points)

    def log_prior(self, points: Array) -> Arrays:
        return self._in_batches(self._whole.log_prior, points)

    def _in_batches(self, function: Callable[[Array], Arrays], points: Array) -> Arrays:
        flat = points.reshape(-1, self.size)
        count = min(len(flat), 1 + len(flat) * self._whole.size // _BATCH_VALUES)
        parts = [function(self.padded(batch)) for batch in np.array_split(flat, count)]
        values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return {n: v.reshape(points.shape[:-1] + v.shape[1:]) for n, v in values.items()}
