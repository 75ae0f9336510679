"""The report of `smooth`."""

from functools import partial

from bayeswork.analyses.smooth.result import SmoothRecord, SmoothResult
from bayeswork.reporting import style
from bayeswork.reporting.page import Block, Page, Plot, Section, repeat_command
from bayeswork.reporting.smooth import figures, text
from bayeswork.wording import plain

_KERNELS = {
    "box": "Rows within the bandwidth count alike.",
    "tricube": "A row at u bandwidths has the weight (1 − |u|³)³.",
    "gaussian": "A row at u bandwidths has the weight exp(−u²/2).",
}


def page(result: SmoothResult) -> Page:
    record = result.record
    names = record.input.roles
    sections = [Section("", _overview(result))]
    if record.options["method"] == "polynomial":
        sections.append(Section("Coefficients", [*map(text.coefficient_table, record.curves)]))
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
        plot = Plot("selection", caption, partial(figures.selection, result))
        sections.append(Section(f"Choice of {choice.size}", [plot]))
    cause = (
        "come from the correlated noise" if record.correlation else "mean a curve that is too stiff"
    )
    caption = f"Data minus curve. Long runs on one side of zero {cause}."
    if text.resists(record) and any(curve.outliers for curve in record.curves):
        caption += " Outliers are diamonds, or triangles if they are off the scale."
    sections += [
        Section("Residuals", [Plot("residuals", caption, partial(figures.residuals, result))]),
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
    answer = [" ".join(text.answer(record)), trust]
    return Page(f"{names['y']} against {names['x']}", answer, None, result.warnings, sections)


def _overview(result: SmoothResult) -> list[Block]:
    record = result.record
    several = len(record.curves) > 1
    caption = f"The data, and {'each' if several else 'the'} curve with its band."
    if record.input.rows - len(record.input.dropped) > style.MOST_POINTS:
        caption += f" A random {style.MOST_POINTS:,} of the rows are drawn."
    return [Plot("curves", caption, partial(figures.curves, result)), text.curve_table(record)]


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
