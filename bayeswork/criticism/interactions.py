"""Whether a formula lacks a product of two of its terms that would explain much of what is left."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bayeswork.arrays import Array
from bayeswork.criticism.departure import Departure
from bayeswork.criticism.residuals import Residuals, beyond
from bayeswork.criticism.tails import f_test, scores
from bayeswork.design import Variables
from bayeswork.formulas import Factor

_SIZEABLE = 0.4  # The share of the residuals' variance that the product must explain.
_MOST_FACTORS, _MOST_COEFFICIENTS, _MOST_ROWS = 8, 30, 1000


def interaction_departures(residuals: Residuals) -> Iterator[Departure]:
    design, size = residuals.design, len(residuals.model.predictor.names)
    relation = design.relation
    factors = [term[0] for term in relation.terms.fixed if len(term) == 1]
    if relation.kind != "formula" or len(factors) > _MOST_FACTORS or size > _MOST_COEFFICIENTS:
        return
    present = set(map(frozenset, relation.terms.fixed))
    pairs = [
        (a, b)
        for a, b in combinations(factors, 2)
        if frozenset((a, b)) not in present and a.columns != b.columns
    ]
    if not pairs or residuals.is_faint:
        return
    step = 1 if design.covariance else 1 + len(design) // _MOST_ROWS
    rows = np.argsort(residuals.z, kind="stable")[::step]
    variables, slopes = design.variables[rows], residuals.slopes[rows]
    # By ranks, or a product could explain one wild row that lies in a corner.
    z = beyond(slopes, scores(residuals.refitted(rows)))
    trials = []
    for a, b in pairs:
        products = columns_of(a, variables)[:, :, None] * columns_of(b, variables)[:, None]
        products = residuals.in_sds(products.reshape(len(rows), -1), rows) * residuals.unit.min()
        terms = products.shape[1]
        if (freedom := len(rows) - size - terms) > terms:
            left = beyond(np.hstack([slopes, products]), z)
            share = 1 - (left @ left + 1e-12) / (z @ z + 1e-12)
            trials.append((f_test(share, terms, 1 - share, freedom)[1], share, a, b))
    if trials:
        p, share, a, b = min(trials, key=lambda trial: trial[:2])
        yield Departure(
            "interaction",
            min(1, p * len(trials)),
            share > _SIZEABLE,
            seen=f"The formula does not fit this table: the effect of {a.name} depends on "
            f"{b.name}.",
            fine="No product of two terms would explain much of what is left.",
            certain=True,
            retry={"formula": relation.with_term(f"{a.text}:{b.text}")},
        )


def columns_of(factor: Factor, variables: Variables) -> Array:
    if variables.is_categorical(factor):
        members = [variables.has_level(factor, level) for level in variables.levels(factor)]
        return np.column_stack(members[1:] or members).astype(float)
    values = variables.evaluate(factor)
    return ((values - values.mean()) / (values.std() or 1))[:, None]
