"""A type II test of each term, from the draws of its coefficients."""

from collections.abc import Iterator

import numpy as np

from bayeswork.analyses.fit.effects.grid import ReferenceGrid
from bayeswork.analyses.fit.records import TermTest
from bayeswork.arrays import Array
from bayeswork.design.matrix import column_name, factors_of
from bayeswork.formulas import Factor, SmoothTerm, Term

_COUNTED = 0.02  # A smaller share of the draws is too noisy to count, so the tail is extrapolated.
_SMOOTH_ROWS = 2000


def term_tests(grid: ReferenceGrid) -> list[TermTest]:
    return [*_fixed_tests(grid), *_smooth_tests(grid)]


def _fixed_tests(grid: ReferenceGrid) -> Iterator[TermTest]:
    """A term is tested without those that contain it, by taking out what they explain of it."""
    draws = _draws_by_term(grid)
    for term, own in draws.items():
        higher = [values for other, values in draws.items() if set(term) < set(other)]
        if higher and np.isfinite(given := np.hstack(higher)).all():
            given = given / _sds(given)
            own = (
                own - given @ np.linalg.lstsq(given - given.mean(axis=0), own - own.mean(axis=0))[0]
            )
        yield TermTest(
            name=column_name(term),
            columns=list(dict.fromkeys(name for factor in term for name in factor.columns)),
            is_interaction=len(term) > 1,
            df=own.shape[1],
            p=tail_probability(own),
        )


def _draws_by_term(grid: ReferenceGrid) -> dict[Term, Array]:
    """As (draw, coefficient). All are zero if the term has no effect."""
    matrix, variables = grid.predictor.matrix, grid.design.variables
    terms = [term for term in grid.design.relation.terms.fixed if term]
    draws = grid.coordinates @ grid.predictor.to_parameters().T
    if grid.design.relation.kind != "formula":
        return {terms[0]: draws[:, 1:]} if draws.shape[1] > 1 else {}
    whole: dict[Factor, Factor] = {part: f for term in terms for f in term for part in f.parts}
    owners = [{whole.get(f, f) for f in factors_of(column)} for column in matrix.columns]
    found = {term: draws[:, [owner == set(term) for owner in owners]] for term in terms}
    if not matrix.has_intercept:
        # The first category then has the intercept in it, and has no effect if its levels agree.
        for term in [term for term in terms if all(map(variables.is_categorical, term))][:1]:
            found[term] = found[term][:, 1:] - found[term][:, :1]
    return {term: own for term, own in found.items() if own.size}


def _smooth_tests(grid: ReferenceGrid) -> Iterator[TermTest]:
    """A smooth is tested in as many of its broadest shapes as the rows determine."""
    parts = dict[SmoothTerm, list[Array]]()
    rows = grid.design.variables[
        np.arange(0, len(grid.design), 1 + len(grid.design) // _SMOOTH_ROWS)
    ]
    for smooth, summand in grid.smooths.items():
        draws = summand.draws
        if not smooth.is_straight:
            freedom = np.nansum(1 - grid.values[smooth.named("free")].var(axis=0))
            shapes = np.linalg.svd(summand.basis(rows), full_matrices=False).Vh
            draws = draws @ shapes[: max(1, round(freedom))].T
        parts.setdefault(smooth.splines.term, []).append(draws)
    for term, own in parts.items():
        draws, columns = np.hstack(own), [*term.along.columns, *term.by]
        yield TermTest(
            name=term.name,
            columns=columns,
            is_interaction=bool(term.by),
            df=draws.shape[1],
            p=tail_probability(draws),
        )


def tail_probability(draws: Array) -> float:
    """The share of the posterior that is further from its centre than zero is.

    Each half of the (draw, coefficient) values is measured by the other half's mean and
    covariance, just as zero is. So Monte Carlo error in those does not make zero look far.
    """
    if not np.isfinite(draws).all() or not np.ptp(draws, axis=0).all():
        return np.nan
    if draws.shape[1] == 1:  # A skewed posterior counts by its side that faces zero.
        middle = np.median(draws)
        near = draws[(draws[:, 0] - middle) * middle <= 0]
        draws = np.stack([near, 2 * middle - near], axis=1).reshape(-1, 1)
    halves = np.array_split(draws / _sds(draws), 2)
    distances, of_zero = [], 0.0
    for own, other in (halves, halves[::-1]):
        precision = np.linalg.pinv(np.atleast_2d(np.cov(own.T)), hermitian=True)
        offsets = np.vstack([np.zeros(draws.shape[1]), other]) - own.mean(axis=0)
        squares = np.sum(offsets @ precision * offsets, axis=1)
        distances.append(squares[1:])
        of_zero += squares[0] / 2
    return _share_beyond(np.concatenate(distances), of_zero, draws.shape[1])


def _share_beyond(squares: Array, limit: float, df: int) -> float:
    """Far out, the tail is that of an F distribution with their mean and variance.

    That is exact for the Student-t posterior of a linear model.
    """
    last = np.quantile(squares, 1 - _COUNTED)
    if limit <= last:
        return float(np.mean(squares >= limit))
    from scipy.special import fdtrc

    excess = df * squares.var() / squares.mean() ** 2 / 2 - 1
    freedom = 4 + (df + 2) / max(excess, 1e-6)
    unit = squares.mean() * (freedom - 2) / freedom
    beyond, counted = fdtrc(df, freedom, np.array([limit, last]) / unit)
    return float(_COUNTED * beyond / counted)


def _sds(draws: Array) -> Array:
    sds = draws.std(axis=0)
    return np.where(sds > 0, sds, 1)
