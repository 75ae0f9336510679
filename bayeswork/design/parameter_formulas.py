"""Formulas for a curve's parameters, as typed or from the short forms `--vary` and `--pool`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bayeswork.errors import InputError, check_choice
from bayeswork.formulas import Curve, Factor, Formula, Terms
from bayeswork.wording import quoted


@dataclass(frozen=True)
class ParameterFormula:
    """A `short_form` has the `column` by whose levels the parameter differs, and no `text`."""

    parameter: str
    terms: Terms
    text: str = ""
    short_form: Literal["", "vary", "pool"] = ""
    column: str = ""

    def name_of(self, term: str) -> str:
        """What the coefficient of this term is called, as in `top~drug[B]`, `top[B]` or `top`."""
        if self.short_form == "vary":
            return self.parameter + term.removeprefix(self.column)
        return self.parameter if self.short_form else f"{self.parameter}~{term}"


def parameter_formulas(
    curve: Curve, typed: Sequence[Formula], vary: Mapping[str, str], pool: Mapping[str, str]
) -> tuple[ParameterFormula, ...]:
    """In the order of the curve's parameters."""
    found = {}
    for formula in typed:
        name = formula.response.name
        found[name] = ParameterFormula(name, formula.terms, formula.text)
    for name, column in (*vary.items(), *pool.items()):
        option = "--vary" if name in vary else "--pool"
        check_choice(f"parameter in {option}:", name, curve.parameters)
        if name in found:
            other = "a --formula" if found[name].text else "--pool"
            raise InputError(f"Give {name} to {option} or to {other}, not both.")
        if column in curve.variables:
            raise InputError(
                f"{quoted(column)} is a number in the curve, so it cannot name levels."
            )
        by = (Factor(column, column, categorical=True),)
        if name in vary:
            found[name] = ParameterFormula(name, Terms((by,)), short_form="vary", column=column)
        else:
            terms = Terms(((),), pooled=((Terms(((),)), by),))
            found[name] = ParameterFormula(name, terms, short_form="pool", column=column)
    return tuple(found[name] for name in curve.parameters if name in found)
