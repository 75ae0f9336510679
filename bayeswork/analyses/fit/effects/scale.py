"""What a value of the predictor, and a difference of two, mean for y."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from bayeswork.analyses.fit.effects.grid import ReferenceGrid
from bayeswork.arrays import Array
from bayeswork.formulas import Factor
from bayeswork.models.families.ordinal import Ordinal
from bayeswork.models.links import IDENTITY, LOG

_TYPICAL = {
    "lognormal": "median",
    "weibull": "time scale",
    "binomial": "chance",
    "beta-binomial": "chance",
    "ordinal": "mean level",
}
_LOG_RATIOS = {"lognormal": "ratio of medians", "weibull": "time ratio"}


@dataclass(frozen=True)
class ResponseScale:
    """`response` turns (draw, cell) values of the predictor into the `typical` y.

    Where there is a `ratio`, its log is a difference times `per_unit`, and that of the hazard
    ratio is a difference times `hazard`. Marginal means are counted from the `origin`.
    """

    typical: str
    response: Callable[[Array], Array]
    ratio: str | None = None
    per_unit: float = 1.0
    hazard: Array | None = None
    origin: Array | float = 0.0

    @classmethod
    def of(cls, grid: ReferenceGrid) -> Self:
        model, relation = grid.model, grid.design.relation
        family, link = model.family, model.predictor.link
        typical, is_time = _TYPICAL.get(family.name, "mean"), relation.left.event is not None
        if isinstance(family, Ordinal):  # As in emmeans, the origin is the mean of the cuts.
            cuts = np.column_stack([grid.parameters[name] for name in family.cuts])
            gaps = {name: grid.values[name][:, None] for name in family.own}
            origin = (cuts.mean(axis=1) - cuts[:, family.middle])[:, None]
            return cls(typical, partial(family.curve, own=gaps), "odds ratio", origin=origin)
        if link.name == "logit":
            return cls(typical, link.inverse, "odds ratio")
        if link.name == "log":
            usual = "rate ratio" if family.is_count else "ratio of means"
            ratio = "time ratio" if is_time else _LOG_RATIOS.get(family.name, usual)
            # Hazards are in proportion only if all rows have the same shape.
            has_hazard = family.name == "weibull" and "shape" in grid.parameters
            hazard = -grid.parameters["shape"][:, None] if has_hazard else None
            return cls(typical, link.inverse, ratio, hazard=hazard)
        if logarithm := _as_logarithm(relation.response):
            zero, per_unit = logarithm
            ratio = "time ratio" if is_time else "ratio of geometric means"
            return cls(
                "geometric mean",
                lambda left: LOG.inverse((left - zero) * per_unit),
                ratio,
                per_unit,
            )
        return cls(typical, IDENTITY.inverse)


def _as_logarithm(response: Factor) -> tuple[float, float] | None:
    """If the left side is any log of y: its value at y = 1, and the natural log of its base."""
    if len(response.columns) != 1 or response.compared:
        return None
    values = response.of_one_column(np.exp(np.arange(-2.0, 3)))
    if not np.isfinite(values).all():
        return None
    steps = np.diff(values)
    is_log = steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-9, atol=0)
    return (float(values[2]), float(1 / steps[0])) if is_log else None
