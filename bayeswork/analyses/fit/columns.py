"""Which columns a fit uses, under the roles by which `tables.select` checks them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bayeswork.design import Relation
from bayeswork.design.design import OUTCOME
from bayeswork.errors import InputError
from bayeswork.models.families import Family
from bayeswork.records import Option
from bayeswork.tables import Table, choose_xy, choose_y, named_as_errors
from bayeswork.tables.categories import holds_bins
from bayeswork.tables.table import Column
from bayeswork.wording import itemised, listed, quoted

type Pairs = Column | Sequence[str] | Mapping[str, Column]

_PLAIN_ROLES = ("rho", "upper_limit", "lower_limit", "trials")


@dataclass(frozen=True)
class Columns:
    """The columns that the user named."""

    x: Column | None = None
    y: Column | None = None
    yerr: Column | Sequence[Column] | None = None
    xerr: Column | Sequence[str] | Mapping[str, Column] | None = None
    rho: Column | None = None
    upper_limit: Column | None = None
    lower_limit: Column | None = None
    trials: Column | None = None
    by: Column | None = None

    def roles(self, table: Table, relation: Relation, family: Family) -> dict[str, str]:
        """Without a formula, x and y are found in the table if they were not named."""
        self._check(family)
        formula, x = relation if relation.kind == "formula" else None, self.x
        if relation.curve and relation.curve.x_name != "x":
            x = relation.curve.x_name
        named = {role: getattr(self, role) for role in _PLAIN_ROLES} | {"group": self.by}
        roles = formula.roles(table) if formula else {}
        ends = _ends(table, self.yerr)
        named |= relation.curve_roles()
        named |= ends | self._x_errors(table, roles, is_formula=bool(formula))
        extras = {role: table.column(name) for role, name in named.items() if name is not None}

        yerr = self.yerr if isinstance(self.yerr, str | int) and not ends else None
        guessed = yerr is None and not ends
        yerr, taken = "none" if ends else yerr, [*roles.values(), *extras.values()]
        if formula is None:
            roles = choose_xy(table, x, self.y, yerr, taken=taken)
        elif (self.x, self.y) != (None, None):
            raise InputError("A formula names its own columns, so leave out --x and --y.")
        elif "y" in roles:
            roles |= choose_y(table, roles["y"], yerr, taken=taken)
        elif not guessed and self.yerr != "none":
            raise InputError("Error bars need a left side that uses only one column.")
        if guessed and not family.has_width:
            roles.pop("yerr", None)
        if "y" in roles and family.has_trials and holds_bins(table.cells[roles["y"]]):
            roles[OUTCOME] = roles.pop("y")
        if "y" in roles and table.holds(roles["y"]) == "labels":
            if family.has_trials:
                roles[OUTCOME] = roles.pop("y")
            elif table.frame[roles["y"]].nunique() == 2:
                raise InputError(
                    f"{quoted(roles['y'])} holds two labels, so it needs --family binomial."
                )
        roles |= extras
        if formula is None:
            roles |= relation.predictor_roles(table, roles.get("y"))
            if roles.get("x:x", roles["x"]) != roles["x"]:
                raise InputError("The column x is not this fit's x, so rename it for the formula.")
        for name, _ in _pairs(table, self.xerr or []):
            if relation.curve and f"x:{name}" in roles:
                raise InputError(f"Only a curve's x may have errors, so give --x {name}.")
        kinds = [role.partition(":")[0] for role in roles]
        if "rho" in roles and (kinds.count("xerr") != 1 or "yerr" not in kinds):
            raise InputError(
                "--rho correlates the errors in one x and in y, so it needs --xerr and --yerr."
            )
        return roles

    def _check(self, family: Family) -> None:
        if self.trials is not None and not family.has_trials:
            raise InputError("--trials needs --family binomial.")
        for role in () if family.has_width else ("yerr", "xerr", "upper_limit", "lower_limit"):
            if getattr(self, role) not in (None, "none"):
                raise InputError(
                    f"--{role.replace('_', '-')} is for measurements. The {family.name} family "
                    "sets its own noise, and takes y and x as exact."
                )

    def _x_errors(
        self, table: Table, roles: Mapping[str, str], *, is_formula: bool
    ) -> dict[str, Column]:
        if self.xerr is None:
            return {}
        variables = [role[2:] for role in roles if role.startswith("x:")] if is_formula else ["x"]
        found: dict[str, Column] = {}
        for name, column in _pairs(table, self.xerr):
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


def by_parameter(table: Table, option: str, given: Pairs | None) -> dict[str, str]:
    """The columns of `--vary` or `--pool`, from `PARAMETER=COLUMN`, a list of those, or a dict."""
    found: dict[str, str] = {}
    for name, column in _pairs(table, given or []):
        if name is None:
            raise InputError(f"Give {option} as PARAMETER=COLUMN, such as ec50=drug.")
        if name in found:
            raise InputError(f"{option} is given twice for {name}.")
        found[name] = table.column(column)
    return found


def as_options(roles: Mapping[str, str], *, is_formula: bool) -> dict[str, Option]:
    """The options that choose these columns again."""
    ends = [roles[role] for role in ("yerr:low", "yerr:high") if role in roles]
    tagged = {role[5:]: name for role, name in roles.items() if role.startswith("xerr:")}
    return {
        "x": roles.get("x"),
        "y": None if is_formula else roles.get("y", roles.get(OUTCOME)),
        "yerr": ends or roles.get("yerr", "none"),
        "xerr": tagged or roles.get("xerr"),
        **{role: roles.get(role) for role in _PLAIN_ROLES},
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


def _ends(table: Table, yerr: Column | Sequence[Column] | None) -> dict[str, Column]:
    """The errors below and above, if two columns were named."""
    if yerr is None or isinstance(yerr, int):
        return {}
    if isinstance(yerr, str) and (yerr in table.names or "," not in yerr):
        return {}
    ends = [name.strip() for name in yerr.split(",")] if isinstance(yerr, str) else list(yerr)
    if len(ends) != 2:
        raise InputError("--yerr takes one column, or two: the errors below and above.")
    return {"yerr:low": ends[0], "yerr:high": ends[1]}


def _pairs(table: Table, xerr: Pairs) -> list[tuple[str | None, Column]]:
    if isinstance(xerr, Mapping):
        return list(xerr.items())
    pairs: list[tuple[str | None, Column]] = []
    for item in [xerr] if isinstance(xerr, str | int) else xerr:
        if isinstance(item, str) and "=" in item and item not in table.names:
            name, _, column = item.partition("=")
            pairs.append((name.strip(" `"), column.strip(" `")))
        else:
            pairs.append((None, item))
    return pairs
