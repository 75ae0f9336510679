"""Shares between 0 and 1 that are not counts, such as a plot's cover."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design, Errors
from bayeswork.models.context import Observed
from bayeswork.models.families import tails
from bayeswork.models.families.broad import CauchyOnLink
from bayeswork.models.families.family import Family
from bayeswork.models.families.likelihood import Own
from bayeswork.models.links import LOGIT
from bayeswork.models.symbolic import Tensor, numpy_op, pt

_ROUGH_ERROR = 0.2  # Of a logit near zero. It only weighs the rows for a first guess.
_EDGE = 1e-4  # A share that is nearer to 0 or 1 says little of the mean's logit.


class Beta(Family):
    name = "beta"
    wording = (
        "A good point is a share with a beta distribution, whose variance is mean (1 - mean)/"
        "(1 + precision). An outlier's logit has a wide Cauchy distribution about the same curve."
    )
    link = LOGIT
    dispersion = "precision"
    outlier = CauchyOnLink(LOGIT)

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        a, b = shapes(location, own)
        norm = pt.gammaln(own["precision"]) - pt.gammaln(a) - pt.gammaln(b)
        return norm + (a - 1) * pt.log(y) + (b - 1) * pt.log1p(-y)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        logs = map(pt.log, shapes(location, own))
        return numpy_op.elementwise(tails.beta, side, *logs, LOGIT.exact(y, pt))

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        return draw_shares(rng, location, own)

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return 1 / (LOGIT.slope(location, pt) * (1 + own["precision"]))

    def check(self, design: Design) -> None:
        y = design.y
        advice = "For counts of successes, use --family beta-binomial with --trials."
        if y.min() >= 0 and y.max() <= 100:
            advice = f"If these are percentages, write I({design.y_name}/100) in a --formula."
        design.refuse_rows((y < 0) | (y > 1), f"but a share lies between 0 and 1. {advice}")
        design.refuse_rows(
            y == 1,
            "which a beta share never quite reaches. For counts, use --family beta-binomial with "
            "--trials. If it was rounded, give the least value that rounds to 1, as a lower limit. "
            f'If none is 0, fit I(1 - {design.y_name}) and add --formula "zeros ~ 1".',
        )
        self.check_zeros(design)
        design.require_spread()

    def observed(self, rows: Design) -> Observed:
        y = np.clip(rows.nonzero_y, min(_EDGE, np.median(rows.nonzero_y) / 100), 1 - _EDGE)
        error = np.minimum(_ROUGH_ERROR / np.sqrt(4 * y * (1 - y)), 1)
        return Observed(LOGIT.exact(y), Errors(error, error))


def shapes(location: Tensor, own: Own) -> tuple[Tensor, Tensor]:
    return own["precision"] * pt.sigmoid(location), own["precision"] * pt.sigmoid(-location)


def draw_shares(rng: np.random.Generator, location: Array, own: Own) -> Array:
    a, b = (own["precision"] * LOGIT.inverse(sign * location) + 1e-300 for sign in (1, -1))
    return np.clip(rng.beta(a, b), 1e-300, 1 - 1e-16)
