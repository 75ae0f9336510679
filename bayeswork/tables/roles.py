"""Which column plays which role, when the user has not said."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind
from bayeswork.tables.table import Column, Table
from bayeswork.tables.units import split_name
from bayeswork.wording import itemised, quoted

_ERROR_WORDS = (
    *("err", "error", "sigma", "unc", "uncertainty"),
    *("stderr", "stderror", "standarderror", "sterr"),
)
# These count only as words of their own, since `sex` is not the error of x.
_SHORT_ERROR_WORDS = ("se", "sem", "sei")


class UnclearColumnsError(InputError):
    """The table has too many columns, or too few, to tell their roles."""


def role_kind(role: str) -> str:
    """The kind of "x:dose", and of "x", is "x"."""
    return role.partition(":")[0]


def names_errors(name: str) -> bool:
    """Whether a name says that its column holds error bars, of any other column."""
    return bool(_error_rank(name, "y") or {*_words(name)} & {*_ERROR_WORDS, *_SHORT_ERROR_WORDS})


def choose_xy(
    table: Table,
    x: Column | None,
    y: Column | None,
    yerr: Column | None,
    *,
    taken: Iterable[Column | None] = (),
) -> dict[str, str]:
    """The columns for "x", "y" and, if there is one, "yerr". `taken` ones are not guessed."""
    return _choose(table, {"x": x, "y": y}, yerr, taken)


def choose_y(
    table: Table, y: Column | None, yerr: Column | None, *, taken: Iterable[Column | None] = ()
) -> dict[str, str]:
    """The columns for "y" and, if there is one, "yerr". `taken` ones are not guessed."""
    return _choose(table, {"y": y}, yerr, taken)


def choose_columns(table: Table, columns: Sequence[Column] | Column | None) -> list[str]:
    """The columns asked for, or all the numeric ones."""
    if columns is None:
        if names := table.numeric_names():
            return names
        raise InputError(f"The table has no column of numbers. {table.choices()}")
    wanted = [columns] if isinstance(columns, str | int) else columns
    names = [table.column(column) for column in wanted]
    if not names:
        raise InputError(f"Name at least one column. {table.choices()}")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Column {quoted(name)} is named twice.")
    return names


def named_as_errors(table: Table, column: str) -> list[str]:
    """The columns whose names say that they hold the errors of this one."""
    return [name for name in table.names if _error_rank(name, column) == _OWN]


def _choose(
    table: Table,
    asked: dict[str, Column | None],
    yerr: Column | None,
    taken: Iterable[Column | None],
) -> dict[str, str]:
    no_errors = str(yerr).lower() == "none" and yerr is not None
    given = asked | {"yerr": None if no_errors else yerr}
    chosen = {role: table.column(name) for role, name in given.items() if name is not None}
    others = {table.column(name) for name in taken if name is not None}
    free = [name for name in table.names if name not in others]

    if not table.has_header:
        chosen = _by_position(table, free, list(asked), chosen)
    for role in asked:
        called = [n for n in free if _words(n) == [role] and n not in chosen.values()]
        called = [role] if role in called else called
        if role not in chosen and len(called) == 1:
            chosen[role] = called[0]
    if missing := [role for role in asked if role not in chosen]:
        chosen |= _by_elimination(table, free, missing, chosen)
    if no_errors:
        chosen.pop("yerr", None)
    elif "yerr" not in chosen:
        chosen |= _error_column(table, [n for n in free if n not in chosen.values()], chosen["y"])
    return {role: chosen[role] for role in given if role in chosen}


def _by_position(
    table: Table, free: list[str], roles: list[str], chosen: dict[str, str]
) -> dict[str, str]:
    """With no header, three columns are x, y and the error of y, unless the user differs."""
    free = [name for name in free if name not in table.index_names]
    if len(roles) == 2 and len(free) == 3 and all(table.kind(n) is not Kind.TEXT for n in free):
        usual = dict(zip(("x", "y", "yerr"), free, strict=True))
        if not chosen and _may_start_with_row_numbers(table, *free):
            raise InputError(
                "The table has no header, and its first column may only count the rows. If it "
                "does, give --x {1} --y {2}. If it is x, give --x {0} --y {1} --yerr {2}.".format(
                    *free
                )
            )
        if chosen.items() <= usual.items():
            return usual
    return chosen


def _may_start_with_row_numbers(table: Table, *names: str) -> bool:
    """Whether the first column counts, and the third is unlike error bars of the second."""
    head = replace(table, cells={name: table.cells[name][:1000] for name in names})
    first, second, third = (pd.Series(head.numbers(name).values) for name in names)
    if (first.diff()[1:] != 1).any() or third.nunique() < 2:
        return False
    if table.kind(names[1]) is Kind.DATE or third.median() <= 0:
        return True
    # The median size of a second difference is 1.65 times the sd of normal noise.
    scatter = second.diff().diff().abs().median() / 1.65
    chance = np.clip(2.5 / np.sqrt(len(first)), 0.3, 0.95)
    follows = second.nunique() > 1 and abs(second.rank().corr(third.rank())) > chance
    return bool(follows or third.median() > 3 * scatter or (third < 0).mean() > 0.1)


def _by_elimination(
    table: Table, free: list[str], missing: list[str], chosen: dict[str, str]
) -> dict[str, str]:
    """The numeric columns that are left, if there are just enough, not counting y's errors."""
    free = [name for name in free if name not in chosen.values()]
    numeric = [name for name in table.numeric_names() if name in free]
    dates = [name for name in free if "x" in missing and table.kind(name) is Kind.DATE]
    with_dates = [dates + numeric] if len(dates) == 1 else []

    def y_of(names: list[str]) -> str:
        return chosen.get("y") or names[-1]

    # First with one column set aside as the errors; then with none, since `sigma` can be data.
    for names in (numeric, *with_dates):
        for error in names if "yerr" not in chosen and len(names) == len(missing) + 1 else ():
            rest = [name for name in names if name != error]
            if _error_rank(error, y_of(rest)):
                return dict(zip(missing, rest, strict=True))
    for names in (numeric, *with_dates):
        known = [*names, *chosen.values(), "y"]
        errors = any(_error_rank(name, other) == _OWN for name in names for other in known)
        if len(names) == len(missing) and not errors:
            return dict(zip(missing, names, strict=True))
    options = " and ".join(f"--{role}" for role in missing)
    raise UnclearColumnsError(
        f"Cannot tell which column is {' and which is '.join(missing)}. "
        f"Name {'them' if len(missing) > 1 else 'it'} with {options}. {table.choices()}"
    )


def _error_column(table: Table, free: list[str], y: str) -> dict[str, str]:
    # `sigma_y` belongs to the column called y, if there is one.
    another_y = any(_words(name) == ["y"] for name in table.names if name != y)
    ranks = {name: _error_rank(name, y) for name in free}
    ranks = {n: rank for n, rank in ranks.items() if rank and not (rank == _OF_Y and another_y)}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if not best:
        return {}
    advice = "Name the error bars with --yerr, or give --yerr none."
    if len(best) > 1:
        raise InputError(f"Any of {itemised(best)} could be the errors of {quoted(y)}. {advice}")
    # `select` converts units. Other words in brackets may be units that it does not know.
    remarks = {table.unit(name) or split_name(name)[1] for name in (best[0], y)}
    sigmas = re.search(r"(?i)sigma|σ|\bs\.?[de]", split_name(best[0])[1])
    if len(remarks - {""}) > 1 and not (sigmas or (table.unit(y) and table.unit(best[0]))):
        raise InputError(f"{quoted(best[0])} is not in the units of {quoted(y)}. {advice}")
    return {"yerr": best[0]}


_BARE, _OF_Y, _OWN = 1, 2, 3


def _error_rank(name: str, y: str) -> int:
    """How surely `name` says that it holds the errors of `y`; 0 if it does not."""
    words = _words(name)
    for rank, stem in ((_OWN, _words(y)), (_OF_Y, ["y"])):
        joined, cuts = "".join(stem), [(stem[:i], stem[i:]) for i in range(len(stem) + 1)]
        forms = ["".join([*a, word, *b]) for word in _ERROR_WORDS for a, b in cuts]
        forms += [f"d{joined}"] + ([f"e{joined}"] if len(joined) == 1 else [])
        apart = [f for word in ("e", *_SHORT_ERROR_WORDS) for f in ([word, *stem], [*stem, word])]
        if stem and ("".join(words) in forms or words in apart):
            return rank
    selenium = split_name(name)[0] == "Se"
    return _BARE if "".join(words) in _ERROR_WORDS + _SHORT_ERROR_WORDS and not selenium else 0


def _words(name: str) -> list[str]:
    """`Sigma_Y [m]` gives sigma and y."""
    return [word for word in re.split(r"[\s_.#-]+", split_name(name)[0].casefold()) if word]
