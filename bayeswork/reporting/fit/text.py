"""A fit in words."""

from typing import Any

from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.numbers import aligned, estimate, listed, plain
from bayeswork.reporting.page import Verdict
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.result import Record, Result

_ROLES = {
    "x": "x",
    "y": "y",
    "yerr": "y errors",
    "xerr": "x errors",
    "rho": "correlations",
    "upper_limit": "upper limits",
    "lower_limit": "lower limits",
    "group": "groups",
}


def summary(result: Result) -> list[str]:
    record = result.record
    rows = [
        [
            f"{'*' if label == record['best'] else ' '} {label}",
            evidence(model["log_evidence"]),
            estimate(typed(model["parameters"][leading(record)], Estimate)),
            listed(model.get("outliers", []), 6) or "none",
            posterior_text.agreement(typed(model, PosteriorRecord)),
            "yes" if model["trusted"] else "no",
        ]
        for label, model in record["models"].items()
    ]
    table = aligned(
        ["  model", "log evidence", leading(record), "outliers", "emcee", "trusted"], rows
    )
    predictions = [
        f"At x = {x} the curve is {estimate(typed(at['curve'], Estimate))}, "
        f"and a new point {estimate(typed(at['new_point'], Estimate))}."
        for x, at in zip(record["options"]["predict"], record["predictions"], strict=True)
    ]
    return [
        columns_used(record),
        *answer(record),
        *predictions,
        verdict(record).text,
        "",
        *table,
        "",
    ]


def columns_used(record: Record) -> str:
    given = record["input"]
    roles = [
        f"{_ROLES[role]} from column {name if name.isdecimal() else quoted(name)}"
        for role, name in given["columns"].items()
    ]
    if "yerr" not in given["columns"]:
        roles.append("and no error bars, so the scatter is fitted")
    return f"{given['source']}, {given['rows']:,} rows: {', '.join(roles)}."


def quoted(name: str) -> str:
    return f"'{name}'"


def leading(record: Record) -> str:
    """The parameter by which models and groups are set side by side."""
    names = record["curve"]["parameters"]
    return names[0] if record["curve"]["kind"] == "curve" else names[-1]


def equation(record: Record) -> str:
    curve = record["curve"]
    powers = ["", " x", *(f" x^{power}" for power in range(2, len(curve["parameters"])))]
    terms = (name + power for name, power in zip(curve["parameters"], powers, strict=False))
    return f"y = {curve['formula'] or ' + '.join(terms)}"


def answer(record: Record) -> list[str]:
    model = record["models"][record["best"]]
    values = {
        name: estimate(typed(summary, Estimate)) for name, summary in model["parameters"].items()
    }
    if record["curve"]["kind"] == "line":
        fit = f"The slope is {values['slope']} and the intercept {values['intercept']}."
    else:
        names = record["curve"]["parameters"]
        fit = f"For {equation(record)}, {listed([f'{n} is {values[n]}' for n in names], 20)}."
    if far_from_origin(record):
        fit += f" At x = {record['pivot']:.15g} its height is {values['height']}."
    if "scatter" in values:
        fit += f" The scatter is {values['scatter']}."
    return [fit, _outliers(record, model)]


def far_from_origin(record: Record) -> bool:
    """Whether the intercept is so remote that it says nothing of the height where the data are."""
    parameters = record["models"][record["best"]]["parameters"]
    if "height" not in parameters:
        return False
    constant, height = parameters[record["curve"]["parameters"][0]], parameters["height"]
    return constant["q75"] - constant["q25"] > 5 * (height["q75"] - height["q25"])


def _outliers(record: Record, model: Record) -> str:
    rows, which = model.get("outliers", []), f"the {record['best']} model"
    if len(record["models"]) == 1 and "outliers" not in model:
        return "This is the blind model, which does not look for outliers."
    if len(record["models"]) > 1:
        which += f", the headline of the {len(record['models'])} fitted"
    if not rows:
        return f"No point is an outlier under {which}."
    subject = (
        f"Row {rows[0]} is an outlier" if len(rows) == 1 else f"Rows {listed(rows)} are outliers"
    )
    return f"{subject} under {which}."


def verdict(record: Record) -> Verdict:
    models = record["models"]
    if record["trusted"]:
        return posterior_text.verdict(typed(models[record["best"]], PosteriorRecord))
    doubts = [
        f"in {label}, {listed(models[label]['doubts'])}"
        for label in record["relevant"]
        if not models[label]["trusted"]
    ]
    return Verdict(False, f"Not trusted: {'; '.join(doubts)}.")


def evidence(value: Any) -> str:
    return f"{value:.1f}" if value is not None and abs(value) < 1e9 else plain(value)
