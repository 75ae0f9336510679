"""Kernel means, nearest neighbours and LOESS, as one kind of smoother."""

from dataclasses import dataclass, replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.direct import direct_fits
from bayeswork.baselines.smoothing.gaussian import gaussian_fits
from bayeswork.baselines.smoothing.loops import in_pieces
from bayeswork.baselines.smoothing.sample import Sample, Smoothed
from bayeswork.baselines.smoothing.sliding import BOX, TRICUBE, fill_by_series, sliding_fits
from bayeswork.baselines.smoothing.windows import bounds, kth_distance, slack

NEARLY_ALL = 0.999  # Above this leverage, taking a row back out of a fit loses too many digits.


@dataclass(frozen=True, kw_only=True)
class Local:
    """A kernel-weighted local polynomial, as wide as `bandwidth` or as the `k`-th nearest row.

    Only the tricube takes a degree, and the Gaussian takes no k. The box with k is the mean of
    the k nearest rows.
    """

    kernel: str = "tricube"
    degree: int = 0
    k: int | None = None
    bandwidth: float | None = None

    def estimate(
        self, sample: Sample, at: Array, *, variance: bool = True, omit: bool = False
    ) -> Smoothed:
        """At increasing x. With `omit` these are x of single rows, each left out of its own fit."""
        # As three arrays, each of which can be freed for reuse when it has served.
        fits, sources = Smoothed(*(np.empty(len(at)) for _ in range(3))), sample.sources

        def fill(piece: slice) -> None:
            own, places = Smoothed(*(values[piece] for values in fits)), at[piece]
            value, radius = own.value, self.radius(sample, places)
            value.fill(np.nan)
            if self.kernel == "tricube" and not omit:
                fill_by_series(own, sources, places, radius, degree=self.degree, variance=variance)
            if (missing := np.isnan(value)).any():
                rest = slice(None) if missing.all() else missing
                found = self._fits(sample, places[rest], radius[rest], variance, omit)
                value[rest], own.influence[rest], own.variance[rest] = found
            value *= sources.unit
            value += sources.level

        in_pieces(fill, len(at))
        return fits

    def at_rows(self, sample: Sample, *, variance: bool = True) -> Smoothed:
        estimate = self.estimate(sample, sample.distinct, variance=variance)
        return Smoothed(*map(sample.repeated, estimate))

    def errors(self, sample: Sample) -> tuple[Array, Array]:
        """Each row's residual, and its residual from the same smoother of all the other rows."""
        fit = self.at_rows(sample, variance=False)
        residuals = sample.y - fit.value
        wider = self
        if self.k is not None:  # The k-th nearest of the others is the next nearest of all.
            wider = replace(self, k=self.k + 1)
            fit = wider.at_rows(sample, variance=False)
        leverage = sample.weights * fit.influence
        with np.errstate(divide="ignore", invalid="ignore"):
            left_out = (sample.y - fit.value) / (1 - leverage)
        rows = np.flatnonzero(leverage > NEARLY_ALL)
        if len(rows) and sample.tied:
            place = sample.sources.x.searchsorted(sample.x[rows])
            rows = rows[sample.weights[rows] == sample.sources.weight[place]]
        # Where a window holds no other row, the nearest ones stand in, so all sizes face all rows.
        for smoother in (wider, Local(kernel="box", k=2)):
            if len(rows):
                others = smoother.estimate(sample, sample.x[rows], variance=False, omit=True)
                left_out[rows] = sample.y[rows] - others.value
                rows = rows[np.isnan(others.value)]
        return residuals, left_out

    def radius(self, sample: Sample, at: Array) -> Array:
        if self.k is None:
            return np.full(len(at), self.bandwidth, float)
        return kth_distance(sample.x, at, self.k)

    def _fits(self, sample: Sample, at: Array, radius: Array, variance: bool, omit: bool) -> Array:
        if self.kernel == "gaussian":
            assert self.bandwidth is not None
            return gaussian_fits(sample.sources, at, self.bandwidth, variance=variance, omit=omit)
        if self.kernel == "box":
            if self.k is None:
                return _box(sample, at, radius + slack(at, radius), omit)
            return _nearest(sample, at, radius, self.k, omit)
        reach = radius - slack(at, radius)
        fits = _polynomial(sample, at, radius, reach, TRICUBE, self.degree, variance, omit)
        if self.k is not None and (empty := np.isnan(fits[0])).any():
            # All of the k nearest are equally far away, so they share the weight.
            fits[:, empty] = _box(sample, at[empty], (2 * radius - reach)[empty], omit)
        return fits


def _polynomial(
    sample: Sample,
    at: Array,
    radius: Array,
    reach: Array,
    power: int,
    degree: int,
    variance: bool,
    omit: bool,
) -> Array:
    sources = sample.sources
    window = bounds(sources.x, at, reach)
    if omit:
        return direct_fits(sources, at, radius, window, power=power, degree=degree, omit=True)
    fits = sliding_fits(sources, at, radius, window, power=power, degree=degree, variance=variance)
    rest = np.flatnonzero(np.isnan(fits[0]))
    if len(rest):
        window = window.take(rest, axis=1)
        fits[:, rest] = direct_fits(
            sources, at[rest], radius[rest], window, power=power, degree=degree, omit=False
        )
    return fits


def _box(sample: Sample, at: Array, reach: Array, omit: bool) -> Array:
    return _polynomial(sample, at, reach, reach, BOX, 0, True, omit)


def _nearest(sample: Sample, at: Array, radius: Array, k: int, omit: bool) -> Array:
    """The mean of the k nearest. Rows that tie for the last places share them equally."""
    margin = slack(at, radius)
    fits = _box(sample, at, radius + margin, omit)
    low, _, high = bounds(sample.x, at, radius + margin)
    tied = np.flatnonzero((high - low > k) & (radius > 0))
    if not len(tied):
        return fits
    at, reach, within = at[tied], (radius - margin)[tied], (high - low)[tied]
    low, _, high = bounds(sample.x, at, reach)
    share = (k - (high - low)) / (within - (high - low))
    inner = _box(sample, at, reach, omit)
    inner_mass, outer_mass = np.nan_to_num(1 / inner[1]), 1 / fits[1, tied]
    mass = (1 - share) * inner_mass + share * outer_mass
    total = (1 - share) * inner_mass * np.nan_to_num(inner[0]) + share * outer_mass * fits[0, tied]
    noise = (1 - share**2) * inner_mass**2 * np.nan_to_num(inner[2])
    noise += (share * outer_mass) ** 2 * fits[2, tied]
    fits[:, tied] = total / mass, 1 / mass, noise / mass**2
    return fits


def kernel_mean(x: Array, y: Array, at: Array, *, bandwidth: float, kernel: str = "box") -> Array:
    """The mean of y near each of `at`, weighted by a box, tricube or gaussian kernel."""
    return _values(Local(kernel=kernel, bandwidth=bandwidth), x, y, at)


def knn_mean(x: Array, y: Array, at: Array, *, k: int) -> Array:
    """The mean of the k nearest rows, for k from 1 to their number."""
    return _values(Local(kernel="box", k=k), x, y, at)


def loess(
    x: Array,
    y: Array,
    at: Array,
    *,
    k: int | None = None,
    bandwidth: float | None = None,
    degree: int = 1,
) -> Array:
    """The tricube-weighted local polynomial of degree 0 to 2. Give either k or a bandwidth."""
    return _values(Local(degree=degree, k=k, bandwidth=bandwidth), x, y, at)


def _values(smoother: Local, x: Array, y: Array, at: Array) -> Array:
    at = np.asarray(at, float)
    order, values = np.argsort(at), np.empty(len(at))
    values[order] = smoother.estimate(Sample.of(x, y), at[order], variance=False).value
    return values
