"""One residual that serves every family: a row's place in its own predictive distribution."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.models.families import functions
from bayeswork.models.model import Model, per_row
from bayeswork.models.simulation import own_values
from bayeswork.quantiles import quantile

_NO_DIGITS = 1e-14


@dataclass(frozen=True, eq=False)
class Residuals:
    """`z` is standard normal when the model is right, and `unit` is one sd in the predictor."""

    model: Model
    z: Array
    unit: Array
    location: Array
    width: Array
    flagged: Array
    own: Arrays = field(default_factory=dict)  # The parameters of the family.
    # Under a covariance matrix, z holds innovations, and `pull` each miss given all other rows.
    whiten: Callable[[Array], Array] | None = None
    pull: Array | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        points: Array,
        location: Array,
        pull: Array,
        flagged: Array,
        rng: np.random.Generator,
    ) -> Self:
        """From a few of the sampler's points, and each row's median location and pull."""
        design, family, density = model.design, model.family, model.density()
        drawn = own_values(model, density, design, points)
        own = {name: quantile(values.T, 0.5) for name, values in drawn.items()}
        z = pull
        if family.has_width:
            width = own["width"]
        else:
            width = np.sqrt(functions.spread(family, location, own).link_variance)
        if not (family.has_width and design.measured.all()):
            # A count, a limit and a zero each stand for a stretch of places, so one is drawn.
            low, high = functions.places(family, design, location, own, pull)
            z = _of_places(high - rng.random(len(design)) * (high - low), pull)
        whiten = None
        if design.covariance:
            added = np.median(density.parameters(points).get("scatter", 0)) ** 2
            whiten = design.covariance.whitener(flagged, added)
            # Medians by row draw a jagged curve, and whitening would magnify its kinks.
            location = per_row(density, "location", points).mean(axis=0)
            z = whiten(design.y - location)
        unit = width if model.linked else width * family.link.slope(location)
        z = np.clip(np.nan_to_num(z), -1e12, 1e12)
        return cls(model, z, unit, location, width, flagged, own, whiten, pull if whiten else None)

    def __len__(self) -> int:
        return len(self.z)

    @property
    def design(self) -> Design:
        return self.model.design

    @cached_property
    def slopes(self) -> Array:
        """How each row's z changes with each of the relation's parameters, whose scale is lost."""
        predictor = self.model.predictor
        slopes = np.nan_to_num(predictor.jacobian(self.design, predictor.first_fit))
        slopes = self.in_sds(slopes, np.arange(len(self)))
        return slopes / np.maximum(np.abs(slopes).max(axis=0), 1e-300)

    def in_sds(self, columns: Array, rows: Array) -> Array:
        """What these changes of the predictor would do to z. The `rows` hold all unflagged ones."""
        if not self.whiten:
            return columns / np.maximum(self.unit[rows], 1e-300)[:, None]
        whole = np.zeros((len(self), columns.shape[1]))
        whole[rows] = columns
        return self.whiten(whole)[rows]

    @cached_property
    def is_faint(self) -> bool:
        """Whether the misses are so far within the errors that no pattern in them could matter."""
        values, errors = self.model.observed
        sizes = np.abs(self.z if self.whiten else (values - self.location) / errors.mean)
        return self.model.family.has_width and bool(quantile(sizes, 0.75) < 0.4)

    def refitted(self, rows: Array) -> Array:
        """These rows' z after a plain fit to them, since the unflagged ones were chosen to fit."""
        return beyond(self.slopes[rows], self.z[rows])


def beyond(columns: Array, values: Array) -> Array:
    """What least squares on the columns leaves of the values."""
    return values - columns @ np.linalg.lstsq(columns, values)[0]


def _of_places(place: Array, pull: Array) -> Array:
    """A rare count's pull far overstates it, so that serves only where the place has no digits."""
    from scipy.special import ndtri

    far = np.sign(place - 0.5) * np.maximum(np.abs(pull), -ndtri(_NO_DIGITS))
    return np.where(np.abs(place - 0.5) < 0.5 - _NO_DIGITS, ndtri(place), far)
