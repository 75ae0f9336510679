"""Which regression model to declare. This is the key of the compile cache, so it needs no PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from typing import Any

from bayeswork.formulas import Formula, Prior

DEFAULT_MODELS = ("blind", "per-point", "global", "cauchy", "background")
MODELS = (*DEFAULT_MODELS, "student")
_OWN_PARAMETERS = {
    "blind": (),
    "per-point": ("outlier_scale",),
    "global": ("inlier_fraction", "outlier_scale"),
    "cauchy": ("inlier_fraction", "outlier_scale"),
    "background": ("inlier_fraction", "outlier_scale", "background_level"),
    "student": ("nu",),
}
PRIOR_WIDTHS = 10  # A default prior on the curve spans this many times the spread of the data.
LEAST_INFLATION = 3  # An outlier's term is at least this much wider than a good point's.


@dataclass(frozen=True)
class Spec:
    """`coefficients` are a polynomial's, constant first; a `formula` takes their place.

    Of its parameters, those whose sign is immaterial are `positive`, and `phases` repeat.
    """

    model: str
    scatter: bool = False
    coefficients: tuple[str, ...] = ("intercept", "slope")
    formula: Formula | None = None
    positive: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()
    x_errors: bool = False
    limits: bool = False
    priors: tuple[tuple[str, Prior], ...] = ()

    @property
    def curve_parameters(self) -> tuple[str, ...]:
        return self.formula.parameters if self.formula else self.coefficients

    @property
    def other_parameters(self) -> tuple[str, ...]:
        scatter = ("scatter",) if self.scatter else ()
        population = ("x_mean", "x_sd") if self.x_errors else ()
        return (*scatter, *_OWN_PARAMETERS[self.model], *population)

    @property
    def reported(self) -> tuple[str, ...]:
        height = () if self.formula else ("height",)
        return (*self.curve_parameters, *height, *self.other_parameters)

    @property
    def least_inlier_fraction(self) -> float:
        """Where the two terms could swap roles, good points must be the majority."""
        return 0.5 if self.scatter or self.model == "background" else 0.0


def unscaled(power: int, terms: Mapping[int, Any], centre: Any, unit: Any) -> Any:
    """The coefficient of x^power in the sum of `terms[k] ((x - centre) / unit)^k`."""
    shift = -centre / unit
    parts = (comb(k, power) * shift ** (k - power) * terms[k] for k in terms if k >= power)
    return sum(parts) / unit**power
