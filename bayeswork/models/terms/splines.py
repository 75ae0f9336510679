"""The basis of a smooth term. It leaves out all that the formula's own columns can do."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.design import Design, spans_decades
from bayeswork.design.matrix import MOST_ENTRIES
from bayeswork.errors import InputError
from bayeswork.formulas import SmoothTerm
from bayeswork.models import axes
from bayeswork.models.context import Context
from bayeswork.wording import quoted

MOST_COLUMNS = 1200
_KNOTS, _ROWS_PER_KNOT = (12, 40), 5
_ANCHOR_ROWS = 3000
_NEW = 1e-6  # A column counts if this share of it is beyond the earlier ones.
_LOG_LINE = 0.3  # Where the knots are on a log scale, a line on it is a wiggle of usual size.

type Shapes = Callable[[Design, Collection[str]], Array]


@dataclass(frozen=True, eq=False)
class Splines:
    """`straight` and `wiggly` mix the columns of `at` into the two parts of a smooth.

    The straight columns have a mean square of one each, and the wiggly ones all together.
    """

    term: SmoothTerm
    shapes: Shapes
    levels: pd.Index
    knots: Array
    warp: float | None  # If given, x is taken in its arcsinh over this.
    straight: Array = field(default_factory=lambda: np.empty(0))
    wiggly: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, context: Context, term: SmoothTerm, shapes: Shapes, *, has_trend: bool) -> Self:
        """If the formula `has_trend` along this axis, a straight part is only one more wiggle."""
        rows = context.open_rows
        x, labels = axes.places(context, rows, term.along), _labels(term, context.design)
        distinct, levels = np.unique(x % term.period if term.period else x), labels.unique()
        usual = np.clip(len(rows) // len(levels) // _ROWS_PER_KNOT, *_KNOTS)
        count = min(term.knots or usual, len(distinct))
        _check_size(term, len(context.design), len(distinct), len(levels) * (count + 3))
        warp = None if term.period else warp_of(x)
        knots = np.quantile(distinct, np.linspace(0, 1, count))
        splines = cls(term, shapes, levels.sort_values(), knots, warp)

        anchors = rows[
            np.argsort(x, kind="stable")[:: 1 if term.by else 1 + len(x) // _ANCHOR_ROWS]
        ]
        known, plain, wiggles = splines._columns(context, anchors)
        columns, lead = np.hstack([known, plain, wiggles]), known.shape[1] + plain.shape[1]
        kept, mixing = _orthonormal(columns, lead)
        straight = mixing[:, kept >= known.shape[1]]
        wiggly = np.eye(columns.shape[1])[:, lead:]
        wiggly = wiggly - mixing @ ((columns @ mixing).T @ wiggles / len(anchors))
        size = np.linalg.norm(columns @ wiggly) / np.sqrt(len(anchors))
        if size <= _NEW * np.linalg.norm(wiggles) / np.sqrt(len(anchors)):
            raise InputError(f"The other terms can already draw any {term.name}. Leave it out.")
        wiggly /= size
        if has_trend and not term.by:
            straight, wiggly = straight[:, :0], np.hstack([straight, wiggly])
        return replace(splines, straight=straight, wiggly=wiggly)

    def at(self, context: Context, rows: Design) -> Array:
        return np.hstack(self._columns(context, rows))

    def _columns(self, context: Context, rows: Design) -> tuple[Array, Array, Array]:
        """The formula's own shapes, and for each level the plain ones and the wiggles."""
        term, x = self.term, axes.places(context, rows, self.term.along)
        plain = [np.ones(len(x))]
        if term.period:
            harmonics = np.arange(1, len(self.knots) // 2 + 1)
            angles = 2 * np.pi / term.period * (x % term.period)[:, None] * harmonics
            wiggles = np.hstack([np.sin(angles) / harmonics**2, np.cos(angles) / harmonics**2])
        else:
            plain.append((x - self.knots[0]) / np.ptp(self.knots))
            wiggles = bends(x, self.knots, self.warp)
        members = self.levels.get_indexer(_labels(term, rows))[:, None] == np.arange(
            len(self.levels)
        )
        plains, wiggles = (
            (members[:, :, None] * own[:, None]).reshape(len(x), -1)
            for own in (np.column_stack(plain), wiggles)
        )
        return self.shapes(rows, (*term.along.columns, *term.by)), plains, wiggles


def bends(x: Array, knots: Array, warp: float | None) -> Array:
    """Each bends between two knots alone, and has a second derivative of unit integrated square.

    So a prior of equal sds is the usual penalty. Two more are zero but beyond the end knots. No row
    sees them, and they give a prediction there the variance of a curve that goes on bending.
    """
    x, knots = (np.arcsinh(values / warp) if warp else values for values in (x, knots))
    x, knots = ((values - knots[0]) / np.ptp(knots) for values in (x[:, None], knots))
    steps = np.diff(knots)
    within = np.clip(x - knots[:-1], 0, steps)
    found = within * (x - knots[:-1] - within / 2) / np.sqrt(steps + 1e-300)
    beyond = np.maximum(np.hstack([-x, x - 1]), 0) ** 1.5 / np.sqrt(3)
    return np.hstack([found, beyond, *([_LOG_LINE * x] if warp else [])])


def warp_of(x: Array) -> float | None:
    """Values that span decades have their fine detail among the small ones."""
    return float(x[x > 0].min()) if spans_decades(x) else None


def _labels(term: SmoothTerm, rows: Design) -> pd.Index:
    joined = np.full(len(rows), "", object)
    for name in term.by:
        joined = joined + "\x1f" + rows.variables.labels[name]
    return pd.Index(joined, object)


def _check_size(term: SmoothTerm, rows: int, distinct: int, columns: int) -> None:
    if distinct < 3:
        name = quoted(term.along.name)
        raise InputError(
            f"{term.name} needs at least 3 different values, and {name} has {distinct}."
        )
    if columns > MOST_COLUMNS or rows * columns > MOST_ENTRIES:
        raise InputError(
            f"{term.name} has {columns:,} coefficients. The limit is {MOST_COLUMNS:,}, and "
            f"{MOST_ENTRIES:,} for coefficients times rows. Give it fewer knots, as with k=6."
        )


def _orthonormal(columns: Array, count: int) -> tuple[Array, Array]:
    """Which of the first columns are new, and the mixing that makes those orthonormal in turn.

    Unlike an SVD this leaves no sign or turn open, so saved draws mean the same on any machine.
    """
    kept, mixing, found = [], np.empty((columns.shape[1], 0)), np.empty((len(columns), 0))
    for index, column in enumerate(columns.T[:count]):
        rest, own = column, np.eye(columns.shape[1])[index]
        for _ in range(2):  # The second pass takes out the rounding errors of the first.
            shares = rest @ found / len(rest)
            rest, own = rest - found @ shares, own - mixing @ shares
        if (size := np.sqrt(np.mean(rest**2))) > _NEW * np.sqrt(np.mean(column**2)):
            kept.append(index)
            mixing, found = np.c_[mixing, own / size], np.c_[found, rest / size]
    return np.array(kept), mixing
