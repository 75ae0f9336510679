"""When another model may take the place of the one that speaks for the run."""

from collections.abc import Iterable

import numpy as np

from bayeswork.analyses.fit.fitting import Fit
from bayeswork.arrays import Array
from bayeswork.criticism.known_outliers import MOST_SHARE
from bayeswork.models.model import Model

CLEARLY = 1.0  # In log evidence. It is what each thing that a model adds must gain.
DECISIVE = 5.0
_MOVES, _RESIZES, _SHIFTS = 1.0, 1.25, 0.5  # In errors, as a factor, and in sds of the noise.
_SURE, _GROSS = 0.9, 10.0  # A p_outlier, and a residual in sds.


def cost(model: Model) -> float:
    """A bend refutes the user's relation, and shared noise can hide one. So each counts twice."""
    counts = [2 if name in ("bend", "correlated") else 1 for name in model.changes]
    return CLEARLY * (model.has_outliers + sum(counts))


def score(fit: Fit) -> float:
    return fit.log_evidence - cost(fit.model) - DECISIVE * (fit.flagged.mean() > MOST_SHARE)


def beats(rival: Fit, lead: Fit, margin: float = 0) -> bool:
    gain = score(rival) - score(lead) + _caution(rival, lead)
    return gain > margin and not absorbs_a_tail(rival) and matters(rival, lead)


def refutes(rival: Fit, named: Fit) -> bool:
    """Whoever names a model has chosen how to treat the rows, so only the estimates count."""
    return beats(rival, named, DECISIVE - CLEARLY) and matters(rival, named, to_rows=False)


def absorbs_a_tail(fit: Fit) -> bool:
    """Real outliers stand apart, so most of them are sure. A tail shades into the good rows."""
    due = fit.p_outlier.sum() - 1  # The doubt about one row is no tail.
    if np.sum(fit.p_outlier > _SURE) >= due / 2:
        return False
    return bool(np.sum(np.abs(fit.residuals.z) > _GROSS) < due / 10)


def matters(rival: Fit, lead: Fit, *, to_rows: bool = True) -> bool:
    """Whether a coefficient, an error or the curve changes, or else a row's flag or interval."""
    moves, ratios = _moves_and_ratios(rival, lead)
    if (moves > _MOVES).any() or (np.abs(np.log(ratios)) > np.log(_RESIZES)).any():
        return True
    if to_rows and (rival.flagged != lead.flagged).any():
        return True
    ours, theirs = lead.noise, rival.noise
    shifts = np.abs(rival.fitted - lead.fitted) + to_rows * 1.645 * np.abs(theirs - ours)
    return bool(np.quantile(shifts / np.minimum(ours, theirs), 0.9) > _SHIFTS)


def close_to(best: Fit, fits: Iterable[Fit]) -> list[Fit]:
    """The models of much the same score, whose answers lie outside its intervals."""
    return [
        fit
        for fit in fits
        if fit.model.outliers.may_lead
        and abs(score(fit) - score(best)) < 2 * CLEARLY
        and fit.model.changes == best.model.changes
        and disputed(best, fit)
    ]


def disputed(fit: Fit, other: Fit) -> list[str]:
    """The parameters whose 90% intervals in `fit` leave out the other's median."""
    ours, theirs = fit.posterior.record.parameters, other.posterior.record.parameters
    names = fit.model.predictor.names
    return [name for name in names if not ours[name].q05 <= theirs[name].median <= ours[name].q95]


def _caution(rival: Fit, lead: Fit) -> float:
    """Other noise wins a tie if it only widens the intervals, and needs more to halve one."""
    if rival.model.changes == lead.model.changes or "bend" in rival.model.changes:
        return 0
    narrowest = _moves_and_ratios(rival, lead)[1].min()
    if narrowest > 0.95 and not disputed(rival, lead):
        return CLEARLY
    return -2 * CLEARLY if narrowest < 0.5 else 0


@np.errstate(over="ignore")
def _moves_and_ratios(rival: Fit, lead: Fit) -> tuple[Array, Array]:
    """Of each coefficient: the change of its median in errors, and the factor on its error."""
    ours, theirs = (
        np.array([(own.median, (own.q95 - own.q05) / 3.29 + 1e-300) for own in summaries]).T
        for summaries in (
            [fit.posterior.record.parameters[name] for name in lead.model.predictor.names]
            for fit in (lead, rival)
        )
    )
    return np.abs(theirs[0] - ours[0]) / np.minimum(ours[1], theirs[1]), theirs[1] / ours[1]
