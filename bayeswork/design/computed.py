"""Columns that are worked out from a table's own, such as `sqrt(vi)` and `status == 2`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design.constants import fitted_factor
from bayeswork.design.variables import Variables
from bayeswork.errors import InputError
from bayeswork.formulas import Factor, arithmetic
from bayeswork.formulas.arithmetic import ReadError
from bayeswork.formulas.backticks import advice_on_backticks
from bayeswork.formulas.left_side import LeftSide
from bayeswork.tables import Table, select
from bayeswork.wording import listed, quoted


def with_computed(table: Table, factors: Sequence[Factor], subject: str) -> Table:
    """Each is blank where a column that it uses is. Messages say that the `subject` uses them."""
    for factor in factors:
        names = {name: column_for(table, name, subject, factor.name) for name in factor.columns}
        values = _values(table, factor, names) if names else np.full(len(table), factor.tree)
        table = table.with_computed(factor.name, values, list(names.values()))
    return table


def with_errors(table: Table, *errors: object) -> Table:
    """With a column for each of these that names none, and is arithmetic on columns."""
    for text in errors:
        if not isinstance(text, str) or not re.search(r"[-+*/^(`]", text):
            continue
        with suppress(InputError):
            table.column(text)
            continue
        try:
            tree = arithmetic.parse(arithmetic.shadowing(text, table.names))
            if isinstance(tree, float):
                raise ReadError("it uses no column")
        except ReadError as error:
            cause = advice_on_backticks(text, table.names) or error
            raise InputError(
                f"Unknown column {quoted(text)}. {table.choices()} Nor is it arithmetic: {cause}."
            ) from None
        table = with_computed(table, [Factor(text, tree)], f"The error {quoted(text)}")
    return table


def with_trials(table: Table, left: LeftSide) -> Table:
    """New rows have the trials of `cbind(k, failures)` if they have the columns for them."""
    name = left.trials.name if left.trials else None
    own = [f for f in left.computed if f.name == name and set(f.columns) <= set(table.names)]
    return with_computed(table, own, "The formula")


def column_for(table: Table, name: str, subject: str, term: str) -> str:
    """The column that a name in this `term` stands for."""
    try:
        return table.column(name)
    except InputError:
        near = listed([quoted(column) for column in get_close_matches(name, table.names)])
        hint = f"The nearest names are {near}." if near else table.choices()
        own = (column for column in table.names if column not in table.computed)
        if re.search(rf"[=!]= ?{re.escape(name)}", term):  # A shell takes inner quotes away.
            hint += f" If it is a label, write it in quotes: == '{name}'."
        elif not all(column.replace(".", "_").isidentifier() for column in own):
            hint += " Put a name with spaces or signs in backticks."
        raise InputError(
            f"{subject} uses {quoted(name)}, which is not a column of the table. {hint}"
        ) from None


def _values(table: Table, factor: Factor, names: dict[str, str]) -> Array:
    # As x, each column of dates would count from its own first day.
    roles = {f"y:{name}": names[name] for name in factor.numeric}
    roles |= {f"group:{name}": names[name] for name in factor.compared}
    rows = select(table, roles, min_rows=1)
    variables = Variables(
        rows.rows,
        {name: rows.values[f"y:{name}"] for name in factor.numeric},
        {name: rows.values[f"group:{name}"] for name in factor.compared},
    )
    return rows.per_row(variables.evaluate(fitted_factor(factor, variables)))
