"""The words of a `smooth` result, for the terminal and the page."""

from typing import Any

from bayeswork.reporting.numbers import (
    aligned,
    counted,
    listed,
    named_rows,
    plain,
    rounded,
    with_error,
)
from bayeswork.result import Record, Result

type Table = tuple[list[str], list[list[str]]]


def summary(result: Result) -> list[str]:
    record = result.record
    lines = [*answer(record), *aligned(*curve_table(record))]
    for curve in record["curves"]:
        if "coefficients" in curve:
            lines += [f"Coefficients with {curve['label']}:", *aligned(*coefficient_table(curve))]
    return lines


def smoother_name(options: Record) -> str:
    return {
        "loess": f"LOESS of degree {options['degree']}",
        "kernel": f"{options['kernel']} kernel means".replace("gaussian", "Gaussian"),
        "knn": "nearest-neighbour means",
        "polynomial": "polynomial least squares",
    }[options["method"]]


def answer(record: Record) -> list[str]:
    options, given, curves = record["options"], record["input"], record["curves"]
    names = given["columns"]
    bars = f", weighted by the error bars in {names['yerr']}" if "yerr" in names else ""
    rows = counted(given["rows"] - len(given["dropped"]) - len(record.get("set_aside", ())), "row")
    sentences = [
        f"Smoothed {names['y']} against {names['x']} ({rows}{bars}) by "
        f"{'robust ' * options['robust']}{smoother_name(options)}, with "
        f"{listed([curve['label'] for curve in curves])}."
    ]
    if choice := record.get("selection"):
        ends = ", with the end points always kept" * options["keep_ends"]
        error = plain(error_at(choice, "loo_rms", "best"))
        sentences.append(
            f"That {choice['size']} has the least leave-one-out error of the "
            f"{len(choice['values'])} tried{ends}: {error} rms."
        )
    if options["robust"]:
        sentences += [_outliers(curve, named=len(curves) > 1) for curve in curves]
    if options["solver"] == "nelder-mead":
        distance = max(curve["solver_distance"] for curve in curves)
        sentences.append(f"Nelder-Mead is at most {plain(distance, 2)} from least squares.")
    return sentences


def resists(record: Record) -> bool:
    """Whether the curves ignore their farthest rows, which then need not set a figure's scale."""
    return record["options"]["robust"] or bool(record.get("set_aside"))


def error_at(choice: Record, error: str, best: str) -> float:
    return choice[error][list(choice["values"]).index(choice[best])]


def _outliers(curve: Record, *, named: bool) -> str:
    rows = curve["outliers"]
    which = named_rows(rows) if rows else "none"
    return f"Outliers, given no weight{f' with {curve["label"]}' * named}: {which}."


def curve_table(record: Record) -> Table:
    header = ["Curve", "Effective parameters", "Residual sd"]
    bars = "yerr" in record["input"]["columns"]
    rows = []
    for curve in record["curves"]:
        k = f" (k = {curve['k']})" if record["options"]["span"] else ""
        row = [curve["label"] + k, plain(curve["trace_hat"]), _scatter(curve, "residual_scale")]
        rows.append(row + [_scatter(curve, "scatter_ratio")] * bars)
    return header + ["Residuals / error bars"] * bars, rows


def _scatter(curve: Record, key: str) -> str:
    value, df = curve[key], curve["df"]
    return rounded(value, value / (2 * df) ** 0.5) if value and df else plain(value)


def coefficient_table(curve: Record) -> Table:
    def column(prefix: str) -> list[str]:
        pairs: Any = zip(
            curve[f"{prefix}coefficients"], curve[f"{prefix}coefficient_se"], strict=True
        )
        return [with_error(value, error) for value, error in pairs]

    sign = "+" if curve["pivot"] < 0 else "−"
    header = ["Power", "Of x", f"Of (x {sign} {abs(curve['pivot']):.15g})"]
    columns = zip(column(""), column("pivot_"), strict=True)
    return header, [[str(power), *cells] for power, cells in enumerate(columns)]
