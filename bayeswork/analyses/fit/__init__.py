"""`fit`: a line or curve under several models of the outliers, each checked by a second sampler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.analyses.fit.groups import one_group, split
from bayeswork.analyses.fit.inputs import prepare
from bayeswork.analyses.fit.plan import Plan, base_spec, chosen_models
from bayeswork.analyses.fit.result import FitResult
from bayeswork.errors import InputError, check_seed
from bayeswork.formulas import parse_priors
from bayeswork.tables import Source, Table, choose_xy, named_as_errors, read_table, select

if TYPE_CHECKING:
    from bayeswork.tables.table import Column

__all__ = ["FitResult", "fit"]

MOST_ROWS = 1_000_000


def fit(
    table: Source,
    *,
    x: Column | None = None,
    y: Column | None = None,
    yerr: Column | None = None,
    model: str | Sequence[str] | None = None,
    scatter: bool = False,
    xerr: Column | None = None,
    rho: Column | None = None,
    upper_limit: Column | None = None,
    lower_limit: Column | None = None,
    degree: int | None = None,
    curve: str | None = None,
    prior: str | Sequence[str] | Mapping[str, str] | None = None,
    predict: float | str | Sequence[float | str] | None = None,
    by: Column | None = None,
    only: str | None = None,
    scheduler: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    check: bool = True,
    seed: int = 0,
) -> FitResult:
    """Fit a line, a polynomial or a curve, and give each point's odds of being an outlier.

    Columns are named by header or by position from 1. `model` defaults to blind, per-point,
    global, cauchy and background. `by` fits each group of rows on its own, and `only` then picks
    one group to show in full. With `by`, finished groups are kept in the file `checkpoint`, from
    which a killed run goes on. `check=False` skips emcee.
    """
    check_seed(seed)
    models, priors = chosen_models(model), parse_priors(prior)
    if by is None and (only, scheduler) != (None, None):
        raise InputError("--only and --scheduler concern groups, so they need --by.")
    cells = read_table(table)
    extras = {"xerr": xerr, "rho": rho, "upper_limit": upper_limit, "lower_limit": lower_limit}
    named = {r: cells.column(c) for r, c in (extras | {"group": by}).items() if c is not None}
    roles = choose_xy(cells, x, y, yerr, taken=list(named.values())) | named
    base = base_spec(roles, models, scatter=scatter, degree=degree, curve=curve, priors=priors)
    selection = select(cells, roles, min_rows=3, lenient=by is not None)
    if xerr is None:
        selection = replace(
            selection, warnings=[*selection.warnings, *_unused_x_errors(cells, roles)]
        )
    if by is None and len(selection) > MOST_ROWS:
        raise InputError(f"One fit takes at most {MOST_ROWS:,} rows, not {len(selection):,}.")
    places = [] if predict is None else np.ravel(np.array(predict, object)).tolist()
    new_x = tuple(selection.parse("x", place) for place in places)
    plan = Plan(base, models, model is None, new_x, bool(check), int(seed))
    options = {
        **{role: roles.get(role) for role in ("x", "y", *extras)},
        "yerr": roles.get("yerr", "none"),
        "model": None if model is None else list(models),
        "scatter": bool(scatter),
        "degree": None if degree is None else int(degree),
        "curve": curve,
        "prior": {name: str(value) for name, value in priors.items()},
        "predict": [str(place) for place in places],
        "by": roles.get("group"),
        "only": None if only is None else str(only),
        "check": plan.check,
        "seed": plan.seed,
    }
    if by is not None:
        groups = split(cells, selection)
        if only is None:
            from bayeswork.analyses.fit.catalogue import fit_groups

            return fit_groups(selection, groups, plan, options, scheduler, checkpoint)
        selection = one_group(groups, str(only))
    inputs = prepare(selection, plan)

    # The samplers load only now that the input has passed every check.
    from bayeswork.analyses.fit.whole import fit_whole

    return fit_whole(selection, inputs, plan, options)


def _unused_x_errors(table: Table, roles: Mapping[str, str]) -> list[str]:
    return [
        f"x is taken as exact. If {name!r} holds its errors, give --xerr {name}."
        for name in named_as_errors(table, roles["x"])
        if name not in roles.values()
    ]
