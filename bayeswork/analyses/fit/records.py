"""A comparison of models as the keys of result.json and the columns of its tables."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.headline import Comparison
from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.analyses.fit.plan import Plan
from bayeswork.arrays import Array, Arrays
from bayeswork.models.spec import LEAST_INFLATION, PRIOR_WIDTHS, Spec
from bayeswork.result import Record
from bayeswork.tables import Selection

TEXTBOOK_ODDS = 0.5
_LISTED = ("p_outlier", "odds", "mean_odds", "weight")


def comparison_record(
    comparison: Comparison, inputs: Inputs, rows: Array, per_row: Callable[[Array], Array]
) -> Record:
    """`per_row` gives an array over the fitted `rows` an entry for each dropped row too."""
    models = {}
    for label, fit in comparison.fits.items():
        models[label] = asdict(fit.posterior.record)
        if "p_outlier" in fit.points:
            models[label] |= {
                name: per_row(fit.points[name]) for name in _LISTED if name in fit.points
            }
            models[label]["outliers"] = rows[fit.flagged].tolist()
            models[label]["textbook_outliers"] = rows[
                fit.points["mean_odds"] > TEXTBOOK_ODDS
            ].tolist()
        if fit.predictions:
            models[label]["predictions"] = fit.predictions
    return {
        "best": comparison.best,
        "trusted": comparison.trusted,
        "relevant": comparison.relevant,
        "pivot": inputs.scales["cx"],
        "predictions": comparison.fits[comparison.best].predictions,
        "models": models,
    }


def headline_columns(comparison: Comparison) -> Arrays:
    fit = comparison.fits[comparison.best]
    return {
        "fitted": fit.points["fitted"],
        "pull": fit.points["pull"],
        "p_outlier": fit.points.get("p_outlier", np.zeros(len(fit.flagged))),
        "outlier": fit.flagged.astype(float),
    }


def model_columns(comparison: Comparison) -> Arrays:
    return {
        f"{name}_{label}": values
        for label, fit in comparison.fits.items()
        for name, values in fit.points.items()
        if name not in ("fitted", "pull")
    }


def bands(comparison: Comparison) -> pd.DataFrame:
    frames = [pd.DataFrame({"model": label, **fit.band}) for label, fit in comparison.fits.items()]
    return pd.concat(frames, ignore_index=True)


def stated_priors(plan: Plan, labels: list[str], inputs: Inputs) -> dict[str, str]:
    """The priors of `models.regression` in words, with this table's numbers."""
    specs = {label: plan.spec(label) for label in labels}
    stated = _curve_priors(plan.base, inputs)
    cx, sx, cy, sy = (inputs.scales[name] for name in ("cx", "sx", "cy", "sy"))
    halves = [
        m for m, s in specs.items() if s.least_inlier_fraction and "inlier_fraction" in s.reported
    ]
    defaults = {
        "scatter": f"HalfCauchy({sy:.4g})",
        "inlier_fraction": "Uniform(0, 1)"
        + (f"; Uniform(0.5, 1) in {', '.join(halves)}" if halves else ""),
        "outlier_scale": f"m ({LEAST_INFLATION} + t), where m is a typical good point's width and "
        "t ~ LogNormal(log 10, 2)",
        "background_level": f"Cauchy({cy:.10g}, {sy:.4g})",
        "nu": "Gamma(2, 0.1)",
        "x_mean": f"Cauchy({cx:.10g}, {PRIOR_WIDTHS * sx:.4g})",
        "x_sd": f"HalfCauchy({sx:.4g})",
    }
    stated |= {name: defaults[name] for spec in specs.values() for name in spec.other_parameters}
    if "per-point" in labels:
        stated["weights"] = "Uniform(0, 1), one a point"
    return stated | {name: f"{prior}, as given" for name, prior in plan.base.priors}


def _curve_priors(spec: Spec, inputs: Inputs) -> dict[str, str]:
    scales, given = inputs.scales, dict(spec.priors)
    if spec.formula:
        return {name: _formula_prior(name, inputs) for name in spec.curve_parameters}
    stated = {}
    for power, name in enumerate(spec.coefficients):
        width = PRIOR_WIDTHS * scales["sy"] / scales["sx"] ** power
        if name in given:
            continue
        if not power:
            stated[f"height at x = {scales['cx']:.10g}"] = (
                f"Cauchy({scales['cy']:.10g}, {width:.4g})"
            )
        elif power == len(spec.coefficients) - 1:
            stated[name] = f"Cauchy(0, {width:.4g})"
        else:
            stated[f"coefficient of (x − {scales['cx']:.10g})^{power}"] = f"Cauchy(0, {width:.4g})"
    return stated


def _formula_prior(name: str, inputs: Inputs) -> str:
    centre, width = inputs.scales[f"centre.{name}"], inputs.scales[f"width.{name}"]
    if name in inputs.phases:
        return f"Uniform({centre - width:.6g}, {centre + width:.6g}), one period"
    return f"Cauchy({centre:.10g}, {width:.4g})" + (", positive" if name in inputs.positive else "")


def curve_record(plan: Plan) -> Record:
    spec = plan.base
    kind = "curve" if spec.formula else "line" if "slope" in spec.coefficients else "polynomial"
    formula = spec.formula.text if spec.formula else None
    return {"kind": kind, "formula": formula, "parameters": list(spec.curve_parameters)}


def data_columns(selection: Selection) -> Arrays:
    return {role: v.astype(float) for role, v in selection.values.items() if role != "group"}
