"""Whether the relation itself is wrong: it bends, or the table holds two populations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayeswork.criticism import aside
from bayeswork.criticism.departure import Departure
from bayeswork.criticism.populations import two_populations
from bayeswork.criticism.residuals import Residuals, beyond
from bayeswork.criticism.tails import ratio_tail
from bayeswork.formulas import Factor
from bayeswork.models.additions import Bend, axes
from bayeswork.models.additions.bend import polynomials, relative_widths
from bayeswork.records import Option

_TERMS = np.array([1, 2, 3, 5, 8, 12])
_SIZEABLE = 0.25  # The bend's root mean square, in sds of the noise.
_SIZEABLE_IF_POOLED = 0.5  # There the screen alone decides, and the effects have shrunk the noise.
_MOST_ROWS = 20_000


def bend_departures(residuals: Residuals) -> Iterator[Departure]:
    names = axes.along_which(residuals.design)
    bends = [found for name in names if (found := _bend(residuals, name, len(names)))]
    if bends:
        yield min(bends, key=lambda bend: bend.p)


def population_departures(residuals: Residuals) -> Iterator[Departure]:
    share = residuals.flagged.mean()
    if residuals.model.outliers.gives_odds:
        yield Departure(
            "outlier share",
            float(share <= aside.MOST_SHARE),
            sizeable=True,
            seen=f"The fit would have to call {share:.0%} of the rows outliers. So the table holds "
            "two populations, or something else that this model lacks.",
            fine=f"{share:.0%} of the rows are flagged, which is few enough to be outliers.",
            certain=True,
            retry={"command": "cluster"},
        )
    if residuals.model.family.has_width:
        yield from two_populations(residuals)


def _bend(residuals: Residuals, axis: str, tries: int) -> Departure | None:
    """Of nested polynomials, the number with the most evidence by a Gaussian closed form."""
    model, along = residuals.model, axes.places(residuals.model, residuals.design, axis)
    rows, plain = aside.for_smooth_rivals(residuals, along)
    rows, size = rows[:: 1 + len(rows) // _MOST_ROWS], len(model.predictor.names)
    distinct = len(np.unique(along[rows]))
    # With few places, a bend that could reach them all would say no more than their offsets do.
    most = min(max(distinct - 4, min(distinct - 2, 1)), (len(rows) - size) // 3, _TERMS[-1])
    shapes = polynomials(replace(model, aside=plain), residuals.design[rows], axis, max(most, 0))
    if not shapes.shape[1]:
        return None
    z, unit = residuals.refitted(rows), residuals.unit[rows]
    directions, triangle = np.linalg.qr(beyond(residuals.slopes[rows], shapes / unit[:, None]))
    gains, total = (z @ directions) ** 2, z @ z + 1e-300
    counts = _TERMS[shapes.shape[1] >= _TERMS]
    explained = np.cumsum(gains)[counts - 1]
    left, freedom = np.maximum(total - explained, 1e-16 * total), len(rows) - size - counts
    width = float(np.sqrt(total / np.sum(unit**-2.0)))
    reach = width * relative_widths(len(gains)) * triangle.diagonal()
    costs = [
        np.log1p(reach[:k] ** 2 / v).sum() for k, v in zip(counts, left / freedom, strict=True)
    ]
    best = int(np.argmin((len(rows) - size) * np.log(left) + costs))
    terms, noise = int(counts[best]), left[best] / freedom[best]
    p = ratio_tail(explained[best] / terms / noise, terms, freedom[best])
    sizeable = _SIZEABLE_IF_POOLED if residuals.design.groupings else _SIZEABLE
    return Departure(
        "bend",
        min(1, p * tries * (2 if terms > 1 else 1)),
        explained[best] / len(rows) > sizeable**2 * noise,
        seen=_seen(residuals, axis),
        fine="The residuals show no bend that matters beside the noise.",
        remedies=(Bend(terms, axis, width),),
        aside=plain,
        retry=_retry(residuals, axis, terms),
    )


def _seen(residuals: Residuals, axis: str) -> str:
    relation = residuals.design.relation
    if axis == axes.ROW:
        return "No single mean fits this table: the values drift along the rows."
    subject = {"line": "No straight line fits", "formula": "The formula does not fit"}.get(
        relation.kind, f"This {relation.kind} does not fit"
    )
    return f"{subject} this table: the data bend away from it along {axis}."


def _retry(residuals: Residuals, axis: str, terms: int) -> dict[str, Option]:
    relation = residuals.design.relation
    if axis == axes.ROW:
        return {"command": "track"}
    if relation.kind == "formula":
        if axis in residuals.design.x_errors:
            return {}  # Such a predictor may enter in only one form.
        name = Factor.column(axis).text
        power = relation.terms.next_power(axis)
        term = f"I({name}^{power})" if power > 1 else name
        return {"formula": f"{relation.text} + {term}"}
    if relation.kind == "line" and not (residuals.model.linked or residuals.model.family.has_width):
        return {"family": residuals.model.family.name}  # Its link may be the bend.
    if terms <= 2 and not relation.curve and not residuals.design.x_errors:
        return {"degree": min(relation.degree + terms, 10)}
    return {"command": "smooth"}
