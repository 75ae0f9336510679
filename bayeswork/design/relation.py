"""What is fitted: a line, a polynomial, a formula or a curve, and the columns that it needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from bayeswork.design.computed import column_for, with_computed
from bayeswork.design.constants import fitted_factor
from bayeswork.design.parameter_formulas import ParameterFormula, parameter_formulas
from bayeswork.design.variables import Variables
from bayeswork.errors import InputError, whole_number
from bayeswork.formulas import Curve, Factor, Formula, Terms
from bayeswork.formulas.arithmetic import CONSTANTS
from bayeswork.formulas.backticks import advice_on_backticks
from bayeswork.formulas.factors import MOST_DEGREE
from bayeswork.formulas.left_side import LeftSide
from bayeswork.functions import Function, curve_of
from bayeswork.tables import Table
from bayeswork.tables.categories import holds_bins
from bayeswork.wording import listed, quoted

ZEROS = "zeros"
NOISE_PARAMETERS = ("scatter", "shape", "precision", ZEROS)  # Each may have a formula of its own.

type Kind = Literal["line", "polynomial", "formula", "curve"]


@dataclass(frozen=True)
class Relation:
    """All kinds but a formula have the variables x and y. A curve's `terms` only list its columns.

    `parameter_formulas` are those for a curve's parameters, and `noise_formulas` those for a
    parameter of the family, such as `scatter ~ a`.
    `left` is what a left side such as `cbind(k, n - k)` gives beside the `response`.
    """

    kind: Kind = "line"
    text: str | None = None
    response: Factor = Factor.column("y")  # noqa: RUF009
    terms: Terms = Terms(((), (Factor.column("x"),)))  # noqa: RUF009
    degree: int = 1
    curve: Curve | None = None
    parameter_formulas: tuple[ParameterFormula, ...] = ()
    noise_formulas: tuple[Formula, ...] = ()
    left: LeftSide = LeftSide()  # noqa: RUF009

    @classmethod
    def of(
        cls,
        *,
        formula: str | Sequence[str] | None,
        curve: str | Function | None,
        degree: int | None,
        x_name: str | None = None,
        y_name: str | None = None,
        columns: Collection[str] = (),
        spare: Sequence[str] = (),
        vary: Mapping[str, str] | None = None,
        pool: Mapping[str, str] | None = None,
    ) -> Self:
        """A name in a curve that is among the table's `columns` is that column. So is pi.

        In a formula, a dot stands for those of the `spare` columns that are not on its left side.
        """
        parsed, is_needed = None, curve is None and degree is None
        if curve is not None:
            usable = [name for name in columns if name != y_name or name not in CONSTANTS]
            parsed = curve_of(curve, x_name=x_name, columns=usable)
        own, others = _sorted_formulas(formula, columns, spare, parsed, is_needed=is_needed)
        options = {"--formula": own, "--curve": curve, "--degree": degree}
        if len(given := [option for option, value in options.items() if value is not None]) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        if (vary or pool) and curve is None:
            raise InputError(
                "--vary and --pool concern the parameters of a --curve. In a --formula, write "
                "x * g for a free value for each level, and (x | g) for a pooled one."
            )
        relation = cls()
        if own is not None:
            relation = cls("formula", own.text, own.response, own.terms, left=own.left)
        elif parsed:
            typed = [each for each in others if each.response.name in parsed.parameters]
            others = tuple(each for each in others if each not in typed)
            relation = cls._of_curve(
                parsed, parameter_formulas(parsed, typed, vary or {}, pool or {})
            )
        elif degree is not None:
            relation = cls("polynomial", degree=whole_number("The degree", degree, 0, MOST_DEGREE))
        return replace(relation, noise_formulas=others)

    @classmethod
    def _of_curve(cls, curve: Curve, formulas: tuple[ParameterFormula, ...]) -> Self:
        compared = dict.fromkeys(name for own in curve.conditions for name in own.compared)
        for name in compared.keys() & set(curve.variables):
            raise InputError(f"{quoted(name)} is a number in the curve, so it cannot name levels.")
        factors = [factor for factor in curve.factors if factor not in curve.conditions]
        factors += [Factor(name, name, True) for name in compared]
        terms = Terms(tuple((factor,) for factor in factors))
        return cls("curve", curve.text, terms=terms, curve=curve, parameter_formulas=formulas)

    @property
    def has_only_x(self) -> bool:
        """Whether the fit is one line along x."""
        others = any(terms.factors or terms.pooled for terms in self.terms_of_y[1:])
        return self.kind != "formula" and len(self.terms.factors) == 1 and not others

    @property
    def formulas(self) -> tuple[str, ...]:
        """Those that were typed."""
        own = [str(self.text)] if self.kind == "formula" else []
        own += [formula.text for formula in self.parameter_formulas if formula.text]
        return (*own, *(formula.text for formula in self.noise_formulas))

    def short_forms(self, name: str) -> dict[str, str]:
        """The option `vary` or `pool`."""
        formulas = (own for own in self.parameter_formulas if own.short_form == name)
        return {own.parameter: own.column for own in formulas}

    @property
    def terms_of_y(self) -> tuple[Terms, ...]:
        """The right sides for y and for its curve's parameters."""
        return (self.terms, *(formula.terms for formula in self.parameter_formulas))

    @property
    def all_terms(self) -> tuple[Terms, ...]:
        """Those, and the right sides for the noise."""
        return (*self.terms_of_y, *(formula.terms for formula in self.noise_formulas))

    @property
    def has_zeros(self) -> bool:
        """Whether a formula gives the chance of an extra zero."""
        return any(formula.response.name == ZEROS for formula in self.noise_formulas)

    def with_term(self, term: str) -> str | list[str]:
        """The option `formula`, with one more term for y."""
        own, *others = self.formulas
        return [f"{own} + {term}", *others] if others else f"{own} + {term}"

    def with_formulas(self, texts: Sequence[str]) -> Self:
        """With other right sides for y and for the noise, of the same columns."""
        kept = [formula.text for formula in self.parameter_formulas]
        texts, has_own = [text for text in texts if text not in kept], self.kind == "formula"
        own, others = _sorted_formulas(texts, [self.response.name], (), None, is_needed=has_own)
        relation = replace(self, noise_formulas=others)
        return replace(relation, text=own.text, terms=own.terms) if own else relation

    @property
    def implied_family(self) -> str | None:
        """The family that the left side calls for, where the user names none."""
        return "binomial" if self.left.trials else "weibull" if self.left.event else None

    def with_left_columns(self, table: Table) -> Table:
        """The table, with any column that the left side works out, such as `status == 2`."""
        return with_computed(table, self.left.computed, "The formula")

    def curve_roles(self) -> dict[str, str]:
        """A curve's columns beside x, under the roles that `tables.select` checks them by."""
        others = self.terms.factors[1:] if self.curve else ()
        return {f"{'group' if f.categorical else 'x'}:{f.name}": f.name for f in others}

    def notes(self, columns: Collection[str] = ()) -> list[str]:
        used = {name for factor in self.terms.factors for name in factor.columns}
        constants = [
            f"In the {self.kind}, {quoted(name)} is the column of that name. For the number, write "
            "np.pi."
            for name in ("pi", "π")
            if name in used
        ]
        if advice := advice_on_backticks(self.text or "", columns):
            constants.append(f"The {self.kind} was read as arithmetic. If that is wrong, {advice}.")
        return constants + [
            f"In the curve, {quoted(name)} is the column of that name, and not a parameter. To fit "
            "it, give it another name."
            for name in (self.curve.variables[1:] if self.curve else ())
            if name not in CONSTANTS and name in used
        ]

    def roles(self, table: Table) -> dict[str, str]:
        """A formula's columns, under the roles that `tables.select` checks them by."""
        left = self.response.columns
        roles = {"y" if len(left) == 1 else f"y:{name}": _column(table, name) for name in left}
        for role, factor in (("trials", self.left.trials), ("event", self.left.event)):
            if factor:
                roles[role] = _column(table, factor.columns[0])
        return roles | self.predictor_roles(table, roles.get("y"))

    def predictor_roles(self, table: Table, y: str | None) -> dict[str, str]:
        """Those of the right sides of its formulas."""
        roles = {}
        for terms in self.all_terms[self.kind != "formula" :]:
            axes = [own.along for own in (*terms.smooths, terms.serial) if own]
            for factor in terms.factors:
                for name in factor.columns:
                    if (column := _column(table, name, factor)) == y:
                        raise InputError(f"{quoted(name)} is on both sides of the formula.")
                    is_bare = factor.is_column and factor not in (*terms.offsets, *axes)
                    is_text = is_bare and (
                        table.holds(column) == "labels" or holds_bins(table.cells[column])
                    )
                    if factor.categorical or is_text or name in factor.compared:
                        roles[f"group:{name}"] = column
                    if name in factor.numeric and not (factor.categorical or is_text):
                        roles[f"x:{name}"] = column
            roles |= {f"group:{name}": _column(table, name) for name in terms.group_columns}
        return roles


def _sorted_formulas(
    given: str | Sequence[str] | None,
    columns: Collection[str],
    spare: Sequence[str],
    curve: Curve | None,
    *,
    is_needed: bool,
) -> tuple[Formula | None, tuple[Formula, ...]]:
    """The formula for y, if there is one, and those for a curve's parameters and the noise.

    A column may be called `shape`, so the first formula is for y if no other is.
    """
    texts: list[Any] = (
        [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    )
    formulas = [Formula.parse(text, columns, spare) for text in texts]
    parameters = curve.parameters if curve else ()
    own = [each for each in formulas if each.response.name not in (*parameters, *NOISE_PARAMETERS)]
    if curve and own:
        raise InputError(
            f"Beside this --curve, the left side of a formula is just the name of one of its "
            f"parameters ({listed(parameters)}) or of the noise's, and not "
            f"{quoted(own[0].response.name)}. For y, give --formula or --curve, not both."
        )
    if not own and is_needed:
        own = [formula for formula in formulas[:1] if formula.response.name in columns]
    if len(own) > 1:
        raise InputError(
            f"There are formulas for both {quoted(own[0].response.name)} and "
            f"{quoted(own[1].response.name)}. One is for y, and any other for "
            f"{', '.join(NOISE_PARAMETERS[:-1])} or {NOISE_PARAMETERS[-1]}."
        )
    others = tuple(formula for formula in formulas if not own or formula is not own[0])
    names = [formula.response.name for formula in others]
    for formula, name in zip(others, names, strict=True):
        if names.count(name) > 1:
            raise InputError(f"{name} is given two formulas.")
        if formula.terms.serial:
            raise InputError(f"ar() belongs in the formula for y, and not in that for {name}.")
    return (own[0] if own else None), others


def _column(table: Table, name: str, factor: Factor | None = None) -> str:
    return column_for(table, name, "The formula", factor.name if factor else "")


def fitted_relation(relation: Relation, variables: Variables) -> Relation:
    """All but its response."""
    fitted = partial(fitted_factor, variables=variables)
    noise = tuple(replace(f, terms=f.terms.with_factors(fitted)) for f in relation.noise_formulas)
    inner = (replace(f, terms=f.terms.with_factors(fitted)) for f in relation.parameter_formulas)
    relation = replace(relation, parameter_formulas=tuple(inner))
    if curve := relation.curve:
        curve = replace(curve, conditions=tuple(map(fitted, curve.conditions)))
        curve = curve.on_table(variables.numbers)
    terms = relation.terms.with_factors(fitted)
    return replace(relation, terms=terms, curve=curve, noise_formulas=noise)
