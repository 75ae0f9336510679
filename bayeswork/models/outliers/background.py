"""Outliers that ignore the curve (Hogg, Bovy & Lang 2010).

A lone outlier pins their level to within `outlier_scale` of itself, which makes a funnel. So the
level is sampled as its distance from that anchor, in that unit. Otherwise the anchor is the median.
"""

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.families import GaussianNoise, Noise
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.mixture import EXCESS, Global, outlier_width
from bayeswork.models.outliers.term import LEAST_INFLATION
from bayeswork.models.parts import Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

_WILD = 10  # In typical misses.
_CLUMP = 5  # The excess width with which a tight clump, such as one sentinel value, starts.


class Background(Global):
    name = "background"
    wording = (
        "A share of the points, inlier_fraction, is good. The rest ignore the curve, and scatter "
        "about background_level by outlier_scale (Hogg, Bovy & Lang 2010)."
    )
    needs_width = True

    def parameters(self, context: Context) -> list[Parameter]:
        prior = Prior.of("Cauchy", context.scales.centre, context.scales.spread)
        level = Parameter("background_level", prior, helper="background.distance")
        return [*super().parameters(context), level]

    def data(self, context: Context, rows: Design) -> Arrays:
        anchor = _anchor(context)
        # The difference is taken here, where it is exact even for a fill value such as 1e30.
        beside = context.family.observed(rows).values - anchor
        return {"background.anchor": np.array(anchor), "background.y": beside}

    def stray(self, graph: Graph, noise: Noise) -> Tensor:
        assert isinstance(noise, GaussianNoise)
        scale, width = outlier_width(graph, noise)
        return noise.log_term(pm.Normal.dist(0, width), _from_level(graph, scale))

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        values, clump = super().starts(context, misses, earlier), misses.uniform(0, 1) < 0.4
        excess = np.where(clump, _CLUMP, values[EXCESS])
        growth = (LEAST_INFLATION + excess) / (LEAST_INFLATION + values[EXCESS])
        scale, anchor = values["outlier_scale"] * growth, _anchor(context)
        centre, spread = context.scales.centre, context.scales.spread
        level = np.where(clump, misses.values[misses.row_at(0.8, 1.3)], centre)
        unit = spread if anchor == centre else np.minimum(scale, spread + abs(anchor - centre))
        return values | {
            EXCESS: excess,
            "outlier_scale": scale,
            "background_level": level,
            "background.distance": np.arcsinh((level - anchor) / unit),
        }


def _anchor(context: Context) -> float:
    """The worst point, if that is surely an outlier."""
    worst = context.first_pulls.argmax()
    wild = context.first_pulls[worst] >= _WILD
    return float(context.observed.values[worst]) if wild else context.scales.centre


def _from_level(graph: Graph, scale: Tensor) -> Tensor:
    if graph.has("background_level"):
        return graph.column("y") - graph.parameter("background_level")
    centre, spread = (graph.number(f"background.distance.{key}") for key in ("alpha", "beta"))
    anchor = graph.number("background.anchor")
    reach = spread + pt.abs(anchor - centre)  # Past this, the prior holds the level.
    unit = pt.where(pt.eq(anchor, centre), spread, 1 / (1 / scale + 1 / reach))
    distance = pm.Flat("background.distance")
    offset = unit * pt.sinh(distance)
    level = pm.Deterministic("background_level", anchor + offset)
    pm.Potential("background.jacobian", pt.log(unit * pt.cosh(distance)))
    pm.Potential("background.prior", pm.logp(pm.Cauchy.dist(centre, spread), level))
    return graph.column("background.y") - offset
