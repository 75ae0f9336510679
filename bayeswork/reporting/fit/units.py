"""The units of a fit's parameters, where the table's own units settle them."""

import re

from bayeswork.analyses.fit.records import FitRun
from bayeswork.models.families import FAMILIES

_LIKE_Y = ("scatter", "outlier_scale", "background_level")
_POWERS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def unit_of(record: FitRun, name: str, model: str = "") -> str:
    """Empty unless it is certain. A rival `model` may have another family than the run's."""
    curve, units = record.curve, record.input.units
    if name in record.derived or (curve.kind == "curve" and name in curve.parameters):
        return ""
    if spread := re.fullmatch(r"x_(?:mean|sd)(?:\[(.*)\])?", name):
        return units.get(f"x:{spread[1]}" if spread[1] else "x", "")
    family = next((FAMILIES[n] for n in model.split("+") if n in FAMILIES), FAMILIES[curve.family])
    is_unlinked = record.options.get("link") == "identity" and name not in _LIKE_Y
    if not (y := response_unit(record)) or not (family.link.name == "identity" or is_unlinked):
        return ""
    if pooled := re.fullmatch(r"sd\((.*)\|.*\)", name):
        name = pooled[1]
    elif name not in curve.parameters:
        return y if name in (*_LIKE_Y, "height") else ""
    if curve.kind != "formula":
        return _per(y, units.get("x", ""), curve.parameters.index(name))
    if f"x:{name}" in record.input.columns:
        return _per(y, units.get(f"x:{name}", ""), 1)
    level = re.fullmatch(r"(?:C\((.*)\)|(.*?))\[[^\]]*\]", name)
    is_level = level and f"group:{level[1] or level[2]}" in record.input.columns
    return y if name == "intercept" or is_level else ""


def response_unit(record: FitRun) -> str:
    """A function of y, such as its log, has none."""
    given, left = record.input, record.curve.response
    is_plain = left is None or left.casefold() == given.roles.get("y", "").casefold()
    return given.units.get("y", "") if is_plain else ""


def _per(y: str, x: str, power: int) -> str:
    if not power:
        return y
    x = x if x.isalpha() or not x else f"({x})"
    return x and f"{y} per {x}{str(power).translate(_POWERS) if power > 1 else ''}"
