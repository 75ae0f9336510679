"""The predictors' columns at some rows, and the values and levels of factors there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.formulas import Factor
from bayeswork.tables import Selection
from bayeswork.tables.categories import as_known
from bayeswork.wording import named_rows, quoted


@dataclass(frozen=True)
class Variables:
    """The predictors' columns by name. `rows` are the rows' numbers in their table, from 1.

    Where a function of them is undefined, that is an error if they are `strict`, and else NaN.
    `orders` are those that columns of labels state, as a Categorical does. `headers` are the
    table's names for the `numbers`, and `dates` names those that are times.
    """

    rows: Array
    numbers: Arrays = field(default_factory=dict)
    labels: Arrays = field(default_factory=dict)
    strict: bool = True
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    dates: tuple[str, ...] = ()

    @classmethod
    def of(cls, selection: Selection) -> Self:
        values = selection.values
        numbers, labels = by_tag(values, "x", "x"), by_tag(values, "group")
        orders, headers = by_tag(selection.orders, "group"), by_tag(selection.names, "x", "x")
        dates = tuple(by_tag(selection.calendars, "x", "x"))
        return cls(selection.rows, numbers, labels, orders=orders, headers=headers, dates=dates)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        first = parts[0]
        numbers = {n: np.concatenate([part.numbers[n] for part in parts]) for n in first.numbers}
        labels = {n: np.concatenate([part.labels[n] for part in parts]) for n in first.labels}
        rows = np.concatenate([part.rows for part in parts])
        return replace(first, rows=rows, numbers=numbers, labels=labels)

    @cached_property
    def typical(self) -> Self:
        """One row, with each number's median and each factor's commonest level."""
        numbers = {n: np.quantile(x, [0.5], method="lower") for n, x in self.numbers.items()}
        labels = {n: pd.Series(x).mode().to_numpy(object)[:1] for n, x in self.labels.items()}
        return replace(self, rows=self.rows[:1], numbers=numbers, labels=labels, strict=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Array) -> Self:
        numbers, labels = at_rows(self.numbers, rows), at_rows(self.labels, rows)
        return replace(self, rows=self.rows[rows], numbers=numbers, labels=labels)

    def with_columns(self, new: Arrays) -> Self:
        """A column that is both a number and a label takes new values as whichever they are."""
        numbers = {n: x for n, x in new.items() if n in self.numbers and x.dtype != object}
        labels = {n: x for n, x in new.items() if n in self.labels and x.dtype == object}
        return replace(
            self, numbers=self.numbers | numbers, labels=self.labels | labels, strict=False
        )

    def is_categorical(self, factor: Factor) -> bool:
        return factor.categorical or (
            isinstance(factor.tree, str) and factor.tree not in self.numbers
        )

    def levels(self, factor: Factor) -> list[str]:
        """The first is the reference."""
        return in_stated_order(self.levels_in(factor.columns[0]), factor.order)

    def levels_in(self, column: str) -> list[str]:
        """In the order that the column states, or else in sorted order."""
        return in_stated_order(levels_of(self.labels[column]), self.orders.get(column, ()))

    def has_level(self, factor: Factor, level: str) -> Array:
        return self.labels[factor.columns[0]] == level

    def evaluate(self, factor: Factor) -> Array:
        values = factor.evaluate(self.numbers, self.labels)
        if self.strict and len(bad := np.flatnonzero(~np.isfinite(values))):
            cells = ", ".join(f"{n} is {self.numbers[n][bad[0]]:.15g}" for n in factor.numeric)
            others = self.rows[bad[1:]].tolist()
            more = f" The same goes for {named_rows(others)}." if others else ""
            raise InputError(
                f"Row {self.rows[bad[0]]}: {quoted(factor.name)} is undefined, as {cells}.{more}"
            )
        return values


def by_tag[T](values: Mapping[str, T], kind: str, untagged: str = "") -> dict[str, T]:
    """The columns of one kind of role, by their tags. The role with no tag gets that name."""
    roles = {role: role.partition(":") for role in values}
    names = {role: tag or untagged for role, (own, _, tag) in roles.items() if own == kind}
    return {name: values[role] for role, name in names.items() if name}


def at_rows(columns: Mapping[str, Array], rows: Array) -> Arrays:
    return {name: column[rows] for name, column in columns.items()}


def levels_of(labels: Array, key: Callable[[str], str] | None = None) -> list[str]:
    """In sorted order, which for labels that are all numbers is that of the numbers."""
    levels = pd.Series(sorted(sorted(pd.unique(labels)), key=key))
    numbers = pd.to_numeric(levels, errors="coerce")
    return list(levels if numbers.isna().any() else levels[np.argsort(numbers, kind="stable")])


def in_stated_order(levels: Sequence[str], order: Sequence[str]) -> list[str]:
    """Those that the order does not name come last."""
    known = as_known(order, levels) if order else {}
    return list(dict.fromkeys([*known.values(), *levels]))
