"""The full result for one table: every model's record and draws, and the tables of the report."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pandas as pd

from bayeswork.analyses.fit import slices, strata
from bayeswork.analyses.fit.after.derived import covariance
from bayeswork.analyses.fit.after.requests import answered, flagged_names
from bayeswork.analyses.fit.after.restoring import saved_covariance, saved_groups
from bayeswork.analyses.fit.baseline import ClassicalFit, classical_fit
from bayeswork.analyses.fit.contest import Comparison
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
        comparison, classical = answered(plan, models, key=key), fitted()
    found, notes = findings(plan, comparison, classical.record, selection.per_row)
    curve = curve_record(plan, models[0].coefficients, models[0].predictor.anchor)
    curve = replace(curve, orders=selection.orders)
    if OUTCOME in selection.values and plan.family.has_trials:
        curve = replace(
            curve, success=outcomes_of(selection.values[OUTCOME], models[0].design.y_order)[-1]
        )
    record = FitRecord(
        options=options,
        warnings=[
            *selection.warnings,
            *models[0].design.notes,
            *classical.notes,
            *notes,
        ],
        input=selection.record(),
        row_names=flagged_names(selection, comparison),
        curve=curve,
        effects=run_effects(comparison.headline.sampled, plan.level),
        **fields_of(found),
    )
    columns = data_columns(selection) | headline_columns(comparison.headline)
    for label, fit in comparison.fits.items():
        columns |= {f"{name}_{label}": values for name, values in fit.odds.items()}
    tables = {
        "points": selection.row_table(columns),
        "curves": _curves(plan, comparison, models[0], classical),
        "simulated": slices.simulated(comparison.headline, comparison.sampling.rng("simulated")),
    }
    headline, names = comparison.headline.posterior, list(record.headline.parameters)
    tables["covariance"] = covariance(headline.draws, names).reset_index()
    if not plan.relation.has_only_x:
        tables["partial_residuals"] = slices.partial_residuals(comparison.headline)
    is_survival = "event" in selection.names or plan.family.name == "weibull"
    pictures = {
        "group_curves": group_curves(comparison.headline, plan.level),
        "shares": strata.shares(comparison.headline),
        "survival": strata.survival(comparison.headline, plan.level) if is_survival else None,
    }
    tables |= {name: table for name, table in pictures.items() if table is not None}
    if models[0].design.groupings:
        tables["group_effects"] = group_effects(comparison.headline, plan.level)
        record = replace(record, groupings=grouping_records(tables["group_effects"]))
    if plan.relation.kind == "formula":
        tables |= run_tables(record.effects)
    draws = {m: saved_groups(fit.model, fit.posterior) for m, fit in comparison.fits.items()}
    draws[comparison.best] |= saved_covariance(models[0].design)
    return FitResult(record, tables, Trees(draws))


def _curves(
    plan: Plan, comparison: Comparison, plain: Model, classical: ClassicalFit
) -> pd.DataFrame:
    """With several predictors, only the headline is drawn."""
    cuts = slices.slices(comparison.headline, plan.predict, 400 if plan.relation.curve else 120)
    labels = comparison.fits if plan.relation.has_only_x else [comparison.best]
    curves = {m: slices.bands(comparison.fits[m], cuts, 1000, plan.level) for m in labels}
    if classical.coordinates is not None:
        curves["baseline"] = slices.classical_curve(plain, cuts, classical.coordinates)
    return pd.concat(curves, names=["model"]).reset_index("model").reset_index(drop=True)
