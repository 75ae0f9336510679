"""What the pictures of clusters are drawn from, and the marks that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.analyses.cluster.result import ClusterRecord, ClusterResult, Gaussian
from bayeswork.arrays import Array
from bayeswork.draws import arrays_in, groups_in
from bayeswork.reporting.cluster import text
from bayeswork.reporting.cluster.tables import MOST_PEAKS
from bayeswork.reporting.style import COLOURS, MARKERS, Axes, Sheet, literal, thinned

DRAWN = 40
ELLIPSE_SDS = 2
_CIRCLE = np.array([f(np.linspace(0, 2 * np.pi, 61)) for f in (np.cos, np.sin)])


@dataclass(frozen=True)
class Scene:
    """`points` are the fitted rows, and `draws` a few posterior mixtures, each a list of parts."""

    record: ClusterRecord
    points: pd.DataFrame
    draws: list[list[Gaussian]]

    @classmethod
    def of(cls, result: ClusterResult) -> "Scene":
        posterior = arrays_in(groups_in(result.draws, "mixture"), "posterior")
        flat = {name: np.concatenate(values) for name, values in posterior.items()}
        draws = []
        for index in thinned(len(flat["weight"]), DRAWN):
            sds = flat["sd"][index]
            covariances = sds[:, None] * sds[..., None]
            if "correlation" in flat:
                one, other = np.triu_indices(sds.shape[1], 1)
                covariances[:, one, other] *= flat["correlation"][index]
                covariances[:, other, one] = covariances[:, one, other]
            parts = zip(flat["weight"][index], flat["mean"][index], covariances, strict=True)
            draws.append([Gaussian(weight=w, mean=m, covariance=c) for w, m, c in parts])
        return cls(result.record, result.tables["points"].dropna(subset="label"), draws)

    @property
    def pair(self) -> list[int]:
        return sorted(self.record.view.columns[:2])

    @cached_property
    def colours(self) -> list[str]:
        """Each component has its cluster's."""
        return [COLOURS[number - 1] for number in self.cluster_numbers]

    @cached_property
    def cluster_numbers(self) -> list[int]:
        clusters = enumerate(self.record.clusters, 1)
        numbers = {part: number for number, cluster in clusters for part in cluster.components}
        return [numbers.get(part, part) for part in range(1, self.record.k + 1)]

    @property
    def most_drawn(self) -> int:
        return 3000 if len(self.record.view.columns) <= 2 else 1500

    @cached_property
    def drawn(self) -> pd.DataFrame:
        return self.points.iloc[thinned(len(self.points), self.most_drawn)]

    def drawn_values(self, column: int) -> Array:
        return self.drawn[f"x{column + 1}"].to_numpy(float)

    def label_axes(
        self, axes: Axes, columns: Sequence[int], *, labelled: Sequence[bool] = (True, True)
    ) -> None:
        for axis, column, named in zip("xy", columns, labelled, strict=False):
            label = literal(text.names(self.record)[column]) if named else ""
            axes.set(**{f"{axis}lim": self.record.view.ranges[column], f"{axis}label": label})


def members(axes: Axes, scene: Scene, pair: list[int], side: int) -> None:
    """A row has its likeliest component's marker, and a colour mixed by its probabilities."""
    from matplotlib.colors import to_rgb

    k, rows = scene.record.k, scene.drawn
    shares = rows[[f"p{index + 1}" for index in range(k)]].to_numpy(float)
    colours = np.clip(shares @ np.array([to_rgb(colour) for colour in scene.colours]), 0, 1)
    x, y = map(scene.drawn_values, pair)
    size = (22 if len(rows) < 1000 else 9) / side**0.7
    for index in range(k):
        own = rows["label"].to_numpy() == index + 1
        style: Any = {"marker": MARKERS[index], "rasterized": len(rows) * side > 400}
        axes.scatter(x[own], y[own], size, colours[own], alpha=0.8, linewidths=0, **style)


def backdrop(axes: Axes, scene: Scene, colour: Any, *, size: float) -> None:
    """The rows in the most telling columns, on labelled axes: as dots, or as one's histogram."""
    if len(scene.pair) == 1:
        histogram(axes, scene, 0)
        axes.set(ylabel="density")
    else:
        x, y = map(scene.drawn_values, scene.pair)
        axes.scatter(x, y, size if len(x) < 1000 else size / 2.5, colour, linewidths=0, alpha=0.6)
    scene.label_axes(axes, scene.pair)


def outlines(
    axes: Axes,
    scene: Scene,
    parts: Sequence[Gaussian],
    colours: Sequence[str],
    columns: list[int],
    sds: float = ELLIPSE_SDS,
    **style: Any,
) -> None:
    """Each Gaussian as an ellipse in two columns, or as a curve in one."""
    if len(columns) == 1:
        grid = places(scene, columns[0])
        lines: Any = [(grid, curve) for curve in curves(parts, grid, columns[0])]
    else:
        lines = [part.mean[columns, None] + sds * _root(part, columns) @ _CIRCLE for part in parts]
    for colour, line in zip(colours, lines, strict=False):
        axes.plot(*line, color=colour, **style)


def _root(part: Gaussian, pair: list[int]) -> Array:
    """The Cholesky factor of its covariance, which may be singular."""
    (xx, xy), (_, yy) = part.covariance[np.ix_(pair, pair)]
    lean = xy / np.sqrt(xx) if xx else 0
    return np.array([[np.sqrt(xx), 0], [lean, np.sqrt(max(yy - lean**2, 0))]])


def places(scene: Scene, column: int) -> Array:
    """Places to draw a curve through, with enough of them on each component however narrow."""
    near = [
        part.mean[column] + np.linspace(-4, 4, 25) * part.covariance[column][column] ** 0.5
        for part in scene.record.components
    ]
    low, high = scene.record.view.ranges[column]
    return np.unique(np.clip(np.concatenate([np.linspace(low, high, 150), *near]), low, high))


def curves(parts: Sequence[Gaussian], grid: Array, column: int) -> Array:
    heights = np.zeros((len(parts), len(grid)))
    for curve, part in zip(heights, parts, strict=True):
        if variance := part.covariance[column][column]:
            bell = np.exp(-((grid - part.mean[column]) ** 2) / (2 * variance))
            curve[:] = part.weight * bell / np.sqrt(2 * np.pi * variance)
    return heights


def histogram(axes: Axes, scene: Scene, column: int) -> None:
    values, view = scene.points[f"x{column + 1}"].to_numpy(float), scene.record.view
    (low, high), step = view.ranges[column], view.steps[column]
    width = (high - low) / np.clip(3 * np.sqrt(len(values)), 12, 60)
    if step > width / 20:  # Bins that hold unequal numbers of a grid's values would make a comb.
        width, middle = step * np.ceil(width / step), np.quantile(values, 0.5, method="lower")
        low = middle - step / 2 - width * np.ceil((middle - low) / width)
    edges = low + width * np.arange(np.ceil((high - low) / width) + 1)
    heights = np.histogram(values, edges)[0] / (len(values) * width)
    axes.stairs(heights, edges, fill=True, color="#DDDDDD")


def number_peaks(axes: Axes, spots: Array) -> None:
    """Once the limits are set. A number that would cover an earlier one is left out."""
    axes.autoscale_view()
    disc = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": COLOURS[1]}
    taken: list[Array] = []
    for number, spot in enumerate(spots[:MOST_PEAKS], 1):
        shown = axes.transLimits.transform(spot)
        if not any((np.abs(shown - other) < [0.035, 0.06]).all() for other in taken):
            axes.annotate(str(number), tuple(spot), ha="center", va="center", size=9, bbox=disc)
            taken.append(shown)


def component_keys(sheet: Sheet, scene: Scene, *, markers: bool = False) -> None:
    for index, cluster in enumerate(scene.cluster_numbers):
        label = f"cluster {cluster}" if scene.record.clusters else f"component {cluster}"
        if text.merged(scene.record):
            label += f", component {index + 1}"
        sheet.key(label, scene.colours[index], marker=MARKERS[index] if markers else "")
