"""The words of a `smooth` result, for the terminal and the page."""

from bayeswork.analyses.smooth.result import Curve, SizeChoice, SmoothRecord, SmoothResult
from bayeswork.arrays import Array
from bayeswork.records import Option
from bayeswork.reporting.page import Grid
from bayeswork.wording import counted, listed, named_rows, plain, rounded, with_error


def summary(result: SmoothResult) -> list[str]:
    record = result.record
    lines = [*answer(record), *curve_table(record).lines()]
    for curve in record.curves:
        if curve.pivot is not None:
            lines += [f"Coefficients with {curve.label}:", *coefficient_table(curve).lines()]
    return lines


def smoother_name(options: dict[str, Option]) -> str:
    return {
        "loess": f"LOESS of degree {options['degree']}",
        "kernel": f"{options['kernel']} kernel means".replace("gaussian", "Gaussian"),
        "knn": "nearest-neighbour means",
        "polynomial": "polynomial least squares",
    }[str(options["method"])]


def answer(record: SmoothRecord) -> list[str]:
    options, given, curves = record.options, record.input, record.curves
    names = given.roles
    bars = f", weighted by the error bars in {names['yerr']}" if "yerr" in names else ""
    rows = counted(given.rows - len(given.dropped) - len(record.set_aside), "row")
    sentences = [
        f"Smoothed {names['y']} against {names['x']} ({rows}{bars}) by "
        f"{'robust ' if options['robust'] else ''}{smoother_name(options)}, with "
        f"{listed([curve.label for curve in curves])}."
    ]
    if choice := record.selection:
        ends = ", with the end points always kept" if options["keep_ends"] else ""
        corrected = "corrected " if choice.corrected_rms is not None else ""
        error = plain(deciding_errors(choice)[choice.values.index(choice.best)])
        sentences.append(
            f"That {choice.size} has the least {corrected}leave-one-out error of the "
            f"{len(choice.values)} tried{ends}: {error} rms."
        )
    if options["robust"]:
        sentences += [_outliers(curve, named=len(curves) > 1) for curve in curves]
    if options["solver"] == "nelder-mead":
        distance = max(curve.solver_distance or 0 for curve in curves)
        sentences.append(f"Nelder-Mead is at most {plain(distance, 2)} from least squares.")
    return sentences


def resists(record: SmoothRecord) -> bool:
    """Whether the curves ignore their farthest rows, which then need not set a figure's scale."""
    return bool(record.options["robust"] or record.set_aside)


def deciding_errors(choice: SizeChoice) -> Array:
    return choice.loo_rms if choice.corrected_rms is None else choice.corrected_rms


def _outliers(curve: Curve, *, named: bool) -> str:
    rows = curve.outliers
    which = named_rows(rows) if rows else "none"
    return f"Outliers, given no weight{f' with {curve.label}' if named else ''}: {which}."


def curve_table(record: SmoothRecord) -> Grid:
    header = ["Curve", "Effective parameters", "Residual sd"]
    bars = "yerr" in record.input.columns
    rows = []
    for curve in record.curves:
        k = f" (k = {curve.k})" if record.options["span"] else ""
        row = [curve.label + k, plain(curve.trace_hat), _scatter(curve.residual_scale, curve.df)]
        rows.append(row + ([_scatter(curve.scatter_ratio, curve.df)] if bars else []))
    caption = "A constant has 1 effective parameter, and a straight line 2."
    if bars:
        header.append("Residuals / error bars")
        caption += " The residual sd is that of a row with the median error bar."
    return Grid(header, rows, caption)


def _scatter(value: float | None, df: float) -> str:
    return rounded(value, value / (2 * df) ** 0.5) if value and df else plain(value)


def coefficient_table(curve: Curve) -> Grid:
    def column(values: Array | None, errors: Array | None) -> list[str]:
        assert values is not None and errors is not None
        return list(map(with_error, values, errors))

    assert curve.pivot is not None
    sign = "+" if curve.pivot < 0 else "−"
    header = ["Power", "Of x", f"Of (x {sign} {abs(curve.pivot):.15g})"]
    columns = zip(
        column(curve.coefficients, curve.coefficient_se),
        column(curve.pivot_coefficients, curve.pivot_coefficient_se),
        strict=True,
    )
    rows = [[str(power), *cells] for power, cells in enumerate(columns)]
    return Grid(header, rows, f"With {curve.label}, ± one standard error.")
