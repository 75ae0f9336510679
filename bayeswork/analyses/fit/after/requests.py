"""What `fit` is asked to give beyond its parameters. All of it is checked before any sampling."""

from collections.abc import Sequence
from dataclasses import replace

from bayeswork.analyses.fit.after.derived import completed
from bayeswork.analyses.fit.after.inversion import cases_of, target
from bayeswork.analyses.fit.after.levels import level_draws, level_names
from bayeswork.analyses.fit.contest import Contest
from bayeswork.analyses.fit.plan import Plan
from bayeswork.design import Relation
from bayeswork.errors import InputError
from bayeswork.formulas.derived import check_derived
from bayeswork.models.model import Model
from bayeswork.tables import Column, Selection, Table, select


def answered(plan: Plan, models: Sequence[Model], *, key: str = "", brief: bool = False) -> Contest:
    """The contest of the models, with the derived parameters and the chosen intervals."""
    if plan.derive:
        check_derived(plan.derive, _parameter_names(models))
    if plan.invert:
        cases_of(models[0])
        for y in plan.invert:
            target(models[0], y)
    contest = Contest(plan, models, key=key, brief=brief)
    for label, fit in contest.fits.items():
        levels = level_draws(fit.model, fit.posterior.points, fit.posterior.record.sampler.draws)
        posterior = completed(fit.posterior, plan.derive, plan.level, levels)
        contest.fits[label] = replace(fit, posterior=posterior)
    return contest


def checked_pivot(pivot: object, relation: Relation, selection: Selection) -> float | None:
    if pivot is None:
        return None
    if relation.kind not in ("line", "polynomial"):
        example = "y ~ I(x - 200)" if relation.kind == "formula" else "a*exp(-(x - 200)/tau)"
        raise InputError(
            f"--pivot is for a line or a polynomial. Write it into the {relation.kind} itself, "
            f"as in {example}."
        )
    return selection.parse("x", pivot)


def with_row_names(selection: Selection, table: Table, label: Column | None) -> Selection:
    """A row with no name is still fitted."""
    if label is None:
        return selection
    named = select(table, {"group": label}, min_rows=1)
    return replace(selection, row_names=named.per_row(named.values["group"]))


def _parameter_names(models: Sequence[Model]) -> list[str]:
    density = models[0].density()
    names = [*models[0].reported(density.parameters(density.initial[None]))]
    names += [name for own in level_names(models[0]).values() for name in own]
    return list(dict.fromkeys(names + [own.name for model in models for own in model.parameters]))
