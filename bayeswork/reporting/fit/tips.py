"""What pointing at a point of the main figure shows."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting.marks import wildest
from bayeswork.wording import plain, rounded

MOST_TIPS = 1000  # With more rows the points overlap, and only the wildest have one.
MOST_VALUES = 8


def tips(record: FitRecord, points: pd.DataFrame) -> pd.Series:
    """Lines of text for rows of points.csv, with their index."""
    rows = points.dropna(subset="pull")
    rows = rows if len(rows) <= MOST_TIPS else rows.iloc[wildest(rows, MOST_TIPS // 10)]
    return pd.Series([_tip(record, row) for row in rows.to_dict("records")], rows.index, object)


def odds(value: float) -> str:
    return "> 1e+299" if value > 1e299 else plain(value, 2)


def _tip(record: FitRecord, point: Mapping[Any, Any]) -> str:
    name, row = point.get("label"), f"row {point['row']}"
    lines = [f"{name[:60]} ({row})" if isinstance(name, str) else row.capitalize()]
    roles = [role for role in record.input.labels if role in point and "_limit" not in role]
    for role in roles[:MOST_VALUES]:
        value, sign = point[role], "="
        if role == "y":
            sign = "<" if point.get("upper_limit") else ">" if point.get("lower_limit") else "="
        shown = value[:60] if isinstance(value, str) else f"{value:.12g}"
        lines.append(f"{record.input.labels[role][:60]} {sign} {shown}")
    if record.headline.p_outlier is None:
        return "\n".join([*lines, f"residual {point['pull']:.1f} widths"])
    chance, ratio = rounded(point["p_outlier"], 0.1), odds(point[f"odds_{record.best}"])
    return "\n".join([*lines, f"outlier probability {chance}, odds {ratio}"])
