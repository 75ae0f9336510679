"""The one error that users are meant to see, and the checks of options that raise it."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """A table, option or file cannot be used. The message names the cause."""


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
