"""The one error that users are meant to see, and the checks of options that raise it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import SupportsFloat, TypeGuard

from bayeswork.wording import printable


class InputError(ValueError):
    """A table, option or file cannot be used. The message names the cause."""

    def __str__(self) -> str:
        return printable(super().__str__())


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        hint = (
            f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
        )
        raise InputError(f"Unknown {what} {value!r}. {hint}")


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")


def is_number(value: object) -> TypeGuard[SupportsFloat]:
    """Python counts True and False as numbers, but no user means them so."""
    return isinstance(value, Real) and not isinstance(value, bool)


def is_finite(value: object) -> TypeGuard[SupportsFloat]:
    return is_number(value) and math.isfinite(value)


def finite_number(what: str, value: object, *, positive: bool = False) -> float:
    if not is_finite(value) or (positive and float(value) <= 0):
        raise InputError(
            f"{what} must be a finite number{' above 0' if positive else ''}, not {value!r}."
        )
    return float(value)


def whole_number(what: str, value: object, least: int, most: int) -> int:
    if not (is_number(value) and isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{what} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def flag(what: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{what} must be True or False, not {value!r}.")
    return bool(value)
