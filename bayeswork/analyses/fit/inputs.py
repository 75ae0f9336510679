"""One table's columns as a regression model's data, with the scales of the default priors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeswork.analyses.fit.plan import Plan
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import explore
from bayeswork.baselines.rounding import rounding_step
from bayeswork.errors import InputError
from bayeswork.formulas import Formula
from bayeswork.models.spec import PRIOR_WIDTHS, Spec
from bayeswork.runtime import Density, compiled
from bayeswork.tables import Selection


@dataclass(frozen=True)
class Inputs:
    """`solutions`, `positive` and `phases` come from a first, robust fit of the user's curve."""

    columns: Arrays
    scales: dict[str, float]
    solutions: Array | None = None
    positive: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.columns["x"])

    def density(self, spec: Spec) -> Density:
        model = compiled("regression", replace(spec, positive=self.positive, phases=self.phases))
        data: dict[str, Any] = self.columns | self.scales
        data["faintest"] = 1.5 * self.scales["typical_yerr"] / self.scales["rows"] ** 0.25
        data["sy_over_faintest"] = self.scales["sy"] / data["faintest"]
        data["y_less_anchor"] = self.columns["y"] - self.scales["anchor"]
        for name in spec.formula.parameters if spec.formula else ():
            data[f"unit.{name}"] = self.scales[f"width.{name}"] / self.scales["units_wide"]
        return Density(model, {f"data.{name}": value for name, value in data.items()})

    def on_linear_scales(self) -> "Inputs":
        return replace(self, scales=self.scales | {"units_wide": 1e-9})

    def take(self, indices: Array) -> "Inputs":
        return replace(self, columns={name: c[indices] for name, c in self.columns.items()})


def prepare(selection: Selection, plan: Plan) -> Inputs:
    if selection.faults:
        raise InputError(next(iter(selection.faults.values())))
    values, zeros = selection.values, np.zeros(len(selection))
    x, y = values["x"], values["y"]
    side = _sides(selection)
    _check_enough(selection, plan, measured=side == 0)
    cx, cy = np.median(x), np.median(y)
    sx, sy = np.abs(x - cx).mean(), np.abs(y - cy).mean()
    if "yerr" in values:
        yerr = values["yerr"]
    else:
        selection.require_spread("y")
        yerr = zeros + max(rounding_step(y) / 2, 1e-9 * sy)
    xerr, rho = values.get("xerr", zeros), values.get("rho", zeros)
    scales = {
        "rows": len(x),
        "cx": cx,
        "cy": cy,
        "anchor": cy,
        "sx": sx,
        "sy": max(sy, np.median(yerr)),
    }
    scales |= {"typical_yerr": np.median(yerr), "typical_xerr": np.median(xerr)}
    inputs = Inputs({"x": x, "y": y, "yerr": yerr, "xerr": xerr, "rho": rho, "side": side}, scales)
    return _with_curve(inputs, plan, values.get("yerr")) if plan.base.formula else inputs


def _sides(selection: Selection) -> Array:
    none = np.zeros(len(selection), bool)
    upper, lower = (selection.values.get(role, none) for role in ("upper_limit", "lower_limit"))
    if (both := upper & lower).any():
        raise InputError(f"Row {selection.rows[both][0]} is both an upper and a lower limit.")
    return upper.astype(float) - lower


def _check_enough(selection: Selection, plan: Plan, measured: Array) -> None:
    if measured.sum() < plan.least_rows:
        rows = "rows" if measured.all() else "rows that are not limits"
        raise InputError(
            f"Too few {rows}: {measured.sum()}. This fit needs at least {plan.least_rows}."
        )
    selection.require_spread("x")
    distinct, needed = len(np.unique(selection.values["x"])), len(plan.base.curve_parameters)
    if distinct < needed:
        raise InputError(
            f"{selection.names['x']!r} has only {distinct} different values, "
            f"too few for {needed} parameters."
        )


def _with_curve(inputs: Inputs, plan: Plan, yerr: Array | None) -> Inputs:
    formula = plan.base.formula
    assert formula
    measured = inputs.columns["side"] == 0
    bounds = {name: p.support for name, p in plan.base.priors if name in formula.parameters}
    guess = explore(
        formula.evaluate,
        inputs.columns["x"][measured],
        inputs.columns["y"][measured],
        None if yerr is None else yerr[measured],
        np.random.default_rng(0),  # The priors follow from it, and must not depend on the seed.
        names=formula.parameters,
        bounds=bounds,
    )
    widths = dict(zip(guess.names, PRIOR_WIDTHS * guess.widths, strict=True))
    # Far from x = 0 a phase trades against the frequency over many periods, so it stays free.
    phases = {name: turn / 2 for name, turn in guess.periods.items() if widths[name] < 30 * turn}
    scales = {f"centre.{n}": c for n, c in zip(guess.names, guess.solutions[0], strict=True)}
    scales |= {f"width.{name}": width for name, width in (widths | phases).items()}
    best = dict(zip(guess.names, guess.solutions[0], strict=True))
    for x in plan.predict:
        if not np.isfinite(_curve_at(formula, np.array(x), best)):
            raise InputError(f"The curve is undefined at x = {x:.15g}, so it cannot predict there.")
    scales["units_wide"] = PRIOR_WIDTHS / _precision(
        _curve_at(formula, inputs.columns["x"], best), inputs
    )
    # A user's prior may favour another labelling of the same curve.
    solutions = np.concatenate([guess.solutions, guess.twins]) if bounds else guess.solutions
    return Inputs(inputs.columns, inputs.scales | scales, solutions, guess.positive, tuple(phases))


def _curve_at(formula: Formula, x: Array, values: dict[str, float]) -> Array:
    with np.errstate(all="ignore"):
        return formula.evaluate(x, values)


def _precision(fitted: Array, inputs: Inputs) -> float:
    """Roughly the error of the curve's mean, as a share of the curve's own spread."""
    y = inputs.columns["y"]
    noise = max(np.nanmedian(np.abs(y - fitted)), inputs.scales["typical_yerr"])
    return noise / max(np.nanstd(fitted), noise) / np.sqrt(len(y))
