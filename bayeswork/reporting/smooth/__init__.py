"""The summary and the report of `smooth`."""

from bayeswork.analyses.smooth.result import Curve, SmoothRecord, SmoothResult
from bayeswork.arrays import Array
from bayeswork.records import Option
from bayeswork.reporting.page import Block, Grid, Page, Section, plot, repeat_command
from bayeswork.reporting.smooth import figures
from bayeswork.reporting.style import MOST_POINTS
from bayeswork.wording import counted, listed, named_rows, plain, rounded, with_error

_KERNELS = {
    "box": "Rows within the bandwidth count alike.",
    "tricube": "A row at u bandwidths has the weight (1 − |u|³)³.",
    "gaussian": "A row at u bandwidths has the weight exp(−u²/2).",
}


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
        errors = choice.loo_rms if choice.corrected_rms is None else choice.corrected_rms
        error = plain(errors[choice.values.index(choice.best)])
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


def page(result: SmoothResult) -> Page:
    record = result.record
    names = record.input.roles
    sections = [Section("", _overview(result))]
    if record.options["method"] == "polynomial":
        sections.append(Section("Coefficients", [*map(coefficient_table, record.curves)]))
    if choice := record.selection:
        caption = (
            "The training error flatters a flexible curve, since each row helps to fit itself. "
            "The leave-one-out error predicts each row from the others."
        )
        if record.correlation:
            caption += (
                " Neighbours share some of that row's noise, so this error is too small as well. "
                "The corrected error adds what they share."
            )
        drawn = plot("selection", caption, figures.selection, result)
        sections.append(Section(f"Choice of {choice.size}", [drawn]))
    cause = (
        "come from the correlated noise" if record.correlation else "mean a curve that is too stiff"
    )
    caption = f"Data minus curve. Long runs on one side of zero {cause}."
    if figures.resists(record) and any(curve.outliers for curve in record.curves):
        caption += " Outliers are diamonds, or triangles if they are off the scale."
    sections += [
        Section("Residuals", [plot("residuals", caption, figures.residuals, result)]),
        Section("Method", [*_method(record), *repeat_command(record)]),
    ]
    trust = (
        f"The band is a {record.level:.0%} interval for the smoothed value at each x. It covers "
        "the noise, but not the bias from smoothing over a sharp feature."
    )
    if record.selection and record.options["method"] != "polynomial":
        trust = (
            f"The band is a {record.level:.0%} interval for the true curve at each x. It covers "
            "the noise and the usual bias of smoothing, which is larger at a sharp feature."
        )
    said = [" ".join(answer(record)), trust]
    return Page(f"{names['y']} against {names['x']}", said, None, result.warnings, sections)


def _overview(result: SmoothResult) -> list[Block]:
    record = result.record
    several = len(record.curves) > 1
    caption = f"The data, and {'each' if several else 'the'} curve with its band."
    if record.input.rows - len(record.input.dropped) > MOST_POINTS:
        caption += f" A random {MOST_POINTS:,} of the rows are drawn."
    return [plot("curves", caption, figures.curves, result), curve_table(record)]


def _method(record: SmoothRecord) -> list[str]:
    options = record.options
    paragraphs = [_smoother(record), _errors(record)]
    if options["robust"]:
        paragraphs.append(
            "The fit is repeated three times with bisquare weights, which fall to 0 at six times "
            "the median absolute residual. Rows far outside the rest of y start with no weight. "
            "The residual sd comes from the robust fit's pseudo-values."
        )
    if record.selection:
        said = "The leave-one-out error is exact: it equals a new fit without each row in turn."
        if options["keep_ends"]:
            said += " Rows at the least and greatest x are never left out."
        if options["robust"]:
            said += " The outliers of a first robust fit are set aside."
        paragraphs.append(said)
    if options["solver"] == "nelder-mead":
        paragraphs.append(
            "Each point of a curve is the minimum that SciPy's Nelder-Mead found. Standard errors "
            "and residuals are those of least squares."
        )
    return paragraphs


def _smoother(record: SmoothRecord) -> str:
    options = record.options
    if options["method"] == "polynomial":
        return "Least squares, solved through polynomials that are orthonormal on the data."
    by_k = record.curves[0].k is not None
    if by_k and (options["method"] == "knn" or options["kernel"] == "box"):
        return (
            "Each value is the mean of the k nearest rows. Rows that tie for the last places "
            "share them equally."
        )
    shape = ("mean", "straight line", "parabola")[record.curves[0].degree]
    return (
        f"Each value comes from a weighted {shape} of its own, never from interpolation. "
        + _KERNELS[str(options["kernel"] or "tricube")]
        + (" The bandwidth is the distance to the k-th nearest row." if by_k else "")
    )


def _errors(record: SmoothRecord) -> str:
    if found := record.correlation:
        return (
            f"The noise has an sd of {plain(found.sd)}, and its correlation falls by a factor of e "
            f"over {plain(found.length, 2)} in x. It was estimated together with a smooth curve of "
            "unknown roughness. The standard errors allow for the correlation, and the band also "
            "for the uncertainty of that estimate."
        )
    sources = {curve.noise for curve in record.curves}
    if "yerr" not in record.input.columns:
        return (
            "Standard errors assume independent rows with one sd, which is estimated from the "
            "residuals. The band uses Student's t."
        )
    return (
        "Rows are also weighted by the inverse square of their error bars. Standard errors assume "
        "independent rows, and take the bars as they are"
        + (", but for the widening noted above" if "residuals" in sources else "")
        + "."
    )
