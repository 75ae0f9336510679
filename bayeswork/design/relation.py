"""What is fitted: a line, a polynomial, a formula or a curve, and the columns that it needs."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, Self

from bayeswork.errors import InputError, whole_number
from bayeswork.formulas import Curve, Factor, Formula, Terms
from bayeswork.tables import Table
from bayeswork.wording import listed, quoted

MOST_DEGREE = 10

type Kind = Literal["line", "polynomial", "formula", "curve"]


@dataclass(frozen=True)
class Relation:
    """All kinds but a formula have the variables x and y. All but a curve have `terms`."""

    kind: Kind = "line"
    text: str | None = None
    response: Factor = Factor.column("y")  # noqa: RUF009
    terms: Terms = Terms(((), (Factor.column("x"),)))  # noqa: RUF009
    degree: int = 1
    curve: Curve | None = None

    @classmethod
    def of(
        cls, *, formula: str | None, curve: str | None, degree: int | None, x_name: str = "x"
    ) -> Self:
        options = {"--formula": formula, "--curve": curve, "--degree": degree}
        if len(given := [option for option, value in options.items() if value is not None]) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        if formula is not None:
            parsed = Formula.parse(formula)
            return cls("formula", parsed.text, parsed.response, parsed.terms)
        if curve is not None:
            shape = Curve.parse(curve, x_name=x_name)
            return cls("curve", shape.text, curve=shape)
        if degree is not None:
            return cls("polynomial", degree=whole_number("The degree", degree, 0, MOST_DEGREE))
        return cls()

    def roles(self, table: Table) -> dict[str, str]:
        """A formula's columns, under the roles that `tables.select` checks them by."""
        left = self.response.columns
        roles = {"y" if len(left) == 1 else f"y:{name}": _column(table, name) for name in left}
        for factor in self.terms.factors:
            for name in factor.columns:
                column = _column(table, name)
                is_text = isinstance(factor.tree, str) and table.holds(column) == "labels"
                is_text &= factor not in self.terms.offsets
                roles[f"{'group' if factor.categorical or is_text else 'x'}:{name}"] = column
        groupings = [factor for _, grouping in self.terms.pooled for factor in grouping]
        return roles | {f"group:{n}": _column(table, n) for f in groupings for n in f.columns}


def _column(table: Table, name: str) -> str:
    try:
        return table.column(name)
    except InputError:
        near = listed([quoted(column) for column in get_close_matches(name, table.names)])
        hint = f"The nearest names are {near}." if near else table.choices()
        odd = not all(column.replace(".", "_").isidentifier() for column in table.names)
        raise InputError(
            f"The formula uses {quoted(name)}, which is not a column of the table. {hint}"
            + " Put a name with spaces or signs in backticks." * odd
        ) from None
