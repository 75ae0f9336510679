"""Choose a mean's model by the contest of `fit`, on its rows or on the means that sum them up."""

from dataclasses import replace

import numpy as np

from bayeswork.analyses.fit.contest import Contest
from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.records import Check
from bayeswork.analyses.fit.verdict import checks_and_notes
from bayeswork.analyses.mean import strays
from bayeswork.analyses.mean.headline import Headline
from bayeswork.analyses.mean.measurements import Measurements
from bayeswork.analyses.mean.noises import Noises
from bayeswork.analyses.mean.records import RowModel
from bayeswork.analyses.mean.regression import PLAN, blind, pooled, students, table_of
from bayeswork.arrays import Array
from bayeswork.criticism import Residuals
from bayeswork.criticism.families import family_departures
from bayeswork.criticism.tails import ratio_tail
from bayeswork.models.axes import is_sorted
from bayeswork.models.specification import Change
from bayeswork.tables import Selection

MOST_ROWS, _RUNS = 4000, 200  # A longer table is fitted as the means of its groups, or of runs.
_MOST_POOLED = 20  # More groups show their population of noises well enough to fit it first.
_LEAST_ROWS = 3
_LEAST_ROWS_FOR_OUTLIERS = 8  # Fewer get an outlier model only if a row is plainly far off.
_FEW, _APART = 0.1, 3.5  # A share of the rows, and a distance in a row's own errors.
_BARS_REFUTED, _SIZEABLE = 0.01, 1.15
_SORTED = (
    "The rows are sorted by value, so they were not checked for a drift. If their order is time, "
    "then they do drift, and have no single mean."
)
_BARS_FOLLOW_Y = (
    "The error bars follow y itself, as √n does, so low values would count too much. The answer "
    "gives every row the same error instead."
)
_BARS_TOO_SMALL = (
    "The rows of a group scatter more than their errors allow, so the answer fits each group's "
    "noise instead."
)


def choose(data: Measurements, rows: Array, seed: int) -> tuple[Headline, Measurements]:
    """With the measurements as the model takes them. `rows` are their numbers in the table."""
    common_error = _common_error(data)
    if common_error:
        data = replace(data, known=np.full(len(data), common_error))
    if 1 < len(data.labels) < len(data):
        found = _of_groups(data, seed)
    else:
        data = data.regrouped(0 * data.groups)
        if len(data) > MOST_ROWS:
            found = _of_runs(data, seed)
        else:
            # Errors that say how far each row may lie rule out a long tail.
            may_lean = data.known is None or bool(common_error)
            found = _contest(table_of(data.values, data.known, rows - 1), "rows", seed, may_lean)
        if len(data) >= _LEAST_ROWS_FOR_OUTLIERS and is_sorted(data.values):
            found = replace(found, notes=[*found.notes, _SORTED])
    if common_error:
        own = found.row_model and replace(found.row_model, common_error=common_error)
        found = _noting(replace(found, row_model=own), "bars", _BARS_FOLLOW_Y)
    return found, data


def _of_groups(data: Measurements, seed: int) -> Headline:
    log_odds = strays.log_odds_in_groups(data)
    good = data.take(log_odds < 0)
    counts, _, _, squares = good.by_group
    ratio = squares.sum() / (freedom := max((counts - 1).sum(), 1))
    is_refuted = ratio > _SIZEABLE and ratio_tail(ratio, freedom) < _BARS_REFUTED
    if is_refuted := is_refuted and data.known is not None:
        good = replace(good, known=None)
    means, noises = good.by_group.values, Noises.of(good)
    order = means.argsort()  # Groups have no order in time, and a sorted table is taken for none.
    table = table_of(means[order], noises.errors[order], np.arange(len(means)))
    found = _contest(table, "groups", seed, may_lean=True)
    differ = bool(found.scatter_among)
    found = replace(
        found,
        label="blind+group_scatter" if differ else "blind",
        log_odds=log_odds,
        row_model=None if differ or good.known is None else RowModel(),
        names={"scatter": "group_scatter"},
        log_typical=noises.log_typical,
    )
    if noises.are_alike and 1 < len(means) <= _MOST_POOLED and len(good) <= MOST_ROWS:
        found = replace(found, model=pooled(good, differ=differ), log_typical=None)
    if is_refuted:
        found = replace(found, scatter_among=found.scatter_among or "rows")
        return _noting(found, "scatter", _BARS_TOO_SMALL)
    return found


def _of_runs(data: Measurements, seed: int) -> Headline:
    """Correlated noise then shows as a scatter among the runs, or as a correlation of theirs."""
    runs = np.arange(len(data)) * _RUNS // len(data)
    if is_sorted(data.values):
        runs = np.random.default_rng(seed).permutation(runs)
    log_odds = strays.log_odds_in_groups(data.regrouped(runs))
    good = data.regrouped(runs).take(kept := log_odds < 0)
    counts, means, errors, squares = good.by_group
    if data.known is None:
        errors = np.sqrt((squares.sum() or good.values.var()) / (len(good) - len(counts)) / counts)
    firsts = np.arange(len(counts)) * len(data) // len(counts)
    found = _contest(table_of(means, errors, firsts), "runs of rows", seed, may_lean=True)
    of_run = found.log_odds[good.groups]
    log_odds[kept] = np.where(of_run > 0, of_run, log_odds[kept])
    return replace(
        found, log_odds=log_odds, row_model=RowModel() if found.label == "blind" else None
    )


def _contest(table: Selection, among: str, seed: int, may_lean: bool) -> Headline:
    """`among` says what the table's rows are. A whole group is never an outlier."""
    y, has_bars = table.values["y"], "yerr" in table.values
    model, log_odds = blind(table), np.full(len(y), -np.inf)
    checks, notes = list[Check](), list[str]()
    if len(y) >= _LEAST_ROWS:
        models = [model]
        if len(y) >= _LEAST_ROWS_FOR_OUTLIERS and among != "groups":
            models = [own for own in PLAN.models(table) if own.outliers.may_lead]
        contest = Contest(replace(PLAN, seed=seed), models, brief=True)
        lead = contest.headline
        if among == "groups" or lead.model.family.name != "normal" or _has_tail(lead, may_lean):
            # Another family's curve is not the mean, and an outlier term would cut off the tail.
            # The average is right for any shape, so only a bend or a correlation is kept.
            if among != "groups":
                log_odds = strays.beyond_a_gap(y)
            model, found = blind(table.take(log_odds < 0)), lead.model.specification
            if has_bars and found.label != "blind":
                model = model.with_change(Change("scatter"))
            for name in [name for name in found.changes if name in ("correlated", "bend")]:
                model = model.with_change(Change(name, getattr(found, name)))
        else:
            model, odds = lead.model, lead.odds.get("odds", np.zeros(len(y)))
            log_odds = np.log(odds, out=log_odds, where=odds > 0)
        # The answer itself speaks of a scatter, so the notes are those of the other changes.
        others = tuple(name for name in model.changes if name != "scatter")
        checks, notes = checks_and_notes(contest, described=model.respecified(changes=others))

    if has_bars and model.label == "blind" and len(y) > 1 and among != "runs of rows":
        # A few labs can hardly show that they differ, so no screen may spare them this rival.
        rivals = [model, model.with_change(Change("scatter"))]
        model = rivals[np.argmax(Sampling(seed, check=False).weigh(rivals))]
    differ = "scatter" in model.changes
    if has_bars and len(y) > 1 and (differ or not model.fits_scatter):
        text = f"The {among} agree within their errors."
        if differ:
            text = f"The {among} may differ beyond their errors, and the answer allows for that."
        own = Check(name="groups" if among == "groups" else "scatter", passed=True, text=text)
        checks = [*(check for check in checks if check.name != "scatter"), own]
    row_model = RowModel(specification=model.specification)
    headline = Headline(model, model.label, log_odds, among if differ else None, checks, notes)
    if model.label == "blind" and not has_bars:
        headline = replace(headline, model=students(model), names={"scatter": None})
    return replace(headline, row_model=row_model)


def _has_tail(fit: Fit, may_lean: bool) -> bool:
    if fit.p_outlier.sum() <= 0.5:
        return False
    flagged = fit.p_outlier >= min(0.5, fit.p_outlier.max())
    # Many rows that shade into the good ones are a spread between studies.
    are_many = fit.model.design.has_error_bars and flagged.sum() > max(2, _FEW * len(flagged))
    if are_many and np.quantile(np.abs(fit.pull[flagged]), 0.25) < _APART:
        return True
    return may_lean and strays.is_long_tail(fit.model.design.y, flagged)


def _common_error(data: Measurements) -> float | None:
    """It replaces bars that were worked out from each y, as √n is, by enough to bias the mean."""
    if data.known is None or len(data) < _LEAST_ROWS or not np.ptp(data.known):
        return None
    some = np.arange(0, len(data), 1 + len(data) // MOST_ROWS)
    y, bars = data.values[some], data.known[some]
    model, centre = blind(table_of(y, bars, some)), np.full(len(y), np.median(y))
    residuals = Residuals(model, (y - centre) / bars, bars, centre, bars, np.zeros(len(y), bool))
    follow = any(departure.shows(0.5) for departure in family_departures(residuals))
    return float(np.sqrt(np.mean(data.known**2))) if follow else None


def _noting(headline: Headline, name: str, text: str) -> Headline:
    others = [check for check in headline.checks if check.name != name]
    checks = [*others, Check(name=name, passed=True, text=text)]
    return replace(headline, checks=checks, notes=[text, *headline.notes])
