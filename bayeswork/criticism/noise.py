"""Whether the noise is other than the model has it: larger, changing, shared, or with outliers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.criticism import known_outliers
from bayeswork.criticism.bends import with_smooth
from bayeswork.criticism.departure import Departure, strongest
from bayeswork.criticism.residuals import Residuals, beyond
from bayeswork.criticism.tails import between_levels, normal_tail, ratio_tail, scores
from bayeswork.formulas import Factor
from bayeswork.models import axes
from bayeswork.models.model import Model
from bayeswork.models.specification import Change
from bayeswork.quantiles import quantile
from bayeswork.records import Option

_LEAST_ROWS = 12  # Fewer cannot show how noise changes or is shared.
_MOST_LEVELS, _FEW_TERMS = 10, 12
_FEW_TIES, _MANY_FLAGS = 0.02, 0.25
_PLENTY = 400  # So many rows show a scatter that matters.
_SIMPLER = 4.0  # About the log evidence that a model gains by needing no outliers.
_SIZEABLE_VARIANCE = 1.3  # The factor by which a departure must change a variance to matter.


def noise_departures(residuals: Residuals) -> Iterator[Departure]:
    model, design = residuals.model, residuals.design
    if not model.fits_scatter and (model.family.has_width or _has_counts(model)):
        yield _excess(residuals)
    if residuals.is_faint or design.measured.sum() < _LEAST_ROWS + len(model.predictor.names) - 2:
        return
    names = axes.along_which(design)
    with_fit = [*names, axes.FIT] if design.relation.curve or len(names) != 1 else names
    orders = [name for name in names if _is_an_order(model, name, is_alone=len(names) == 1)]
    columns = [name for name in design.variables.labels if name not in design.pooled_columns]
    yield from strongest(_spread(residuals, name) for name in with_fit)
    yield from strongest(_correlated(residuals, name) for name in orders)
    yield from _batches(residuals)
    yield from strongest(_unequal(residuals, name) for name in columns)


def _has_counts(model: Model) -> bool:
    """Values of 0 and 1 cannot vary too much."""
    return model.family.is_count and model.design.y.max() > 1


def _excess(residuals: Residuals) -> Departure:
    """Too much noise shows as too large a chi-square, or hides among the flagged rows."""
    family, z = residuals.model.family, residuals.z[~residuals.flagged]
    freedom = max(len(z) - len(residuals.model.predictor.names), 1)
    ratio = z @ z / freedom
    remedies: tuple[Change, ...] = (Change("scatter"),)
    retry: dict[str, Option] = {"scatter": True}
    finding = "The points scatter {} than their error bars allow."
    if not family.has_width:
        retry = {"family": family.wider} if family.wider else {}
        remedies = (Change("family", family.wider),) if retry else ()
        finding = f"The counts vary {{}} than {family.name} noise allows."
    hidden = _hidden_excess(residuals) if remedies and residuals.flagged.any() else 1.0
    return Departure(
        "scatter",
        min(ratio_tail(ratio, freedom), hidden),
        ratio > 1.15 or hidden < 0.5,
        seen=finding.format("more"),
        fine=finding.format("no more"),
        remedies=remedies,
        retry=retry,
    )


def _hidden_excess(residuals: Residuals) -> float:
    """A rough p, from how much better wider good points would explain all rows, flagged or not."""
    rows = np.argsort(residuals.z, kind="stable")[:: 1 + len(residuals) // _PLENTY]
    width = residuals.width if residuals.model.family.has_width else np.ones(len(residuals))
    misses, typical = residuals.z * width, np.median(width)
    if residuals.flagged.mean() > _MANY_FLAGS:
        return 0
    wide = np.sqrt(np.mean(misses[residuals.flagged] ** 2))
    added = np.append(0, np.geomspace(typical / 3, max(wide, typical), 15))
    good = np.hypot(width[rows], added[:, None])
    stray = np.maximum(wide, 3 * good)
    good, stray = (np.exp(-((misses[rows] / sd) ** 2) / 2) / sd for sd in (good, stray))
    shares = np.array([0, 0.03, 0.1, 0.2, 0.35, 0.5])[:, None, None]
    fits = np.log(good + shares * (stray - good) + 1e-300).sum(axis=2)
    fits[0] += _SIMPLER
    return normal_tail(np.sqrt(2 * (fits.max() - fits[:, 0].max())))


def may_mask_outliers(model: Model) -> bool:
    """With many coefficients, a robust fit would only set whole levels aside to save on them."""
    return not (model.changes or model.effects) and len(model.predictor.names) <= _FEW_TERMS


def outlier_departure(residuals: Residuals) -> list[Departure]:
    """Outliers drag a blind fit and swell its scatter, so the first, robust fit judges too."""
    model, count = residuals.model, len(residuals)
    if model.has_outliers or not model.family.shows_outliers(model.design):
        return []
    sizes, terms = np.abs(residuals.z if residuals.pull is None else residuals.pull), ["global"]
    worst = sizes.max() / (min(1, 1.48 * np.median(sizes)) or 1 if model.fits_scatter else 1)
    if model.family.has_width and may_mask_outliers(model):
        worst = max(worst, model.first_pulls[model.design.measured].max() / 2)
        terms += ["cauchy", "background"]
    found = Departure(
        "outliers",
        min(1, 2 * count * normal_tail(worst)),
        sizeable=True,
        seen="Some rows lie too far off to be good points.",
        fine="No row lies too far off to be a good point.",
        remedies=tuple(Change("outliers", term) for term in terms),
        retry={"model": None},
    )
    return [found]


def _may_vary_scatter(model: Model) -> bool:
    return model.family.has_width and not model.design.relation.noise_formulas


def _spread(residuals: Residuals, axis: str) -> Departure | None:
    along = axes.places(residuals.model, residuals.design, axis)
    rows, plain = known_outliers.split(residuals, known_outliers.remote(residuals, along))
    rows = rows[residuals.design.side[rows] == 0]
    is_binary = residuals.model.family.is_discrete and residuals.design.y.max() == 1
    if not np.ptp(along[rows]) or is_binary:
        return None
    sizes, place = np.abs(residuals.z[rows]), scores(along[rows])
    z, edge = place @ _size_scores(sizes) / np.sqrt(len(rows)), quantile(place, [0.25, 0.75])
    can_mend = _may_vary_scatter(residuals.model)
    return Departure(
        "spread",
        2 * normal_tail(abs(z)),
        _width_ratio(sizes, [place <= edge[0], place >= edge[1]]) > (1.25 if can_mend else 2),
        seen=f"The scatter {'grows' if z > 0 else 'shrinks'} along {axis}.",
        fine="The size of the residuals does not change along the fit.",
        remedies=(Change("spread", axis),) * can_mend,
        known_outliers=plain,
        retry={"spread": True} if can_mend else _with_varying_noise(residuals.model, axis),
    )


def _size_scores(sizes: Array) -> Array:
    """Large residuals say most about a width, so the standardised scores are those of squares."""
    weights = np.exp(0.6 * scores(sizes))
    return (weights - weights.mean()) / (weights.std() or 1)


def _width_ratio(sizes: Array, parts: Sequence[Array]) -> float:
    """Between the widest and the narrowest of these parts of the rows."""
    widths = [quantile(sizes[part], 0.7) + 1e-9 for part in parts]
    return float(max(widths) / min(widths))


def _with_varying_noise(model: Model, axis: str) -> dict[str, Option]:
    family, relation = model.family, model.design.relation
    if not family.dispersion:
        return {"family": family.wider} if family.wider else {}
    if axis in (axes.FIT, axes.ROW) or relation.kind != "formula" or relation.noise_formulas:
        return {}
    formulas = [*relation.formulas, f"{family.dispersion} ~ {Factor.column(axis).text}"]
    return {"formula": formulas, "family": family.name, "link": model.specification.link}


def _unequal(residuals: Residuals, column: str) -> Departure | None:
    """Levene's test on scores: the size of the residuals differs between a category's levels."""
    model, design = residuals.model, residuals.design
    is_asked = model.specification.spread and "spread" not in model.changes
    if is_asked or not _may_vary_scatter(model):
        return None
    level, levels = pd.factorize(design.variables.labels[column])
    if not 1 < len(levels) <= _MOST_LEVELS:
        return None
    level, sizes = level[design.measured], np.abs(residuals.z[design.measured])
    counts = np.bincount(level)
    if len(filled := np.flatnonzero(counts > 2)) < 2:
        return None
    kept = counts[level] > 2
    return Departure(
        "unequal",
        between_levels(_size_scores(sizes[kept]), level[kept], 1)[1],
        _width_ratio(sizes, [level == each for each in filled]) > 1.25,
        seen=f"The scatter differs between the levels of {column}.",
        fine="The size of the residuals does not differ between the levels of a category.",
        remedies=(Change("unequal", column),),
        retry={"model": None},
    )


def _is_an_order(model: Model, axis: str, *, is_alone: bool) -> bool:
    """Like time, it has no ties in a series, and is evenly spaced or the only predictor."""
    along, groupings = axes.places(model, model.design, axis), model.design.groupings
    series = groupings[-1].codes if groupings else np.zeros(len(along))
    order = np.lexsort((along, series))
    steps = np.diff(along[order])[np.diff(series[order]) == 0]
    if not len(steps) or np.mean(steps == 0) > _FEW_TIES:
        return False
    is_even = np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) > 0.75
    return bool(is_alone or is_even or axis in model.design.variables.dates)


def _correlated(residuals: Residuals, axis: str) -> Departure | None:
    """Sums of neighbouring residuals vary more than those of independent ones, at some length."""
    model, groupings = residuals.model, residuals.design.groupings
    along = axes.places(model, model.design, axis)
    is_correlated = model.series and model.series.along
    if groupings:  # Each group is then a series of its own.
        along = np.unique(along, return_inverse=True)[1] + len(along) * groupings[-1].codes
    rows, plain = known_outliers.for_smooth_rivals(residuals, along)
    least = max(_LEAST_ROWS, 3 * len(groupings[-1].levels) if groupings else 0)
    if len(np.unique(along[rows])) < least:
        return None
    # Tied rows take an order that follows neither the table's nor their residuals.
    ranks = np.argsort(residuals.z[rows]).argsort()
    shuffle = np.random.default_rng(0).permutation(len(rows))[ranks]
    z, count = scores(residuals.refitted(rows))[np.lexsort((shuffle, along[rows]))], len(rows)
    running, size, trials = np.cumsum(np.append(0, z)), len(residuals.model.predictor.names), []
    for length in 2 * 3 ** np.arange(int(np.log(count / 5 + 1) / np.log(3)) + 1):
        expected = max(1 - min(size, 4) * (length - 1) / count, 0.2)
        inflation = np.mean((running[length:] - running[:-length]) ** 2) / length / expected
        freedom = 3 * count * length / ((length - 1) * (2 * length - 1)) * expected
        trials.append((ratio_tail(inflation, freedom), inflation))
    can_mend = (model.family.has_width or model.linked) and not is_correlated
    return Departure(
        "correlated",
        min(trials)[0] * np.sqrt(len(trials)),
        any(p < 0.1 and inflation > _SIZEABLE_VARIANCE for p, inflation in trials),
        seen=f"The noise is correlated along {axis}."
        if not is_correlated
        else f"The residuals follow a smooth pattern along {axis}, which the model lacks.",
        fine="Neighbouring residuals are not alike.",
        remedies=(Change("correlated", axis),) * can_mend,
        known_outliers=plain,
        retry={"model": None} if can_mend else with_smooth(residuals, axis),
    )


def _batches(residuals: Residuals) -> Iterator[Departure]:
    """The classical test of lack of fit: replicates agree better with each other than with it."""
    design, model = residuals.design, residuals.model
    if not design.variables.numbers or model.series or design.groupings:
        return
    far = [known_outliers.remote(residuals, x) for x in design.variables.numbers.values()]
    rows, plain = known_outliers.split(residuals, np.any(far, axis=0))
    batch = axes.replicates(design[rows])
    counts, size = np.bincount(batch), len(model.predictor.names)
    # Ties that only come from rounding x leave many places with a single row.
    if not size + 2 <= len(counts) <= 2 * len(rows) / 3 or np.mean(counts == 1) > 0.3:
        return
    z = beyond(residuals.slopes[rows], _tamed(residuals.z[rows], batch, counts))
    ratio, p = between_levels(z, batch, size)
    yield Departure(
        "batches",
        p,
        ratio > _SIZEABLE_VARIANCE,
        seen="Rows with the same predictors share an offset.",
        fine="Replicates agree with the fit as well as with each other.",
        remedies=(Change("batches"),) * model.family.has_width,
        known_outliers=plain,
        retry={"model": None} if model.family.has_width else {},
    )


def _tamed(z: Array, batch: Array, counts: Array) -> Array:
    """With the rows that stand far from their own batch drawn in."""
    middles = z[np.lexsort((z, batch))][np.cumsum(counts) - counts // 2 - 1][batch]
    reach = 4 * quantile(np.abs(z - middles)[counts[batch] > 1], 0.75)
    return middles + np.clip(z - middles, -reach, reach)
