"""Whether an effect that a pooled formula holds fixed differs from group to group."""

from collections.abc import Iterator

import numpy as np

from bayeswork.arrays import Array
from bayeswork.criticism.departure import Departure
from bayeswork.criticism.interactions import columns_of
from bayeswork.criticism.residuals import Residuals
from bayeswork.criticism.tails import ratio_tail
from bayeswork.formulas.formula import with_slope
from bayeswork.models.specification import Change

_LEAST_GROUPS = 4
_MOST_COLUMNS = 3  # A category with more contrasts has too many correlations to fit.
_CLEAR = 0.01
_WILD = 4.0
_SIZEABLE = 1.5  # About the factor by which the variance of the effect would then grow.


def slope_departures(residuals: Residuals) -> Iterator[Departure]:
    """Of the effects that clearly vary, the one whose error would grow most."""
    design, relation = residuals.design, residuals.design.relation
    factors = [term[0] for term in relation.terms.fixed if len(term) == 1]
    trials = []
    for by in dict.fromkeys(by for _, by in relation.terms.pooled):
        varying = [f for terms, own in relation.terms.pooled if own == by for f in terms.factors]
        names = tuple(factor.columns[0] for factor in by)
        codes = next(own.codes for own in design.groupings if own.columns == names)
        for factor in (factor for factor in factors if factor not in varying):
            if test := _variation(residuals, columns_of(factor, design.variables), codes):
                trials.append((*test, factor, by, names))
    if trials:
        ratio, p, factor, by, names = min(
            trials, key=lambda trial: (max(trial[1] * len(trials), _CLEAR), -trial[0])
        )
        formulas = (with_slope(str(relation.text), factor, by), *relation.formulas[1:])
        yield Departure(
            "slopes",
            min(1, p * len(trials)),
            ratio > _SIZEABLE,
            seen=f"The effect of {factor.name} differs between the levels of {':'.join(names)}.",
            fine="No effect differs between the groups by enough to matter.",
            remedies=(Change("formulas", formulas, "slopes"),),
            retry={"formula": list(formulas)},
        )


def _variation(residuals: Residuals, columns: Array, codes: Array) -> tuple[float, float] | None:
    """The score test of each group's own slopes: chi-square over its freedom, and its p."""
    if columns.shape[1] > _MOST_COLUMNS:
        return None
    z = np.clip(residuals.z, -_WILD, _WILD)  # Flagged rows may be a group's own slope.
    weights, squares, freedom = residuals.unit.min() / residuals.unit, 0.0, 0
    earlier = [weights]
    for x in columns.T * weights:
        for other in earlier:  # Within each group, only what the earlier columns leave counts.
            shared = np.bincount(codes, other * x) / (np.bincount(codes, other**2) + 1e-300)
            x = x - shared[codes] * other
        variances = np.bincount(codes, x**2)
        if (groups := int(np.sum(used := variances > 1e-9))) < _LEAST_GROUPS:
            return None
        squares += np.sum(np.bincount(codes, x * z)[used] ** 2 / variances[used])
        freedom += groups - 1
        earlier.append(x * used[codes])
    return squares / freedom, ratio_tail(squares / freedom, freedom)
