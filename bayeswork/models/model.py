"""A regression's parts together with one table: its density, its starts and its draws."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Scales
from bayeswork.formulas import Prior
from bayeswork.models.additions import Addition
from bayeswork.models.families import Family, Observed
from bayeswork.models.graph import Slot
from bayeswork.models.outliers import OutlierTerm
from bayeswork.models.parts import Misses, Parameter, Part
from bayeswork.models.predictors import Predictor
from bayeswork.models.regression import Structure
from bayeswork.runtime import Density, compiled


@dataclass(frozen=True, eq=False)
class Model:
    """`given` holds the user's priors. `rivalry` names what it has beyond what was asked for."""

    design: Design
    predictor: Predictor
    family: Family
    outliers: OutlierTerm
    additions: tuple[Addition, ...]
    given: Mapping[str, Prior]
    rivalry: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return "+".join([self.outliers.name, *self.rivalry])

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self.family, *self.additions, self.outliers)

    @cached_property
    def parameters(self) -> list[Parameter]:
        """All but the predictor's."""
        return [parameter for part in self.parts for parameter in part.parameters(self)]

    @cached_property
    def observed(self) -> Observed:
        return self.family.observed(self.design)

    @cached_property
    def scales(self) -> Scales:
        """Of y, on the family's scale."""
        return Scales.of(self.observed.values, self.observed.errors.mean)

    def adding(self, addition: Addition) -> Model:
        """A rival with this addition, in place of those that it covers."""
        kept = [own for own in self.additions if own.name not in (addition.name, *addition.covers)]
        additions = tuple(sorted([*kept, addition], key=lambda each: each.stage))
        rivalry = [name for name in self.rivalry if name not in addition.covers]
        return replace(self, additions=additions, rivalry=(*rivalry, addition.name))

    def stated_priors(self) -> dict[str, str]:
        own = {p.name: p.wording or p.prior.rounded() for p in self.parameters}
        stated = self.predictor.stated_priors() | own | self.outliers.stated_priors()
        named = {*self.predictor.names, *own}
        return stated | {n: f"{prior}, as given" for n, prior in self.given.items() if n in named}

    def density(self, rows: Design | None = None) -> Density:
        """The posterior density given these rows, with the priors that the whole table sets."""
        rows = self.design if rows is None else rows
        data = {"margin": np.array(self._margin)} | self.predictor.data(rows) | self._slots[1]
        for part in self.parts:
            data |= part.data(self, rows)
        named = {f"data.{name}": values for name, values in data.items()}
        return Density(compiled("regression", self.structure), named)

    @cached_property
    def structure(self) -> Structure:
        errors = self.observed.errors
        same = not (self.family.has_width and (self.design.has_error_bars or np.ptp(errors.mean)))
        return Structure(
            self.predictor.form,
            self.linked,
            self.family,
            self.additions,
            self.outliers,
            "same" if same else "unequal" if errors.unequal else "each",
            not self.design.measured.all(),
            self._slots[0],
        )

    def location(self, rows: Design, coordinates: Array) -> Array:
        """The predictor alone on the family's scale, for each row of `coordinates`."""
        with np.errstate(all="ignore"):
            values = self.predictor.at(rows, coordinates)
            return values if self.linked else self.family.link.forward(values, self._margin)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        """The slopes of that at one curve, as (row, coordinate)."""
        slopes = self.predictor.jacobian(rows, coordinates)
        if self.linked:
            return slopes
        values = self.predictor.at(rows, coordinates[None])[0]
        return slopes * self.family.link.forward_slope(values, self._margin)[:, None]

    def misses(self, rows: Design, coordinates: Array) -> Array:
        gaps = self.family.observed(rows).values - self.location(rows, coordinates)
        return np.nan_to_num(np.abs(gaps), nan=np.inf)

    @cached_property
    def first_pulls(self) -> Array:
        """Each row's miss from the first, robust fit, in typical misses."""
        misses = self.misses(self.design, self.predictor.first_fit[None])[0]
        return misses / max(np.median(misses), self.scales.error)

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Arrays:
        """Values of the free variables, spread over every place where a mode may be."""
        coordinates = self.predictor.starts(rows, rng, count)
        misses = Misses(self.misses(rows, coordinates), self.family.observed(rows).values, rng)
        values = self.predictor.free_values(coordinates)
        for part in self.parts:
            values |= part.starts(self, misses, values)
        return values

    def reported(self, values: Arrays) -> Arrays:
        """The parameters that users know, from the graph's variables."""
        own = {p.name: values[p.key or p.name] for p in self.parameters}
        return self.predictor.reported(values) | own

    def expected(self, rows: Design, points: Array) -> Array:
        """The curve at each row, for each of the sampler's points."""
        return self.family.link.inverse(per_row(self.density(rows), "location", points))

    def simulate(self, rows: Design, points: Array, rng: np.random.Generator) -> Array:
        """A good point's y at each row, for each of the sampler's points."""
        density = self.density(rows)
        values = density.parameters(points)
        draws = {name: own[:, None] for name, own in (values | self.reported(values)).items()}
        location = per_row(density, "location", points)
        if self.family.has_width:
            noise = self.outliers.good_noise(rng, draws, location.shape)
            location = location + noise * per_row(density, "width", points)
        for addition in self.additions:
            location = location + addition.shared_noise(self, rows, draws, rng)
        return self.family.simulate(rng, location, rows, draws)

    @property
    def linked(self) -> bool:
        return self.predictor.link.name == self.family.link.name

    @cached_property
    def _margin(self) -> float:
        """So far below every value that it changes no fit that stays in the family's range."""
        least = self.family.link.slope(self.observed.values).min()
        return 1e-2 * float(least)

    @cached_property
    def _slots(self) -> tuple[tuple[Slot, ...], Arrays]:
        filled = [Slot.of(name, prior) for name, prior in self.predictor.priors.items()]
        for own in self.parameters:
            if own.name in self.given:
                filled.append(Slot.of(own.key or own.name, self.given[own.name]))
            else:
                filled.append(Slot.of(own.helper or own.key or own.name, own.prior, own.faintest))
        numbers = {name: value for _, data in filled for name, value in data.items()}
        return tuple(slot for slot, _ in filled), numbers


def blocks(density: Density, name: str, points: Array) -> Iterator[Array]:
    """One of the graph's results by row, as (point, row), a few points at a time."""
    return density.per_row(f"row.{name}", points)


def per_row(density: Density, name: str, points: Array) -> Array:
    return np.concatenate(list(blocks(density, name, points)))
