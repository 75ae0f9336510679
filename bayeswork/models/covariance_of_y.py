"""The likelihood of measurements whose covariance matrix is given.

The good rows are jointly Gaussian, and an outlier says nothing of any other row. The sum over which
rows are outliers is taken in full among the suspects, given the cleared rows. A cleared row adds
the small chance that it alone is one more, from the miss that the search found for it. Were that
miss to follow the draws, correlated rows would each claim the same misfit, without bound.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design.covariance import Covariance
from bayeswork.models.context import Context
from bayeswork.models.families import Gaussian, Noise
from bayeswork.models.graph import Graph
from bayeswork.models.noise.scatter import fitted_scatter
from bayeswork.models.outliers import OutlierTerm
from bayeswork.models.outliers.suspects import Suspects, enumerated, suspects_of
from bayeswork.models.symbolic import Tensor, graphs, numpy_op, pm, pt
from bayeswork.runtime import ROW

JOINT = "rows.together"
WORDING = (
    "The errors of y have the given covariance matrix, which is taken as absolute. Each row's "
    "residual, and its odds of being an outlier, are given the good rows among the others."
)


@dataclass(frozen=True)
class CovarianceOfY:
    """A linear predictor is turned once, as data. A curve must be turned at every draw."""

    is_linear: bool
    scatter: bool

    def data(self, context: Context, covariance: Covariance) -> Arrays:
        design, cleared, data = context.design, np.arange(len(context.design)), {}
        if context.has_outliers:
            suspects = suspects_of(context, covariance)
            data = self._of_suspects(suspects, covariance)
            cleared, covariance = suspects.cleared, suspects.of_cleared
        basis = covariance.basis(scatter=self.scatter)
        if self.is_linear:
            plain = context.predictor.data_at("turned.", design) | {"turned.y": design.y}
            data |= {name: values[..., cleared] @ basis.turn.T for name, values in plain.items()}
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
        links = turn @ matrix[np.ix_(suspects.cleared, rows)]
        a, b = np.broadcast_arrays(clusters[:, :, None], clusters[:, None])
        is_pair = (a != b) & (a >= 0) & (b >= 0)
        first, second = (np.append(np.arange(len(rows)), own[is_pair]) for own in (a, b))
        places = np.zeros(a.shape, int)
        places[is_pair] = np.arange(len(rows), len(first))
        return {
            "suspects.rows": rows,
            "suspects.places": np.arange(len(rows)),
            "suspects.back": np.argsort(np.append(suspects.cleared, rows)),
            "suspects.links": links,
            "pairs.first": first,
            "pairs.second": second,
            "pairs.covariance": matrix[rows[first], rows[second]],
            "pairs.is_same": first == second,
            "pairs.links": links[:, first] * links[:, second],
            "clusters.rows": rows[clusters],
            "clusters.is_filled": clusters >= 0,
            "clusters.pairs": places,
            "clusters.is_pair": is_pair,
            "clusters.diagonal": np.eye(a.shape[1]),
            "cleared.misses": suspects.misses[suspects.cleared],
            "cleared.widths": suspects.widths[suspects.cleared],
        } | _places_of_odds(rows, clusters, len(matrix))

    def declare(self, graph: Graph, noise: Noise, outliers: OutlierTerm) -> None:
        """Each row's own results are given the other cleared rows, as leave-one-out needs them."""
        assert isinstance(noise, Gaussian)
        added = fitted_scatter(graph).rows ** 2 if self.scatter else 0
        turn, weights = (
            graph.data("cleared.turn", 2),
            1 / (graph.column("cleared.variances") + added),
        )
        if self.is_linear:
            turned = graph.column("turned.y") - graph.predictor_at(graph, "turned.")
        else:
            turned = pt.dot(noise.residual[graph.indices("cleared.rows")], turn.T)
        joint = (pt.log(weights / (2 * np.pi)) - weights * turned**2).sum() / 2
        joint += graph.number("cleared.log_determinant")
        precisions = pt.dot(weights, turn**2)
        misses, widths = pt.dot(weights * turned, turn) / precisions, precisions**-0.5
        if not outliers.gives_odds:
            log_likelihood = _given(noise, misses, widths).good
            graph.per_row("pull", misses / widths)
        else:
            own = noise.residual[graph.indices("suspects.rows")]
            own -= pt.dot(weights * turned, graph.data("suspects.links", 2))
            pairs = graph.column("pairs.covariance") + added * graph.column("pairs.is_same")
            pairs -= pt.dot(weights, graph.data("pairs.links", 2))
            sds = pt.sqrt(pairs[graph.indices("suspects.places")])
            pairs /= sds[graph.indices("pairs.first")] * sds[graph.indices("pairs.second")]

            def beside(misses: Tensor, widths: Tensor) -> Gaussian:
                back, both = graph.indices("suspects.back"), ((misses, own), (widths, sds))
                return _given(noise, *(pt.concatenate(parts)[back] for parts in both))

            live = beside(misses, widths)
            held = beside(graph.column("cleared.misses"), graph.column("cleared.widths"))
            log_likelihood, log_odds = outliers.declare(graph, live)
            changes = {live.residual: held.residual, live.width: held.width}
            mixed, odds = graphs.graph_replace([log_likelihood, log_odds], changes)
            together = _in_clusters(graph, held.pull, odds, pairs)
            joint += mixed.sum() - held.good[graph.indices("cleared.rows")].sum()
            joint += together[:, -1].sum()
            in_cluster = together[:, :-1].ravel()[graph.indices("odds.places")]
            graph.per_row("log_odds", pt.where(graph.column("odds.joint"), in_cluster, log_odds))
            graph.per_row("pull", live.pull)
        pm.Deterministic("log_likelihood", log_likelihood, dims=ROW)
        pm.Potential(JOINT, joint[None], dims=ROW)


def _given(noise: Gaussian, misses: Tensor, widths: Tensor) -> Gaussian:
    good = noise.log_term(pm.Normal.dist(0, widths), misses)
    return replace(noise, good=good, pull=misses / widths, residual=misses, width=widths)


def _in_clusters(graph: Graph, pulls: Tensor, log_odds: Tensor, correlations: Tensor) -> Tensor:
    """A place that only pads a cluster holds a row that is tied to no other."""
    rows, is_filled = graph.indices("clusters.rows", 2), graph.data("clusters.is_filled", 2)
    shared = correlations[graph.indices("clusters.pairs", 3)] * graph.data("clusters.is_pair", 3)
    kernel = numpy_op.NumpyOp(enumerated, "(c,n),(c,n),(c,n,n)->(c,m)")
    own = (pt.where(is_filled, values[rows], 0) for values in (pulls, log_odds))
    return kernel(*own, shared + graph.data("clusters.diagonal", 2))


def _places_of_odds(rows: Array, clusters: Array, size: int) -> Arrays:
    places, filled = np.full(size, -1), np.flatnonzero(clusters >= 0)
    places[rows[clusters.flat[filled]]] = filled
    return {"odds.places": places, "odds.joint": places >= 0}
