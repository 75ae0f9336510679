"""Which means, contrasts and slopes a run gives without being asked."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.effects.estimates import MarginalEffects
from bayeswork.analyses.fit.effects.grid import MOST_CELLS, ReferenceGrid
from bayeswork.analyses.fit.effects.terms import term_tests
from bayeswork.analyses.fit.records import Contrast, EffectsRecord, MarginalMean, Slope, TermTest

MOST_PAIRED = 12  # With more levels, each is compared with their mean.
CLEAR = 0.05
_MOST_WITHIN = 60  # Cells of an interaction.

type Subject = tuple[str, Sequence[str]]  # A column, and the categories to give its effect within.


def run_effects(sampled: Sampled, level: float) -> EffectsRecord | None:
    """A curve has none, and the parameters of a line in y's own units need no translation."""
    model = sampled.model
    kind = model.design.relation.kind
    if kind == "curve" or (kind != "formula" and model.predictor.link.name == "identity"):
        return None
    if not model.design.relation.terms.predictors:
        return None
    with np.errstate(all="ignore"):  # A posterior that is not trusted may hold anything.
        found = _overview(MarginalEffects(ReferenceGrid(sampled), level))
    return found if found.terms else None


def _overview(estimates: MarginalEffects) -> EffectsRecord:
    """Each predictor's effect, also within the levels of another if they clearly interact."""
    grid = estimates.grid
    tests = term_tests(grid)
    subjects: list[Subject] = [
        (name, ()) for name in grid.levels if len(grid.levels[name]) <= MOST_CELLS
    ]
    alone = {test.columns[0] for test in tests if len(test.columns) == 1}
    subjects += [(name, ()) for name in grid.numbers if name in alone]
    subjects += dict.fromkeys(_interactions(grid, tests))
    means: list[MarginalMean] = []
    contrasts: list[Contrast] = []
    slopes: list[Slope] = []
    for column, by in subjects:
        if column in grid.levels:
            means += estimates.means(column, by)
            pairs = len(grid.levels[column]) <= MOST_PAIRED
            contrasts += estimates.contrasts(column, by, pairs=pairs)
        else:
            slopes += estimates.slopes(column, by)
    for test in _plain_terms(grid, tests):
        if not any(own.column in test.columns and own.over != "stretch" for own in slopes):
            slopes = [own for own in slopes if own.column not in test.columns]
            slopes.append(estimates.coefficient(test.name))
    return _effects(estimates, tests, means, contrasts, slopes)


def of_category(
    estimates: MarginalEffects, column: str, by: Sequence[str], *, pairs: bool
) -> EffectsRecord:
    """Many levels are compared with their mean, unless the `pairs` are asked for."""
    means = estimates.means(column, by)
    pairs = pairs or len(estimates.grid.levels[column]) <= MOST_PAIRED
    return _effects(estimates, [], means, estimates.contrasts(column, by, pairs=pairs), [])


def _effects(
    estimates: MarginalEffects,
    terms: list[TermTest],
    means: list[MarginalMean],
    contrasts: list[Contrast],
    slopes: list[Slope],
) -> EffectsRecord:
    return EffectsRecord(
        typical=estimates.scale.typical,
        ratio=estimates.scale.ratio,
        held=estimates.grid.numbers,
        terms=terms,
        means=means,
        contrasts=contrasts,
        slopes=slopes,
    )


def _interactions(grid: ReferenceGrid, tests: Sequence[TermTest]) -> Iterator[Subject]:
    """A number is given within a category, and a category within one that has more levels."""
    for test in tests:
        if test.is_interaction and len(test.columns) == 2 and test.p < CLEAR:
            sizes = {name: len(grid.levels.get(name, [""])) for name in test.columns}
            column, by = sorted(sizes, key=sizes.__getitem__)
            if by in grid.levels and sizes[column] * sizes[by] <= _MOST_WITHIN:
                yield column, (by,)


def _plain_terms(grid: ReferenceGrid, tests: Sequence[TermTest]) -> Iterator[TermTest]:
    """Those that are one coefficient times arithmetic on numbers that no other term uses."""
    for test in tests:
        others = {name for other in tests if other is not test for name in other.columns}
        own = set(test.columns)
        if test.name in grid.predictor.names and own <= grid.numbers.keys() - others:
            yield test
