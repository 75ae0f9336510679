"""One column of cells as numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeswork.arrays import Array


@dataclass(frozen=True)
class Numbers:
    values: Array
    unread: Array


def read_numbers(cells: pd.Series) -> Numbers:
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    return Numbers(values, np.flatnonzero(np.isnan(values) & cells.notna().to_numpy()))
