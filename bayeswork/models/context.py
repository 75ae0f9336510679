"""What the parts of a model may know of it: the table, the relation and the specification."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.gauss_newton import LeastSquares, gauss_newton
from bayeswork.design import Design, Errors, Scales
from bayeswork.design.covariance import Basis
from bayeswork.formulas import Prior, parse_priors
from bayeswork.models.links import Link
from bayeswork.models.predictors import Predictor
from bayeswork.models.specification import Specification


class Observed(NamedTuple):
    """Each row's own estimate of the predictor, with its error."""

    values: Array
    errors: Errors


class Scale(Protocol):
    """The scale on which a family sees y."""

    link: ClassVar[Link]
    has_width: ClassVar[bool]

    def observed(self, rows: Design) -> Observed: ...


@dataclass(frozen=True, eq=False)
class Context(ABC):
    design: Design
    predictor: Predictor
    specification: Specification

    @property
    @abstractmethod
    def family(self) -> Scale: ...

    @cached_property
    def given(self) -> dict[str, Prior]:
        """The user's priors."""
        return parse_priors(self.specification.priors)

    @property
    def has_outliers(self) -> bool:
        return self.specification.outliers != "blind"

    @cached_property
    def fits_scatter(self) -> bool:
        own, relation = self.specification, self.design.relation
        is_asked = own.scatter or own.spread or own.unequal or own.correlated or own.batches
        is_needed = relation.terms.serial or relation.noise_formulas
        return self.family.has_width and bool(
            is_asked or is_needed or not self.design.has_error_bars
        )

    @property
    def linked(self) -> bool:
        """False where the predictor is the expected value itself, and not its log or logit."""
        return self.predictor.link.name == self.family.link.name

    @cached_property
    def observed(self) -> Observed:
        return self.family.observed(self.design)

    @cached_property
    def scales(self) -> Scales:
        """Of y, on the family's scale."""
        return Scales.of(self.observed.values, self.observed.errors.mean)

    @cached_property
    def effect_size(self) -> float:
        """A large effect on the predictor: the spread of y, or 1 in a count's log or logit."""
        if not self.linked:
            return Scales.of(self.design.y / self.design.trials).spread
        return self.scales.spread if self.family.has_width else 1.0

    @property
    def least_scatter(self) -> float:
        """Any smaller one is lost beside the rows' own errors."""
        return 1.5 * self.scales.error / len(self.design) ** 0.25

    def is_known_outlier(self, rows: Design) -> Array:
        return np.isin(rows.rows, () if rows.is_new else self.specification.known_outliers)

    @cached_property
    def open_rows(self) -> Design:
        """Those that may be good points."""
        known = self.is_known_outlier(self.design)
        return self.design[~known] if known.any() else self.design

    def location(self, rows: Design, coordinates: Array) -> Array:
        """The predictor alone on the family's scale, for each row of `coordinates`."""
        with np.errstate(all="ignore"):
            values = self.predictor.at(rows, coordinates)
            return values if self.linked else self.family.link.forward(values, self.margin)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        """The slopes of that at one curve, as (row, coordinate)."""
        slopes = self.predictor.jacobian(rows, coordinates)
        if self.linked:
            return slopes
        values = self.predictor.at(rows, coordinates[None])[0]
        return slopes * self.family.link.forward_slope(values, self.margin)[:, None]

    def least_squares(self, rows: Design, y: Array, basis: Basis, start: Array) -> LeastSquares:
        """Of these values, under a covariance matrix."""
        turn, variances, _ = basis
        jacobian = partial(self.jacobian, rows)
        return gauss_newton(
            lambda at: self.location(rows, at[None])[0], jacobian, variances, y, start, turn
        )

    def misses(self, rows: Design, coordinates: Array) -> Array:
        gaps = self.family.observed(rows).values - self.location(rows, coordinates)
        return np.nan_to_num(np.abs(gaps), nan=np.inf)

    @cached_property
    def first_misses(self) -> Array:
        """How far the first, robust fit misses each row."""
        return self.misses(self.design, self.predictor.first_fit[None])[0]

    @cached_property
    def first_pulls(self) -> Array:
        """The same, in typical misses."""
        return self.first_misses / max(np.median(self.first_misses), self.scales.error)

    @cached_property
    def margin(self) -> float:
        """So far below every value that it changes no fit that stays in the family's range."""
        return 1e-2 * float(self.family.link.slope(self.observed.values).min())
