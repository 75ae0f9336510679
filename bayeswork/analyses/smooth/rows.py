"""The rows that a curve is fitted to: all but the codes for "missing" and the lone mistakes."""

from dataclasses import dataclass

import numpy as np

from bayeswork.analyses.sentinels import drop_sentinels
from bayeswork.analyses.smooth.options import SmoothOptions
from bayeswork.arrays import Array
from bayeswork.baselines.smoothing import Sample
from bayeswork.baselines.smoothing.wild import lone_rows, mistakes
from bayeswork.tables import Selection
from bayeswork.wording import named_rows


@dataclass(frozen=True)
class FittedRows:
    """`sample` is `data` less the places `aside`. A row of weight 1 has the `typical_bar`.

    `wild` has the numbers of the rows that lie far outside the rest of y, set aside or not.
    """

    data: Selection
    sample: Sample
    aside: Array
    wild: list[int]
    typical_bar: float | None
    notes: list[str]

    def with_aside(self, fitted: Array, aside: Array | float) -> Array:
        """One value for each row of `data`, from those of the fitted rows and of the others."""
        return np.insert(fitted, self.aside - np.arange(len(self.aside)), aside)


def rows_to_fit(plan: SmoothOptions, data: Selection) -> FittedRows:
    sound = drop_sentinels(data, ["y"], keep_wild=plan.keep_wild, min_rows=plan.least_rows)
    if sound is not data:
        sound.require_spread("x")
    sample, typical_bar = _sample(sound)
    lone = np.zeros(0, int) if plan.robust else lone_rows(sample)
    wrong = lone[:0]
    if len(lone) and not plan.keep_wild:
        bars = sound.values["yerr"][sample.order[lone]] if typical_bar else None
        wrong = mistakes(sample, lone, bars)
        if not plan.can_spare(sample.x, wrong, distinct=min(3, len(sample.distinct))):
            wrong = lone[:0]
    removed, kept = (np.sort(sample.order[rows]) for rows in (wrong, np.setdiff1d(lone, wrong)))
    notes, pulling = [*sound.warnings], sound.take(kept).rows.tolist()
    if len(removed):
        notes.append(
            f"{_lying_outside(sound.rows[removed].tolist())}, as a mistake does, and had no part "
            "in the fit. Use --keep-wild to fit every row."
        )
        sound = sound.take(np.delete(np.arange(len(sound)), removed))
        sample, typical_bar = _sample(sound)
    if pulling:
        notes.append(
            f"{_lying_outside(pulling)}, and a plain fit is pulled that way. "
            "Use --robust for a curve that ignores outliers."
        )
    aside = lone[:0] if sound is data else np.flatnonzero(~np.isin(data.rows, sound.rows))
    wild = sorted(pulling + data.take(aside).rows.tolist())
    return FittedRows(data, sample, aside, wild, typical_bar, notes)


def _sample(data: Selection) -> tuple[Sample, float | None]:
    x, y, bars = data.values["x"], data.values["y"], data.values.get("yerr")
    if bars is None:
        return Sample.of(x, y), None
    typical_bar = float(np.median(bars))
    return Sample.of(x, y, (typical_bar / bars) ** 2), typical_bar


def _lying_outside(rows: list[int]) -> str:
    return f"{named_rows(rows).capitalize()} lie{'s' * (len(rows) == 1)} far outside the rest of y"
