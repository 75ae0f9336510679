"""Clusters from components: those with no real valley between them form one cloud."""

from itertools import combinations

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import Mixture, quadratic_features
from bayeswork.baselines.clusters.valleys import depth, gain_over_one_peak

LEAST_ROWS = 3
# A valley's height is a share of the lower peak beside it. Between two equal Gaussians it is 0.64
# at 3 sds apart, and 0.09 at 5. Gaussians that tile a flat cloud leave ripples of about 0.8.
RIPPLE, GAP = 0.8, 0.05
LEAST_DEPTH, CLEAR_DEPTH = 1.0, 3.0  # In standard errors of the counts of rows.
LEAST_GAIN = -1.0  # In log likelihood.
_INVOLVED = 0.1  # A component's share of the density in a valley, at which its rows count there.
_STEPS = np.linspace(-12, 12, 193)  # Log odds along a ridgeline.


def find_clusters(
    mixture: Mixture, points: Array, rounding: Array, labels: Array | None = None
) -> Array:
    """The cluster of each component, as the index of that cluster's highest component.

    Valleys are judged from the highest down, each against the peaks of the whole clusters that it
    parts. So a broad background joins one cluster, and is no bridge between two. `labels` give
    each row's component, and default to the mixture's own.
    """
    if labels is None:
        labels = mixture.log_terms(quadratic_features(points)).argmax(axis=0)
    # Rounded values are spread over their intervals, or a window could fall between two.
    spread = points + np.sqrt(12 * rounding) * np.random.default_rng(0).uniform(
        -0.5, 0.5, points.shape
    )
    peaks = _log_density(mixture, mixture.means)
    clusters = np.arange(len(peaks))
    valleys = [(*_valley(mixture, [*pair]), pair) for pair in combinations(range(len(peaks)), 2)]
    parted: set[int] = set()
    for height, place, pair in sorted(valleys, key=lambda valley: -valley[0]):
        low, high = sorted(clusters[[*pair]].tolist(), key=lambda index: peaks[index])
        if low == high or low in parted:
            continue
        share = np.exp(height - peaks[low])
        fewest = min(np.sum(clusters[labels] == side) for side in (low, high))
        if share < RIPPLE and fewest >= LEAST_ROWS:
            involved = np.isin(clusters, [low, high]) | (_shares(mixture, place) > _INVOLVED)
            rows = spread[involved[labels]]
            if share < GAP or _is_real(rows, mixture[involved], mixture[[low, high]], place):
                parted.add(low)
                continue
        clusters[clusters == low] = high
    return clusters


def _is_real(rows: Array, involved: Mixture, tops: Mixture, valley: Array) -> bool:
    """Whether the rows have the valley too, along the direction that best tells the peaks apart.

    Counting rows needs no model, but many rows. A weaker valley is believed if the Gaussians are
    the better description, which they are not for a flat or a skewed cloud.
    """
    direction = np.linalg.solve(tops.covariances.sum(axis=0), tops.means[1] - tops.means[0])
    along = (rows - valley) @ direction
    deep = depth(along, *(tops.means - valley) @ direction)
    if not LEAST_DEPTH < deep < CLEAR_DEPTH:
        return deep >= CLEAR_DEPTH
    means, variances = (
        (involved.means - valley) @ direction,
        involved.covariances @ direction @ direction,
    )
    return gain_over_one_peak(along, involved.weights, means, np.sqrt(variances)) > LEAST_GAIN


def _shares(mixture: Mixture, place: Array) -> Array:
    return mixture.responsibilities(quadratic_features(place[None]))[0][:, 0]


def _log_density(mixture: Mixture, places: Array) -> Array:
    return np.logaddexp.reduce(mixture.log_terms(quadratic_features(places)))


def _valley(mixture: Mixture, pair: list[int]) -> tuple[float, Array]:
    """The lowest log density on two components' ridgeline (Ray & Lindsay 2005), and its place."""
    two, odds = mixture[pair], np.exp(_STEPS)
    precisions, parts = np.linalg.inv(two.covariances), np.column_stack([odds, 1 / odds]) ** 0.5
    pulls = parts @ np.matvec(precisions, two.means)
    line = np.linalg.solve(np.tensordot(parts, precisions, 1), pulls[..., None])[..., 0]
    heights = _log_density(mixture, line)
    return float(heights.min()), line[heights.argmin()]
