"""The priors of `fit --prior`."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from bayeswork.errors import InputError
from bayeswork.formulas import arithmetic
from bayeswork.formulas.arithmetic import ReadError
from bayeswork.formulas.trees import names_in


class _Family(NamedTuple):
    keywords: tuple[str, ...]  # PyMC's, in positional order
    meaning: str
    positive: tuple[str, ...] = ()
    support: tuple[float, float] = (-math.inf, math.inf)
    optional: tuple[str, ...] = ()


_ENDS = ("lower", "upper")
_SHAPES = ("alpha", "beta")
_ABOVE_ZERO = (0.0, math.inf)
_FAMILIES = {
    "Normal": _Family(("mu", "sigma"), "mean and standard deviation", ("sigma",)),
    "Cauchy": _Family(_SHAPES, "centre and half width", ("beta",)),
    "StudentT": _Family(
        ("nu", "mu", "sigma"), "degrees of freedom, centre and scale", ("nu", "sigma")
    ),
    "Laplace": _Family(("mu", "b"), "centre and scale", ("b",)),
    "Uniform": _Family(_ENDS, "two ends"),
    "LogUniform": _Family(_ENDS, "two ends, not their logs", _ENDS),
    "LogNormal": _Family(
        ("mu", "sigma"), "mean and standard deviation of the natural log", ("sigma",), _ABOVE_ZERO
    ),
    "HalfNormal": _Family(("sigma",), "scale", ("sigma",), _ABOVE_ZERO),
    "HalfCauchy": _Family(("beta",), "scale", ("beta",), _ABOVE_ZERO),
    "HalfStudentT": _Family(
        ("nu", "sigma"), "degrees of freedom and scale", ("nu", "sigma"), _ABOVE_ZERO
    ),
    "Exponential": _Family(("lam",), "rate, which is 1/mean", ("lam",), _ABOVE_ZERO),
    "Gamma": _Family(_SHAPES, "shape and rate", _SHAPES, _ABOVE_ZERO),
    "Beta": _Family(_SHAPES, "two shapes", _SHAPES, (0.0, 1.0)),
    "TruncatedNormal": _Family(
        ("mu", "sigma", *_ENDS),
        "mean and standard deviation before the cut, and one or both ends",
        ("sigma",),
        optional=_ENDS,
    ),
}
_SPELLINGS = {name.lower(): name for name in _FAMILIES}
# A formula's names hold brackets and signs, so the name ends where a family's call begins.
_NAMED = re.compile(r"(.+?)\s*[=~]((?=[^=~]*$).*|\s*[\w.]+\s*\(.*)", re.DOTALL)
_EXAMPLE = "'slope=Normal(2, 0.5)'"


@dataclass(frozen=True)
class Prior:
    """A distribution in the user's units. `str(prior)` parses back to it exactly."""

    family: str
    values: tuple[float, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read text such as `Normal(2, 0.5)` or `LogNormal(mu=log(10), sigma=1)`."""
        try:
            return cls(*_read(text))
        except ReadError as error:
            raise InputError(f"Cannot use the prior {text.strip()[:120]!r}: {error}.") from None

    @classmethod
    def of(cls, family: str, *values: float) -> Self:
        return cls(family, tuple(map(float, values)))

    @property
    def arguments(self) -> dict[str, float]:
        """The values under PyMC's keywords. An open end of a TruncatedNormal is left out."""
        pairs = zip(_FAMILIES[self.family].keywords, self.values, strict=True)
        return {keyword: value for keyword, value in pairs if math.isfinite(value)}

    @property
    def support(self) -> tuple[float, float]:
        low, high = _FAMILIES[self.family].support
        return self.arguments.get("lower", low), self.arguments.get("upper", high)

    @property
    def bulk(self) -> tuple[float, float]:
        """A finite range that holds most of it, in which a search should be sure to look."""
        (low, high), first, last = self.support, self.values[0], self.values[-1]
        match self.family:
            case "Normal" | "Cauchy" | "StudentT" | "Laplace":
                return self.values[-2] - 5 * last, self.values[-2] + 5 * last
            case "TruncatedNormal":
                centre, reach = min(max(first, low), high), 5 * self.values[1]
                return max(low, centre - reach), min(high, centre + reach)
            case "LogNormal":
                return math.exp(min(first - 5 * last, 700)), math.exp(min(first + 5 * last, 700))
            case "HalfNormal" | "HalfCauchy":
                return low, 5 * first
            case "Exponential" | "Gamma":
                shape = first if self.family == "Gamma" else 1
                return max(0, shape - 5 * shape**0.5) / last, (shape + 5 * shape**0.5) / last
        return low, high

    def __str__(self) -> str:
        return f"{self.family}({', '.join(repr(v).removesuffix('.0') for v in self.values)})"

    def rounded(self) -> str:
        """For people to read. A centre keeps the digits that matter beside the width."""
        values = [f"{value:.4g}" for value in self.values]
        if self.family in ("Cauchy", "Normal", "StudentT"):
            values[-2] = f"{self.values[-2]:.10g}"
        return f"{self.family}({', '.join(values)})"


def keywords(family: str) -> tuple[str, ...]:
    """PyMC's names for a family's values, in the order in which users give them."""
    return _FAMILIES[family].keywords


def parse_priors(specs: str | Iterable[str] | Mapping[str, str | Prior] | None) -> dict[str, Prior]:
    """Priors by parameter, from `name=Family(...)`, a list of those, or a mapping."""
    if specs is None:
        return {}
    if isinstance(specs, str) or not isinstance(specs, Iterable):
        specs = [specs]
    if isinstance(specs, Mapping):
        specs = [f"{name}={prior}" for name, prior in specs.items()]
    priors = {}
    for spec in specs:
        match = isinstance(spec, str) and _NAMED.fullmatch(spec.strip())
        if not match or match[1].count("(") != match[1].count(")"):
            raise InputError(f"A prior is written like {_EXAMPLE}, not {spec!r}.")
        name, text = match[1].replace("`", ""), match[2]
        if name in priors:
            raise InputError(f"{name} is given two priors.")
        priors[name] = Prior.parse(text)
    return priors


def _read(text: str) -> tuple[str, tuple[float, ...]]:
    call = arithmetic.read(text)
    if not (isinstance(call, ast.Call) and (word := arithmetic.word_of(call.func))):
        raise ReadError(f"each prior is one distribution with its values, as in {_EXAMPLE}")
    name = _SPELLINGS.get(word.lower().removeprefix("pm."))
    if name is None:
        raise ReadError(f"{word!r} is not a known family. Choose from: {', '.join(_FAMILIES)}")
    family = _FAMILIES[name]
    try:
        return name, _checked(family, _bind(family, call))
    except ReadError as error:
        usage = f"{name}({', '.join(family.keywords)}) takes the {family.meaning}"
        raise ReadError(f"{error}. {usage}") from None


def _bind(family: _Family, call: ast.Call) -> dict[str, float]:
    if len(call.args) > len(family.keywords):
        raise ReadError("it has too many values")
    nodes = dict(zip(family.keywords, call.args, strict=False))
    for argument in call.keywords:
        keyword = str(argument.arg)
        if keyword not in family.keywords:
            raise ReadError(f"{keyword!r} is not one of its keywords")
        if keyword in nodes:
            raise ReadError(f"{keyword} is given twice")
        nodes[keyword] = argument.value
    return {keyword: _number(node) for keyword, node in nodes.items()}


def _number(node: ast.expr) -> float:
    match arithmetic.to_tree(node):
        case float(value):
            return value
        case "inf" | "np.inf":
            return math.inf
        case ("negative", "inf" | "np.inf"):
            return -math.inf
        case tree:
            raise ReadError(f"{next(names_in(tree))!r} is not a number")


def _checked(family: _Family, given: dict[str, float]) -> tuple[float, ...]:
    for keyword in family.keywords:
        if keyword in family.optional:
            continue
        if keyword not in given:
            raise ReadError(f"{keyword} is missing")
        if not math.isfinite(given[keyword]):
            raise ReadError(f"{keyword} must be finite")
        if keyword in family.positive and given[keyword] <= 0:
            raise ReadError(f"{keyword} must be above zero")
    values = {"lower": -math.inf, "upper": math.inf} | given
    if values["lower"] >= values["upper"]:
        raise ReadError("lower must be below upper")
    if family.optional and not any(math.isfinite(values[end]) for end in family.optional):
        raise ReadError("it needs lower or upper")
    return tuple(values[keyword] for keyword in family.keywords)
