"""A study and the user's changes to it, as the checked list of cases to simulate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bayeswork.errors import InputError, check_choice
from bayeswork.studies.case import Case, Settings, bind
from bayeswork.studies.declaration import Study, Sweep
from bayeswork.user_code import blaming


def read_changes(study: Study, given: Mapping[str, Any] | Sequence[str] | str) -> dict[str, Any]:
    """`--set` as a value, or a list of them, for each setting that it names."""
    if not isinstance(given, Mapping):
        texts = [given] if isinstance(given, str) else given
        if not isinstance(texts, Sequence) or not all("=" in str(text) for text in texts):
            raise InputError(f"--set takes NAME=VALUE, such as n=50, not {given!r}.")
        given = {name.strip(): value for name, value in (text.split("=", 1) for text in texts)}
    examples = {s.setting: next(iter(s.values)) for s in study.sweeps(study.settings)}
    examples |= study.settings
    changes = {}
    for name, value in given.items():
        check_choice("setting", name, examples)
        parts = value.split(",") if isinstance(value, str) else np.ravel(np.array(value, object))
        values = [_like(_plain(examples[name]), name, _plain(part)) for part in parts]
        if not values:
            raise InputError(f"The setting {name} needs a value.")
        changes[name] = values if len(values) > 1 else values[0]
    return changes


def _like(example: Any, name: str, value: Any) -> Any:
    if isinstance(example, str):
        return str(value).strip()
    if isinstance(example, bool):
        check_choice(f"value of {name}:", str(value).strip().lower(), ("true", "false"))
        return str(value).strip().lower() == "true"
    if not isinstance(example, Real):
        raise InputError(f"--set changes numbers, text and true or false, and {name} is none.")
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"The setting {name} must be a number, not {value!r}.")
    return int(number) if isinstance(example, int) and number.is_integer() else number


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def plan(
    study: Study, changes: Settings, replicates: int, home: Path
) -> tuple[Settings, list[Case]]:
    """The settings in force outside the sweeps, and the cases."""
    single = {name: value for name, value in changes.items() if not isinstance(value, list)}
    settings = {name: _plain(value) for name, value in study.settings.items()} | single
    _check_limits(study, settings)
    sweeps = study.sweeps(settings)
    for name, value in changes.items():
        held = name in study.settings and any(sweep.setting != name for sweep in sweeps)
        if name in single and held:
            continue
        if all(sweep.setting != name for sweep in sweeps):
            raise InputError(f"No sweep runs through {name}, so it takes one value.")
        values = [value] if name in single else value
        sweeps = [replace(s, values=values) if s.setting == name else s for s in sweeps]
    return settings, [
        _case(study, sweep, position, settings | {sweep.setting: _plain(value)}, replicates, home)
        for sweep in sweeps
        for position, value in enumerate(sweep.values)
    ]


def _case(
    study: Study, sweep: Sweep, position: int, settings: dict[str, Any], count: int, home: Path
) -> Case:
    _check_limits(study, settings)
    for name, value in sweep.tied.items():
        settings[name] = _plain(bind(value, settings)() if callable(value) else value)
    estimators = sweep.estimators or study.estimators
    formulas = study.theory if sweep.theory is None else sweep.theory
    bound = {name: bind(formulas[name], settings) for name in estimators if name in formulas}
    with blaming(home):
        theory = {name: np.asarray(formula(), float) for name, formula in bound.items()}
    return Case(
        sweep=sweep.name or sweep.setting,
        setting=sweep.setting,
        position=position,
        settings=settings,
        replicates=count * sweep.effort,
        vectorised=study.vectorised,
        generate=sweep.generate or study.generate,
        estimators=estimators,
        theory=theory,
        home=home,
    )


def _check_limits(study: Study, settings: Settings) -> None:
    for name in settings.keys() & study.limits.keys():
        value, limit = settings[name], study.limits[name]
        if isinstance(limit, tuple):
            valid, wanted = limit[0] <= value <= limit[1], f"from {limit[0]:g} to {limit[1]:g}"
        elif isinstance(limit, range):
            valid = isinstance(value, int) and value in limit
            steps = f", in steps of {limit.step}" if limit.step > 1 else ""
            wanted = f"a whole number from {limit[0]:,} to {limit[-1]:,}{steps}"
        else:
            valid, wanted = value in limit, f"one of {', '.join(sorted(map(str, limit)))}"
        if not valid:
            raise InputError(f"The setting {name} must be {wanted}, not {value!r}.")
