"""Gaussian group effects, integrated out exactly by a Cholesky factorisation in blocks.

The grouping with most levels goes first, all its levels at once, and then each grouping that it is
nested in. So the cost grows linearly with those. Effects that are crossed with them go last, in one
dense matrix. An effect is `root @ z`, where z is standard normal, so a root may be singular.
Arrays start with an axis of fits, each of which has its own roots and weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array

_LARGE = 200
_MOST_CROSSED = 10**10  # The nested effects, times the square of the number crossed with them.


@dataclass(frozen=True)
class Block:
    """One grouping: each row's level, and as (term, row) what multiplies that level's effects."""

    codes: Array
    values: Array
    count: int

    @property
    def size(self) -> int:
        return len(self.values) * self.count

    def is_within(self, other: Self) -> bool:
        return np.array_equal(self.parents(other)[self.codes], other.codes)

    def parents(self, other: Self) -> Array:
        """The other's level for each of these, where these lie within those."""
        parents = np.zeros(self.count, int)
        parents[self.codes] = other.codes
        return parents

    def at_rows(self, effects: Array) -> Array:
        """What effects of shape (..., term, level) add to each row."""
        return (effects[..., self.codes] * self.values).sum(axis=-2)

    def totals(self, values: Array) -> Array:
        """The sum over each level's rows."""
        return np.bincount(self.codes, values, self.count)


def chained(blocks: Sequence[Block]) -> list[int]:
    """The places of the finest grouping, and of the ever coarser ones that it is nested in."""
    finest, *others = sorted(range(len(blocks)), key=lambda index: -blocks[index].count)
    chain = [finest]
    for index in others:
        if blocks[chain[-1]].is_within(blocks[index]):
            chain.append(index)
    return chain


def is_affordable(blocks: Sequence[Block]) -> bool:
    inner = sum(blocks[index].size for index in chained(blocks))
    outer = sum(block.size for block in blocks) - inner
    return max(inner, outer) * outer**2 <= _MOST_CROSSED


class Elimination:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks, self.chain = blocks, chained(blocks)
        self.crossed = [index for index in range(len(blocks)) if index not in self.chain]
        nested, finest = [blocks[index] for index in self.chain], blocks[self.chain[0]]
        whole = Block(0 * finest.codes, finest.values, 1)
        self.parents = [a.parents(b) for a, b in pairwise([*nested, whole])]
        self._merges = [_sparse(up[None], np.ones(1), up.max() + 1) for up in self.parents]

        # A row has a value in each of the chain's columns, and in one for each crossed term.
        values = np.vstack([blocks[index].values for index in [*self.chain, *self.crossed]])
        inner = sum(len(block.values) for block in nested)
        places, width = [whole.codes + column for column in range(inner)], inner
        for block in (blocks[index] for index in self.crossed):
            places += [width + k * block.count + block.codes for k in range(len(block.values))]
            width += block.size
        columns, outer, levels = np.array(places), width - inner, finest.count
        ours, theirs = columns[:inner], columns[inner:] - inner
        self._sizes, self.cost = (inner, outer, levels), inner * width * levels + outer**2
        self._inner = _sparse(ours * levels + finest.codes, values[:inner], inner * levels)
        self._outer = _sparse(theirs, values[inner:], outer)
        self._inner_products = _sparse(
            (ours[:, None] * width + columns) * levels + finest.codes,
            values[:inner, None] * values,
            inner * width * levels,
        )
        self._outer_products = _sparse(
            theirs[:, None] * outer + theirs, values[inner:, None] * values[inner:], outer**2
        )

    def solve(self, roots: Sequence[Array], weights: Array, sides: Array) -> "Solved":
        """Rows have the precisions `weights`. `sides`, as (fit, side, row), end with y."""
        gram, rest = self._products(weights, sides)
        factors, log_determinant = [], np.zeros(len(weights))
        for index, merge in zip(self.chain, self._merges, strict=True):
            size = roots[index].shape[1]
            own = _factored(gram[:, :size], roots[index])
            log_determinant += 2 * np.log(own.diagonal(0, 1, 2)).sum(axis=(1, 2))
            last = own[:, :, gram.shape[1] :]
            rest -= (last @ last.mT).sum(axis=1)
            later = own[:, :, size : gram.shape[1], None] * own[:, :, None, size:]
            gram = _times(gram[:, size:, size:] - later.sum(axis=1), merge)
            factors.append(own)

        outer = self._sizes[1]
        top = self._rooted(roots, rest[:, :outer])
        lower = np.linalg.cholesky(self._rooted(roots, top[..., :outer].mT) + np.eye(outer))
        pulled = _solved(lower, top[..., outer:])
        log_determinant += 2 * np.log(lower.diagonal(0, 1, 2)).sum(axis=1)
        gram = rest[:, outer:, outer:] - pulled.mT @ pulled
        return Solved(log_determinant, gram, self, roots, factors, lower, pulled)

    def _rooted(self, roots: Sequence[Array], rows: Array) -> Array:
        """A matrix with a row for each crossed effect, as one with a row for each z."""
        parts, start = [rows[:, :0]], 0
        for index in self.crossed:
            own = rows[:, start : (start := start + self.blocks[index].size)]
            by_term = own.reshape(len(rows), len(self.blocks[index].values), -1)
            parts.append(np.einsum("dab,dax->dbx", roots[index], by_term).reshape(own.shape))
        return np.hstack(parts)

    def _products(self, weights: Array, sides: Array) -> tuple[Array, Array]:
        """Weighted sums of products: the chain's columns with all, by level; and all the others."""
        (inner, outer, levels), fits = self._sizes, len(weights)
        weighted = sides * weights[:, None]
        own = _times(weights, self._inner_products).reshape(fits, inner, -1, levels)
        beside = _times(weighted, self._inner).reshape(fits, -1, inner, levels).swapaxes(1, 2)
        rest = np.empty((fits, outer + sides.shape[1], outer + sides.shape[1]))
        rest[:, outer:, outer:] = weighted @ sides.mT
        if outer:
            rest[:, :outer, :outer] = _times(weights, self._outer_products).reshape(
                -1, outer, outer
            )
            rest[:, outer:, :outer] = _times(weighted, self._outer)
            rest[:, :outer, outer:] = rest[:, outer:, :outer].mT
        return np.concatenate([own, beside], axis=2), rest


@dataclass(frozen=True)
class Solved:
    """With V for the rows' covariance, `gram` is sides V⁻¹ sides'.

    `log_determinant` is that of z's precision given y, and so that of V over the rows' own.
    """

    log_determinant: Array
    gram: Array
    _system: Elimination
    _roots: Sequence[Array]
    _factors: Sequence[Array]
    _lower: Array
    _pulled: Array

    def effects(self) -> list[Array]:
        """Each block's mean z given the last side, as (fit, term, level)."""
        system, (fits, _, sides) = self._system, self._pulled.shape
        dense = np.linalg.solve(self._lower.mT, self._pulled[..., -1:])
        found, known = {}, []
        for index in system.crossed:
            block = system.blocks[index]
            found[index] = dense[:, : block.size].reshape(fits, -1, block.count)
            known.append((self._roots[index] @ found[index]).reshape(fits, -1, 1))
            dense = dense[:, block.size :]
        later = np.hstack([*known, np.zeros((fits, sides - 1, 1)), -np.ones((fits, 1, 1))])
        steps = list(zip(system.chain, system.parents, self._factors, strict=True))
        for index, parents, own in reversed(steps):
            size, later = own.shape[1], later[..., parents]
            z = -(own[:, :, size:] * later[:, None]).sum(axis=2)
            for term in reversed(range(size)):
                z[:, term] /= own[:, term, term]
                z[:, :term] -= own[:, :term, term] * z[:, term, None]
            found[index], later = z, np.hstack([self._roots[index] @ z, later])
        return [found[index] for index in sorted(found)]

    def shift(self, effects: Sequence[Array]) -> Array:
        """What these z add to each row."""
        parts = zip(self._system.blocks, self._roots, effects, strict=True)
        return np.sum([block.at_rows(root @ z) for block, root, z in parts], axis=0)


def _factored(products: Array, root: Array) -> Array:
    """One grouping's rows of the upper Cholesky factor, as (fit, term, column, level)."""
    fits, size = root.shape[:2]
    own = np.einsum("dab,dax->dbx", root, products.reshape(fits, size, -1)).reshape(products.shape)
    own[:, :, :size] = root.mT[:, None] @ own[:, :, :size] + np.eye(size)[..., None]
    for term in range(size):
        own[:, term] /= np.sqrt(own[:, term, term, None])
        own[:, term + 1 :] -= own[:, term, term + 1 : size, None] * own[:, term, None]
    return own


def _solved(lower: Array, sides: Array) -> Array:
    """NumPy has no triangular solver, which matters only for a large triangle."""
    if lower.shape[-1] < _LARGE:
        return np.linalg.solve(lower, sides)
    from scipy.linalg import solve_triangular

    return solve_triangular(lower, sides, lower=True, check_finite=False)


def _sparse(places: Array, values: Array, size: int) -> Any:
    """The matrix that adds each row's `values` into its `places`. Rows are on the last axis."""
    from scipy.sparse import csc_array

    count = places.shape[-1]
    entries = (
        np.broadcast_to(part, places.shape).reshape(-1, count).T for part in (values, places)
    )
    ends = np.arange(count + 1) * (places.size // count)
    return csc_array((*map(np.ravel, entries), ends), shape=(size, count))


def _times(values: Array, matrix: Any) -> Array:
    flat = values.reshape(-1, values.shape[-1])
    return (matrix @ flat.T).T.reshape(*values.shape[:-1], matrix.shape[0])
