"""Which columns a fit uses, under the roles by which `tables.select` checks them."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from bayeswork.design import Relation
from bayeswork.design.computed import with_errors
from bayeswork.design.design import OUTCOME
from bayeswork.errors import InputError
from bayeswork.formulas import Factor
from bayeswork.formulas.splitting import split
from bayeswork.models.families import Family
from bayeswork.records import Option
from bayeswork.tables import Table, choose_xy, choose_y, named_as_errors
from bayeswork.tables.categories import holds_bins
from bayeswork.tables.cells import Kind, read_truths
from bayeswork.tables.roles import UnclearColumnsError
from bayeswork.tables.table import Column
from bayeswork.wording import itemised, listed, quoted

type Pairs = Column | Sequence[str] | Mapping[str, Column]

_PLAIN_ROLES = ("rho", "upper_limit", "lower_limit", "trials")
_ENDS = ("yerr:low", "yerr:high")
_MOST_SUGGESTED = 4  # Predictors in the formula that is offered as a start.
_MOST_SUGGESTED_LEVELS = 10


@dataclass(frozen=True)
class Columns:
    """The columns that the user named."""

    x: Column | None
    y: Column | None
    yerr: list[Column]  # One column or "none", or those of the errors below and above.
    xerr: list[tuple[str | None, Column]]  # Each with its predictor, if that was named.
    others: Mapping[str, Column | None]  # By role.
    order: tuple[str, ...]  # Of the labels of y.
    has_covariance: bool

    @property
    def has_error_bars(self) -> bool:
        return any(str(column).lower() != "none" for column in self.yerr)

    def with_errors(self, table: Table) -> Table:
        """The table, with a column for each error that is arithmetic, such as `sqrt(vi)`."""
        return with_errors(table, *self.yerr, *(column for _, column in self.xerr))

    def spare(self, table: Table, *others: Column | None) -> list[str]:
        """The columns of data that no option names, for which a formula's dot stands."""
        named = [*others, *self.others.values(), *(column for _, column in self.xerr)]
        named += self.yerr if self.has_error_bars else []
        taken = {table.column(name) for name in named if name is not None}
        taken |= {source for sources in table.computed.values() for source in sources}
        return [name for name in table.names if name not in (*taken, *table.index_names)]

    def roles(self, table: Table, relation: Relation, family: Family) -> dict[str, str]:
        """Without a formula, x and y are found in the table if they were not named."""
        self._check(relation, family)
        is_formula = relation.kind == "formula"
        roles = relation.roles(table) if is_formula else {}
        ends = dict(zip(_ENDS, self.yerr, strict=True)) if len(self.yerr) > 1 else {}
        named = {**self.others, **relation.curve_roles(), **ends}
        named |= self._x_errors(roles, is_formula=is_formula)
        extras = {role: table.column(name) for role, name in named.items() if name is not None}
        yerr = "none" if ends or self.has_covariance else next(iter(self.yerr), None)
        taken = [*roles.values(), *extras.values()]
        if not is_formula:
            x = relation.curve.x_name if relation.curve and relation.curve.x_name != "x" else self.x
            try:
                roles = choose_xy(table, x, self.y, yerr, taken=taken)
            except UnclearColumnsError as error:
                start = self._formula_to_start_from(table) if relation.kind == "line" else ""
                raise InputError(f"{error}{start}") from None
        elif (self.x, self.y) != (None, None):
            raise InputError("A formula names its own columns, so leave out --x and --y.")
        elif "y" in roles and roles["y"] not in table.computed:
            roles |= choose_y(table, roles["y"], yerr, taken=taken)
        elif self.has_error_bars:
            raise InputError(
                "Error bars need a left side that uses only one column, and has no steps."
            )
        if not family.has_width:
            roles.pop("yerr", None)
        if family.has_levels and not is_formula:
            formula = _typed(roles["y"], [roles["x"]])
            raise InputError(
                f"With --family {family.name}, cuts take the place of a line's intercept. So give "
                f"--formula {formula}."
            )
        if "y" in roles and self._holds_outcomes(table, roles["y"], relation, family):
            roles[OUTCOME] = roles.pop("y")
        roles |= extras
        if not is_formula:
            roles |= relation.predictor_roles(table, roles.get("y"))
            if roles.get("x:x", roles["x"]) != roles["x"]:
                raise InputError("The column x is not this fit's x, so rename it for the formula.")
        for used in relation.curve.variables[1:] if relation.curve else ():
            own = roles.get(f"x:{used}")
            if own and table.kind(own) is Kind.TEXT and len(read_truths(table.cells[own]).unread):
                raise InputError(
                    f"The curve uses the column {quoted(used)}, which holds text and not numbers. "
                    f"To give a parameter a value for each level, use --vary PARAMETER={used}."
                )
        for name, _ in self.xerr:
            if relation.curve and f"x:{name}" in roles:
                raise InputError(f"Only a curve's x may have errors, so give --x {name}.")
        kinds = [role.partition(":")[0] for role in roles]
        if "rho" in roles and (kinds.count("xerr") != 1 or "yerr" not in kinds):
            raise InputError(
                "--rho correlates the errors in one x and in y, so it needs --xerr and --yerr."
            )
        return roles

    def _holds_outcomes(self, table: Table, y: str, relation: Relation, family: Family) -> bool:
        """Whether y is to be read as labels."""
        has_labels = table.holds(y) == "labels"
        if family.has_levels and (self.order or relation.response.order or table.order(y)):
            return True
        if family.has_levels or family.has_trials:
            return has_labels or holds_bins(table.cells[y])
        if has_labels and table.frame[y].nunique() == 2:
            raise InputError(f"{quoted(y)} holds two labels, so it needs --family binomial.")
        return False

    def _check(self, relation: Relation, family: Family) -> None:
        if self.others["trials"] is not None and not family.has_trials:
            raise InputError("--trials needs --family binomial or beta-binomial.")
        if self.order and not family.has_levels:
            raise InputError("--order is for the labels of y, under --family ordinal.")
        if self.has_covariance and family.name != "normal":
            raise InputError("--covariance is that of Gaussian errors, so leave out --family.")
        if self.has_covariance and self.has_error_bars:
            raise InputError(
                "Give --covariance or --yerr, not both. If the matrix lacks the error bars, add "
                "their squares to its diagonal."
            )
        if not family.has_width and (self.has_error_bars or self.xerr):
            raise InputError(
                f"--{'yerr' if self.has_error_bars else 'xerr'} is for measurements. The "
                f"{family.name} family sets its own noise, and takes y and x as exact."
            )
        if relation.left.trials and self.others["trials"] is not None:
            raise InputError("cbind() gives the trials, so leave out --trials.")
        if relation.left.trials and not family.has_trials:
            raise InputError(
                "cbind() gives successes and failures, so it needs --family binomial. For two "
                "responses, fit each on its own."
            )

    def _formula_to_start_from(self, table: Table) -> str:
        """A sentence, if the table has columns for several predictors."""
        spare = self.spare(table)
        errors = {own for name in spare for own in named_as_errors(table, name)}
        numeric = [name for name in table.numeric_names() if name in spare and name not in errors]
        if self.x is not None or not numeric:
            return ""
        y = numeric[-1] if self.y is None else table.column(self.y)
        usable = (name for name in spare if name not in (y, *errors) and _may_predict(table, name))
        predictors = list(islice(usable, _MOST_SUGGESTED))
        if not predictors:
            return ""
        typed = _typed(y, predictors)
        return f" Or write a formula, with the column to explain on the left: --formula {typed}"

    def _x_errors(self, roles: Mapping[str, str], *, is_formula: bool) -> dict[str, Column]:
        variables = [role[2:] for role in roles if role.startswith("x:")] if is_formula else ["x"]
        found: dict[str, Column] = {}
        for name, column in self.xerr:
            if not variables:
                raise InputError("--xerr is for a numeric predictor, and the formula has none.")
            if not is_formula:
                name = "x"
            elif name is None and len(variables) == 1:
                name = variables[0]
            if name not in variables:
                raise InputError(
                    "Give --xerr as PREDICTOR=COLUMN, for a numeric predictor of the formula. "
                    f"Those are: {itemised(variables)}."
                )
            if (role := f"xerr:{name}" if is_formula else "xerr") in found:
                raise InputError(f"--xerr is given twice for {quoted(name)}.")
            found[role] = column
        return found


def _typed(y: str, predictors: Sequence[str]) -> str:
    """A formula for the shell, which would run what is in backticks between double quotes."""
    left, *right = (Factor.column(name).text for name in (y, *predictors))
    formula = f"{left} ~ {' + '.join(right)}"
    return shlex.quote(formula) if "`" in formula else f'"{formula}"'


def labels_in(order: str | Sequence[object] | None) -> tuple[str, ...]:
    """Those of `--order`."""
    labels = order.split(",") if isinstance(order, str) else () if order is None else order
    return tuple(str(label).strip() for label in labels)


def _may_predict(table: Table, name: str) -> bool:
    """Numbers that vary, or a few labels. Many labels are more likely the rows' names."""
    count = len(table.cells[name][:10_000].unique())
    is_few = count <= min(_MOST_SUGGESTED_LEVELS, len(table) / 3)
    return count > 1 and (is_few or table.holds(name) == "numbers")


def by_parameter(table: Table, option: str, given: Pairs | None) -> dict[str, str]:
    """The columns of `--vary` or `--pool`, from `PARAMETER=COLUMN`, a list of those, or a dict."""
    found: dict[str, str] = {}
    for name, column in named_pairs(table, given):
        if name is None:
            raise InputError(f"Give {option} as PARAMETER=COLUMN, such as ec50=drug.")
        if name in found:
            raise InputError(f"{option} is given twice for {name}.")
        found[name] = table.column(column)
    return found


def as_options(roles: Mapping[str, str], relation: Relation) -> dict[str, Option]:
    """The options that choose these columns again."""
    ends = [roles[role] for role in _ENDS if role in roles]
    tagged = {role[5:]: name for role, name in roles.items() if role.startswith("xerr:")}
    return {
        "x": roles.get("x"),
        "y": None if relation.kind == "formula" else roles.get("y", roles.get(OUTCOME)),
        "yerr": ends or roles.get("yerr", "none"),
        "xerr": tagged or roles.get("xerr"),
        **{role: roles.get(role) for role in _PLAIN_ROLES},
        "trials": None if relation.left.trials else roles.get("trials"),
        "by": roles.get("group"),
    }


def unused_errors(table: Table, roles: Mapping[str, str], family: Family) -> list[str]:
    """Notes on columns that look like error bars, and play no part."""
    notes = []
    for role, column in roles.items():
        kind, _, tag = role.partition(":")
        spare = [name for name in named_as_errors(table, column) if name not in roles.values()]
        can_have = kind == "x" and family.has_width and not (tag and "x" in roles)
        if spare and can_have and f"xerr{role[1:]}" not in roles:
            option = f"{tag}={spare[0]}" if tag else spare[0]
            notes.append(
                f"{tag or 'x'} is taken as exact. If {quoted(spare[0])} holds its errors, give "
                f"--xerr {option}."
            )
        if spare and kind == "y" and not family.has_width:
            names = listed([quoted(name) for name in spare])
            notes.append(f"The {family.name} family sets its own noise, so {names} is not used.")
    return notes


def error_columns(table: Table, yerr: Column | Sequence[Column] | None) -> list[Column]:
    """Those of `--yerr`: none, one, or the errors below and above."""
    if yerr is None:
        return []
    if isinstance(yerr, int) or (isinstance(yerr, str) and yerr in table.names):
        return [yerr]
    ends = list(yerr)
    if isinstance(yerr, str):
        ends = [name.strip() for name in yerr.split(",")]
        with suppress(InputError):  # A comma in brackets belongs to arithmetic, or to a name.
            ends = [name for _, name in split(yerr, ",")]
        if len(ends) == 1:
            return [yerr]
    if len(ends) != 2:
        raise InputError("--yerr takes one column, or two: the errors below and above.")
    return ends


def named_pairs(table: Table, given: Pairs | None) -> list[tuple[str | None, Column]]:
    """From `NAME=COLUMN` or a bare column, a list of those, or a dict."""
    if isinstance(given, Mapping):
        return list(given.items())
    pairs: list[tuple[str | None, Column]] = []
    for item in [given] if isinstance(given, str | int) else given or []:
        if isinstance(item, str) and re.match(r"[^=<>!]*=(?!=)", item) and item not in table.names:
            name, _, column = item.partition("=")
            pairs.append((name.strip(" `"), column.strip(" `")))
        else:
            pairs.append((None, item))
    return pairs
