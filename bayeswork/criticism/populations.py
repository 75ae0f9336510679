"""Whether two copies of the relation, each with a good share of the rows, fit far better."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.subsets import exact_fits
from bayeswork.criticism.departure import Departure
from bayeswork.criticism.known_outliers import MOST_SHARE
from bayeswork.criticism.residuals import Residuals
from bayeswork.quantiles import quantile

_LEAST_SHARE = 0.28
_APART = 3.8  # In sds. Two Gaussians that are fitted to flat noise lie 3.1 apart.
_ALIKE = 3.0  # A population that is this many times wider than the other is just outliers.
_MOST_ROWS, _MOST_TERMS, _STARTS, _STEPS = 400, 8, 12, 20
_DECISIVE = 3.0


class _Pairs(NamedTuple):
    """Many fits of two populations at once. Arrays start with (fit, population)."""

    curves: Array
    widths: Array
    shares: Array
    log_likelihood: Array


def population_departures(residuals: Residuals) -> Iterator[Departure]:
    share = residuals.flagged.mean()
    if residuals.model.outliers.gives_odds:
        yield Departure(
            "outlier share",
            float(share <= MOST_SHARE),
            sizeable=True,
            seen=f"The fit would have to call {share:.0%} of the rows outliers. So the table holds "
            "two populations, or something else that this model lacks.",
            fine=f"{share:.0%} of the rows are flagged, which is few enough to be outliers.",
            certain=True,
            retry={"command": "cluster"},
        )
    if residuals.model.family.has_width and not (
        residuals.model.series or residuals.design.covariance
    ):
        yield from _two_populations(residuals)


def _two_populations(residuals: Residuals) -> Iterator[Departure]:
    design, size = residuals.design, residuals.slopes.shape[1]
    rows = np.flatnonzero(design.measured)
    if len(rows) < 6 * size + 8 or size > _MOST_TERMS:
        return
    # The rows are sorted, so that their order in the table changes nothing.
    rows = rows[np.argsort(residuals.z[rows], kind="stable")]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]
    z, slopes = residuals.z[rows], np.linalg.qr(residuals.slopes[rows])[0]
    floor = np.median(residuals.model.observed.errors.mean[rows] / residuals.width[rows])
    pairs = _fitted(slopes, z, max(floor, 1e-6))
    apart = np.sqrt(np.mean(np.diff(pairs.curves, axis=1) ** 2, axis=(1, 2)))
    are_two = (
        (pairs.shares.min(axis=1) >= _LEAST_SHARE)
        & (pairs.widths.max(axis=1) < _ALIKE * pairs.widths.min(axis=1))
        & (apart > _APART * pairs.widths.mean(axis=1))
    )
    best = int(np.argmax(np.where(are_two, pairs.log_likelihood, -np.inf)))
    cost = (size + 2) / 2 * np.log(len(z)) - 2 * residuals.flagged.any()
    gain = pairs.log_likelihood[best] - _as_one(z, residuals.flagged[rows]) - cost
    larger = pairs.shares[best].max()
    yield Departure(
        "populations",
        float(not (are_two[best] and gain > _DECISIVE)),
        sizeable=True,
        seen=f"The table holds two populations, of about {larger:.0%} and {1 - larger:.0%} of the "
        "rows, and no single fit describes both. If a column tells them apart, give it to --by.",
        fine="Two populations would not fit clearly better than one.",
        certain=True,
        retry={"command": "cluster"},
    )


def _as_one(z: Array, flagged: Array) -> float:
    """The log likelihood of one population, and of outliers in a Gaussian of their own."""
    far = z[flagged].mean() if flagged.sum() > 1 else 0
    terms = [
        np.log(part.mean()) + _log_normal(squares, np.mean(squares[part]) + 1e-12)
        for part, squares in ((~flagged, z**2), (flagged, (z - far) ** 2))
        if part.any()
    ]
    return float(np.logaddexp.reduce(terms).sum())


def _fitted(slopes: Array, z: Array, floor: float) -> _Pairs:
    """By expectation and maximisation, from curves through few rows and from plain splits."""
    rng, (rows, size) = np.random.default_rng(0), slopes.shape
    misses = np.abs(z - exact_fits(slopes, z, rng, 20 * _STARTS) @ slopes.T)
    misses = misses[np.argsort(quantile(misses, 0.3))[: _STARTS - 2]]
    near = misses < quantile(misses, 0.4)[:, None]
    first = np.vstack([near, z > quantile(z, 0.5), np.abs(z) < quantile(np.abs(z), 0.5)])
    belonging = np.stack([first, ~first], axis=1) + 1e-6
    products = (slopes[:, :, None] * slopes[:, None]).reshape(rows, -1)
    targets, ridge = slopes * z[:, None], 1e-9 * np.eye(size)
    for _ in range(_STEPS):
        normal = (belonging @ products).reshape(-1, 2, size, size) + ridge
        curves = np.linalg.solve(normal, (belonging @ targets)[..., None])[..., 0] @ slopes.T
        counts, squares = belonging.sum(axis=2), (z - curves) ** 2
        variances = np.maximum(
            np.vecdot(belonging, squares) / np.maximum(counts - size, 1), floor**2
        )
        terms = np.log(counts / rows)[..., None] + _log_normal(squares, variances[..., None])
        totals = np.logaddexp(terms[:, 0], terms[:, 1])
        belonging = np.exp(np.maximum(terms - totals[:, None], -30))
    return _Pairs(curves, np.sqrt(variances), counts / rows, totals.sum(axis=1))


def _log_normal(squares: Array, variance: Array | float) -> Array:
    return -(np.log(variance) + squares / variance) / 2
