"""Every method on one table, joined into its result."""

from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from bayeswork.analyses.cluster import shape
from bayeswork.analyses.cluster.exploring import posterior_fits
from bayeswork.analyses.cluster.fits import best_fits, gaussians, maximum_likelihood
from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.notes import heaps, notes
from bayeswork.analyses.cluster.options import Cut
from bayeswork.analyses.cluster.posterior import mean_mixture, sample
from bayeswork.analyses.cluster.problem import BayesianMixture
from bayeswork.analyses.cluster.result import Cluster, ClusterRecord, ClusterResult, Component
from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import Mixture
from bayeswork.draws import Trees
from bayeswork.parallel import one_thread, progress
from bayeswork.records import Option, fields_of

SURE = 0.9  # A row is doubtful when no cluster, or no component, is this probable.


def clustered(
    inputs: Inputs,
    k: int | None,
    cut: Cut | None,
    bandwidth: float | None,
    options: dict[str, Option],
    *,
    check: bool,
    seed: int,
) -> ClusterResult:
    """`k` is None if it is to be chosen, and `bandwidth` for Scott's rule."""
    with one_thread(), progress(desc="Comparing mixtures", bar_format="{desc} [{elapsed}]") as bar:
        # A split that was asked for may be refused, and that should not wait for the fits.
        split = shape.hard_split(inputs, cut, bandwidth)
        fits, choice = best_fits(inputs, k)
        ml = maximum_likelihood(inputs, fits)
        fits = posterior_fits(inputs, fits)
        bar.set_description_str("Sampling the Bayesian mixture")
        model = BayesianMixture(inputs, fits)
        posterior, order = sample(model, check=check, seed=seed)
        membership = model.membership(posterior.points)[:, order]
        first, labels = fits[0][order], membership.argmax(axis=1)
        # By the posterior's labels, since it may empty a component that the first fit had filled.
        clouds = shape.clusters_of(inputs, first, labels)
        bar.set_description_str("Finding the density's peaks")
        kde = shape.density_summary(inputs, bandwidth, first, clouds)
        if cut is None and len(set(clouds)) == 1 and len(kde.maxima) < 2:
            split = None
        mixture = mean_mixture(posterior.draws)
        view = shape.view_of(inputs, mixture, split)
        tables = shape.density_tables(inputs, bandwidth, view)

    # As (cluster, component), with the clusters in the order of their first components.
    holds = np.array([clouds == cloud for cloud in dict.fromkeys(clouds)])
    of_cluster = membership @ holds.T
    cluster_labels = of_cluster.argmax(axis=1)
    tables["points"] = points = _points(inputs, labels, cluster_labels, membership)
    record = ClusterRecord(
        command="cluster",
        options=options,
        warnings=[],
        input=inputs.selection.record(),
        clusters=[
            _cluster(mixture, own, inputs.values[cluster_labels == index])
            for index, own in enumerate(holds)
        ],
        k=len(order),
        selection=choice,
        kde=kde,
        split=split,
        ml=ml,
        components=[
            Component(**fields_of(gaussian), count=int(np.sum(labels == index)))
            for index, gaussian in enumerate(gaussians(mixture))
        ],
        cluster_labels=_numbered(points["cluster"]),
        labels=_numbered(points["label"]),
        doubtful_of_cluster=int(np.sum(of_cluster.max(axis=1) < SURE)),
        doubtful=int(np.sum(membership.max(axis=1) < SURE)),
        heaps=list(heaps(inputs)),
        priors=model.priors,
        view=view,
        **fields_of(posterior.record),
    )
    agreed = None
    if not record.trusted and len(holds) > 1:
        each = [
            (model.membership(chain)[:, order] @ holds.T).argmax(1) for chain in posterior.points
        ]
        agreed = int(np.sum(np.ptp(each, axis=0) == 0))
    record = replace(record, warnings=list(notes(inputs, record, agreed)))
    return ClusterResult(record, tables, Trees({"mixture": posterior.groups()}))


def _cluster(mixture: Mixture, own: Array, rows: Array) -> Cluster:
    return Cluster(
        components=(1 + np.flatnonzero(own)).tolist(),
        count=len(rows),
        weight=float(mixture.weights[own].sum()),
        centre=np.median(rows if len(rows) else mixture.means[own], axis=0),
    )


def _numbered(labels: pd.Series) -> list[int | None]:
    return [None if isnan(label) else int(label) for label in labels.tolist()]


def _points(inputs: Inputs, labels: Array, clusters: Array, membership: Array) -> pd.DataFrame:
    """Values go under x1, x2..., as the user's names could be any of the other columns'."""
    columns = {f"x{place}": column for place, column in enumerate(inputs.values.T, 1)}
    columns |= {"label": labels + 1} | {f"p{n}": p for n, p in enumerate(membership.T, 1)}
    columns["cluster"] = clusters + 1
    back = inputs.order.argsort()
    return inputs.selection.row_table({name: values[back] for name, values in columns.items()})
