"""The mixtures that need no sampler: the choice of their size, and maximum likelihood."""

import numpy as np

from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.result import ComponentChoice, Gaussian, MaximumLikelihood
from bayeswork.arrays import Array
from bayeswork.baselines.clusters import fitting
from bayeswork.baselines.clusters.gaussians import Mixture, matching
from bayeswork.baselines.clusters.ties import beyond_fit, plain_rows

_STRAYS = 0.01  # The share of the rows on heaps that may lie far out by chance.


def best_fits(inputs: Inputs, k: int | None) -> tuple[Mixture, ComponentChoice | None]:
    """The rival mixtures, labelled alike and with the best first, and how `k` was chosen."""
    on_heaps = inputs.ties.heaped.any(axis=1)
    fits, choice = _without(on_heaps, inputs, k)
    # A cluster that is constant in one column is all on a heap, and the other columns show it.
    far = beyond_fit(inputs.points, inputs.ties.heaped, fits[0])
    if far.sum() > max(inputs.points.shape[1] + 1, _STRAYS * on_heaps.sum()):
        fits, choice = _without(on_heaps & ~far, inputs, k)
    fits = fitting.rivals(fits, inputs.points, inputs.rounding)
    return fits.reordered(matching(fits, fits[0])), choice


def _without(
    on_heaps: Array, inputs: Inputs, k: int | None
) -> tuple[Mixture, ComponentChoice | None]:
    rows = plain_rows(inputs.values, inputs.ties.steps, on_heaps)
    if len(rows) < (inputs.points.shape[1] + 2) * (k or 1):
        rows = np.arange(len(inputs.points))
    points, rounding = inputs.points[rows], inputs.rounding[rows]
    if k:
        return fitting.search(points, rounding, k=k), None
    fits, candidates = fitting.compare(points, rounding, most=inputs.most_components)
    best, left_out = fits.weights.shape[1], len(inputs.points) - len(rows)
    return fits, ComponentChoice(best=best, set_aside=left_out, candidates=candidates)


def maximum_likelihood(inputs: Inputs, fits: Mixture) -> MaximumLikelihood:
    fit, log_likelihood, guarded = fitting.maximum_likelihood(fits, inputs.points, inputs.rounding)
    return MaximumLikelihood(
        log_likelihood=log_likelihood - len(inputs.points) * np.log(inputs.scale).sum(),
        components=gaussians(inputs.in_units(fit[fit.means[:, 0].argsort()])),
        guarded=guarded,
    )


def gaussians(mixture: Mixture) -> list[Gaussian]:
    parts = zip(mixture.weights.tolist(), mixture.means, mixture.covariances, strict=True)
    return [Gaussian(weight=weight, mean=mean, covariance=c) for weight, mean, c in parts]
