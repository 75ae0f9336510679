"""A user's Python function as a curve."""

from bayeswork.functions.reading import CurveOption, Function, curve_of, loaded

__all__ = ["CurveOption", "Function", "curve_of", "loaded"]
