"""One table as a regression sees it: the response, its errors and limits, and the predictors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.rounding import rounding_step
from bayeswork.design.constants import fitted_factor
from bayeswork.design.covariance import Covariance
from bayeswork.design.errors import Errors
from bayeswork.design.groupings import Grouping, groupings_of
from bayeswork.design.relation import Relation, fitted_relation
from bayeswork.design.scales import Scales
from bayeswork.design.variables import Variables, at_rows, by_tag, in_stated_order, levels_of
from bayeswork.errors import InputError
from bayeswork.formulas import Factor
from bayeswork.tables import Selection
from bayeswork.tables.categories import as_known
from bayeswork.wording import itemised, named_rows, quoted

OUTCOME = "group:"  # The role of a y that holds two labels.
NEW_GROUP = ""  # No table has this label, since a blank drops its row.


@dataclass(frozen=True)
class Design:
    """`y` is the left side of the relation, with the `errors` that its column's bars give it.

    Without error bars, they are half the step to which that column was rounded, so that a flat
    line through ties cannot win. `side` is 1 for an upper limit, -1 for a lower one, and else 0.
    In its `relation`, the likes of `scale(x)` and `poly(x, 2)` hold the numbers of the fitted rows.
    """

    relation: Relation
    variables: Variables
    y: Array
    errors: Errors
    has_error_bars: bool
    side: Array
    trials: Array
    x_errors: Arrays  # By variable, in the variable's own units.
    rho: Array
    y_name: str
    is_plain: bool  # Whether y and its errors are the table's own columns.
    notes: tuple[str, ...] = ()
    is_new: bool = False  # Whether its rows are places to predict at, and not the table's own.
    y_order: tuple[str, ...] = ()  # Of y's labels, if its column or the formula states one.
    covariance: Covariance | None = None  # Of y, if the rows' errors are correlated.

    @classmethod
    def of(cls, selection: Selection, relation: Relation) -> Self:
        if selection.faults:
            raise InputError(next(iter(selection.faults.values())))
        values, response, zeros = selection.values, relation.response, np.zeros(len(selection))
        left, notes = response_columns(selection, response)
        variables, outcomes = Variables.of(selection), Variables(selection.rows, left)
        response = fitted_factor(response, outcomes)
        relation = replace(fitted_relation(relation, variables), response=response)
        y = outcomes.evaluate(response)
        side = np.subtract(
            *(values.get(f"{end}_limit", zeros) for end in ("upper", "lower")), dtype=float
        )
        bars = _error_bars(values)
        if len(left) == 1:
            (raw,) = left.values()
            errors, rough = _carried(bars, response, raw)
            side *= np.where(response.of_one_column(raw + 1e-6 * np.abs(raw)) < y, -1, 1)
        else:
            errors, rough = _rounding(y, np.positive), zeros > 0
        if rough.any():
            notes.append(
                f"The error bars of {named_rows(selection.rows[rough].tolist())} reach where "
                f"{response.name} is undefined, so they were carried by its derivative."
            )
        x_errors = by_tag(values, "xerr", "x")
        return cls(
            relation,
            variables,
            y,
            Errors(errors.mean, errors.mean) if "rho" in values else errors,
            bars is not None,
            side,
            values.get("trials", zeros + 1),
            x_errors,
            values.get("rho", zeros),
            response.name if relation.kind == "formula" else selection.names.get("y", "y"),
            y is values.get("y") and OUTCOME not in values,
            tuple(notes),
            y_order=_stated_order(selection, response),
            covariance=Covariance.of(selection.covariance),
        )

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array) -> Self:
        own = {"y": self.y, "side": self.side, "trials": self.trials, "rho": self.rho}
        return replace(
            self,
            variables=self.variables[rows],
            errors=self.errors[rows],
            covariance=self.covariance and self.covariance[rows],
            x_errors=at_rows(self.x_errors, rows),
            **at_rows(own, rows),  # type: ignore[arg-type]
        )

    @property
    def rows(self) -> Array:
        return self.variables.rows

    @cached_property
    def measured(self) -> Array:
        """The rows that are neither limits nor zeros that may be extra ones."""
        return (self.side == 0) & ~self.is_zero

    @cached_property
    def has_limits(self) -> bool:
        return bool(self.side.any())

    @cached_property
    def is_zero(self) -> Array:
        """The rows that a formula for zeros may account for."""
        return (self.y == 0) & self.relation.has_zeros

    @cached_property
    def nonzero_y(self) -> Array:
        """With a typical value in place of each of those zeros."""
        if not self.is_zero.any():
            return self.y
        others = self.y[~self.is_zero]
        return np.where(self.is_zero, _lower_median(others) if len(others) else 0.5, self.y)

    @cached_property
    def groupings(self) -> tuple[Grouping, ...]:
        """Those of y's formula, or of its curve's parameters, from the coarsest."""
        found = list(groupings_of(self.relation.terms, self.variables))
        for formula in self.relation.parameter_formulas:
            for own in groupings_of(formula.terms, self.variables):
                found.append(replace(own.renamed(formula.name_of), parameter=formula.parameter))
        return tuple(sorted(found, key=lambda own: len(own.levels)))

    @property
    def is_pooled(self) -> bool:
        return bool(self.groupings or self.pooled_columns)

    @cached_property
    def typical(self) -> Variables:
        """The variables' typical row, in none of the pooled groups."""
        row, new = self.variables.typical, np.array([NEW_GROUP], object)
        return replace(row, labels=row.labels | dict.fromkeys(self.pooled_columns, new))

    @cached_property
    def pooled_columns(self) -> list[str]:
        """The columns of labels in which a new row may name a group that was not fitted."""
        sides = self.relation.all_terms
        factors = [factor for terms in sides for factor in terms.factors]
        fixed = {f.columns[0] for f in factors if self.variables.is_categorical(f)}
        fixed |= {name for factor in factors for name in factor.compared}
        pooled = [name for terms in sides for name in terms.group_columns]
        return [name for name in dict.fromkeys(pooled) if name not in fixed]

    def at(self, variables: Variables) -> Self:
        """New rows with exact predictors, and otherwise like a typical row of this table."""
        zeros = np.zeros(len(variables))
        error = zeros + np.median(self.errors.mean)
        return replace(
            self,
            variables=variables,
            y=zeros + _lower_median(self.nonzero_y),
            errors=Errors(error, error),
            side=zeros,
            trials=zeros + np.quantile(self.trials, 0.5, method="higher"),
            x_errors=dict.fromkeys(self.x_errors, zeros),
            rho=zeros,
            is_new=True,
            covariance=None,
        )

    def along(self, x: Array) -> Self:
        """New rows at these values of the only predictor."""
        numbers = dict.fromkeys(self.variables.numbers, x)
        return self.at(Variables(np.arange(1, len(x) + 1), numbers, strict=False))

    def require_spread(self) -> None:
        if not np.ptp(y := self.nonzero_y):
            values = "every value but the zeros" if self.is_zero.any() else "every value"
            raise InputError(
                f"Column {quoted(self.y_name)} is constant: {values} is {y[0]:.15g}. Choose a "
                "column that varies."
            )

    def refuse_rows(self, bad: Array, problem: str) -> None:
        """An error that names the first of the `bad` rows, with its y."""
        for index in np.flatnonzero(bad)[:1]:
            cell = f"{quoted(self.y_name)} is {self.y[index]:.15g}"
            raise InputError(f"Row {self.rows[index]}: {cell}, {problem}")


def response_columns(selection: Selection, response: Factor) -> tuple[Arrays, list[str]]:
    """The left side's columns. A saved run has its own 0 and 1 for a y of labels."""
    if OUTCOME not in selection.values or "y" in selection.values:
        return by_tag(selection.values, "y", response.columns[0]), []
    labels, name = selection.values[OUTCOME], quoted(selection.names[OUTCOME])
    if len(levels := outcomes_of(labels, _stated_order(selection, response))) != 2:
        raise InputError(
            f"A binomial y of text needs two labels, and {name} has {len(levels)}: "
            f"{itemised(levels, most=10)}."
        )
    note = f"In {name}, {quoted(levels[1])} counts as 1 and {quoted(levels[0])} as 0."
    return {response.columns[0]: (labels == levels[1]).astype(float)}, [note]


def outcomes_of(labels: Array, order: Sequence[str] = ()) -> list[str]:
    """The last counts as 1. Capitals do not come first, or no would follow Yes."""
    return in_stated_order(levels_of(labels, key=str.casefold), order)


def with_ranks(selection: Selection, response: Factor, order: Sequence[str] = ()) -> Selection:
    """An ordinal y of labels as their places, from 1, in this order or else in their own."""
    if OUTCOME not in selection.values:
        return selection
    labels, name = selection.values[OUTCOME], quoted(selection.names[OUTCOME])
    levels = [level for level in levels_of(labels) if level]
    if not (order := order or _stated_order(selection, response)):
        raise InputError(
            f"{name} holds labels with no stated order. List them from the lowest to the highest, "
            f'as in --order "{",".join(levels[:10])}".'
        )
    known = as_known(order, levels)
    ranked = [known.get(label, label) for label in order]
    for label in (label for label in ranked if ranked.count(label) > 1):
        raise InputError(f"The order of {name} has {quoted(label)} twice.")
    if missing := [level for level in levels if level not in ranked]:
        raise InputError(
            f"The order of {name} lacks {itemised(missing)}. With --order, list all of its labels "
            "from the lowest to the highest."
        )
    ranks = pd.Index(ranked).get_indexer(labels) + 1.0
    return replace(
        selection,
        values=selection.values | {"y": ranks},
        orders=selection.orders | {OUTCOME: ranked},
    )


def _lower_median(values: Array) -> float:
    return float(np.quantile(values, 0.5, method="lower"))


def _stated_order(selection: Selection, response: Factor) -> tuple[str, ...]:
    if OUTCOME in selection.orders and "y" in selection.values:  # It has been ranked already.
        return tuple(selection.orders[OUTCOME])
    own = selection.orders.get(OUTCOME) or selection.orders.get("y", [])
    return tuple(dict.fromkeys([*response.order, *own]))


def _error_bars(values: Arrays) -> Errors | None:
    low, high = (values.get(f"yerr:{end}", values.get("yerr")) for end in ("low", "high"))
    return None if low is None or high is None else Errors(low, high)


def _carried(bars: Errors | None, response: Factor, raw: Array) -> tuple[Errors, Array]:
    none, function = np.zeros(len(raw), bool), response.of_one_column
    if bars is None:
        return _rounding(raw, function), none
    errors, rough = (bars, none) if isinstance(response.tree, str) else bars.through(function, raw)
    return errors.filled(), rough


def _rounding(raw: Array, function: Callable[[Array], Array]) -> Errors:
    half, y = np.full(len(raw), rounding_step(raw) / 2), function(raw)
    carried = half if y is raw else Errors(half, half).through(function, raw)[0].mean
    floor = np.fmax(carried, 1e-9 * Scales.of(y).spread)
    return Errors(floor, floor)
