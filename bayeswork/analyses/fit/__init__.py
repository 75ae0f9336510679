"""`fit`: a regression under several models of the outliers, each checked by a second sampler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.analyses.fit.after.intervals import checked_level
from bayeswork.analyses.fit.after.inversion import Values, measured_values
from bayeswork.analyses.fit.after.requests import checked_pivot, with_row_names
from bayeswork.analyses.fit.catalogue import fit_groups
from bayeswork.analyses.fit.columns import (
    Columns,
    as_options,
    by_parameter,
    error_columns,
    labels_in,
    named_pairs,
    unused_errors,
)
from bayeswork.analyses.fit.groups import one_group, split
from bayeswork.analyses.fit.plan import Plan, model_names
from bayeswork.analyses.fit.result import CatalogueResult, FitResult
from bayeswork.analyses.fit.table import fit_table
from bayeswork.design import Relation, Variables
from bayeswork.design.covariance import with_covariance
from bayeswork.design.design import with_ranks
from bayeswork.errors import InputError, check_choice, check_seed, flag
from bayeswork.formulas import parse_priors
from bayeswork.formulas.derived import Definitions, parse_derived
from bayeswork.functions import CurveOption, Function, loaded
from bayeswork.models.families import OTHER_NAMES
from bayeswork.paths import shown_path
from bayeswork.records import Option
from bayeswork.tables import Selection, Source, read_table, select
from bayeswork.tables.matrix import MatrixSource

if TYPE_CHECKING:
    from bayeswork.tables.table import Column

__all__ = ["CatalogueResult", "FitResult", "fit"]

MOST_ROWS = 1_000_000
FIGURE_FORMATS = ("pdf", "svg", "png")


def fit(
    table: Source,
    *,
    x: Column | None = None,
    y: Column | None = None,
    yerr: Column | Sequence[Column] | None = None,
    covariance: MatrixSource | None = None,
    formula: str | Sequence[str] | None = None,
    family: str | None = None,
    link: str | None = None,
    trials: Column | None = None,
    order: str | Sequence[object] | None = None,
    truncated: bool = False,
    model: str | Sequence[str] | None = None,
    scatter: bool = False,
    spread: bool = False,
    correlated: bool = False,
    bars_follow: float | None = None,
    xerr: Column | Sequence[str] | Mapping[str, Column] | None = None,
    rho: Column | None = None,
    upper_limit: Column | None = None,
    lower_limit: Column | None = None,
    degree: int | None = None,
    curve: CurveOption | None = None,
    vary: str | Sequence[str] | Mapping[str, Column] | None = None,
    pool: str | Sequence[str] | Mapping[str, Column] | None = None,
    prior: str | Sequence[str] | Mapping[str, str] | None = None,
    predict: float | str | Sequence[float | str] | None = None,
    invert: Values | None = None,
    derive: Definitions | None = None,
    pivot: float | str | None = None,
    level: float | None = None,
    label: Column | None = None,
    figures: str | None = None,
    by: Column | None = None,
    only: str | None = None,
    scheduler: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    check: bool = True,
    seed: int = 0,
) -> FitResult | CatalogueResult:
    """Fit a line, a polynomial, a formula or a curve, with each point's odds of being an outlier.

    `formula` may be a list, with more formulas for the noise, such as "scatter ~ dose" or
    "zeros ~ 1". `link="identity"` makes the formula the mean itself. `order` lists the labels of an
    ordinal y from the lowest, and a `truncated` count cannot be zero.

    Columns are named by header or by position from 1. `yerr` may be two columns, the errors below
    and above, and with a formula `xerr` maps predictors to their errors. `bars_follow` is the power
    of y from which the error bars were worked out. `family` defaults to normal. Without a `model`,
    the table chooses among the models of outliers. `by` fits each group of rows on its own, and
    `only` then picks one group to show in full. With `by`, finished groups are kept in the file
    `checkpoint`, from which a killed run goes on. `check=False` skips the second sampler.

    `curve` is arithmetic as text, a function `f(x, a, b)`, or one in a file, as "models.py:f".
    `covariance` is the covariance matrix of y, in place of `yerr`: an array, a DataFrame or a file,
    with a row and a column for each of the table's rows.

    `invert` gives the x for measured values of y, and `derive` adds functions of the parameters,
    such as "ratio=a/b". `pivot` is the x of a line's height, `level` the share in each printed
    interval, `label` a column that names the rows, and `figures` a format to save them in.
    `vary` and `pool` map a curve's parameters to columns, for each of whose levels they get a free
    value or a partially pooled one.
    """
    check_seed(seed)
    if by is None and (only, scheduler) != (None, None):
        raise InputError("--only and --scheduler concern groups, so they need --by.")
    family = OTHER_NAMES.get(family, family) if isinstance(family, str) else family
    if figures is not None:
        check_choice("format of figures", figures, FIGURE_FORMATS)
    cells = read_table(table)
    others = {"rho": rho, "upper_limit": upper_limit, "lower_limit": lower_limit}
    others |= {"trials": trials, "group": by}
    errors = error_columns(cells, yerr), named_pairs(cells, xerr)
    columns = Columns(x, y, *errors, others, labels_in(order), covariance is not None)
    cells = columns.with_errors(cells)
    varied, pooled = by_parameter(cells, "--vary", vary), by_parameter(cells, "--pool", pool)
    given = loaded(curve)
    relation = Relation.of(
        formula=formula,
        curve=given,
        degree=degree,
        x_name=None if x is None else cells.column(x),
        y_name=None if y is None else cells.column(y),
        columns=cells.names,
        spare=columns.spare(cells, label),
        vary=varied,
        pool=pooled,
    )
    cells, family = relation.with_left_columns(cells), family or relation.implied_family
    plan = Plan(
        relation,
        named_family=family,
        link=link,
        truncated=flag("truncated", truncated),
        named_models=model_names(model),
        scatter=flag("scatter", scatter),
        spread=flag("spread", spread),
        correlated=flag("correlated", correlated),
        bars_follow=bars_follow,
        priors=parse_priors(prior),
        invert=measured_values(invert),
        derive=parse_derived(derive),
        level=checked_level(level),
        check=bool(check),
        seed=int(seed),
    )
    roles = columns.roles(cells, relation, plan.family)
    selection = select(
        cells, roles, min_rows=3, lenient=by is not None, limits=True, whole=plan.family.is_discrete
    )
    if covariance is not None:
        selection = with_covariance(selection, cells, covariance)
    if plan.family.has_levels:
        selection = with_ranks(selection, relation.response, columns.order)
    notes = [*relation.notes(cells.names), *unused_errors(cells, roles, plan.family)]
    selection = replace(selection, warnings=[*selection.warnings, *notes])
    if by is None and len(selection) > MOST_ROWS:
        raise InputError(f"One fit takes at most {MOST_ROWS:,} rows, not {len(selection):,}.")
    places = [] if predict is None else np.ravel(np.array(predict, object)).tolist()
    plan = replace(plan, predict=_new_x(selection, relation, places))
    plan = replace(plan, pivot=checked_pivot(pivot, relation, selection))
    selection = with_row_names(selection, cells, label)
    options: dict[str, Option] = {
        "formula": formula if formula is None or isinstance(formula, str) else list(formula),
        "family": family,
        "link": link,
        "order": list(columns.order),
        "truncated": plan.truncated,
        **as_options(roles, relation),
        "covariance": _shown(covariance),
        "model": None if plan.named_models is None else list(plan.named_models),
        "scatter": plan.scatter,
        "spread": plan.spread,
        "correlated": plan.correlated,
        "bars_follow": bars_follow,
        "degree": None if degree is None else int(degree),
        "curve": given.given if isinstance(given, Function) else given,
        "vary": varied,
        "pool": pooled,
        "prior": {name: str(value) for name, value in plan.priors.items()},
        "predict": [str(place) for place in places],
        "invert": list(plan.invert),
        "derive": {each.name: each.text for each in plan.derive},
        "pivot": None if pivot is None else str(pivot),
        "level": None if level is None else plan.level,
        "label": None if label is None else cells.column(label),
        "figures": figures,
        "only": None if only is None else str(only),
        "check": plan.check,
        "seed": plan.seed,
    }
    if by is None:
        return fit_table(selection, plan, options)
    groups = split(cells, selection)
    if only is None:
        return fit_groups(selection, groups, plan, options, scheduler, checkpoint)
    group = replace(one_group(groups, str(only)), row_names=selection.row_names)
    return fit_table(group, plan, options, key=str(only))


def _shown(source: MatrixSource | None) -> str | None:
    if isinstance(source, str | PathLike):
        return shown_path(source)
    return None if source is None else "MATRIX"


def _new_x(selection: Selection, relation: Relation, places: Sequence[object]) -> tuple[float, ...]:
    predictors = [role for role in selection.values if role[:2] in ("x", "x:")]
    factors = (factor for terms in relation.terms_of_y for factor in terms.factors)
    categories = any(map(Variables.of(selection).is_categorical, factors))
    if places and (len({selection.names[role] for role in predictors}) != 1 or categories):
        raise InputError(
            "--predict takes values of x, so it needs a fit with one numeric predictor. "
            "For others, save the run and give a table to `bayeswork predict`."
        )
    return tuple(selection.parse(predictors[0], place) for place in places)
