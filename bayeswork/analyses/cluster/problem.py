"""The Bayesian mixture as inference takes it: its data, priors, starts and labels."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bayeswork.analyses.cluster.gibbs import LENGTHS, Gibbs, packed
from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.result import Priors
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.clusters.gaussians import (
    Mixture,
    gram,
    matching,
    quadratic_features,
    typical_covariance,
)
from bayeswork.baselines.clusters.search import some_rows
from bayeswork.inference import Problem
from bayeswork.runtime import Density, compiled

CONCENTRATION = 2.0
PRIOR_ROWS = 2.0  # What the typical covariance counts for, in each component's own.
# A row loses (GUARD * rounding * precision)^4 in log likelihood: next to nothing in a component
# that is wider than the row's rounding, and more than ties can repay in one that is narrower.
GUARD = 1.7
_HEAVY_GUARDS = 5  # In log density.
_SKETCH_ROWS = 1500
# With fewer dimensions, or more rows times components, independence sampling is the quicker.
_GIBBS_DIMENSIONS, _MOST_GIBBS_TERMS = 12, 30_000
# Beyond this a climb is dear, and one from each fit is enough. And a general sampler takes ten
# times as long as Gibbs's to stay in the same separate modes.
_MANY_DIMENSIONS = 64


@dataclass(frozen=True)
class BayesianMixture:
    """`fits` are rival mixtures of the inputs' points. The best is first, and sets the labels."""

    inputs: Inputs
    fits: Mixture

    @cached_property
    def typical(self) -> Array:
        """The covariance on which the components' prior is centred."""
        best, size = self.fits[0], self.inputs.points.shape[1]
        votes = np.maximum(1 - 2 * (size + 1) / self._counts[0], 1e-9 * best.weights)
        return typical_covariance(best.covariances, votes)

    @cached_property
    def breadth(self) -> float:
        """The sd of the means' prior, in the table's own sds: enough to reach every row."""
        offsets = np.linalg.solve(self._spread, (self.inputs.points - self._middle).T)
        return max(2.0, float(np.hypot.reduce(offsets, initial=0).max()) / 2)

    @property
    def terms(self) -> int:
        """Rows times components."""
        return len(self.inputs.points) * self.fits.weights.shape[1]

    @property
    def heavily_guarded(self) -> bool:
        """Whether tie guards shape the best fit. They are steep walls, which slow NUTS down."""
        best, rounding = self.fits[0], self.inputs.rounding
        shares = best.responsibilities(quadratic_features(self.inputs.points, rounding))[0]
        sharpness = np.linalg.diagonal(np.linalg.inv(best.covariances))
        return bool(np.sum(shares @ (GUARD * rounding) ** 4 * sharpness**4) > _HEAVY_GUARDS)

    @property
    def priors(self) -> Priors:
        return Priors(
            concentration=CONCENTRATION,
            breadth=self.breadth,
            prior_rows=PRIOR_ROWS,
            typical_covariance=self.typical * np.outer(self.inputs.scale, self.inputs.scale),
        )

    def problem(self, *, settle: bool) -> Problem:
        """`settle` sums the rows whose component is beyond doubt once, not for every draw."""
        owners = self._owners() if settle else np.full(len(self.inputs.points), -1)
        mine = owners == np.arange(self.fits.weights.shape[1])[:, None]
        open_rows, settled = np.flatnonzero(owners < 0), mine @ self._features.T
        density, sketch = self.density(open_rows, settled), None
        if len(open_rows) > 3 * _SKETCH_ROWS:
            few = open_rows[some_rows(self.inputs.points[open_rows], _SKETCH_ROWS)]
            sketch = self.density(few, settled * len(few) / len(open_rows))
        problem = Problem(density, partial(self._starts, density), sketch, self._relabel)
        if density.size <= _GIBBS_DIMENSIONS or len(open_rows) * len(settled) > _MOST_GIBBS_TERMS:
            return problem
        alone = density.size > _MANY_DIMENSIONS or self.heavily_guarded
        gibbs = Gibbs(density, CONCENTRATION, PRIOR_ROWS, LENGTHS if alone else Gibbs.lengths)
        # In so many dimensions jumps are seldom taken, and emcee does better to walk on.
        return replace(problem, sampler=gibbs, sampler_alone=alone, patience=2)

    def density(self, rows: Array | slice = slice(None), settled: Array | None = None) -> Density:
        k, size = self.fits.means.shape[1:]
        data = {
            "features": np.ascontiguousarray(self._features[:, rows]),
            "settled": np.zeros((k, len(self._features))) if settled is None else settled,
            "middle": self._whiten @ self._middle,
            "reach": self.breadth * (self._whiten @ self._spread).T,
            "axes": self._whiten,
        }
        return Density(compiled("mixture", k, size, CONCENTRATION, PRIOR_ROWS), data)

    def membership(self, points: Array) -> Array:
        """Each row's mean probability of each component, over some of the unconstrained draws."""
        density, points = self.density(), points.reshape(-1, points.shape[-1])
        points = points[:: max(1, len(points) // int(np.clip(2e7 / self.terms, 40, 2000)))]
        orders = iter(matching(self.mixtures(density.parameters(points)), self.fits[0]))
        total = np.zeros((self.fits.weights.shape[1], len(self.inputs.points)))
        for block in density.per_row("log_terms", points):
            shares = np.exp(np.maximum(block - block.max(axis=1, keepdims=True), -100))
            for draw in shares / shares.sum(axis=1, keepdims=True):
                total += draw[next(orders)]
        return total.T / len(points)

    @cached_property
    def _counts(self) -> Array:
        return self.fits.weights * len(self.inputs.points)

    @cached_property
    def _whiten(self) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.typical))

    @cached_property
    def _middle(self) -> Array:
        return self.inputs.points.mean(axis=0)

    @cached_property
    def _spread(self) -> Array:
        """A root of the covariance of all the points."""
        offsets = self.inputs.points - self._middle
        return np.linalg.qr(offsets, mode="r").T / np.sqrt(len(offsets))

    @cached_property
    def _features(self) -> Array:
        guards = (GUARD * self.inputs.rounding.T) ** 4
        return np.vstack([quadratic_features(self.inputs.points @ self._whiten.T), guards])

    def _owners(self) -> Array:
        """The component of each row that all the fits agree is beyond doubt, and -1 for the rest.

        Leaving out their other terms moves the log posterior by the change in their total doubt.
        """
        features = quadratic_features(self.inputs.points)
        shares = np.ones(())
        for index in range(len(self._counts)):
            shares = np.minimum(shares, self.fits[index].responsibilities(features)[0])
        doubts = 1 - shares.max(axis=0)
        order = doubts.argsort()
        owners = shares.argmax(axis=0)
        owners[order[doubts[order].cumsum() > 1e-3 * np.sqrt(self._counts.min())]] = -1
        owners[order[-1]] = -1
        return owners

    def _starts(self, density: Density, rng: np.random.Generator, count: int) -> Array:
        """The fits, each component shaken by about its own uncertainty."""
        if density.size > _MANY_DIMENSIONS:
            count = min(count, max(3, len(self._counts)))
        picks = np.arange(count) % len(self._counts)
        fits, size = self.fits[picks], self.fits.means.shape[-1]
        counts = self._counts[picks] + CONCENTRATION
        shake = (counts[..., None] + 2 * size) ** -0.5
        roots = np.linalg.cholesky(fits.covariances)
        means = fits.means + shake * np.matvec(roots, rng.standard_normal(fits.means.shape))
        whitened = np.linalg.inv(self._whiten @ roots)
        whitened += shake[..., None] * rng.standard_normal(roots.shape) @ whitened / 2
        triangles = np.linalg.qr(whitened, mode="r")
        masses = rng.gamma(counts)
        masses *= CONCENTRATION / masses.mean(axis=1, keepdims=True)
        return packed(density, masses, means @ self._whiten.T, triangles)

    def mixtures(self, draws: Arrays) -> Mixture:
        """The model's draws, as one batch of mixtures of the inputs' points."""
        k, size = self.fits.means.shape[1:]
        roots = np.linalg.inv(draws["triangle"].reshape(-1, k, size, size) @ self._whiten)
        means = draws["mean"].reshape(-1, k, size) @ np.linalg.inv(self._whiten).T
        return Mixture(draws["weight"].reshape(-1, k), means, gram(roots))

    def _relabel(self, draws: Arrays) -> Arrays:
        mixtures = self.mixtures(draws)
        mixtures = self.inputs.in_units(mixtures.reordered(matching(mixtures, self.fits[0])))
        sds = np.sqrt(np.linalg.diagonal(mixtures.covariances))
        reported = {"weight": mixtures.weights, "mean": mixtures.means, "sd": sds}
        one, other = np.triu_indices(sds.shape[-1], 1)
        if len(one):
            products = sds[..., one] * sds[..., other]
            reported["correlation"] = mixtures.covariances[..., one, other] / products
        chains = draws["weight"].shape[:2]
        return {
            name: values.reshape(*chains, *values.shape[1:]) for name, values in reported.items()
        }
