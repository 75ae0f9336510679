"""A posterior's scalars, as plots and ArviZ can take them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.draws import Groups, scalar_draws
from bayeswork.reporting.style import Sheet

if TYPE_CHECKING:
    from xarray import Dataset

type Labels = Mapping[str, str] | None  # What to call a parameter, if not by its name.


def varying(groups: Groups, parameters: Sequence[str]) -> Arrays:
    draws = scalar_draws(groups, "posterior", parameters)
    return {
        name: values
        for name, values in draws.items()
        if np.ptp(values.astype(float)) > 1e-15 * np.abs(values).max()
    }


def first(draws: Arrays, count: int) -> Arrays:
    return dict(list(draws.items())[:count])


def labelled(draws: Arrays, labels: Labels) -> Arrays:
    return {(labels or {}).get(name, name): values for name, values in draws.items()}


def standardised(draws: Arrays) -> "Dataset":
    """As one variable, `scalars`. ArviZ takes tiny draws for constants, and loses some names."""
    from xarray import Dataset

    values = np.array(list(draws.values()), float)
    values -= np.median(values, axis=(1, 2), keepdims=True)
    values /= np.abs(values).max(axis=(1, 2), keepdims=True)
    values /= values.std(axis=(1, 2), keepdims=True)
    return Dataset({"scalars": (("scalar", "chain", "draw"), values)})


def blank(sheet: Sheet) -> None:
    sheet.figure.set_figheight(0.5)
    sheet.figure.text(0.5, 0.5, "The draws do not vary, so there is nothing to draw.", ha="center")
