"""Which means, contrasts and slopes a run gives without being asked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.effects.estimates import MarginalEffects
from bayeswork.analyses.fit.effects.grid import MOST_CELLS, ReferenceGrid
from bayeswork.analyses.fit.effects.terms import term_tests
from bayeswork.analyses.fit.records import Contrast, EffectsRecord, MarginalMean, TermTest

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
        found = _overview(MarginalEffects(sampled, level))
    return found if found.terms else None


def of_categories(
    estimates: MarginalEffects, subjects: Sequence[Subject], *, pairs: bool = False
) -> EffectsRecord:
    """Many levels are compared with their mean, unless the `pairs` are asked for."""
    means, contrasts = list[MarginalMean](), list[Contrast]()
    for column, by in subjects:
        means += estimates.means(column, by)
        are_few = len(estimates.grid.levels[column]) <= MOST_PAIRED
        contrasts += estimates.contrasts(column, by, pairs=pairs or are_few)
    return EffectsRecord(
        typical=estimates.scale.typical,
        ratio=estimates.scale.ratio,
        held=estimates.grid.numbers,
        terms=[],
        means=means,
        contrasts=contrasts,
        slopes=[],
    )


def _overview(estimates: MarginalEffects) -> EffectsRecord:
    """Each predictor's effect, also within the levels of another if they clearly interact."""
    grid = estimates.grid
    tests = term_tests(grid)
    alone = {test.columns[0] for test in tests if len(test.columns) == 1}
    names = [name for name, levels in grid.levels.items() if len(levels) <= MOST_CELLS]
    names += [name for name in grid.numbers if name in alone]
    subjects = [*((name, ()) for name in names), *dict.fromkeys(_interactions(grid, tests))]
    numbers = [subject for subject in subjects if subject[0] not in grid.levels]
    slopes = [slope for column, by in numbers for slope in estimates.slopes(column, by)]
    for test in _plain_terms(grid, tests):
        if not any(own.column in test.columns and own.over != "stretch" for own in slopes):
            slopes = [own for own in slopes if own.column not in test.columns]
            slopes.append(estimates.coefficient(test.name))
    categories = [subject for subject in subjects if subject[0] in grid.levels]
    return replace(of_categories(estimates, categories), terms=tests, slopes=slopes)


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
