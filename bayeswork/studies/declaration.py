"""What a study is made of. Each of its functions gets the settings that it names as parameters."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bayeswork.errors import InputError
from bayeswork.studies.case import Function, Settings, bind
from bayeswork.studies.outcome import Outcome
from bayeswork.studies.story import Story


@dataclass(frozen=True)
class Sweep:
    """The values that one setting runs through. What is not given here is the study's."""

    setting: str
    values: Iterable[Any]
    name: str = ""  # Tells apart two sweeps of one setting.
    tied: Mapping[str, Any] = field(default_factory=dict)  # Other settings: values or functions.
    effort: int = 1  # Multiplies the replicates.
    generate: Function | None = None
    estimators: Mapping[str, Function] | None = None
    theory: Mapping[str, Function] | None = None


@dataclass(frozen=True, kw_only=True)
class Study:
    """A Monte Carlo experiment.

    `generate(rng, ...)` returns one replicate's data and the truth, a number or an array. Each of
    `estimators` takes the data and returns an estimate of the truth, or an `Interval`. `theory`
    gives the exact MSE of some of them. `sweep` maps settings to their values; it may also be a
    list of `Sweep`s, or a function of the settings that returns either.

    If `vectorised`, `generate` also takes `replicates`, and data, truth and estimates have that
    many entries along their first axis. `limits` gives a setting's least and greatest value, or
    the `range` or set that it must be in. `story` replaces the standard figures and findings.
    """

    generate: Function
    estimators: Mapping[str, Function]
    sweep: Mapping[str, Iterable[Any]] | Sequence[Sweep] | Function
    settings: Settings = field(default_factory=dict)
    theory: Mapping[str, Function] = field(default_factory=dict)
    replicates: int = 2000
    vectorised: bool = False
    title: str = "The error of each estimator"
    about: str = ""
    limits: Mapping[str, tuple[float, float] | Collection[Any]] = field(default_factory=dict)
    story: Callable[[Outcome], Story] | None = None

    def __post_init__(self) -> None:
        if not callable(self.generate):
            raise InputError("`generate` must be a function")
        if not self.estimators:
            raise InputError("A study needs at least one estimator")
        for part, functions in (("estimators", self.estimators), ("theory", self.theory)):
            if not isinstance(functions, Mapping) or not all(
                isinstance(name, str) and callable(f) for name, f in functions.items()
            ):
                raise InputError(f"`{part}` must map names to functions")
        if unknown := self.theory.keys() - self.estimators.keys():
            raise InputError(f"`theory` names {min(unknown)!r}, which is not an estimator")
        if not isinstance(self.settings, Mapping):
            raise InputError("`settings` must map names to values")
        self.sweeps(self.settings)

    def sweeps(self, settings: Settings) -> list[Sweep]:
        given = bind(self.sweep, settings)() if callable(self.sweep) else self.sweep
        if isinstance(given, Mapping):
            given = [Sweep(setting, values) for setting, values in given.items()]
        if not (isinstance(given, Sequence) and given and all(map(_has_values, given))):
            raise InputError('`sweep` must give settings their values, as in {"n": [10, 100]}')
        if len({sweep.name or sweep.setting for sweep in given}) < len(given):
            raise InputError("Two sweeps of one setting need names of their own")
        return list(given)


def _has_values(sweep: Any) -> bool:
    values = sweep.values if isinstance(sweep, Sweep) else None
    return isinstance(values, Collection) and not isinstance(values, str) and len(values) > 0
