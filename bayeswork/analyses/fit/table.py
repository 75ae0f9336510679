"""The full result for one table: every model's record and draws, and the tables of the report."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayeswork.analyses.fit import slices, strata
from bayeswork.analyses.fit.after.derived import covariance
from bayeswork.analyses.fit.after.requests import answered
from bayeswork.analyses.fit.after.restoring import saved_covariance, saved_groups
from bayeswork.analyses.fit.baseline import ClassicalFit, classical_fit
from bayeswork.analyses.fit.contest import Contest
from bayeswork.analyses.fit.effects.overview import run_effects
from bayeswork.analyses.fit.effects.tables import run_tables
from bayeswork.analyses.fit.findings import curve_record, data_columns, findings, headline_columns
from bayeswork.analyses.fit.group_curves import group_curves
from bayeswork.analyses.fit.group_effects import group_effects, grouping_records
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.records import FitRecord
from bayeswork.analyses.fit.result import FitResult
from bayeswork.design.design import OUTCOME, outcomes_of
from bayeswork.draws import Trees
from bayeswork.models.model import Model
from bayeswork.parallel import meanwhile, while_importing
from bayeswork.records import Option, fields_of
from bayeswork.tables import Selection


def fit_table(
    selection: Selection, plan: Plan, options: dict[str, Option], key: str = ""
) -> FitResult:
    function = plan.relation.curve.function if plan.relation.curve else None
    with function.counting() if function else nullcontext():
        return replace(_fitted(selection, plan, options, key), function=function)


def _fitted(selection: Selection, plan: Plan, options: dict[str, Option], key: str) -> FitResult:
    # A curve's search takes about as long as loading the report's modules.
    is_text = plan.relation.curve and not plan.relation.curve.function
    searched = partial(plan.models, selection)
    models = while_importing(searched) if is_text else searched()
    baseline = partial(classical_fit, models[0])
    # With groups, the classical fit takes about as long as the sampling.
    with meanwhile(baseline) if models[0].design.groupings else nullcontext(baseline) as fitted:
        contest, classical = answered(plan, models, key=key), fitted()
    found, notes = findings(plan, contest, classical.record, selection.per_row)
    headline, design = contest.headline, models[0].design
    has_success = OUTCOME in selection.values and plan.family.has_trials
    curve = replace(
        curve_record(plan, models[0].coefficients),
        anchor=list(models[0].predictor.anchor),
        orders=selection.orders,
        success=outcomes_of(selection.values[OUTCOME], design.y_order)[-1] if has_success else None,
    )
    flagged = np.any([fit.flagged for fit in contest.fits.values()], axis=0)
    effects = group_effects(headline, plan.level) if design.groupings else None
    record = FitRecord(
        options=options,
        warnings=[*selection.warnings, *design.notes, *classical.notes, *notes],
        input=selection.record(),
        row_names=selection.names_of(selection.rows[flagged]),
        curve=curve,
        groupings=[] if effects is None else grouping_records(effects),
        effects=run_effects(headline.sampled, plan.level),
        **fields_of(found),
    )
    columns = data_columns(selection) | headline_columns(headline)
    for label, fit in contest.fits.items():
        columns |= {f"{name}_{label}": values for name, values in fit.odds.items()}
    is_survival = "event" in selection.names or plan.family.name == "weibull"
    tables = {
        "points": selection.row_table(columns),
        "curves": _curves(contest, models[0], classical),
        "simulated": slices.simulated(headline, contest.sampling.rng("simulated")),
        "covariance": covariance(
            headline.posterior.draws, record.headline.parameters
        ).reset_index(),
        "partial_residuals": None
        if plan.relation.has_only_x
        else slices.partial_residuals(headline),
        "group_curves": group_curves(headline, plan.level),
        "shares": strata.shares(headline),
        "survival": strata.survival(headline, plan.level) if is_survival else None,
        "group_effects": effects,
        **(run_tables(record.effects) if plan.relation.kind == "formula" else {}),
    }
    draws = {m: saved_groups(fit.model, fit.posterior) for m, fit in contest.fits.items()}
    draws[contest.best] |= saved_covariance(design)
    return FitResult(record, {n: own for n, own in tables.items() if own is not None}, Trees(draws))


def _curves(contest: Contest, plain: Model, classical: ClassicalFit) -> pd.DataFrame:
    """With several predictors, only the headline is drawn."""
    plan = contest.plan
    cuts = slices.slices(contest.headline, plan.predict, 400 if plan.relation.curve else 120)
    labels = contest.fits if plan.relation.has_only_x else [contest.best]
    curves = {
        m: pd.DataFrame(slices.bands(contest.fits[m], cuts, 1000, plan.level)) for m in labels
    }
    if classical.coordinates is not None:
        curves["baseline"] = slices.classical_curve(plain, cuts, classical.coordinates)
    return pd.concat(curves, names=["model"]).reset_index("model").reset_index(drop=True)
