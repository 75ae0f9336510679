"""Marginal means, contrasts and slopes, as summaries of the grid's draws."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayeswork.analyses.fit.after.intervals import each_stated
from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.effects.grid import ReferenceGrid
from bayeswork.analyses.fit.effects.scale import ResponseScale
from bayeswork.analyses.fit.records import Contrast, MarginalMean, Slope
from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.formulas.trees import is_condition
from bayeswork.models.links import LOG
from bayeswork.wording import quoted

MOST_PAIRS = 200_000
_DRAWS = 4000


class MarginalEffects:
    """Each is given within every combination of the levels of the categories `by`."""

    def __init__(self, sampled: Sampled, level: float) -> None:
        self.grid, self.level = ReferenceGrid(sampled.model, sampled.some_points(_DRAWS)), level
        self.scale = ResponseScale.of(self.grid)

    def means(self, column: str, by: Sequence[str] = ()) -> list[MarginalMean]:
        cells, draws = self.grid.means([*by, column])
        linked = each_stated(draws - self.scale.origin, self.level)
        response = self.scale.response(draws)
        responses = linked if response is draws else each_stated(response, self.level)
        return [
            MarginalMean(
                column=column,
                level=cell[-1],
                within=dict(zip(by, cell, strict=False)),
                mean=mean,
                response=own,
            )
            for cell, mean, own in zip(cells, linked, responses, strict=True)
        ]

    def contrasts(self, column: str, by: Sequence[str] = (), *, pairs: bool) -> list[Contrast]:
        """Between all `pairs` of levels, or else between each level and the mean of them all."""
        cells, draws = self.grid.means([*by, column])
        levels, found = self.grid.levels[column], []
        if pairs and len(cells) * (len(levels) - 1) / 2 > MOST_PAIRS:
            raise InputError(
                f"The levels of {quoted(column)} make more than {MOST_PAIRS:,} pairs. Compare "
                "each with the mean instead."
            )
        for start in range(0, len(cells), len(levels)):
            within = dict(zip(by, cells[start], strict=False))
            own = draws[:, start : start + len(levels)]
            for first, seconds, differences in _differences(own, levels, pairs=pairs):
                found += [
                    Contrast(column=column, first=first, second=second, within=within, **change)
                    for second, change in zip(seconds, self._changes(differences), strict=True)
                ]
        return found

    def slopes(self, column: str, by: Sequence[str] = ()) -> list[Slope]:
        """For a step or a doubling if that is the same everywhere, or else over two stretches."""
        places = _places(self.grid.design.variables.numbers[column])
        means = [self.grid.means(by, {column: place}) for place in places]
        rises = np.diff([each.draws for each in means], axis=0)
        withins = [dict(zip(by, cell, strict=True)) for cell in means[0].cells]

        def slopes(rise: Array, **kind: Any) -> list[Slope]:
            changes = zip(withins, self._changes(rise), strict=True)
            return [Slope(column=column, within=within, **kind, **own) for within, own in changes]

        if (rate := _constant_rate(rises, places)) is not None:
            step = self._step(column)
            return slopes(rate * step, over="step", step=step)
        if places[0] > 0 and (rate := _constant_rate(rises, np.log2(places))) is not None:
            return slopes(rate, over="doubling")
        lower = slopes(rises[0], over="stretch", span=places[:2].tolist())
        return lower + slopes(rises[1], over="stretch", span=places[1:].tolist())

    def coefficient(self, name: str) -> Slope:
        """For a term such as `sqrt(x)` or `I(a/b)`, the change for a unit of the term itself."""
        (change,) = self._changes(self.grid.parameters[name][:, None])
        factors = self.grid.design.relation.terms.predictors
        if any(factor.name == name and is_condition(factor.tree) for factor in factors):
            return Slope(column=name, over="condition", **change)
        return Slope(column=name, over="step", step=1, **change)

    def _changes(self, differences: Array) -> list[dict[str, Any]]:
        """The fields of a `Difference`, for each column of (draw, column) values."""
        scale, blank = self.scale, [None] * differences.shape[1]
        ratios, hazards = (
            blank if factor is None else each_stated(LOG.inverse(factor * differences), self.level)
            for factor in (scale.per_unit if scale.ratio else None, scale.hazard)
        )
        changes = zip(each_stated(differences, self.level), ratios, hazards, strict=True)
        return [{"difference": d, "ratio": r, "hazard_ratio": h} for d, r, h in changes]

    def _step(self, column: str) -> float:
        """A ratio for a step far from the column's spread would be all but 1, or vast."""
        sd = self.grid.design.variables.numbers[column].std()
        is_usual = not self.scale.ratio or 0.3 <= sd <= 30
        return 1.0 if is_usual else 10.0 ** np.floor(np.log10(sd)).item()


def _differences(
    draws: Array, levels: list[str], *, pairs: bool
) -> Iterator[tuple[str | None, list[str], Array]]:
    """One first level at a time, since the draws of all pairs might not fit in memory."""
    if not pairs:
        yield None, levels, draws - draws.mean(axis=1, keepdims=True)
        return
    for index, first in enumerate(levels[:-1]):
        yield first, levels[index + 1 :], draws[:, index + 1 :] - draws[:, [index]]


def _places(values: Array) -> Array:
    """A low, a middle and a high value."""
    for own in (values, np.unique(values)):
        places = np.quantile(own, [0.05, 0.5, 0.95], method="nearest")
        if np.diff(places).all():
            digits = 1 - int(np.floor(np.log10(np.diff(places).min())))
            tidy = places.round(digits)  # For the reader, unless that leaves the data's range.
            return np.where((values.min() <= tidy) & (tidy <= values.max()), tidy, places)
    return np.linspace(values.min(), values.max(), 3)


def _constant_rate(rises: Array, places: Array) -> Array | None:
    first, second = rises / np.diff(places)[:, None, None]
    return first if np.abs(first - second).max() <= 1e-6 * np.abs(first).max() else None
