"""A model apart from its table. It is saved with a run, and a rival is one with a change."""

from dataclasses import field, replace
from typing import Any, NamedTuple, Self

from bayeswork.records import Record

# The changes that each one makes needless.
_COVERS = {
    "spread": ("scatter", "unequal"),
    "unequal": ("scatter", "spread"),
    "correlated": ("batches",),
    "batches": ("correlated",),
}
_OF_ANY_FAMILY = ("slopes", "zeros", "truncated")


class Change(NamedTuple):
    """A new value for one field of a specification. A label calls new formulas by the `name`."""

    field: str
    value: Any = True
    name: str = ""


class Specification(Record):
    """`formulas` are for y, unless that is a line or a curve, and for the noise.

    The fields from `scatter` to `bend` are short forms. Each holds the column that it concerns,
    and `bars` the power of y that the error bars follow. `changes` names those that make this
    model a rival. A rival could reach any row, so `known_outliers` may not be good points in it.
    """

    formulas: tuple[str, ...] = ()
    curve: str | None = None
    degree: int | None = None
    vary: dict[str, str] = field(default_factory=dict)
    pool: dict[str, str] = field(default_factory=dict)
    family: str = "normal"
    link: str | None = None  # It is "identity" where the formula is the mean itself.
    truncated: bool = False
    outliers: str = "blind"
    priors: dict[str, str] = field(default_factory=dict)
    scatter: bool = False
    spread: str | None = None
    unequal: str | None = None
    correlated: str | None = None
    batches: bool = False
    bars: float | None = None
    bend: str | None = None
    changes: tuple[str, ...] = ()
    known_outliers: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        return "+".join([self.outliers, *self.changes])

    def with_change(self, change: Change) -> Self:
        own, value = change.field, change.value
        if own == "outliers":
            return replace(self, outliers=value)
        if own == "family":  # What was found of another family's noise need not hold of this one's.
            plain = self.without(*(name for name in self.changes if name not in _OF_ANY_FAMILY))
            link = "identity" if self.family == "normal" else self.link
            return replace(plain, family=value, link=link, changes=(*plain.changes, value))
        plain = self.without(change.name or own, *_COVERS.get(own, ()))
        return replace(plain, changes=(*plain.changes, change.name or own), **{own: value})

    def without(self, *names: str) -> Self:
        defaults = {name: getattr(type(self), name) for name in names if hasattr(self, name)}
        changes = tuple(name for name in self.changes if name not in names)
        return replace(self, changes=changes, **defaults)
