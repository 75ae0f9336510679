"""What `fit` returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.derived import covariance, derived_draws, parameter
from bayeswork.analyses.fit.after.intervals import checked_level
from bayeswork.analyses.fit.after.inversion import Values, as_table, invert, measured_values
from bayeswork.analyses.fit.after.pointwise import log_jacobian, with_rows
from bayeswork.analyses.fit.after.prediction import for_table
from bayeswork.analyses.fit.after.restoring import Sampled, restored, saved_selection
from bayeswork.analyses.fit.effects.estimates import MarginalEffects
from bayeswork.analyses.fit.effects.overview import of_categories
from bayeswork.analyses.fit.effects.tables import contrasts_table, means_table, terms_table
from bayeswork.analyses.fit.effects.terms import term_tests
from bayeswork.analyses.fit.records import (
    CatalogueRecord,
    EffectsRecord,
    FitRecord,
    ModelRecord,
)
from bayeswork.arrays import Arrays
from bayeswork.design.design import response_columns
from bayeswork.draws import arrays_in, groups_in, tree_of
from bayeswork.errors import InputError, check_choice
from bayeswork.formulas.derived import Definitions, check_derived, parse_derived
from bayeswork.functions import CurveOption, Function, curve_of, loaded
from bayeswork.global_state import keeping_warning_filters
from bayeswork.models.simulation import expected
from bayeswork.result import Result, frame_of
from bayeswork.tables import Selection, Source

if TYPE_CHECKING:
    from xarray import DataTree

WITHOUT_DRAWS = (
    "A run of --by keeps no draws. Give --predict, --invert or --derive together with --by, or "
    "fit one group with --only."
)

type Within = str | Sequence[str] | None


@dataclass(frozen=True, repr=False, eq=False)
class FitResult(Result[FitRecord]):
    """A curve's Python `function` is neither saved nor pickled."""

    function: Function | None = None

    @property
    def best(self) -> str:
        """The name of the headline model."""
        return self.record.best

    @property
    def models(self) -> dict[str, ModelRecord]:
        return self.record.models

    @property
    def outliers(self) -> list[int]:
        """The rows, from 1, that the headline model flags."""
        return list(self.record.headline.outliers)

    @property
    def parameters(self) -> pd.DataFrame:
        """The headline model's summaries, with one row for each parameter."""
        return frame_of(self.record.headline.parameters)

    @property
    def points(self) -> pd.DataFrame:
        """The data, the headline fit and the odds, with one row for each input row."""
        return self.tables["points"]

    @property
    def group_effects(self) -> pd.DataFrame:
        """For a pooled formula, one row for each level and term. Otherwise it is empty."""
        return self.tables.get("group_effects", pd.DataFrame())

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the headline model's parameters."""
        return covariance(self._draws(), self.record.headline.parameters)

    @property
    def terms(self) -> pd.DataFrame:
        """A type II test of each term of the formula."""
        effects = self.record.effects
        tests = effects.terms if effects else term_tests(self._estimates(None).grid)
        return terms_table(tests).set_index("term")

    def means(self, column: str, by: Within = None, *, level: float | None = None) -> pd.DataFrame:
        """The marginal mean of each level of a category, within each level of any `by`."""
        return means_table(self._estimates(level).means(column, _names(by)))

    def contrasts(
        self, column: str, by: Within = None, *, pairs: bool = True, level: float | None = None
    ) -> pd.DataFrame:
        """The difference of each pair of levels, or without `pairs` of each from their mean."""
        return contrasts_table(self._estimates(level).contrasts(column, _names(by), pairs=pairs))

    def effects(
        self, column: str, by: Within = None, *, pairs: bool = False, level: float | None = None
    ) -> EffectsRecord:
        """The means and contrasts that `bayeswork effects` prints, as a record."""
        return of_categories(self._estimates(level), [(column, _names(by))], pairs=pairs)

    @keeping_warning_filters()
    def predict(self, table: Source, *, level: float | None = None) -> pd.DataFrame:
        """The curve and a new point at each row of a table that has the fit's predictors."""
        rng = np.random.default_rng(self._seed)
        return for_table(self.sampled(), self.selection, table, self._level(level), rng)

    @keeping_warning_filters()
    def invert(
        self,
        y: Values,
        *,
        at: Mapping[str, float | str] | None = None,
        level: float | None = None,
    ) -> pd.DataFrame:
        """The x that gives each measured y, with one row for each solution.

        `at` holds the other predictors at chosen values.
        """
        found = invert(self.sampled(), measured_values(y), self._level(level), self._seed, at)
        return as_table(found)

    def derive(self, definitions: Definitions, *, level: float | None = None) -> pd.DataFrame:
        """Summaries of functions of the parameters, such as "ratio=a/b", with a row for each."""
        derived, draws = parse_derived(definitions), self._draws()
        check_derived(derived, self.record.headline.parameters)
        found = derived_draws(derived, draws).items()
        return frame_of({name: parameter(values, self._level(level)) for name, values in found})

    @keeping_warning_filters()
    def to_arviz(self, model: str | None = None) -> DataTree:
        """A model's draws with the log prior, the log likelihood, the data and their replicates."""
        sampled, left = self.sampled(model), self.left_columns
        jacobian = log_jacobian(sampled.model.design, left, *left) if len(left) == 1 else 0.0
        groups = groups_in(self.draws, model or self.best)
        return tree_of(with_rows(sampled, groups, jacobian, self._seed))

    def to_latex(self) -> str:
        """The headline model's parameters as a LaTeX table."""
        return self._reporter("latex").table(self.record)

    def methods(self) -> str:
        """A paragraph that says how the fit was made, to paste into a paper."""
        return self._reporter("paragraph").methods(self.record, len(self.selection))

    @keeping_warning_filters()
    def with_curve(self, curve: CurveOption) -> FitResult:
        """A saved run with its Python function, which must still give the curve that was fitted."""
        function, fitted = loaded(curve), self.record.curve.formula
        if not (self.record.curve.function and isinstance(function, Function)):
            raise InputError("--curve gives a Python function again, to a run that fitted one.")
        text = curve_of(function, x_name=None, columns=()).text
        if text.partition("(")[2] != str(fitted).partition("(")[2]:
            raise InputError(f"This run fitted {fitted}, and {text} has other arguments.")
        result = replace(self, function=function)
        sampled, saved = result.sampled(), self.points["fitted"].to_numpy()[self.selection.rows - 1]
        design = sampled.model.design
        curves = expected(sampled.model, design, sampled.some_points(400)) * design.trials
        room = curves.std(axis=0) + 1e-6 * np.abs(saved).max()
        if not (np.abs(np.median(curves, axis=0) - saved) <= room).all():
            raise InputError(f"{text} does not give the curve that this run fitted. Fit it again.")
        return result

    def sampled(self, model: str | None = None) -> Sampled:
        """A model with its posterior, made again from the record, the points and the draws."""
        label = self.best if model is None else model
        check_choice("model", label, self.models)
        if label not in self._restored:
            groups = groups_in(self.draws, label)
            self._restored[label] = restored(
                self.record, self.selection, label, groups, self.function
            )
        return self._restored[label]

    @cached_property
    def selection(self) -> Selection:
        """The rows that were fitted."""
        groups = groups_in(self.draws, self.best) if self.record.options.get("covariance") else {}
        return saved_selection(self.record, self.points, groups)

    @property
    def left_columns(self) -> Arrays:
        """The table's columns that the left side is made from."""
        return response_columns(self.selection, self.sampled().model.design.relation.response)[0]

    def _texts(self) -> dict[str, Callable[[], str]]:
        return {"parameters.tex": self.to_latex} if "covariance" in self.tables else {}

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in fields(Result)}

    @cached_property
    def _restored(self) -> dict[str, Sampled]:
        return {}

    @property
    def _seed(self) -> int:
        return int(str(self.record.options["seed"]))

    def _level(self, level: float | None) -> float:
        return self.record.level if level is None else checked_level(level)

    @keeping_warning_filters()
    def _estimates(self, level: float | None) -> MarginalEffects:
        return MarginalEffects(self.sampled(), self._level(level))

    def _draws(self) -> Arrays:
        return arrays_in(groups_in(self.draws, self.best), "posterior")


def _names(by: Within) -> list[str]:
    return [] if by is None else list(by) if isinstance(by, list | tuple) else [str(by)]


class CatalogueResult(Result[CatalogueRecord]):
    """The result of `fit --by`."""

    @property
    def groups(self) -> pd.DataFrame:
        """One row for each group."""
        return self.tables["groups"]

    @property
    def points(self) -> pd.DataFrame:
        return self.tables["points"]

    def predict(self, *arguments: object, **options: object) -> NoReturn:
        raise InputError(WITHOUT_DRAWS)

    invert = derive = to_arviz = means = contrasts = effects = predict
    terms = property(predict)

    @property
    def _topic(self) -> str:
        return "catalogue"
