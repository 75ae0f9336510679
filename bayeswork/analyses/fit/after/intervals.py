"""Summaries with the interval that the user chose."""

from collections.abc import Mapping

import numpy as np

from bayeswork.analyses.fit.records import USUAL_LEVEL, Stated
from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError, is_finite
from bayeswork.inference.diagnostics import LEVELS
from bayeswork.quantiles import quantile


def checked_level(level: object) -> float:
    """Further out, too few draws lie in the tails."""
    if level is None:
        return USUAL_LEVEL
    if not is_finite(level) or not 0.1 <= float(level) <= 0.999:
        raise InputError(
            f"--level is a share from 0.1 to 0.999, such as 0.68 or 0.95, and not {level!r}."
        )
    return float(level)


def ends(level: float) -> dict[str, float]:
    return {"low": round((1 - level) / 2, 12), "high": round((1 + level) / 2, 12)}


def end_names(level: float) -> tuple[str, str]:
    """In a table, only an unusual level has columns of its own."""
    return ("q05", "q95") if level == USUAL_LEVEL else ("low", "high")


def tabled(level: float) -> dict[str, float]:
    """The quantiles that a table has."""
    return LEVELS if level == USUAL_LEVEL else shares(level)


def shares(level: float) -> dict[str, float]:
    """The share of the posterior below each quantile of a summary."""
    return LEVELS | ends(level)


def quantiles(draws: Array, wanted: Mapping[str, float]) -> Arrays:
    """For each column of (draw, column) values."""
    return dict(zip(wanted, quantile(draws.T, list(wanted.values())), strict=True))


def each_stated(draws: Array, level: float) -> list[Stated]:
    """For each column of (draw, column) values."""
    with np.errstate(all="ignore"):  # A ratio may be vast.
        moments = {"mean": draws.mean(axis=0), "sd": draws.std(axis=0, ddof=1)}
    found = quantiles(draws, shares(level)) | moments
    rows = np.column_stack(list(found.values())).tolist()
    return [Stated(level=level, **dict(zip(found, row, strict=True))) for row in rows]
