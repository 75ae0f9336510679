"""One model on one table: its posterior, and what follows for each point and for new x."""

from dataclasses import asdict, dataclass
from zlib import crc32

import numpy as np

from bayeswork.analyses.fit import odds
from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.starts import problem
from bayeswork.arrays import Array, Arrays
from bayeswork.inference import Posterior, infer
from bayeswork.inference.diagnostics import LEVELS, describe
from bayeswork.models.spec import Spec
from bayeswork.result import Record
from bayeswork.runtime import Density

_MOST_WEIGHT_DRAWS = 2_000_000


@dataclass(frozen=True)
class ModelFit:
    """`points` has an entry a fitted row; `band` has the curve's quantiles on a grid."""

    posterior: Posterior
    points: Arrays
    band: Arrays
    predictions: list[Record]

    @property
    def flagged(self) -> Array:
        return self.points.get("p_outlier", np.zeros_like(self.points["pull"])) > 0.5


def fit_model(
    label: str, plan: Plan, inputs: Inputs, *, key: str, brief: bool, patient: bool
) -> ModelFit:
    """`key` tells this table's random numbers from another's. `brief` skips what pages need."""
    spec, seed = plan.spec(label), [plan.seed, crc32(label.encode()), crc32(key.encode())]
    task = problem(spec, inputs)
    posterior = infer(task, seed=seed, check=plan.check, loo=not brief, patient=patient)
    rng = np.random.default_rng([*seed, 1])

    some = posterior.some_points(int(np.clip(2_000_000 / len(inputs), 20, 200)))
    points = {
        name: np.median(_all(task.density, name, some), axis=0) for name in ("fitted", "pull")
    }
    if spec.model != "blind":
        many = posterior.some_points(int(np.clip(4_000_000 / len(inputs), 400, 4000)))
        points |= odds.outlier_odds(task.density.per_row("row.log_odds", many))
    if spec.model == "per-point":
        points |= odds.weight_summaries(points["p_outlier"])
        points["mean_odds"] = np.full(len(inputs), np.nan)  # It diverges.
        if not brief and len(inputs) * posterior.stats["lp"].size <= _MOST_WEIGHT_DRAWS:
            log_odds = _all(task.density, "log_odds", posterior.points)
            weights = odds.draw_weights(log_odds, rng)
            posterior.draws["weights"] = weights.reshape(*posterior.points.shape[:2], -1)

    grid = np.linspace(*_span(inputs, points, plan), 40 if brief else 400 if spec.formula else 120)
    curves = _all(
        task.density.with_data({"data.grid": grid}),
        "curve",
        posterior.some_points(200 if brief else 1000),
    )
    quantiles = np.quantile(curves, list(LEVELS.values()), axis=0)
    band = {"x": grid, **dict(zip(LEVELS, quantiles, strict=True))}
    return ModelFit(
        posterior, points, band, _predictions(spec, plan, inputs, task.density, posterior, rng)
    )


def _span(inputs: Inputs, points: Arrays, plan: Plan) -> tuple[float, float]:
    """The range of x that holds the predictions and the data, but for far-flung outliers."""
    x = inputs.columns["x"]
    good = x[points["p_outlier"] <= 0.5] if "p_outlier" in points else x
    if len(good) > 1:
        x = x[np.abs(x - np.clip(x, good.min(), good.max())) <= 3 * np.ptp(good)]
    x = np.append(x, plan.predict)
    return x.min(), x.max()


def _all(density: Density, name: str, points: Array) -> Array:
    return np.concatenate(list(density.per_row(f"row.{name}", points)))


def _predictions(
    spec: Spec,
    plan: Plan,
    inputs: Inputs,
    density: Density,
    posterior: Posterior,
    rng: np.random.Generator,
) -> list[Record]:
    """The curve at each x, and a new good point there that has the typical error bar."""
    if not plan.predict:
        return []
    curves = _all(density.with_data({"data.grid": plan.predict}), "curve", posterior.points)
    draws = {name: values.reshape(len(curves), -1) for name, values in posterior.draws.items()}
    width = np.hypot(inputs.scales["typical_yerr"], draws["scatter"] if spec.scatter else 0)
    if spec.model == "student":
        noise = rng.standard_t(draws["nu"], curves.shape)
    else:
        noise = rng.standard_normal(curves.shape)
    return [
        {"x": x, "curve": asdict(describe(curve)), "new_point": asdict(describe(new))}
        for x, curve, new in zip(plan.predict, curves.T, (curves + width * noise).T, strict=True)
    ]
