"""What a fit assumed, for the method section."""

from collections.abc import Iterable

from bayeswork.reporting.fit.text import columns_used, equation
from bayeswork.reporting.page import Block
from bayeswork.result import Record

_MODELS = {
    "blind": "Every point is good: its residual is Gaussian, with the point's own width.",
    "per-point": "Each point has its own weight between a good Gaussian and a wide one.",
    "global": "A share of the points, inlier_fraction, is good. The rest scatter about the same "
    "curve in a Gaussian as wide as outlier_scale.",
    "cauchy": "A share of the points, inlier_fraction, is good. The rest scatter about the same "
    "curve in a Cauchy distribution as wide as outlier_scale.",
    "background": "A share of the points, inlier_fraction, is good. The rest ignore the curve, and "
    "scatter about background_level by outlier_scale (Hogg, Bovy & Lang 2010).",
    "student": "Residuals follow a Student-t distribution with nu degrees of freedom. That widens "
    "each point's Gaussian by a factor of its own, and an outlier's factor is above 3.",
}


def describe_model(label: str) -> str:
    model, _, added = label.partition("+")
    return _MODELS[model] + (" A fitted scatter is added to the error bars." if added else "")


def assumptions(record: Record, parameters: Iterable[str]) -> list[Block]:
    columns = record["input"]["columns"]
    sentences = [columns_used(record), f"The curve is {equation(record)}."]
    if "yerr" not in columns:
        sentences.append(
            "A good point's width is the fitted scatter, with y's rounding as a floor."
        )
    else:
        sentences.append("Error bars are taken as absolute, and never rescaled.")
        if "scatter" in parameters:
            sentences.append("Where a scatter is fitted, it adds to them in quadrature.")
    if "xerr" in columns:
        sentences.append(
            "The true x values come from a Gaussian population (x_mean, x_sd) and are integrated "
            "out, which keeps the slope unbiased (Kelly 2007)."
        )
    if {"upper_limit", "lower_limit"} & columns.keys():
        sentences.append("A limit counts by the probability that a measurement falls beyond it.")
    if record["curve"]["kind"] == "curve":
        sentences.append(
            "A default prior on the curve is centred on a robust first fit, and is ten times as "
            "wide as the change that would move the curve by the spread of y."
        )
    return [" ".join(sentences)]
