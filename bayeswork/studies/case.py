"""One case to simulate, and how its functions get the settings that they name."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bayeswork.errors import InputError

type Function = Callable[..., Any]
type Settings = Mapping[str, Any]


class Interval(NamedTuple):
    """What an estimator returns to have its coverage counted too."""

    value: Any
    low: Any
    high: Any


@dataclass(frozen=True, eq=False)
class Case:
    """One value of one sweep. Mistakes in its functions are looked for in the file `home`."""

    sweep: str
    setting: str
    position: int
    settings: Settings
    replicates: int
    vectorised: bool
    generate: Function
    estimators: Mapping[str, Function]
    theory: Mapping[str, Any]
    home: Path

    @property
    def value(self) -> Any:
        return self.settings[self.setting]


def bind(function: Function, settings: Settings, *, after: int = 0) -> Function:
    """`function` with the settings that it names, beyond its first `after` parameters."""
    try:
        parameters = list(inspect.signature(function).parameters.values())[after:]
    except ValueError:  # Such as the built-in `max`, which takes no settings.
        return function
    for p in parameters:
        needed = p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        if needed and p.name not in settings:
            raise InputError(
                f"{place(function)}The function takes {p.name!r}, which is not a setting. "
                + (f"Choose from: {', '.join(settings)}." if settings else "The study has none.")
            )
    return partial(function, **{p.name: settings[p.name] for p in parameters if p.name in settings})


def place(function: Function, home: object = None) -> str:
    """Where a function is defined, as the start of a message. Code sent to a worker has no file."""
    code = getattr(getattr(function, "func", function), "__code__", None)
    if code is None:
        return ""
    file = home if home and code.co_filename.startswith("<") else code.co_filename
    return f"{file}, line {code.co_firstlineno}: "
