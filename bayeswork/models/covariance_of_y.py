"""The likelihood of measurements whose covariance matrix is given.

The good rows are jointly Gaussian, and an outlier says nothing of any other row. A search sorts the
rows into the cleared, sure outliers and suspects. Every choice of outliers among the suspects is
summed over, given the cleared rows. Each other row takes its outlier term from the miss that the
search found for it, which is right to first order. Were those misses to follow the draws,
correlated rows would each claim the same misfit, and gain from it without bound.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design.covariance import Covariance
from bayeswork.models.context import Context
from bayeswork.models.curve_span import span_data, turned_misses
from bayeswork.models.families import GaussianNoise, Noise
from bayeswork.models.graph import Graph
from bayeswork.models.noise.scatter import fitted_scatter
from bayeswork.models.outliers import OutlierTerm
from bayeswork.models.outliers.suspects import Suspects, enumerated, suspects_of
from bayeswork.models.symbolic import Tensor, graphs, numpy_op, pm, pt
from bayeswork.runtime import ROW

_LEAST_SPANNED = 500  # With fewer rows, the whole product is as quick.
JOINT = "rows.together"
WORDING = (
    "The errors of y have the given covariance matrix, which is taken as absolute. Each row's "
    "residual, and its odds of being an outlier, are conditional on the other good rows."
)


@dataclass(frozen=True)
class CovarianceOfY:
    """A linear predictor is turned once, as data. A curve must be turned at every draw.

    If it `is_spanned`, that is done in a space of few dimensions, and with no gradient.
    """

    is_linear: bool
    is_spanned: bool
    scatter: bool

    @classmethod
    def of(cls, context: Context) -> Self:
        design, form = context.design, context.predictor.form
        is_spanned = len(design) >= _LEAST_SPANNED and form != form.with_gradient()
        return cls(not design.relation.curve, is_spanned, context.fits_scatter)

    def data(self, context: Context, covariance: Covariance) -> Arrays:
        design, cleared, data = context.design, np.arange(len(context.design)), {}
        if context.has_outliers:
            if (key := ("suspects", self.scatter)) not in covariance.kept:  # For all outlier terms.
                suspects = suspects_of(context, covariance)
                covariance.kept[key] = suspects, self._of_suspects(suspects, covariance)
            suspects, shared = covariance.kept[key]
            data, cleared, covariance = dict(shared), suspects.cleared, suspects.of_cleared
        basis = covariance.basis(scatter=self.scatter)
        if self.is_linear:
            plain = context.predictor.data_at("turned.", design) | {"turned.y": design.y}
            data |= {name: values[..., cleared] @ basis.turn.T for name, values in plain.items()}
        if self.is_spanned:
            data |= span_data(context, cleared, basis)
        return data | {
            "cleared.rows": cleared,
            "cleared.turn": basis.turn,
            "cleared.variances": basis.variances,
            "cleared.log_determinant": np.array(basis.log_determinant),
        }

    def _of_suspects(self, suspects: Suspects, covariance: Covariance) -> Arrays:
        """Their covariance is worked out for each with itself, and for each pair in a cluster."""
        rows, clusters, matrix = suspects.rows, suspects.clusters, covariance.matrix
        turn = suspects.of_cleared.basis(scatter=self.scatter).turn
        links = matrix[np.ix_(rows, suspects.cleared)] @ turn.T
        a, b = np.broadcast_arrays(clusters[:, :, None], clusters[:, None])
        is_pair = (a >= 0) & (a < b)
        first, second = (np.append(np.arange(len(rows)), own[is_pair]) for own in (a, b))
        places = np.zeros(a.shape, int)
        places[is_pair] = np.arange(len(rows), len(first))
        slots, filled = np.full(len(matrix), -1), np.flatnonzero(clusters >= 0)
        slots[rows[clusters.flat[filled]]] = filled
        return {
            "held.misses": suspects.misses,
            "held.widths": suspects.widths,
            "held.is_suspect": slots >= 0,
            "held.places": np.searchsorted(rows, np.arange(len(matrix))) % len(rows),
            "held.slots": slots,
            "suspects.rows": rows,
            "suspects.places": np.arange(len(rows)),
            "suspects.links": links.T,
            "pairs.first": first,
            "pairs.second": second,
            "pairs.covariance": matrix[rows[first], rows[second]],
            "pairs.is_same": first == second,
            "pairs.links": (links[first] * links[second]).T,
            "clusters.rows": rows[clusters],
            "clusters.is_filled": clusters >= 0,
            "clusters.pairs": places + places.mT,
            "clusters.is_pair": is_pair | is_pair.mT,
            "clusters.diagonal": np.eye(a.shape[1]),
        }

    def declare(self, graph: Graph, noise: Noise, outliers: OutlierTerm) -> None:
        """Each row's own likelihood is given the other good rows, as leave-one-out needs it."""
        assert isinstance(noise, GaussianNoise)
        added = fitted_scatter(graph).rows ** 2 if self.scatter else 0
        turn, weights = (
            graph.data("cleared.turn", 2),
            1 / (graph.column("cleared.variances") + added),
        )
        if self.is_linear:
            turned = graph.column("turned.y") - graph.predictor_at(graph, "turned.")
        else:
            misses = noise.residual[graph.indices("cleared.rows")]
            turned = (
                turned_misses(graph, misses, turn) if self.is_spanned else pt.dot(misses, turn.T)
            )
        joint = (pt.log(weights / (2 * np.pi)) - weights * turned**2).sum() / 2
        joint += graph.number("cleared.log_determinant")
        if outliers.gives_odds:
            misses = noise.residual[graph.indices("suspects.rows")]
            misses -= pt.dot(weights * turned, graph.data("suspects.links", 2))
            pairs = graph.column("pairs.covariance") + added * graph.column("pairs.is_same")
            pairs -= pt.dot(weights, graph.data("pairs.links", 2))
            alone = _given(noise, graph.column("held.misses"), graph.column("held.widths"))
            log_likelihood, others = _with_outliers(graph, outliers, alone, misses, pairs)
            joint += others
        else:
            precisions = pt.dot(weights, turn**2)
            alone = _given(noise, pt.dot(weights * turned, turn) / precisions, precisions**-0.5)
            log_likelihood = alone.good
        graph.per_row("pull", alone.pull)
        pm.Deterministic("log_likelihood", log_likelihood, dims=ROW)
        pm.Potential(JOINT, joint[None], dims=ROW)


def _given(noise: GaussianNoise, misses: Tensor, widths: Tensor) -> GaussianNoise:
    good = noise.log_term(pm.Normal.dist(0, widths), misses)
    return replace(noise, good=good, pull=misses / widths, residual=misses, width=widths)


def _with_outliers(
    graph: Graph, outliers: OutlierTerm, held: GaussianNoise, misses: Tensor, pairs: Tensor
) -> tuple[Tensor, Tensor]:
    """Each row's log likelihood, and what all add to that of the cleared rows as good points.

    The suspects' `misses` and the covariances of their `pairs` are given the cleared rows.
    """
    log_likelihood, log_odds = outliers.declare(graph, held)
    sds, is_suspect = (
        pt.sqrt(pairs[graph.indices("suspects.places")]),
        graph.column("held.is_suspect"),
    )
    changes = {
        old: pt.where(is_suspect, new[graph.indices("held.places")], old)
        for old, new in ((held.residual, misses), (held.width, sds))
    }
    apart, odds, pulls = graphs.graph_replace([log_likelihood, log_odds, held.pull], changes)
    pairs /= sds[graph.indices("pairs.first")] * sds[graph.indices("pairs.second")]
    together = _in_clusters(graph, pulls, odds, pairs)
    in_cluster = together[:, :-1].ravel()[graph.indices("held.slots")]
    graph.per_row("log_odds", pt.where(is_suspect, in_cluster, log_odds))
    counted = held.good[graph.indices("cleared.rows")].sum()
    return log_likelihood, apart.sum() - counted + together[:, -1].sum()


def _in_clusters(graph: Graph, pulls: Tensor, log_odds: Tensor, correlations: Tensor) -> Tensor:
    """A place that only pads a cluster holds a row that is tied to no other."""
    rows, is_filled = graph.indices("clusters.rows", 2), graph.data("clusters.is_filled", 2)
    shared = correlations[graph.indices("clusters.pairs", 3)] * graph.data("clusters.is_pair", 3)
    kernel = numpy_op.NumpyOp(enumerated, "(c,n),(c,n),(c,n,n)->(c,m)")
    own = (pt.where(is_filled, values[rows], 0) for values in (pulls, log_odds))
    return kernel(*own, shared + graph.data("clusters.diagonal", 2))
