"""Whether the fit expects values that y cannot take, or too many or too few zeros."""

from collections.abc import Iterator

import numpy as np

from bayeswork.criticism.departure import Departure
from bayeswork.criticism.residuals import Residuals
from bayeswork.criticism.tails import normal_tail
from bayeswork.models.families import functions
from bayeswork.models.specification import Change
from bayeswork.records import Option

_LEAST_ROWS = 30
_MOST_RANKS = 7
_IMPOSSIBLE = 0.07  # The share of the fit's own values that may lie beyond a bound.
_LOPSIDED = 0.8  # The share of the rows that may lie on one side of the fit.
_PILE = 0.15
_ZEROS_FOR_A_TERM = 10


def bound_departures(residuals: Residuals) -> Iterator[Departure]:
    design, model, y = residuals.design, residuals.model, residuals.design.y
    is_bare = design.is_plain and design.measured.all() and not design.has_error_bars
    if len(y) < _LEAST_ROWS:
        return
    if model.family.name == "normal" and is_bare and y.min() >= 0 and y.max() > 0:
        yield from _beyond_bounds(residuals)
    z = residuals.z[~residuals.flagged]
    if len(z) >= _LEAST_ROWS and not (residuals.is_faint or model.series):
        above = float(np.mean(z > 0))
        lacks_intercept = (
            design.relation.kind == "formula" and () not in design.relation.terms.fixed
        )
        yield Departure(
            "one side",
            2 * normal_tail(abs(2 * above - 1) * np.sqrt(len(z))),
            max(above, 1 - above) > _LOPSIDED,
            seen=f"The fit lies {'below' if above > 0.5 else 'above'} "
            f"{max(above, 1 - above):.0%} of the rows.",
            fine="The rows lie on both sides of the fit.",
            retry={"formula": design.relation.with_term("1")} if lacks_intercept else {},
        )


def _beyond_bounds(residuals: Residuals) -> Iterator[Departure]:
    y, formulas = residuals.design.y, list(residuals.design.relation.formulas)
    retry: dict[str, Option] = {"formula": [*formulas, "zeros ~ 1"]} if y.min() == 0 else {}
    if (y == np.round(y)).all():
        if y.min() == 0 or not 2 <= np.ptp(y) < _MOST_RANKS or y.min() > 1:
            return  # These may be counts, which have a rival.
        kind, low, high, retry = "a rating", y.min() - 0.5, y.max() + 0.5, {"family": "ordinal"}
    elif 0.5 < y.max() < 1:
        kind, low, high, retry = "a share", 0, 1, retry | {"family": "beta"}
    elif np.mean(y == 0) > _PILE:
        kind, low, high, retry = "zero or above", 0, np.inf, retry | {"family": "gamma"}
    else:
        return
    rows = slice(None, None, 1 + len(y) // 500)
    pulls = np.array([residuals.location - low, high - residuals.location]) / residuals.width
    beyond = 2 * float(np.mean([normal_tail(pull) for pull in pulls[:, rows].ravel()]))
    yield Departure(
        "bounds",
        0,
        beyond > _IMPOSSIBLE,
        seen=f"y is {kind}, and Gaussian noise puts {beyond:.0%} of it where it cannot be.",
        fine="Gaussian noise seldom reaches beyond the bounds of y.",
        certain=True,
        retry=retry | {"model": None},
    )


def zero_departures(residuals: Residuals) -> Iterator[Departure]:
    design, family, relation = residuals.design, residuals.model.family, residuals.design.relation
    may_be_zero = family.gives_zero and design.measured.all() and design.y.max() > 1
    if not may_be_zero or relation.has_zeros:
        return
    chances = functions.tail(family, 0 * design.y, 1, residuals.location, residuals.own)
    seen, due = int(np.sum(design.y == 0)), float(chances.sum())
    formulas = (*relation.formulas, f"zeros ~ {_terms_for(residuals, seen)}")
    remedy = Change("formulas", formulas, "zeros") if seen else Change("truncated")
    yield Departure(
        "zeros",
        normal_tail(abs(seen - due) / np.sqrt(np.sum(chances * (1 - chances)) + 0.25)),
        sizeable=seen > due or not seen,
        seen=f"The table has {seen or 'no'} zeros, where the fit expects {due:.0f}.",
        fine="There are about as many zeros as the fit expects.",
        remedies=(remedy,),
        retry={"formula": list(formulas)} if seen else {"truncated": True},
    )


def _terms_for(residuals: Residuals, zeros: int) -> str:
    """The predictors of y, if there are enough zeros to fit them."""
    relation, size = residuals.design.relation, len(residuals.model.predictor.names)
    if relation.kind != "formula" or zeros < _ZEROS_FOR_A_TERM * size:
        return "1"
    return " + ".join(term[0].text for term in relation.terms.fixed if len(term) == 1) or "1"
