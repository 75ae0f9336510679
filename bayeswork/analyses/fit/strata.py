"""Outcomes that one row says little of, in strata of rows: shares.csv and survival.csv.

The fit is averaged over each stratum's own rows, so it can be set beside what they show.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeswork.analyses.fit import slices
from bayeswork.analyses.fit.facets import MOST_CURVES, Facet, facets, named, predictors
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.marginal import is_binary
from bayeswork.arrays import Array
from bayeswork.baselines.kaplan_meier import kaplan_meier
from bayeswork.design import Design
from bayeswork.models.families import functions
from bayeswork.models.families.ordinal import Ordinal
from bayeswork.models.model import per_row
from bayeswork.models.simulation import own_values
from bayeswork.wording import plain

_DRAWS, _MOST_ROWS = 200, 150  # For the fit in one stratum.
_TIMES, _MOST_STEPS = 40, 1000
_ROWS_IN_BIN, _MOST_BINS = 20, 10


class Stratum(NamedTuple):
    """The rows at one place of a panel: a level, or a bin of a number."""

    predictor: str
    level: str
    tick: str
    x: float
    members: Array

    def table(self, **columns: object) -> pd.DataFrame:
        place = {"predictor": self.predictor, "level": self.level, "tick": self.tick}
        return pd.DataFrame(place | {"rows": len(self.members)} | columns)


def shares(fit: Fit) -> pd.DataFrame | None:
    """Of each level of an ordinal y, or of the ones in a y of 0 and 1."""
    design, family, frames = fit.model.design, fit.model.family, []
    if isinstance(family, Ordinal):
        values = np.array(family.values)
        names = [design.y_order[int(v) - 1] if design.y_order else f"{v:.15g}" for v in values]
        for own in _strata(_unsplit(design, slices.MOST_LEVELS), 4):
            observed = (design.y[own.members, None] == values).mean(axis=0)
            or_more = _at_least(fit, own.members, np.arange(1, len(values))).mean(axis=0)
            fitted = -np.diff([1, *or_more, 0])
            frames.append(own.table(x=own.x, outcome=names, observed=observed, fitted=fitted))
    elif is_binary(fit.model):
        fitted = fit.fitted
        for own in _strata(facets(design), _MOST_BINS):
            observed = design.y[own.members].mean()
            frames.append(
                own.table(x=[own.x], observed=observed, fitted=fitted[own.members].mean())
            )
    return pd.concat(frames, ignore_index=True) if frames else None


def survival(fit: Fit, level: float) -> pd.DataFrame | None:
    """Rows of each `part`: the `observed` Kaplan–Meier steps, and the `fitted` curve."""
    design, frames = fit.model.design, []
    if (design.side > 0).any() or design.y.min() <= 0 or fit.model.family.is_discrete:
        return None
    for own in _strata(_unsplit(design, MOST_CURVES), 3):
        times, alive, censored = kaplan_meier(design.y[own.members], design.measured[own.members])
        steps = own.table(part="observed", time=times, median=alive, censored=censored)
        frames.append(steps.iloc[np.unique(np.linspace(0, len(steps) - 1, _MOST_STEPS, dtype=int))])
        times = times[-1] * np.linspace(0.02, 1, _TIMES) ** 2  # Most happens early.
        curve = slices.quantiles(_at_least(fit, own.members, times), level)
        frames.append(own.table(part="fitted", time=times, **curve))
    return pd.concat(frames, ignore_index=True)


def _unsplit(design: Design, most_levels: int) -> list[Facet]:
    """Categories come first, as they are what a study compares. Failing any, all rows are one."""
    found = [
        own for own in predictors(design) if own.levels is None or len(own.levels) <= most_levels
    ]
    return sorted(found, key=lambda facet: facet.levels is None) or [Facet(design, "")]


def _strata(shown: Sequence[Facet], bins: int) -> Iterator[Stratum]:
    for facet in shown:
        if not facet.predictor:
            yield Stratum("", "", "all rows", 0.0, np.arange(len(facet.design)))
            continue
        columns = facet.columns(facet.design.variables)
        x, legends = facet.x(columns), facet.legends(columns)
        for level, rows in pd.Series(legends).groupby(legends).indices.items():
            codes = _binned(x[rows], bins) if facet.levels is None else x[rows].astype(int)
            for code in np.unique(codes)[: slices.MOST_LEVELS]:
                own = rows[codes == code]
                ends = dict.fromkeys(plain(end, 4) for end in (x[own].min(), x[own].max()))
                tick = " to ".join(ends if facet.levels is None else named(facet.levels[[code]]))
                yield Stratum(facet.predictor, str(level), tick, float(x[own].mean()), own)


def _binned(x: Array, most: int) -> Array:
    """A bin for each of a few values, or else bins of about the same number of rows."""
    values, codes = np.unique(x, return_inverse=True)
    if len(values) <= most:
        return codes
    count = int(np.clip(len(x) // _ROWS_IN_BIN, 2, most))
    return np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)


def _at_least(fit: Fit, members: Array, values: Array) -> Array:
    """The share of these rows that the fit expects at each value or above, as (draw, value)."""
    model, points = fit.model, fit.posterior.some_points(_DRAWS)
    # Rows at even steps in their fit stand for many better than a random few.
    ranked = members[np.argsort(fit.location[members])]
    ranks = (np.arange(_MOST_ROWS) + 0.5) * len(ranked) / _MOST_ROWS
    rows = model.design[ranked if len(ranked) <= _MOST_ROWS else ranked[ranks.astype(int)]]
    density, family, found = model.density(rows), model.family, []
    location, own = per_row(density, "location", points), own_values(model, density, rows, points)
    for value in values:
        y = np.full(len(rows), value, float)
        if family.has_width:
            from scipy.special import ndtr

            chances = ndtr((location - family.observed(replace(rows, y=y)).values) / own["width"])
        else:
            chances = functions.tail(family, y, -1, location, own)
        found.append(chances.mean(axis=1))
    return np.transpose(found)
