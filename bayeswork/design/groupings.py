"""The pooled terms of a formula: which level each row has, and what varies between levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.baselines.elimination import Block
from bayeswork.design.matrix import DesignMatrix, coded
from bayeswork.design.variables import Variables
from bayeswork.errors import InputError
from bayeswork.formulas import Factor, Term, Terms
from bayeswork.wording import quoted

MOST_LEVELS = 100_000
MOST_VARYING = 6
_JOINT = "\x1f"  # Between the labels of `g:h`, which may hold colons themselves.


@dataclass(frozen=True)
class Grouping:
    """One `(terms | g)`. Beside an intercept the other terms are centred, and never rescaled.

    `codes` number the level of each fitted row, and `spreads` are the terms' typical sizes. The
    effects add to a curve's `parameter`, if it names one.
    """

    columns: tuple[str, ...]
    levels: pd.Index
    codes: Array
    matrix: DesignMatrix
    spreads: Array
    parameter: str = ""

    @classmethod
    def of(cls, terms: Terms, by: Term, variables: Variables) -> Self:
        if terms.offsets or not terms.is_fixed or not all(isinstance(f.tree, str) for f in by):
            raise InputError("A pooled term is plain terms, a bar and a column, as in (a | g).")
        columns = tuple(factor.columns[0] for factor in by)
        ranks = [pd.Index(variables.levels_in(n)).get_indexer(variables.labels[n]) for n in columns]
        keys = _keys(columns, variables)
        levels = pd.Index(pd.unique(keys[np.lexsort(ranks[::-1])]), object)
        plain = DesignMatrix.of_columns(coded(terms.fixed, variables))
        values, size = plain.at(variables), len(plain.names)
        centres = np.append(0, values.mean(axis=0)[1:] * plain.has_intercept)
        shift = np.eye(size) - np.outer(np.eye(size)[0], centres)
        matrix = replace(plain, centres=centres, to_coefficients=shift)
        spreads = np.sqrt(np.mean((values - centres) ** 2, axis=0))
        return cls(columns, levels, levels.get_indexer(keys), matrix, spreads)

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.matrix.names

    @property
    def labels(self) -> list[str]:
        return [level.replace(_JOINT, ":") for level in self.levels]

    def sd_name(self, term: int) -> str:
        return f"sd({self.terms[term]}|{self.name})"

    def correlation_name(self, first: int, second: int) -> str:
        return f"cor({self.terms[first]},{self.terms[second]}|{self.name})"

    def renamed(self, name_of: Callable[[str], str]) -> Self:
        return replace(self, matrix=replace(self.matrix, names=tuple(map(name_of, self.terms))))

    def uncentred(self) -> Self:
        size = len(self.terms)
        matrix = replace(self.matrix, centres=np.zeros(size), to_coefficients=np.eye(size))
        return replace(self, matrix=matrix)

    def block(self, variables: Variables) -> Block:
        """For the fitted rows."""
        return Block(self.codes, self.matrix.at(variables).T, len(self.levels))

    def codes_at(self, variables: Variables) -> Array:
        """For any rows. New levels follow the known ones, and a row with no label has its own."""
        codes = self.levels.get_indexer(keys := _keys(self.columns, variables))
        new = np.flatnonzero(codes < 0)
        shared, seen = pd.factorize(keys[new])
        blank = np.any([_labels(name, variables)[new] == "" for name in self.columns], axis=0)
        codes[new] = len(self.levels) + np.where(blank, len(seen) + np.cumsum(blank) - 1, shared)
        return codes


def groupings_of(terms: Terms, variables: Variables) -> tuple[Grouping, ...]:
    """In order of their numbers of levels, so that each comes before those nested in it."""
    found = [Grouping.of(varying, by, variables) for varying, by in terms.pooled]
    found.sort(key=lambda grouping: len(grouping.levels))
    for grouping in found:
        _check(grouping, terms, variables)
    blocks = [grouping.block(variables) for grouping in found]
    for (first, coarse), (second, fine) in combinations(zip(found, blocks, strict=True), 2):
        twice = [term for term in first.terms if term in second.terms]
        if twice and coarse.count == fine.count and fine.is_within(coarse):
            same = f"{quoted(first.name)} and {quoted(second.name)} make the same groups, so "
            raise InputError(
                f"In the formula, {same * (first.name != second.name)}{quoted(twice[0])} varies "
                f"by {quoted(first.name)} twice. For a slope alone, write (0 + a | g)."
            )
    return tuple(found)


def _labels(name: str, variables: Variables) -> Array:
    labels = variables.labels.get(name, np.full(len(variables), ""))
    return np.where(pd.isna(labels), "", labels.astype(object))


def _keys(columns: Sequence[str], variables: Variables) -> Array:
    return reduce(lambda a, b: a + _JOINT + b, (_labels(name, variables) for name in columns))


def _check(grouping: Grouping, terms: Terms, variables: Variables) -> None:
    name, count, matrix = quoted(grouping.name), len(grouping.levels), grouping.matrix
    if count == 1:
        raise InputError(
            f"{name} has only the level {quoted(grouping.labels[0])}, so there are no groups to "
            "pool. Leave its term out of the formula."
        )
    if count > MOST_LEVELS:
        raise InputError(f"{name} has {count:,} levels. The limit for pooling is {MOST_LEVELS:,}.")
    if len(grouping.terms) > MOST_VARYING:
        raise InputError(
            f"{len(grouping.terms)} terms vary together by {name}, and the limit is "
            f"{MOST_VARYING}. For a factor with many levels, write (1 | g/factor)."
        )
    for term in np.flatnonzero(grouping.spreads <= 1e-14 * np.abs(matrix.centres))[:1]:
        raise InputError(
            f"{quoted(grouping.terms[term])} has the same value in every row, so it cannot have "
            f"a slope that varies by {name}."
        )

    def columns(term: Sequence[Factor]) -> set[str]:
        return {f.columns[0] if variables.is_categorical(f) else "" for f in term}

    if matrix.has_intercept and set(grouping.columns) in map(columns, terms.fixed):
        raise InputError(
            f"Each level of {name} has a coefficient of its own in the formula, so nothing is "
            "left to pool. Keep either that term or the pooled one."
        )
