"""Curves and priors that users type. They are parsed, and never run as code."""

from bayeswork.formulas.formula import Formula
from bayeswork.formulas.priors import Prior, parse_priors

__all__ = ["Formula", "Prior", "parse_priors"]
