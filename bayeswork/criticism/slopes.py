"""Whether an effect that a pooled formula holds fixed differs from group to group."""

from collections.abc import Iterator

import numpy as np

from bayeswork.criticism.departure import Departure
from bayeswork.criticism.interactions import columns_of
from bayeswork.criticism.residuals import Residuals
from bayeswork.criticism.tails import ratio_tail
from bayeswork.formulas.formula import with_slope
from bayeswork.models.specification import Change

_LEAST_GROUPS = 4
_WILD = 4.0
_SIZEABLE = 1.5  # About the factor by which the variance of the effect would then grow.


def slope_departures(residuals: Residuals) -> Iterator[Departure]:
    """By the score test of each group's own slope."""
    design, relation = residuals.design, residuals.design.relation
    factors = [term[0] for term in relation.terms.fixed if len(term) == 1]
    weights, trials = (residuals.unit.min() / residuals.unit) ** 2, []
    z = np.clip(residuals.z, -_WILD, _WILD)  # Flagged rows may be a group's own slope.
    for by in dict.fromkeys(by for _, by in relation.terms.pooled):
        varying = [f for terms, own in relation.terms.pooled if own == by for f in terms.factors]
        names = tuple(factor.columns[0] for factor in by)
        codes = next(own.codes for own in design.groupings if own.columns == names)
        for factor in (factor for factor in factors if factor not in varying):
            x, *others = columns_of(factor, design.variables).T
            means = np.bincount(codes, weights * x) / (np.bincount(codes, weights) + 1e-300)
            x = x - means[codes]
            scores = np.bincount(codes, np.sqrt(weights) * x * z)
            variances = np.bincount(codes, weights * x**2)
            if not others and (groups := int(np.sum(used := variances > 1e-9))) >= _LEAST_GROUPS:
                ratio = np.sum(scores[used] ** 2 / variances[used]) / (groups - 1)
                trials.append((ratio_tail(ratio, groups - 1), ratio, factor, by, names))
    if trials:
        p, ratio, factor, by, names = min(trials, key=lambda trial: trial[0])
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
