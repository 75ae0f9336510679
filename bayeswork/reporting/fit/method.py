"""What a fit assumed, for the method section. Each part of a model has its own wording."""

from bayeswork.analyses.fit.records import FitRun
from bayeswork.design.relation import ZEROS
from bayeswork.formulas import Formula
from bayeswork.functions import patch
from bayeswork.models import covariance_of_y
from bayeswork.models.families import FAMILIES, zeros
from bayeswork.models.noise import (
    BarsFollowY,
    Batches,
    Correlated,
    MeasuredX,
    MeasuredXOnCurve,
    Scatter,
    Spread,
)
from bayeswork.models.noise.formula import NoiseFormula, Unequal
from bayeswork.models.outliers import OUTLIER_TERMS
from bayeswork.models.predictors.curve import prior as curve_prior
from bayeswork.models.terms import Pooled, Serial, Smooth
from bayeswork.reporting.fit.text import columns_used, equation, has_error_bars
from bayeswork.reporting.page import Block
from bayeswork.wording import listed

_CHANGES = (Scatter, Spread, Unequal, Correlated, Batches, BarsFollowY, Smooth)
_WORDINGS = {part.name: part.wording for part in _CHANGES}
_WORDINGS |= {name: family.wording for name, family in FAMILIES.items()}
_WORDINGS |= {
    "slopes": "One more effect varies between the pooled groups.",
    "zeros": "Extra zeros have a chance of their own, and the curve is that of the other counts.",
    "truncated": "That distribution is truncated, so that it gives no zeros.",
}


def describe_model(label: str) -> str:
    """From a label such as `global+scatter`."""
    term, *others = label.split("+")
    return " ".join([OUTLIER_TERMS[term].wording, *(_WORDINGS[name] for name in others)])


def change_sentences(label: str) -> list[str]:
    """What a rival adds, unless that is another family."""
    return [_WORDINGS[name] for name in label.split("+")[1:] if name not in FAMILIES]


def assumptions(record: FitRun) -> list[Block]:
    curve = record.curve
    scale = "" if curve.link == "identity" else f", on the scale of its {curve.link}"
    opening = [columns_used(record), f"The curve is {equation(record)}{scale}."]
    family = FAMILIES[curve.family]
    opening.append(family.wording)
    if family.has_width and not has_error_bars(record):
        opening.append("Its width is the fitted scatter, with the rounding of y as a floor.")
    return [" ".join([*opening, *noise_sentences(record)])]


def noise_sentences(record: FitRun) -> list[str]:
    """What all models share, beside their family."""
    curve, roles = record.curve, {role.partition(":")[0] for role in record.input.columns}
    family, sentences = FAMILIES[curve.family], []
    if has_error_bars(record):
        bars = "Error bars are taken as absolute, and never rescaled."
        sentences.append(covariance_of_y.WORDING if record.options.get("covariance") else bars)
        if record.options["scatter"]:
            sentences.append(Scatter.wording)
    if "yerr:low" in record.input.columns:
        sentences.append("Unequal errors make two half Gaussians, which meet at the curve.")
    own = [str(curve.formula)] if curve.kind == "formula" else curve.parameter_formulas
    sides = [Formula.parse(text).terms for text in (*own, *curve.noise_formulas)]
    if record.options.get("truncated"):
        sentences.append(_WORDINGS["truncated"])
    if curve.noise_formulas:
        names = {Formula.parse(text).response.name for text in curve.noise_formulas}
        wordings = {zeros.WORDING if name == ZEROS else NoiseFormula.wording for name in names}
        sentences += [f"The noise follows {listed(curve.noise_formulas)}.", *sorted(wordings)]
    if record.options.get("spread"):
        sentences.append(Spread.wording)
    if any(terms.smooths for terms in sides):
        sentences.append(Smooth.wording)
    if record.options.get("pool") or any(terms.pooled for terms in sides):
        sentences.append(Pooled.wording)
    if record.options.get("correlated") or any(terms.serial for terms in sides):
        sentences.append((Correlated if family.has_width else Serial).wording)
    if "xerr" in roles:
        is_bent = curve.kind == "curve" or (
            curve.kind == "polynomial" and len(curve.parameters) != 2
        )
        sentences.append((MeasuredXOnCurve if is_bent else MeasuredX).wording)
    if {"upper_limit", "lower_limit", "event"} & roles:
        sentences.append("A censored value counts by the probability of lying beyond its limit.")
    if curve.kind == "curve":
        sentences.append(curve_prior.WORDING)
    if curve.function:
        sentences.append(patch.WORDING)
    return sentences
