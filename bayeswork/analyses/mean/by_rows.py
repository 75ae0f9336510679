"""A mean as the regression y ~ 1, with its models of outliers and its rival explanations."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from bayeswork.analyses.fit.after.restoring import UNREPORTED, saved_groups
from bayeswork.analyses.fit.contest import compare
from bayeswork.analyses.fit.fitting import Sampling
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.verdict import checks_and_notes
from bayeswork.analyses.mean import strays
from bayeswork.analyses.mean.by_groups import from_groups
from bayeswork.analyses.mean.headline import Headline, Sampled
from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.analyses.mean.result import RowModel
from bayeswork.arrays import Array
from bayeswork.criticism import Residuals
from bayeswork.criticism.families import family_departures
from bayeswork.design import Relation
from bayeswork.formulas import Prior as Distribution
from bayeswork.models.axes import is_sorted
from bayeswork.models.model import Model
from bayeswork.models.predictors.linear import Linear
from bayeswork.models.specification import Change
from bayeswork.tables import Selection

MOST_ROWS = 4000  # A longer table is fitted as the means of runs of rows.
RUNS = 200
_LEAST_ROWS = 3
_LEAST_ROWS_FOR_OUTLIERS = 8  # Fewer get an outlier model only if a row is plainly far off.
_SORTED = (
    "The rows are sorted by value, so they were not checked for a drift. If their order is time, "
    "then they do drift, and have no single mean."
)
PLAN = Plan(Relation.of(formula="y ~ 1", curve=None, degree=None), check=False)


def bars_follow_y(selection: Selection, data: Measurements) -> bool:
    """Whether the bars were worked out from each y, as √n is, by enough to bias the mean."""
    if data.known is None or len(data) < _LEAST_ROWS or not np.ptp(data.known):
        return False
    some = np.arange(0, len(data), 1 + len(data) // MOST_ROWS)
    y, bars = data.values[some], data.known[some]
    model, centre = _models(selection, some, y, bars)[0], np.full(len(y), np.median(y))
    residuals = Residuals(model, (y - centre) / bars, bars, centre, bars, np.zeros(len(y), bool))
    return any(departure.shows(0.5) for departure in family_departures(residuals))


def from_rows(selection: Selection, data: Measurements, seed: int, *, weighed: bool) -> Headline:
    """Rows are `weighed` if their errors say how far each may lie, which rules out a long tail."""
    everything = np.arange(len(data))
    if len(data) < _LEAST_ROWS:
        return from_groups(data.regrouped(everything), np.full(len(data), -np.inf), "rows", seed)
    if len(data) > MOST_ROWS:
        found = _from_runs(selection, data, seed)
    else:
        found = _contest(selection, everything, data.values, data.known, seed, weighed=weighed)
        found = _textbook(found, data if data.known is None else data.regrouped(everything), seed)
    if len(data) >= _LEAST_ROWS_FOR_OUTLIERS and is_sorted(data.values):
        return replace(found, notes=[*found.notes, _SORTED])
    return found


def _from_runs(selection: Selection, data: Measurements, seed: int) -> Headline:
    """Correlated noise then shows as a scatter among the runs, or as a correlation of theirs."""
    runs = np.arange(len(data)) * RUNS // len(data)
    if is_sorted(data.values):
        runs = np.random.default_rng(seed).permutation(runs)
    log_odds = strays.log_odds_in_groups(data.regrouped(runs))
    good = data.regrouped(runs).take(kept := log_odds < 0)
    counts, values, errors, squares = good.by_group
    if data.known is None:
        errors = np.sqrt((squares.sum() or good.values.var()) / (len(good) - len(counts)) / counts)
    firsts = np.arange(len(counts)) * len(data) // len(counts)
    found = _contest(selection, firsts, values, errors, seed, weighed=False)
    strayed = found.log_odds > 0
    log_odds[kept] = np.where(strayed[good.groups], found.log_odds[good.groups], log_odds[kept])
    among = found.scatter_among and "runs of rows"
    found = replace(found, log_odds=log_odds, scatter_among=among, row_model=None)
    return _textbook(found, data.regrouped(0 * runs), seed)


def _textbook(found: Headline, data: Measurements, seed: int) -> Headline:
    """Where the rows need no more than it has, the exact model takes over."""
    if found.label != "blind":
        return found
    exact = from_groups(data, found.log_odds, "rows", seed)
    checks = {check.name: check for check in [*found.checks, *exact.checks]}
    return replace(exact, checks=[*checks.values()], notes=found.notes)


def _contest(
    selection: Selection, rows: Array, y: Array, errors: Array | None, seed: int, *, weighed: bool
) -> Headline:
    models = _models(selection, rows, y, errors)
    comparison = compare(replace(PLAN, seed=seed), models, brief=True)
    fit, (checks, notes) = comparison.headline, checks_and_notes(comparison)
    with np.errstate(divide="ignore"):
        model, log_odds = fit.model, np.log(fit.odds.get("odds", np.zeros(len(y))))
    said = model.findings({n: own.median for n, own in fit.posterior.record.parameters.items()})
    is_skewed = not weighed and fit.p_outlier.sum() > 0.5 and _leans(y, fit.p_outlier)
    if model.family.name != "normal" or is_skewed:
        # Another family's curve is not the mean, and an outlier term would cut off the long tail.
        # The average is right for any shape, so only a bend or a correlation is kept.
        log_odds = strays.beyond_a_gap(y)
        kept, found = log_odds < 0, model.specification
        changes = [Change("scatter")] if errors is not None and found.changes else []
        changes += [
            Change(n, getattr(found, n)) for n in found.changes if n in ("correlated", "bend")
        ]
        plain = _models(selection, rows[kept], y[kept], errors if errors is None else errors[kept])
        model = reduce(Model.with_change, changes, plain[0])
    stale = [text for name, text in said.items() if name not in model.changes]
    checks = [check for check in checks if check.text not in stale]
    # The answer itself speaks of a scatter.
    notes = [note for note in notes if note not in (*stale, said.get("scatter"))]
    among = "rows" if "scatter" in model.changes else None
    sample, own = partial(_sample, model, seed), RowModel(specification=model.specification)
    return Headline(model.label, sample, log_odds, among, checks, notes, own)


def _leans(y: Array, p_outlier: Array) -> bool:
    return strays.is_long_tail(y, p_outlier >= min(0.5, p_outlier.max()))


def _models(selection: Selection, rows: Array, y: Array, errors: Array | None) -> list[Model]:
    values = {"y": y} if errors is None else {"y": y, "yerr": errors}
    models = PLAN.models(replace(selection.take(rows), values=values))
    if len(y) < _LEAST_ROWS_FOR_OUTLIERS:
        return models[:1]
    return [model for model in models if model.outliers.may_lead]


def _sample(model: Model, seed: int, prior: Prior, check: bool) -> Sampled:
    given = {"intercept": Distribution.of("Normal", *prior)}
    model = replace(model, predictor=Linear(model.design, model.family, given))
    model = model.respecified(priors={name: str(own) for name, own in given.items()})
    posterior = Sampling(seed, check, brief=True).fit([model], thorough=True)[model.label].posterior

    def renamed[T](values: dict[str, T]) -> dict[str, T]:
        return {"mean" if name == "intercept" else name: own for name, own in values.items()}

    second = posterior.record.cross_check
    if second:
        worst = second.worst_parameter.replace("intercept", "mean")
        second = replace(second, parameters=renamed(second.parameters), worst_parameter=worst)
    posterior = posterior.amended(
        parameters=renamed(posterior.record.parameters), cross_check=second
    )
    emcee = posterior.emcee and renamed(posterior.emcee)
    effects = saved_groups(model, posterior) if model.effects else {}
    unreported = {title: group for title, group in effects.items() if title == UNREPORTED}
    return Sampled(
        replace(posterior, draws=renamed(posterior.draws), emcee=emcee), None, unreported
    )
