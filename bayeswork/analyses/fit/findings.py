"""A contest of models as the keys of result.json and the columns of points.csv."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bayeswork.analyses.fit.after.inversion import invert
from bayeswork.analyses.fit.after.prediction import at_places
from bayeswork.analyses.fit.contest import Contest
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.options import next_options, options_of
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.records import (
    Baseline,
    CurveRecord,
    Findings,
    ModelRecord,
    sampling_doubts,
)
from bayeswork.analyses.fit.verdict import checks_and_notes
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.records import fields_of
from bayeswork.tables import Selection

TEXTBOOK_ODDS = 0.5
_LISTED = ("p_outlier", "odds", "mean_odds", "weight")


def findings(
    plan: Plan, contest: Contest, baseline: Baseline, per_row: Callable[[Array], Array]
) -> tuple[Findings, list[str]]:
    """With the run's notes. `per_row` spreads an array over the dropped rows too."""
    models = {}
    for label, fit in contest.fits.items():
        rows, textbook = fit.model.design.rows, fit.odds.get("mean_odds", 0 * fit.pull)
        lists: dict[str, Any] = {
            name: per_row(fit.odds[name]) for name in _LISTED if name in fit.odds
        }
        models[label] = ModelRecord(
            **fields_of(fit.posterior.record) | lists,
            specification=fit.model.specification,
            options=options_of(fit.model),
            priors=fit.model.stated_priors(),
            outliers=rows[fit.flagged].tolist(),
            textbook_outliers=rows[textbook > TEXTBOOK_ODDS].tolist(),
            predictions=at_places(
                fit.sampled, plan.predict, plan.level, contest.sampling.rng(f"{label} new")
            ),
        )
    checks, notes = checks_and_notes(contest)
    doubts = [check.text for check in checks if not check.passed]
    doubts += sampling_doubts(models, [contest.best])
    found = Findings(
        best=contest.best,
        trusted=not doubts,
        doubts=doubts,
        relevant=[contest.best],
        pivot=contest.headline.model.predictor.pivot,
        predictions=models[contest.best].predictions,
        inversions=invert(contest.headline.sampled, plan.invert, plan.level, plan.seed),
        models=models,
        priors=_priors(models),
        baseline=baseline,
        limits=contest.headline.curve_findings.limits,
        aliases=contest.headline.curve_findings.aliases,
        checks=checks,
        next=next_options(contest) if doubts else None,
    )
    return found, notes


def curve_record(plan: Plan, names: Sequence[str]) -> CurveRecord:
    relation = plan.relation
    function = relation.curve and relation.curve.function
    return CurveRecord(
        kind=relation.kind,
        formula=relation.text,
        parameters=list(names),
        noise_formulas=[formula.text for formula in relation.noise_formulas],
        parameter_formulas=[own.text for own in relation.parameter_formulas if own.text],
        family=plan.family.name,
        link="identity" if relation.curve else plan.link or plan.family.link.name,
        response=relation.response.name if relation.kind == "formula" else None,
        function=function.given if function else None,
    )


def data_columns(selection: Selection) -> Arrays:
    """The columns in use, by role."""
    return {
        role: values if role.startswith("group:") else values.astype(float)
        for role, values in selection.values.items()
        if role != "group"
    }


def headline_columns(fit: Fit) -> Arrays:
    return _response_columns(fit.model.design) | {
        "fitted": fit.fitted,
        "pull": fit.pull,
        "p_outlier": fit.p_outlier,
        "outlier": fit.flagged.astype(float),
    }


def _response_columns(design: Design) -> Arrays:
    """The left side of a formula and its errors, where they are not simply the table's columns."""
    if design.is_plain:
        return {}
    ends = {"response_low": design.errors.low, "response_high": design.errors.high}
    sides = {"response_side": design.side} if design.has_limits else {}
    return {"response": design.y} | (ends if design.has_error_bars else {}) | sides


def _priors(models: Mapping[str, ModelRecord]) -> dict[str, str]:
    """The first model's, and those in which others differ from it."""
    stated: dict[str, dict[str, list[str]]] = {}
    for label, model in models.items():
        for name, prior in model.priors.items():
            stated.setdefault(name, {}).setdefault(prior, []).append(label)
    found = {}
    for name, versions in stated.items():
        (usual, _), *others = versions.items()
        found[name] = "; ".join([usual, *(f"{prior} in {', '.join(m)}" for prior, m in others)])
    return found
