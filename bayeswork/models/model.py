"""A regression's parts together with one table: its density, its starts and its draws."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Scales
from bayeswork.formulas import Prior
from bayeswork.models.additions import ADDITIONS, Addition, Scatter
from bayeswork.models.additions.addition import joined
from bayeswork.models.families import FAMILIES, Family, Observed
from bayeswork.models.graph import Slot
from bayeswork.models.outliers import OUTLIER_TERMS, OutlierTerm
from bayeswork.models.parts import Misses, Parameter, Part
from bayeswork.models.predictors import Predictor
from bayeswork.models.regression import Structure
from bayeswork.records import Option
from bayeswork.runtime import Density, compiled, preload

_BARRED = -1e3  # Added to the log likelihood of a row that may not be a good point.


@dataclass(frozen=True, eq=False)
class Model:
    """`given` holds the user's priors. `rivalry` names what it has beyond what was asked for.

    A rival could reach any row, so those that are plainly outliers are set `aside`, by number.
    """

    design: Design
    predictor: Predictor
    family: Family
    outliers: OutlierTerm
    additions: tuple[Addition, ...]
    given: Mapping[str, Prior]
    rivalry: tuple[str, ...] = ()
    aside: tuple[int, ...] = ()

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

    def adding(self, part: Addition | Family) -> Model:
        """A rival with this addition in place of those that it covers, or with this family."""
        if isinstance(part, Family):
            # A count has no width, and a scatter of the log is another thing than one of y.
            additions: tuple[Addition, ...] = ()
            if part.has_width:
                asked = (own for own in self.additions if own.name not in self.rivalry)
                additions = reduce(joined, asked, (Scatter(),) * (not self.design.has_error_bars))
            return replace(self, family=part, additions=additions, rivalry=(part.name,))
        rivalry = [name for name in self.rivalry if name not in (part.name, *part.covers)]
        return replace(self, additions=joined(self.additions, part), rivalry=(*rivalry, part.name))

    @property
    def settings(self) -> dict[str, dict[str, Option]]:
        """With the label, all that `as_rival` needs to make this model again."""
        own = {part.name: asdict(part) for part in self.additions if part.name in self.rivalry}
        return own | ({"aside": {"rows": list(self.aside)}} if self.aside else {})

    def as_rival(self, label: str, settings: Mapping[str, Mapping[str, Any]]) -> Model:
        """The model with this label, from any model of the same table that is no rival."""
        term, *names = label.split("+")
        parts = [FAMILIES.get(name) or ADDITIONS[name](**settings.get(name, {})) for name in names]
        aside = tuple(settings.get("aside", {}).get("rows", ()))
        return reduce(Model.adding, parts, replace(self, outliers=OUTLIER_TERMS[term], aside=aside))

    def findings(self, medians: Mapping[str, float]) -> dict[str, str]:
        """What the table turned out to need, in a sentence for each such part."""
        return {p.name: p.finding(self, medians) for p in self.parts if p.name in self.rivalry}

    def is_aside(self, rows: Design) -> Array:
        return np.isin(rows.rows, () if rows.is_new else self.aside)

    @cached_property
    def open_rows(self) -> Design:
        """Those that are not set aside."""
        return self.design[~self.is_aside(self.design)] if self.aside else self.design

    def has(self, kind: type[Addition]) -> bool:
        return any(isinstance(addition, kind) for addition in self.additions)

    def stated_priors(self) -> dict[str, str]:
        own = {p.name: p.wording or p.prior.rounded() for p in self.parameters}
        stated = self.predictor.stated_priors() | own | self.outliers.stated_priors()
        named = {*self.predictor.names, *own}
        return stated | {n: f"{prior}, as given" for n, prior in self.given.items() if n in named}

    def density(self, rows: Design | None = None) -> Density:
        """The posterior density given these rows, with the priors that the whole table sets."""
        rows = self.design if rows is None else rows
        data = {"margin": np.array(self._margin)} | self.predictor.data(rows) | self._slots[1]
        if self.structure.bars_rows:
            data["barred"] = np.where(self.is_aside(rows), _BARRED, 0)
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
            self.outliers.gives_odds and self.has(Scatter) and self._clumped,
            self.outliers.gives_odds and bool(self.rivalry),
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

    @property
    def _clumped(self) -> bool:
        """Whether a few values of y are all but the same, as a stuck sensor's are."""
        values, count = np.sort(self.observed.values), max(4, len(self.design) // 20)
        typical = np.median(self.misses(self.design, self.predictor.first_fit[None]))
        spans = values[count - 1 :] - values[: len(values) - count + 1]
        return bool(
            self.scales.error < 0.3 * typical and spans.min(initial=np.inf) < 0.01 * typical
        )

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


def prepare(models: Iterable[Model]) -> None:
    """Load what these models need before workers are forked, and not once in each."""
    for model in models:
        preload("regression", model.structure)


def blocks(density: Density, name: str, points: Array) -> Iterator[Array]:
    """One of the graph's results by row, as (point, row), a few points at a time."""
    return density.per_row(f"row.{name}", points)


def per_row(density: Density, name: str, points: Array) -> Array:
    return np.concatenate(list(blocks(density, name, points)))
