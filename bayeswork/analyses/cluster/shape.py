"""The table's shape: its density, the peaks of that, its clouds and the hard split."""

from itertools import combinations

import numpy as np
import pandas as pd

from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.options import Cut
from bayeswork.analyses.cluster.result import Component, DensitySummary, Peak, Split, View
from bayeswork.arrays import Array
from bayeswork.baselines.clusters.density import KernelDensity
from bayeswork.baselines.clusters.gaussians import Mixture, quadratic_features
from bayeswork.baselines.clusters.merging import find_clusters
from bayeswork.baselines.clusters.split import boundary
from bayeswork.errors import InputError
from bayeswork.wording import counted, quoted

_CURVE_POINTS = 300
_CONTOUR_POINTS = 70
_WILD = 100  # In typical distances from the median. Such a value would leave a picture blank.


def _density(inputs: Inputs, factor: float | None, column: int | None = None) -> KernelDensity:
    columns = slice(None) if column is None else slice(column, column + 1)
    steps = inputs.ties.steps / inputs.scale
    return KernelDensity.of(inputs.points[:, columns], steps[columns], factor)


def clusters_of(inputs: Inputs, fit: Mixture, labels: Array | None = None) -> Array:
    """A number for each component of the fit, which those of one cluster share."""
    return find_clusters(fit, inputs.points, inputs.rounding, labels)


def density_summary(
    inputs: Inputs, factor: float | None, fit: Mixture, clusters: Array
) -> DensitySummary:
    """A maximum is a peak if it is prominent, or is the highest in its cluster."""
    density = _density(inputs, factor)
    peaks = density.peaks()
    real = density.prominent(peaks)
    if len(real):
        owners = clusters[fit.log_terms(quadratic_features(peaks.locations)).argmax(axis=0)]
        real[np.unique(owners, return_index=True)[1]] = True
    locations = inputs.centre + inputs.scale * peaks.locations[real]
    heights, rows = peaks.densities[real] / inputs.scale.prod(), peaks.rows[real].tolist()
    return DensitySummary(
        factor=density.factor,
        widened=density.widened,
        bandwidth_covariance=density.kernel * np.outer(inputs.scale, inputs.scale),
        maxima=[
            Peak(location=location, density=height, rows=count)
            for location, height, count in zip(locations, heights, rows, strict=True)
        ],
        ripples=int(np.sum(~real)),
    )


def hard_split(inputs: Inputs, cut: Cut | None, factor: float | None) -> Split | None:
    found = cut if cut and cut.value is not None else _found_cut(inputs, cut, factor)
    if found is None or found.value is None:
        return None
    name, column = inputs.names[found.column], inputs.values[:, found.column]
    above = column > found.value
    if (fewest := int(min(above.sum(), (~above).sum()))) < 2:
        raise InputError(
            f"A split of {quoted(name)} at {found.value:.15g} leaves {counted(fewest, 'row')} on "
            f"one side, and each needs 2. Its values run from {column.min():.15g} to "
            f"{column.max():.15g}."
        )
    clusters = [
        Component(
            count=len(rows),
            weight=len(rows) / len(above),
            mean=inputs.centre + inputs.scale * rows.mean(axis=0),
            covariance=np.atleast_2d(np.cov(rows.T)) * np.outer(inputs.scale, inputs.scale),
        )
        for rows in (inputs.points[~above], inputs.points[above])
    ]
    return Split(column=name, value=found.value, given=found is cut, clusters=clusters)


def _found_cut(inputs: Inputs, cut: Cut | None, factor: float | None) -> Cut | None:
    for column in [cut.column] if cut else range(len(inputs.names)):
        density = _density(inputs, factor, column)
        valley = boundary(density, clear=True)
        if cut and valley is None:
            valley = boundary(density, clear=False)
        if valley is not None:
            return Cut(column, float(inputs.centre[column] + inputs.scale[column] * valley))
    if cut:
        raise InputError(
            f"The density of {quoted(inputs.names[cut.column])} has no second mode, so there is no "
            "boundary to find. Give one, as --split COL=VALUE, or a smaller --bandwidth."
        )
    return None


def view_of(inputs: Inputs, mixture: Mixture, split: Split | None) -> View:
    """What the pictures show: each column's range, and the columns from most to least telling."""
    ends = np.array([_ends(column) for column in inputs.points.T])
    variances = np.linalg.diagonal(mixture.covariances)
    pairs = list(combinations(range(len(variances)), 2)) or [(0, 0)]
    one, other = np.array(pairs).T
    gaps = (mixture.means[one] - mixture.means[other]) ** 2 / (variances[one] + variances[other])
    # Each next column is the one that does most for the pairs of components not yet told apart.
    columns = [inputs.names.index(split.column)] if split else []
    while rest := [c for c in range(len(inputs.names)) if c not in columns]:
        overlaps = np.exp(-(gaps[:, columns].sum(axis=1, keepdims=True) + gaps[:, rest]) / 8)
        columns.append(rest[overlaps.sum(axis=0).argmin()])
    beyond = (inputs.points < ends[:, 0]) | (inputs.points > ends[:, 1])
    return View(
        columns=columns,
        ranges=inputs.centre[:, None] + inputs.scale[:, None] * ends,
        steps=inputs.ties.steps,
        beyond=int(beyond.any(axis=1).sum()),
    )


def _ends(column: Array) -> Array:
    low, high = np.quantile(column, [0.01, 0.99], method="nearest")
    shown = column[(column >= min(low, -_WILD)) & (column <= max(high, _WILD))]
    ends = np.array([shown.min(), shown.max()])
    return ends + np.ptp(ends) * np.array([-0.1, 0.1])


def density_tables(inputs: Inputs, factor: float | None, view: View) -> dict[str, pd.DataFrame]:
    """Each column's own density, and the joint one summed over all but the two most telling."""

    def on_grid(estimate: KernelDensity, columns: list[int], count: int) -> tuple[Array, Array]:
        axes = [np.linspace(low, high, count) for low, high in view.ranges[columns]]
        places = np.column_stack([grid.ravel() for grid in np.meshgrid(*axes)])
        heights = estimate.sketch((places - inputs.centre[columns]) / inputs.scale[columns])
        return places, heights / inputs.scale[columns].prod()

    curves = []
    for column in range(len(inputs.names)):
        own = _density(inputs, factor, column)
        places, heights = on_grid(own, [column], _CURVE_POINTS)
        curves.append(pd.DataFrame({"column": column + 1, "x": places[:, 0], "density": heights}))
    tables = {"density": pd.concat(curves, ignore_index=True)}
    if len(pair := sorted(view.columns[:2])) == 2:
        places, heights = on_grid(_density(inputs, factor).marginal(pair), pair, _CONTOUR_POINTS)
        tables["contours"] = pd.DataFrame(
            {"x": places[:, 0], "y": places[:, 1], "density": heights}
        )
    return tables
