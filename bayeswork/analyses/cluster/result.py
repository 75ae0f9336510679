"""What `cluster` returns, and saves as result.json."""

from dataclasses import asdict, field
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.fitting import Candidate
from bayeswork.inference.records import PosteriorRecord
from bayeswork.records import Input, Numbers, Record, RunRecord
from bayeswork.result import Result


class Gaussian(Record):
    weight: float
    mean: Numbers
    covariance: Numbers


class Component(Gaussian):
    """A Gaussian, with the `count` of the rows that are assigned to it."""

    count: int


class Cluster(Record):
    """The `components`, numbered from 1, that form one cloud. `centre` is its rows' median."""

    components: list[int]
    count: int
    weight: float
    centre: Numbers


class ComponentChoice(Record):
    """`set_aside` counts the heaped and repeated rows, which had no say."""

    best: int
    set_aside: int
    candidates: list[Candidate]


class Peak(Record):
    location: Numbers
    density: float
    rows: int


class DensitySummary(Record):
    """`ripples` counts the maxima that chance can explain, which are not among the `maxima`."""

    factor: float
    widened: bool
    bandwidth_covariance: Numbers
    maxima: list[Peak]
    ripples: int = 0


class Split(Record):
    """`clusters` are the two sides of the boundary: below, then above."""

    column: str
    value: float
    given: bool
    clusters: list[Component]


class MaximumLikelihood(Record):
    log_likelihood: float
    components: list[Gaussian]
    guarded: bool


class Heap(Record):
    column: str
    value: float
    count: int


class Priors(Record):
    concentration: float
    breadth: float
    prior_rows: float
    typical_covariance: Numbers


class View(Record):
    """What the pictures show. `columns` run from most to least telling; `beyond` counts rows."""

    columns: list[int]
    ranges: Numbers
    steps: Numbers
    beyond: int


class ClusterRecord(RunRecord, PosteriorRecord):
    """A run that was saved by version 0.1 has no `clusters`."""

    input: Input
    clusters: list[Cluster] = field(default_factory=list)
    k: int
    selection: ComponentChoice | None
    kde: DensitySummary
    split: Split | None
    ml: MaximumLikelihood
    components: list[Component]
    cluster_labels: list[int | None] = field(default_factory=list)
    labels: list[int | None]
    doubtful_of_cluster: int = 0
    doubtful: int
    heaps: list[Heap]
    priors: Priors
    view: View


class ClusterResult(Result[ClusterRecord]):
    @property
    def clusters(self) -> list[dict[str, Any]]:
        """The `components`, `count`, `weight` and `centre` of each cloud of rows."""
        return [asdict(cluster) for cluster in self.record.clusters]

    @property
    def cluster_labels(self) -> Array:
        """Each input row's most probable cluster, from 1; NaN where the row was dropped."""
        return np.array(self.record.cluster_labels, float)

    @property
    def k(self) -> int:
        return self.record.k

    @property
    def components(self) -> list[dict[str, Any]]:
        """Posterior means of `weight`, `mean` and `covariance`, by increasing first coordinate."""
        return [asdict(component) for component in self.record.components]

    @property
    def labels(self) -> Array:
        """Each input row's most probable component, from 1; NaN where the row was dropped."""
        return np.array(self.record.labels, float)

    @property
    def points(self) -> pd.DataFrame:
        """One row for each input row: its values, labels and probability of each component."""
        return self.tables["points"]

    @property
    def membership(self) -> pd.DataFrame:
        """The probabilities alone, by row number."""
        return self.points.set_index("row")[[f"p{index + 1}" for index in range(self.k)]]

    @property
    def parameters(self) -> pd.DataFrame:
        """The posterior's summaries, one row for each parameter."""
        return pd.DataFrame({name: asdict(row) for name, row in self.record.parameters.items()}).T
