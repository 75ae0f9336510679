"""A finished simulation, as rows, and the slopes and crossings that can be read from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.polynomial import fit_polynomial
from bayeswork.errors import is_finite
from bayeswork.studies.case import Case, Settings
from bayeswork.studies.moments import Measured
from bayeswork.studies.records import ErrorRow
from bayeswork.studies.runner import Tallies

UNKNOWN = Measured(np.nan, np.nan)


@dataclass(frozen=True)
class Swept:
    """The cases of one sweep, by increasing value if the values are numbers."""

    name: str
    cases: Sequence[Case]
    tallies: Sequence[Tallies]

    @property
    def setting(self) -> str:
        return self.cases[0].setting

    @property
    def estimators(self) -> list[str]:
        return list(self.cases[0].estimators)

    @cached_property
    def values(self) -> Array:
        return np.array([case.value for case in self.cases], float if self.numeric else object)

    @property
    def numeric(self) -> bool:
        return all(is_finite(case.value) for case in self.cases)

    @property
    def logarithmic(self) -> bool:
        return self.numeric and bool(0 < 10 * self.values[0] <= self.values[-1])

    @cached_property
    def rows(self) -> list[ErrorRow]:
        return [
            ErrorRow(
                sweep=self.name,
                setting=self.setting,
                value=_shown(case.value),
                settings={key: _shown(value) for key, value in case.settings.items()},
                estimator=name,
                theory=float(np.mean(case.theory.get(name, np.nan))),
                **tally.figures(),
            )
            for case, tallies in zip(self.cases, self.tallies, strict=True)
            for name, tally in tallies.items()
        ]

    def column(self, estimator: str, figure: str = "mse") -> Array:
        return np.array([getattr(row, figure) for row in self.rows if row.estimator == estimator])

    def errors(self, estimator: str, figure: str = "mse") -> Array:
        return self.column(estimator, "mcse" if figure == "mse" else f"{figure}_mcse")

    def at(self, position: int, estimator: str, figure: str = "mse") -> Measured:
        values, errors = self.column(estimator, figure), self.errors(estimator, figure)
        return Measured(values[position], errors[position])

    def ranking(self, position: int, among: Sequence[str] | None = None) -> list[str]:
        """The estimators that gave any value there, least MSE first."""
        mse = {name: self.column(name)[position] for name in among or self.estimators}
        return sorted((name for name in mse if np.isfinite(mse[name])), key=mse.__getitem__)

    def excess(self, position: int, estimator: str, other: str) -> Measured:
        return self.tallies[position][estimator].excess(self.tallies[position][other])

    def slope(self, estimator: str, *, beyond: float = 0) -> Measured:
        """Of log MSE against the log of the values that are above `beyond`."""
        mse, error = self.column(estimator), self.errors(estimator)
        used = (self.values > beyond) & (error > 0)
        x, y = np.log(self.values[used]), np.log(mse[used])
        if len(set(x)) < 2:
            return UNKNOWN
        line = fit_polynomial(x, y, degree=1, weights=(mse[used] / error[used]) ** 2)
        return Measured(line.coefficients[1], float(np.linalg.norm(line.powers()[:, 1])))

    def crossing(self, estimator: str, other: str) -> Measured:
        """Where two MSEs meet, if their difference is linear in the value."""
        gap, error = np.array([self.excess(i, estimator, other) for i in range(len(self.cases))]).T
        used = error > 0
        if len(set(self.values[used])) < 2:
            return UNKNOWN
        line = fit_polynomial(self.values[used], gap[used], degree=1, weights=error[used] ** -2.0)
        intercept, slope = line.coefficients
        root = -intercept / slope
        return Measured(root, float(np.linalg.norm(line.terms_at(np.array([root]))) / abs(slope)))


@dataclass(frozen=True)
class Outcome:
    """`rng` is for a story's examples, and is no part of the simulation."""

    settings: Settings
    rng: np.random.Generator
    sweeps: dict[str, Swept] = field(default_factory=dict)

    def __getitem__(self, sweep: str) -> Swept:
        return self.sweeps[sweep]

    @property
    def rows(self) -> list[ErrorRow]:
        return [row for swept in self.sweeps.values() for row in swept.rows]


def gather(
    settings: Settings, cases: Sequence[Case], tallies: Sequence[Tallies], seed: int
) -> Outcome:
    outcome = Outcome(settings, np.random.default_rng(seed))
    for name in dict.fromkeys(case.sweep for case in cases):
        members = [i for i, case in enumerate(cases) if case.sweep == name]
        if all(is_finite(cases[i].value) for i in members):
            members.sort(key=lambda i: cases[i].value)
        swept = Swept(name, [cases[i] for i in members], [tallies[i] for i in members])
        outcome.sweeps[name] = swept
    return outcome


def _shown(value: Any) -> Any:
    """A setting as JSON can hold it. It may be any object, such as a function."""
    if isinstance(value, list | tuple | np.ndarray):
        return [_shown(item) for item in np.asarray(value, object).tolist()]
    if isinstance(value, bool | str | None) or (
        isinstance(value, int | float) and is_finite(value)
    ):
        return value
    named = type(value).__repr__ is object.__repr__ or callable(value)
    return getattr(value, "__name__", type(value).__name__) if named else str(value)
