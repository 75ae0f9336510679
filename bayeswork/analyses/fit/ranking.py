"""Which of the fitted models speaks for the run."""

from collections.abc import Iterable, Mapping

from bayeswork.analyses.fit.fitting import Fit
from bayeswork.criticism.known_outliers import MOST_SHARE
from bayeswork.models.model import Model

IRRELEVANT = 5.0  # Models this far below the best log evidence do not touch the verdict.
CLOSE = 1.5
_BLIND_ODDS = 1.0  # It stands alone against three models of outliers.

# Log prior odds. A rival that only widens the intervals wins a tie, and one that would change or
# refute the answer must win clearly.
_PRIOR_ODDS = {
    "scatter": 0.5,
    "spread": -0.5,
    "batches": 0.5,
    "correlated": -1.0,
    "lognormal": -1.0,
    "bend": -2.0,
}
_FURTHER_ODDS = -1.0  # For each rival explanation after the first.


def prior_odds(model: Model) -> float:
    further = max(len(model.changes) - 1, 0)
    return sum(_PRIOR_ODDS.get(name, 0) for name in model.changes) + _FURTHER_ODDS * further


def score(fit: Fit) -> float:
    return fit.log_evidence + prior_odds(fit.model)


def leader(fits: Iterable[Fit]) -> Fit:
    """The best score, unless a close model disagrees and has room for both answers."""
    fits = list(fits)
    contenders = [fit for fit in fits if fit.model.outliers.may_lead] or fits
    best = max(
        contenders, key=lambda fit: score(fit) - IRRELEVANT * (fit.flagged.mean() > MOST_SHARE)
    )
    for fit in contenders:
        is_twin = not fit.model.outliers.gives_odds and fit.model.changes == best.model.changes
        if is_twin and score(fit) + _BLIND_ODDS > score(best) and not disputed(best, fit):
            best = fit
    if best.model.series:
        # Shared noise can follow any bend, so beside it a bend needs only a small lead.
        plain = max((f for f in contenders if not f.model.series), key=score, default=best)
        if "bend" in plain.model.changes and plain.log_evidence > best.log_evidence + 1:
            return plain
    wider = (fit for fit in close_to(best, contenders) if not disputed(fit, best))
    return max(wider, key=score, default=best)


def close_to(best: Fit, fits: Iterable[Fit]) -> list[Fit]:
    """The models of much the same score, whose answers lie outside its intervals."""
    return [
        fit
        for fit in fits
        if fit.model.outliers.may_lead
        and score(fit) > score(best) - CLOSE
        and ("bend" in fit.model.changes) == ("bend" in best.model.changes)
        and disputed(best, fit)
    ]


def disputed(fit: Fit, other: Fit) -> list[str]:
    """The parameters whose 90% intervals in `fit` leave out the other's median."""
    ours, theirs = fit.posterior.record.parameters, other.posterior.record.parameters
    names = fit.model.predictor.names
    return [name for name in names if not ours[name].q05 <= theirs[name].median <= ours[name].q95]


def relevant(fits: Mapping[str, Fit], best: Fit) -> list[str]:
    """A rival that lost does not count, since the answer does not rest on it."""
    least = best.log_evidence - IRRELEVANT
    return [
        label
        for label, fit in fits.items()
        if fit is best or (fit.log_evidence >= least and not fit.model.changes)
    ]
