"""Formulas, curves and priors that users type. They are parsed, and never run as code."""

from bayeswork.formulas.curve import Curve
from bayeswork.formulas.factors import Factor
from bayeswork.formulas.formula import Formula, SerialTerm, SmoothTerm, Term, Terms
from bayeswork.formulas.priors import Prior, parse_priors

__all__ = [
    "Curve",
    "Factor",
    "Formula",
    "Prior",
    "SerialTerm",
    "SmoothTerm",
    "Term",
    "Terms",
    "parse_priors",
]
