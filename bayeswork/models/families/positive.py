"""What the families of a positive y share, where noise multiplies it and they set its size."""

import numpy as np

from bayeswork.design import Design, Errors
from bayeswork.models.context import Observed
from bayeswork.models.families.broad import CauchyOnLink
from bayeswork.models.families.family import Family
from bayeswork.models.links import LOG

_ROUGH_ERROR = 0.2  # Of a log. It only weighs the rows for a first guess.


class Positive(Family):
    link = LOG
    dispersion = "shape"
    outlier = CauchyOnLink(LOG)

    def check(self, design: Design) -> None:
        design.refuse_rows(design.y < 0, f"but a {self.name} y must be above zero.")
        self.check_zeros(design)
        design.require_spread()

    def observed(self, rows: Design) -> Observed:
        error = np.full(len(rows), _ROUGH_ERROR)
        return Observed(np.log(rows.nonzero_y), Errors(error, error))
