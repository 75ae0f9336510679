"""The functions that arithmetic may call, and what to say of one that it may not."""

import re
from difflib import get_close_matches

# NumPy and PyTensor share these names, but for erf and erfc, which SciPy supplies.
FUNCTIONS = (
    *("exp", "expm1", "log", "log10", "log2", "log1p", "sqrt", "abs", "erf", "erfc"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
)
# Without brackets these are plain names, as a curve's parameters are often called min and max.
CHOICES = ("ifelse", "pmin", "pmax", "min", "max")
OF_WHOLE_COLUMNS = ("scale", "mean", "median", "sd")
MODULE = re.compile(r"^(?:np|numpy|math|scipy\.special)\.")

_UNLISTED = ("power", "as.numeric", "i", "c")
_ALIASES = {
    "ln": "log",
    "fabs": "abs",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "asinh": "arcsinh",
    "pow": "power",
    "where": "ifelse",
    "if_else": "ifelse",
    "minimum": "pmin",
    "maximum": "pmax",
    "as.double": "as.numeric",
}
_OF_TERMS = ("poly", "factor", "as.factor", "ordered", "relevel", "offset", "s", "ar")
_OF_LEFT_SIDES = ("cbind", "Surv")
_NEAREST = {
    "ns bs cr cs rcs lo loess pspline lspline gp": "For a smooth curve, write s(x) in a formula",
    "te ti t2": "The nearest is a smooth for each column, as in s(a) + s(b)",
    "cut cut2 findinterval": "For a step, write (x > 3), and for a smooth curve, s(x)",
    "interaction paste paste0": "For each combination of two categories, write a:b",
    "error frailty cluster random": "For groups that differ by chance, write (1 | g)",
    "strata": "For a level of its own in each stratum, write C(g)",
    "as.character reorder fct_relevel": 'For categories, write C(g) or C(g, ref="a")',
    "center centre standardize zscore": "Write scale(x), or scale(x, scale=FALSE) only to centre",
    "logit qlogis": "Write log(p/(1 - p))",
    "plogis expit inv.logit sigmoid": "Write 1/(1 + exp(-x))",
    "as.integer": "For a comparison as 0 or 1, write as.numeric(x > 3)",
    "polym pol": "Write poly(x, 2) for each column",
    "lag ar1 corar1 arma": "For noise that is correlated along t, write ar(t) in a formula",
    "q": "Put a column's name in backticks",
    "is.na": "A row with a blank cell is dropped, so add a column that marks those rows",
    "lm glm lmer glmer": "Give only the formula, as in y ~ a + b",
}


def function_name(word: str) -> str:
    name = MODULE.sub("", word).lower()
    return _ALIASES.get(name, name)


def why_unknown(word: str, *, in_formula: bool) -> str | None:
    """The cause and the way on, unless arithmetic may call this."""
    name, listed = function_name(word), [*FUNCTIONS, *CHOICES]
    if in_formula:
        listed += OF_WHOLE_COLUMNS
    if name in (*listed, *_UNLISTED):
        return None
    if in_formula and word in _OF_TERMS:
        return f"{word}() makes a term of a formula, so it cannot be part of arithmetic"
    if in_formula and word in _OF_LEFT_SIDES:
        return f"{word}() must be the whole left side of the formula"
    if name in OF_WHOLE_COLUMNS:
        return (
            f"{word}() of a column is for a --formula. Write the number here, or use * to multiply"
        )
    if in_formula:
        listed += [*_OF_TERMS, *_OF_LEFT_SIDES]
    start = f"{word!r} is not a known function, so it is not allowed"
    multiply = f"To multiply, write {word}*(...)"
    for names, advice in _NEAREST.items():
        # In a curve, a short name before a bracket is more likely a parameter.
        if name in names.split() and (in_formula or len(name) > 2 or name in ("ns", "bs")):
            return f"{start}. {advice}"
    by_case = {own.lower(): own for own in listed}
    if len(name) > 2 and (near := get_close_matches(name, by_case, 1, cutoff=0.7)):
        return f"{start}. The nearest is {by_case[near[0]]}()"
    if in_formula and len(name) > 2:
        return f"{start}. Add its values to the table as a column, or use: {', '.join(listed)}"
    return f"{start}. {multiply}. The functions are: {', '.join(listed)}"
