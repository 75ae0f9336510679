"""Noise that multiplies y: Gaussian in its log."""

import numpy as np

from bayeswork.design import Design, Errors
from bayeswork.models.context import Observed
from bayeswork.models.families.normal import Normal
from bayeswork.models.graph import Graph
from bayeswork.models.links import LOG
from bayeswork.models.symbolic import Tensor, pt


class LogNormal(Normal):
    name = "lognormal"
    wording = (
        "A good point's natural log is Gaussian, so the curve is the median of y. Widths, such as "
        "the scatter, and the background's level are in that log."
    )
    link = LOG
    takes_zeros = True

    def check(self, design: Design) -> None:
        design.refuse_rows(design.y < 0, "but a lognormal y must be above zero.")
        self.check_zeros(design)
        super().check(design)

    def observed(self, rows: Design) -> Observed:
        y = rows.nonzero_y
        relative = Errors(rows.errors.low / y, rows.errors.high / y)
        if rows.errors.unequal:
            relative = rows.errors.through(np.log, y)[0]
        return Observed(np.log(y), relative)

    def of_y(self, graph: Graph, log_likelihood: Tensor) -> Tensor:
        return log_likelihood - pt.eq(graph.column("side"), 0) * graph.column("y")
