"""A specification together with one table: its parts, its density and its starts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.design.relation import fitted_relation
from bayeswork.formulas import Factor, SmoothTerm
from bayeswork.models.context import Context
from bayeswork.models.covariance_of_y import CovarianceOfY
from bayeswork.models.families import FAMILIES, Family, Measuring, NoiseTerm, zeros
from bayeswork.models.graph import Slot
from bayeswork.models.noise import BarsFollowY, Batches, Correlated, MeasuredX, Scatter, Spread
from bayeswork.models.noise.formula import NoiseFormula, Unequal
from bayeswork.models.outliers import OUTLIER_TERMS, OutlierTerm
from bayeswork.models.parts import Misses, Parameter, Part
from bayeswork.models.regression import Structure
from bayeswork.models.series import Series
from bayeswork.models.specification import Change
from bayeswork.models.terms import Effects, Pooled, Serial
from bayeswork.models.terms.formula import Sizes, effects_of_y
from bayeswork.runtime import Density, compiled, preload

_BARRED = -1e3  # Added to the log likelihood of a row that may not be a good point.
_KNOTS_BESIDE_A_CURVE = 11  # A curve has no gradient, so it can sample few more dimensions.
_FINDINGS = {
    "slopes": "An effect differs from group to group, and the intervals allow for that.",
    "zeros": "There are more zeros than the counts explain, so the fit gives extra zeros a chance "
    "of their own. The coefficients are those of the other counts.",
    "truncated": "There are no zeros where many are due, so the fit takes the counts as truncated.",
}


class Model(Context):
    @property
    def label(self) -> str:
        return self.specification.label

    @property
    def changes(self) -> tuple[str, ...]:
        return self.specification.changes

    def with_change(self, change: Change) -> Self:
        design = self.design
        if change.field == "formulas":
            relation = design.relation.with_formulas(change.value)
            design = replace(design, relation=fitted_relation(relation, design.variables))
        return replace(self, design=design, specification=self.specification.with_change(change))

    def respecified(self, **fields: Any) -> Self:
        return replace(self, specification=replace(self.specification, **fields))

    @cached_property
    def family(self) -> Family:
        own = self.specification
        return replace(FAMILIES[own.family], truncated=own.truncated).fitted_to(self.design)

    @property
    def coefficients(self) -> tuple[str, ...]:
        """The names of all that describe the curve."""
        return self.family.coefficients(self.predictor.names)

    @property
    def has_plain_curve(self) -> bool:
        """Whether the curve follows from the location alone."""
        family = self.family
        return not (family.has_levels or family.truncated or self.design.relation.has_zeros)

    @cached_property
    def outliers(self) -> OutlierTerm:
        guarded = self.has_outliers and self.fits_scatter and self._has_tight_cluster
        term = OUTLIER_TERMS[self.specification.outliers]
        return term(self.family, guarded and not self.design.covariance)

    @cached_property
    def series(self) -> Series | None:
        """The order in which rows share their noise, if they do."""
        own, groupings = self.specification, self.design.groupings
        if typed := self.design.relation.terms.serial:
            return Series(typed.along, typed.by)
        if own.correlated:
            return Series(own.correlated, groupings[-1].columns if groupings else ())
        return Series(None) if own.batches else None

    @cached_property
    def effects(self) -> tuple[Effects, ...]:
        """Those of the predictor of y."""
        relation, bend = self.design.relation, self.specification.bend
        terms, effect = relation.terms, self.effect_size
        if bend:
            along = Factor.column(bend)
            knots = _KNOTS_BESIDE_A_CURVE if relation.curve else None
            smooth = SmoothTerm(f"s({along.name})", along, knots=knots)
            terms = replace(terms, smooths=(*terms.smooths, smooth))
        miss = effect
        if self.family.has_width and self.linked and terms.smooths:
            miss = max(float(np.quantile(self.first_misses, 0.75)), self.scales.error)
        found = effects_of_y(self, terms, Sizes(effect, miss))
        if self.series and not self.family.has_width:
            return (*found, Serial.of(self, self.series))
        return found

    @property
    def pooled(self) -> list[Pooled]:
        return [term for term in self.effects if isinstance(term, Pooled)]

    @cached_property
    def noise_formulas(self) -> tuple[NoiseFormula | Spread, ...]:
        own, typed = self.specification, self.design.relation.noise_formulas
        found = tuple(NoiseFormula.of(self, each.response.name, each.terms) for each in typed)
        if own.spread:
            return (Spread(own.spread), *found)
        return (Unequal.between(self, own.unequal), *found) if own.unequal else found

    @cached_property
    def noise_terms(self) -> tuple[NoiseTerm, ...]:
        """In the order in which they act."""
        terms = [MeasuredX.of(self)] if self.design.x_errors else []
        if self.specification.bars is not None:
            terms.append(BarsFollowY(self.specification.bars))
        if self.fits_scatter:
            terms.append(Scatter())
        if self.series and self.family.has_width:
            terms.append((Batches if self.series.along is None else Correlated)(self.series))
        return tuple(terms)

    @cached_property
    def effects_by_owner(self) -> dict[str, tuple[Effects, ...]]:
        """Each predictor's, in the order of the graph's z. The owner of y's has no name."""
        found = {each.form.owner: each.effects for each in self._formulas} | {"": self.effects}
        return {owner: effects for owner, effects in found.items() if effects}

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        noise = (*self.noise_terms, *self.noise_formulas)
        in_noise = (term for formula in self._formulas for term in formula.effects)
        return (self.family, *self.effects, *noise, *in_noise, self.outliers)

    @cached_property
    def parameters(self) -> list[Parameter]:
        """All but the coefficients."""
        replaced = [formula.parameter for formula in self._formulas if not formula.has_base]
        own = (parameter for part in self.parts for parameter in part.parameters(self))
        return [parameter for parameter in own if parameter.name not in replaced]

    @property
    def supports(self) -> dict[str, tuple[float, float]]:
        """The names that a user's prior may have, each with the range that it must keep to."""
        found = self.predictor.supports | {own.name: own.support for own in self.parameters}
        for formula in self._formulas:
            intercept = [f"{formula.form.owner}intercept"] if formula.has_base else []
            found |= dict.fromkeys([*intercept, *formula.coefficients.names], (-inf, inf))
        return found

    def findings(self, medians: Mapping[str, float]) -> dict[str, str]:
        """What the table turned out to need, in a sentence for each such part."""
        found = {p.name: p.finding(self, medians) for p in self.parts if p.name in self.changes}
        return {name: _FINDINGS[name] for name in self.changes if name in _FINDINGS} | found

    def stated_priors(self) -> dict[str, str]:
        own = {p.name: p.wording or p.prior.rounded() for p in self.parameters}
        for formula in self._formulas:
            own |= formula.coefficients.stated_priors()
        stated = self.predictor.stated_priors() | own | self.outliers.stated_priors()
        named = {*self.predictor.names, *own, *(n for n in self.supports if "~" in n)}
        return stated | {n: f"{prior}, as given" for n, prior in self.given.items() if n in named}

    def density(self, rows: Design | None = None) -> Density:
        """The posterior density given these rows, with the priors that the whole table sets.

        A covariance matrix holds only among all of the table's rows. Others count as independent.
        """
        rows = self.design if rows is None else rows
        data = {"margin": np.array(self.margin), "nudge": np.zeros(())}
        data |= self.predictor.data(rows) | self._slots[1]
        if self.structure.takes_known_outliers:
            data["barred"] = np.where(self.is_known_outlier(rows), _BARRED, 0)
        if self.design.relation.has_zeros:
            data |= zeros.data(self.family, rows)
        for part in self.parts:
            data |= part.data(self, rows)
        if rows is not self.design:
            structure = replace(self.structure, covariance=None)
            return Density(compiled("regression", structure), as_data(data))
        return Density(compiled("regression", self.structure), as_data(data | self.covariance_data))

    @cached_property
    def covariance_data(self) -> Arrays:
        part, covariance = self.structure.covariance, self.design.covariance
        return part.data(self, covariance) if part and covariance else {}

    @cached_property
    def light_density(self) -> Density:
        """The variables are the same for any fitted rows, and on few rows they cost less."""
        return self.density(self.design[np.arange(2)])

    @cached_property
    def structure(self) -> Structure:
        errors = self.observed.errors
        same = not (self.family.has_width and (self.design.has_error_bars or np.ptp(errors.mean)))
        kind = "same" if same else "unequal" if errors.unequal else "each"
        return Structure(
            # Shared noise makes a funnel, which needs a sampler that follows the gradient.
            self.predictor.form.with_gradient() if self.series else self.predictor.form,
            self.effects,
            None if self.linked else self.family.link,
            self.family,
            Measuring(kind, self.design.has_limits, self.noise_terms),
            self.noise_formulas,
            self.outliers,
            self.has_outliers and bool(self.changes),
            self._slots[0],
            CovarianceOfY.of(self) if self.design.covariance else None,
        )

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Arrays:
        """Values of the free variables, spread over every place where a mode may be."""
        coordinates = self.predictor.starts(rows, rng, count)
        misses = Misses(self.misses(rows, coordinates), self.family.observed(rows).values, rng)
        return self.noise_starts(misses, self.predictor.free_values(coordinates))

    def noise_starts(self, misses: Misses, values: Arrays) -> Arrays:
        """These values, with those of all other parts."""
        for part in self.parts:
            values = values | part.starts(self, misses, values)
        return values

    def reported(self, values: Arrays) -> Arrays:
        """The parameters that users know, from the graph's variables."""
        found, formulas = self.predictor.reported(values), {f.parameter: f for f in self._formulas}
        for own in self.parameters:
            formula = formulas.pop(own.name, None)
            found |= (
                formula.reported(values) if formula else {own.name: values[own.key or own.name]}
            )
        for formula in formulas.values():
            found |= formula.reported(values)
        return {name: found[name] for name in self.coefficients} | found

    @property
    def _formulas(self) -> list[NoiseFormula]:
        return [formula for formula in self.noise_formulas if isinstance(formula, NoiseFormula)]

    @property
    def _has_tight_cluster(self) -> bool:
        """Whether a few values of y are all but the same, as a stuck sensor's are."""
        own = ~self.design.is_zero
        values, count = np.sort(self.observed.values[own]), max(4, len(self.design) // 20)
        typical = np.median(self.first_misses[own])
        spans = values[count - 1 :] - values[: max(len(values) - count + 1, 0)]
        return bool(
            self.scales.error < 0.3 * typical and spans.min(initial=np.inf) < 0.01 * typical
        )

    @cached_property
    def _slots(self) -> tuple[tuple[Slot, ...], Arrays]:
        owners = [self.predictor, *(formula.coefficients for formula in self._formulas)]
        filled = [Slot.of(name, prior) for own in owners for name, prior in own.priors.items()]  # type: ignore[attr-defined]
        for own in self.parameters:
            if own.name in self.given:
                filled.append(Slot.of(own.key or own.name, self.given[own.name]))
            else:
                filled.append(Slot.of(own.helper or own.key or own.name, own.prior, own.floor))
        numbers = {name: value for _, data in filled for name, value in data.items()}
        return tuple(slot for slot, _ in filled), numbers


def as_data(values: Arrays) -> Arrays:
    """Under the names that a density knows them by."""
    return {f"data.{name}": own for name, own in values.items()}


def prepare(models: Iterable[Model]) -> None:
    """Load what these models need before workers are forked, and not once in each."""
    for model in models:
        preload("regression", model.structure)
        _ = model.covariance_data


def blocks(density: Density, name: str, points: Array) -> Iterator[Array]:
    """One of the graph's results by row, as (point, row), a few points at a time."""
    return density.per_row(f"row.{name}", points)


def per_row(density: Density, name: str, points: Array) -> Array:
    return np.concatenate(list(blocks(density, name, points)))
