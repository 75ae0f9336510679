"""Fit the models to one table, and pick the one that speaks for the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
from scipy.special import chdtrc

from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.single import ModelFit, fit_model
from bayeswork.parallel import run_tasks

IRRELEVANT = 5.0  # Models this far below the best log evidence do not touch the verdict.
COMPARABLE = 2.0
_BONUS = {"blind+scatter": 1.0}
_IMPLAUSIBLE_MISFIT = 1e-3


@dataclass(frozen=True)
class Comparison:
    fits: dict[str, ModelFit]
    best: str
    relevant: list[str]
    warnings: list[str]

    @property
    def trusted(self) -> bool:
        return all(self.fits[label].posterior.record.trusted for label in self.relevant)


def compare_models(plan: Plan, inputs: Inputs, *, key: str = "", brief: bool = False) -> Comparison:
    if plan.check:
        import_module("bayeswork.inference.crosscheck")  # Once here, not in each worker.

    def fitted(labels: Sequence[str], *, patient: bool = False) -> dict[str, ModelFit]:
        fit = partial(fit_model, plan=plan, inputs=inputs, key=key, brief=brief, patient=patient)
        # The later models are the slower ones, so they start first.
        done = list(run_tasks(fit, labels[::-1], label="Fitting"))
        return dict(zip(labels, done[::-1], strict=True))

    fits = fitted(plan.models, patient=len(plan.models) == 1)
    too_few = len(inputs) < plan.least_rows + 2 and "blind" in fits
    if (
        plan.automatic
        and not (too_few or plan.base.scatter)
        and _bars_in_doubt(fits[_best(fits)], inputs)
    ):
        fits |= fitted([f"{label}+scatter" for label in dict.fromkeys(["blind", _best(fits)])])
    if len(fits) > 1:  # The slow sampler is kept for the models that matter to the answer.
        doubtful = [m for m in _relevant(fits, too_few) if not fits[m].posterior.record.trusted]
        fits |= fitted(doubtful, patient=True)
    best = "blind" if too_few else _best(fits)
    return Comparison(fits, best, _relevant(fits, too_few), _warnings(plan, fits, best, too_few))


def _relevant(fits: Mapping[str, ModelFit], too_few: bool) -> list[str]:
    if too_few:
        return ["blind"]
    least = max(map(_evidence, fits.values())) - IRRELEVANT
    return [label for label, fit in fits.items() if _evidence(fit) >= least or label == _best(fits)]


def _warnings(plan: Plan, fits: Mapping[str, ModelFit], best: str, too_few: bool) -> list[str]:
    if too_few:
        note = (
            f"With fewer than {plan.least_rows + 2} rows an outlier cannot be told from a good "
            "point, so the headline is the blind fit."
        )
        return [note] if len(fits) > 1 else []
    warnings = []
    if best.endswith("+scatter"):
        shape = "straight" if "slope" in plan.base.curve_parameters else "of this shape"
        warnings.append(
            "The points scatter more than their error bars allow: the bars are too small, or "
            f"the relation is not {shape}. The headline fit adds a scatter to them."
        )
    least = _evidence(fits[best]) - COMPARABLE
    rivals = [m for m, fit in fits.items() if m != "per-point" and _evidence(fit) > least]
    warnings += filter(None, (_disagreement(plan, fits, best, rival) for rival in rivals))
    return warnings + _split_posterior(plan, fits[best])


def _evidence(fit: ModelFit) -> float:
    return float(np.nan_to_num(fit.posterior.record.log_evidence, nan=-np.inf))


def _best(fits: Mapping[str, ModelFit]) -> str:
    contenders = [label for label in fits if label != "per-point"] or list(fits)
    return max(contenders, key=lambda label: _evidence(fits[label]) + _BONUS.get(label, 0))


def _bars_in_doubt(fit: ModelFit, inputs: Inputs) -> bool:
    """Error bars that are too small show as flagged points, or as too large a chi-square."""
    pulls = fit.points["pull"][inputs.columns["side"] == 0]
    return bool(fit.flagged.any() or chdtrc(len(pulls), pulls @ pulls) < _IMPLAUSIBLE_MISFIT)


def _disagreement(plan: Plan, fits: Mapping[str, ModelFit], best: str, rival: str) -> str | None:
    ours, theirs = (fits[label].posterior.record.parameters for label in (best, rival))
    topics = [
        name
        for name in plan.base.curve_parameters
        if not ours[name].q05 <= theirs[name].median <= ours[name].q95
    ]
    chances = [fits[label].points.get("p_outlier", 0) for label in (best, rival)]
    if np.any(
        (fits[best].flagged != fits[rival].flagged) & (np.abs(chances[0] - chances[1]) > 0.25)
    ):
        topics.append("which points are outliers")
    if not topics:
        return None
    return f"The {rival} model has comparable evidence, and disagrees on {' and '.join(topics)}."


def _split_posterior(plan: Plan, fit: ModelFit) -> list[str]:
    """A median hides a second solution, which shows as an empty stretch between the draws."""
    for name in reversed(plan.base.curve_parameters):
        draws = fit.posterior.draws[name].ravel()
        steps = np.quantile(draws, np.linspace(0.02, 0.98, 97))
        gap = np.diff(steps).argmax()
        if steps[gap + 1] - steps[gap] > 0.3 * (steps[-1] - steps[0]):
            below = draws < steps[gap : gap + 2].mean()
            sides = [f"{np.median(draws[s]):.4g} ({s.mean():.0%})" for s in (below, ~below)]
            return [f"The data allow separate solutions: {name} is near {' or near '.join(sides)}."]
    return []
