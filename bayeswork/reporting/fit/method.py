"""What a fit assumed, for the method section. Each part of a model has its own wording."""

from bayeswork.analyses.fit.records import FitRun
from bayeswork.formulas import Formula
from bayeswork.models.additions import ADDITIONS
from bayeswork.models.additions.measured_x_on_curve import MeasuredXOnCurve
from bayeswork.models.families import FAMILIES
from bayeswork.models.outliers import OUTLIER_TERMS
from bayeswork.models.predictors.curve import prior as curve_prior
from bayeswork.reporting.fit.text import columns_used, equation, has_error_bars
from bayeswork.reporting.page import Block


def describe_model(label: str) -> str:
    """From a label such as `global+scatter`."""
    term, *others = label.split("+")
    added = [(ADDITIONS.get(name) or FAMILIES[name]).wording for name in others]
    return " ".join([OUTLIER_TERMS[term].wording, *added])


def assumptions(record: FitRun) -> list[Block]:
    curve = record.curve
    scale = "" if curve.link == "identity" else f", on the scale of its {curve.link}"
    opening = [columns_used(record), f"The curve is {equation(record)}{scale}."]
    return [" ".join([*opening, *noise_sentences(record)])]


def noise_sentences(record: FitRun, model: str = "") -> list[str]:
    """What all models share. The family is left out if this `model` has another."""
    curve, roles = record.curve, {role.partition(":")[0] for role in record.input.columns}
    family, is_replaced = FAMILIES[curve.family], bool(FAMILIES.keys() & model.split("+"))
    sentences = [] if is_replaced else [family.wording]
    if has_error_bars(record):
        sentences.append("Error bars are taken as absolute, and never rescaled.")
        sentences += [ADDITIONS["scatter"].wording] * bool(record.options["scatter"])
    elif family.has_width and not is_replaced:
        sentences.append("Its width is the fitted scatter, with the rounding of y as a floor.")
    if "yerr:low" in record.input.columns:
        sentences.append("Unequal errors make two half Gaussians, which meet at the curve.")
    if curve.kind == "formula" and Formula.parse(str(curve.formula)).terms.pooled:
        sentences.append(ADDITIONS["pooling"].wording)
    if "xerr" in roles:
        is_bent = curve.kind == "curve" or (
            curve.kind == "polynomial" and len(curve.parameters) != 2
        )
        sentences.append((MeasuredXOnCurve if is_bent else ADDITIONS["xerr"]).wording)
    if {"upper_limit", "lower_limit"} & roles:
        sentences.append("A limit counts by the probability that a measurement falls beyond it.")
    if curve.kind == "curve":
        sentences.append(curve_prior.WORDING)
    return sentences
