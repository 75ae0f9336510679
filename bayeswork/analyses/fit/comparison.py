"""Fit the models to one table, and pick the one that speaks for the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.plan import Plan
from bayeswork.models.additions import Scatter
from bayeswork.models.model import Model

IRRELEVANT = 5.0  # Models this far below the best log evidence do not touch the verdict.
COMPARABLE = 2.0
_BONUS = {"blind+scatter": 1.0}
_IMPLAUSIBLE_MISFIT = 1e-3


@dataclass(frozen=True)
class Comparison:
    fits: dict[str, Fit]
    best: str
    relevant: list[str]
    warnings: list[str]
    sampling: Sampling

    @property
    def headline(self) -> Fit:
        return self.fits[self.best]


def compare(
    plan: Plan, models: Sequence[Model], *, key: str = "", brief: bool = False
) -> Comparison:
    sampling = Sampling(plan.seed, plan.check, key, brief)
    fits = sampling.fit(models, nuts=len(models) == 1)
    least_rows = max(3, len(models[0].predictor.names) + 1) + 2
    too_few = len(models[0].design) < least_rows and "blind" in fits
    may_widen = plan.family.has_width and Scatter() not in models[0].additions
    if (
        plan.named_models is None
        and may_widen
        and not too_few
        and _bars_in_doubt(fits[_best(fits)])
    ):
        labels = dict.fromkeys(["blind", _best(fits)])
        fits |= sampling.fit([fits[label].model.adding(Scatter()) for label in labels])
    if len(fits) > 1:  # The slow sampler is kept for the models that matter to the answer.
        matter = [fits[label] for label in _relevant(fits, too_few)]
        fits |= sampling.fit([f.model for f in matter if not f.posterior.record.trusted], nuts=True)
    best = "blind" if too_few else _best(fits)
    if too_few:
        note = (
            f"With fewer than {least_rows} rows an outlier cannot be told from a good "
            "point, so the headline is the blind fit."
        )
        warnings = [note] if len(fits) > 1 else []
    else:
        warnings = _warnings(fits, best)
    return Comparison(fits, best, _relevant(fits, too_few), warnings, sampling)


def _relevant(fits: Mapping[str, Fit], too_few: bool) -> list[str]:
    if too_few:
        return ["blind"]
    least = max(fit.log_evidence for fit in fits.values()) - IRRELEVANT
    return [m for m, fit in fits.items() if fit.log_evidence >= least or m == _best(fits)]


def _warnings(fits: Mapping[str, Fit], best: str) -> list[str]:
    warnings = []
    if best.endswith("+scatter"):
        warnings.append(
            "The points scatter more than their error bars allow: the bars are too small, or "
            "the relation is not of this shape. The headline fit adds a scatter to them."
        )
    least = fits[best].log_evidence - COMPARABLE
    rivals = [f for f in fits.values() if f.model.outliers.may_lead and f.log_evidence > least]
    warnings += filter(None, (_disagreement(fits[best], rival) for rival in rivals))
    return warnings + (fits[best].curve_findings.notes() or _split_posterior(fits[best]))


def _best(fits: Mapping[str, Fit]) -> str:
    contenders = [label for label, fit in fits.items() if fit.model.outliers.may_lead] or list(fits)
    return max(contenders, key=lambda label: fits[label].log_evidence + _BONUS.get(label, 0))


def _bars_in_doubt(fit: Fit) -> bool:
    """Error bars that are too small show as flagged points, or as too large a chi-square."""
    from scipy.special import chdtrc

    pulls = fit.pull[fit.model.design.measured]
    return bool(fit.flagged.any() or chdtrc(len(pulls), pulls @ pulls) < _IMPLAUSIBLE_MISFIT)


def _disagreement(best: Fit, rival: Fit) -> str | None:
    ours, theirs = best.posterior.record.parameters, rival.posterior.record.parameters
    topics = [
        name
        for name in best.model.predictor.names
        if not ours[name].q05 <= theirs[name].median <= ours[name].q95
    ]
    if np.any((best.flagged != rival.flagged) & (np.abs(best.p_outlier - rival.p_outlier) > 0.25)):
        topics.append("which points are outliers")
    if not topics:
        return None
    label = rival.model.label
    return f"The {label} model has comparable evidence, and disagrees on {' and '.join(topics)}."


def _split_posterior(fit: Fit) -> list[str]:
    """A median hides a second solution, which shows as an empty stretch between the draws."""
    for name in reversed(fit.model.predictor.names):
        draws = fit.posterior.draws[name].ravel()
        steps = np.quantile(draws, np.linspace(0.02, 0.98, 97))
        gap = np.diff(steps).argmax()
        if steps[gap + 1] - steps[gap] > 0.3 * (steps[-1] - steps[0]):
            below = draws < steps[gap : gap + 2].mean()
            sides = [f"{np.median(draws[s]):.4g} ({s.mean():.0%})" for s in (below, ~below)]
            return [f"The data allow separate solutions: {name} is near {' or near '.join(sides)}."]
    return []
