"""The options of `fit`, checked and turned into the models to run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayeswork.errors import InputError, check_choice, flag, whole_number
from bayeswork.formulas import Formula, Prior
from bayeswork.models.spec import DEFAULT_MODELS, MODELS, Spec

MOST_DEGREE = 10
_POSITIVE = ("scatter", "outlier_scale", "nu", "x_sd")
_RESERVED = ("log_likelihood", "weights", "table_row")


@dataclass(frozen=True)
class Plan:
    """What to fit to each table. `base` lacks only the name of the model."""

    base: Spec
    models: tuple[str, ...]
    automatic: bool
    predict: tuple[float, ...]
    check: bool
    seed: int

    @property
    def least_rows(self) -> int:
        return max(3, len(self.base.curve_parameters) + 1)

    def spec(self, label: str) -> Spec:
        """The model with a label such as `global` or `blind+scatter`."""
        model, _, added = label.partition("+")
        spec = replace(self.base, model=model, scatter=self.base.scatter or bool(added))
        return replace(spec, priors=tuple(p for p in spec.priors if p[0] in spec.reported))


def chosen_models(model: str | Sequence[str] | None) -> tuple[str, ...]:
    if model is None:
        return DEFAULT_MODELS
    names = [name.strip() for name in model.split(",")] if isinstance(model, str) else list(model)
    for name in names or [""]:
        check_choice("model", name, MODELS)
    return tuple(dict.fromkeys(names))


def base_spec(
    roles: Mapping[str, str],
    models: Iterable[str],
    *,
    scatter: bool,
    degree: int | None,
    curve: str | None,
    priors: Mapping[str, Prior],
) -> Spec:
    spec = Spec(
        "blind",
        scatter=flag("scatter", scatter) or "yerr" not in roles,
        x_errors="xerr" in roles,
        limits="upper_limit" in roles or "lower_limit" in roles,
        priors=tuple(sorted(priors.items())),
    )
    if curve is not None and degree is not None:
        raise InputError("Give --curve or --degree, not both.")
    if curve is not None:
        spec = replace(spec, formula=Formula.parse(curve, x_name=roles["x"]))
    if degree is not None:
        degree = whole_number("The degree", degree, 0, MOST_DEGREE)
        spec = replace(spec, coefficients=tuple(f"c{power}" for power in range(degree + 1)))
    if "rho" in roles and not {"xerr", "yerr"} <= roles.keys():
        raise InputError("--rho correlates the errors in x and y, so it needs --xerr and --yerr.")
    if spec.x_errors and (spec.formula or len(spec.coefficients) != 2):
        raise InputError(
            "--xerr works with a straight line only: on a curve the true x cannot be integrated "
            "out exactly, and the usual approximation biases the fit."
        )
    others = dict.fromkeys(n for m in models for n in replace(spec, model=m).other_parameters)
    _check_names(spec.curve_parameters, others)
    _check_priors(priors, spec.curve_parameters, others)
    return spec


def _check_names(curve_parameters: Iterable[str], others: Iterable[str]) -> None:
    for name in curve_parameters:
        if name in (*others, "scatter", *_RESERVED) or name.endswith("__"):
            raise InputError(f"The models need the name {name!r}. Rename the curve's parameter.")


def _check_priors(
    priors: Mapping[str, Prior], curve_parameters: Sequence[str], others: Iterable[str]
) -> None:
    for name, prior in priors.items():
        if name == "scatter" and name not in others:
            raise InputError("A prior on scatter needs --scatter, as the table has error bars.")
        check_choice("parameter in a prior:", name, [*curve_parameters, *others])
        if name in curve_parameters:
            continue
        low, high = prior.support
        if name in _POSITIVE and low < 0:
            raise InputError(
                f"{name} is positive, but {prior} allows negative values. "
                "Use HalfNormal, LogNormal, Gamma, or TruncatedNormal with lower=0."
            )
        if name == "inlier_fraction" and (low < 0 or high > 1):
            raise InputError(f"{name} lies in (0, 1), but {prior} does not. Use Beta or Uniform.")
