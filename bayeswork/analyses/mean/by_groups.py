"""A mean from the means of groups, whose errors may be fitted and whose true values may differ.

With one group, or known errors that agree, its posterior is the textbook one.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayeswork.analyses.fit.records import Check
from bayeswork.analyses.mean.headline import Headline, Sampled
from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.analyses.mean.result import RowModel
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines import means
from bayeswork.baselines.rounding import rounding_step
from bayeswork.inference import Problem, infer
from bayeswork.runtime import Density, compiled

# A few groups can hardly show that they differ, and overlooking it makes the error too small.
# But two or three say so little of a scatter that allowing for one costs much.
_LEVEL, _LEVEL_BY_COUNT = 0.05, {3: 0.1} | dict.fromkeys(range(4, 11), 0.2)
_SMALL_GROUP = 10
_LOG_RANGE = 30  # Of the variances that a group may have if it is unlike the others.
_BARS_REFUTED, _SIZEABLE = 0.01, 1.15
_STARTS = 18


def from_groups(data: Measurements, log_odds: Array, among: str, seed: int) -> Headline:
    """From the rows that are not outliers. The groups may be single rows, as `among` says."""
    data, checks, notes = data.take(log_odds < 0), [], []
    if data.known is not None and among == "groups":
        text = "The rows of a group scatter no more than their errors allow."
        if _bars_too_small(data):
            text = (
                "The rows of a group scatter more than their errors allow, so the answer fits "
                "each group's noise instead."
            )
            data, notes = replace(data, known=None), [text]
        checks.append(Check(name="scatter", passed=True, text=text))
    count = len(data.by_group.counts)
    differ = count > 1 and _agreement(data) < _LEVEL_BY_COUNT.get(count, _LEVEL)
    if count > 1:
        text = f"The {among} agree within their errors."
        if differ:
            text = f"The {among} may differ beyond their errors, and the answer allows for that."
        checks.append(Check(name="scatter" if among == "rows" else among, passed=True, text=text))
    name = "scatter" if among == "rows" else "group_scatter"
    sample = partial(_sample, data, name if differ else None, seed)
    scattered = among if differ else "rows" if notes else None
    apart = count == 1 or (data.known is not None and (among == "rows" or not differ))
    label, own = "blind" + f"+{name}" * differ, RowModel() if apart and not notes else None
    return Headline(label, sample, log_odds, scattered, checks, notes, own)


def _bars_too_small(data: Measurements) -> bool:
    from scipy.special import chdtrc

    counts, _, _, squares = data.by_group
    freedom, total = (counts - 1).sum(), squares.sum()
    return bool(total > _SIZEABLE * freedom > 0 and chdtrc(freedom, total) < _BARS_REFUTED)


def _agreement(data: Measurements) -> float:
    """The chance that groups with one true mean differ this much."""
    from scipy.special import chdtrc, fdtrc, ndtri, stdtr

    counts, values, errors, squares = data.by_group
    # An error that came out small by chance drags the weighted mean, but not the median.
    centres = np.array([means.maximum_likelihood(values, errors).value, np.median(values)])
    pulls = ndtri(stdtr(data.freedom, -np.abs(values - centres[:, None]) / errors))
    chance = chdtrc(len(values) - 1, np.vecdot(pulls, pulls).min())
    if data.known is not None or not squares.any() or counts.min() >= _SMALL_GROUP:
        return float(chance)
    own = counts[squares > 0] - 1
    variances = squares[squares > 0] / own
    unlike = (
        own @ np.log(np.average(variances, weights=own) / variances) / (1 + np.mean(1 / own) / 3)
    )
    if chdtrc(max(len(own) - 1, 1), unlike) < _LEVEL:  # Bartlett's test.
        return float(chance)
    # Where the groups are small and alike in noise, the analysis of variance sees more.
    freedom, offsets = (len(counts) - 1, (counts - 1).sum()), values - values[0]
    between = counts @ (offsets - np.average(offsets, weights=counts)) ** 2
    return float(min(chance, fdtrc(*freedom, between / freedom[0] / (squares.sum() / freedom[1]))))


def _sample(
    data: Measurements, scatter: str | None, seed: int, prior: Prior, check: bool
) -> Sampled:
    """The model counts from the closed form, in units of its error."""
    counts, values, errors, squares = data.by_group
    origin, unit = map(float, means.mmse(values, errors, prior_mean=prior.mean, prior_sd=prior.sd))
    noise = "known" if data.known is not None else "alone" if len(counts) == 1 else "related"
    if noise == "related":  # Ties would let a group's noise shrink without end.
        step = rounding_step(data.values[:: 1 + len(data) // 10_000])
        squares = np.maximum(squares, np.maximum((counts - 1) * step**2 / 12, (1e-6 * errors) ** 2))
    measured, typical = (values - origin) / unit, np.median(errors * np.sqrt(counts)) / unit
    spread = max(np.abs(measured - np.median(measured)).mean(), np.median(errors) / unit)
    cautious = np.sqrt((squares / unit**2 + 4 * typical**2) / (counts + 3) / counts)
    alone = (2 * len(counts) + 50) * _LOG_RANGE
    arguments: dict[str, Any] = {
        "measured": measured,
        "error": errors / unit,
        "cautious_error": np.maximum(errors / unit, cautious * (noise == "related")),
        "count": counts,
        "squares": squares / unit**2,
        "log_odds_alone": np.where(data.lacks_noise, -700, -np.log(alone)),
        "typical": typical,
        "spread": spread,
        "prior_mean": (prior.mean - origin) / unit,
        "prior_sd": prior.sd / unit,
    }
    density = Density(compiled("mean", noise, bool(scatter)), arguments)

    shares = means.inverse_variance_shares(np.sqrt(errors))

    def starts(rng: np.random.Generator, count: int) -> Array:
        """With fitted noise there can be a mode at any group's mean, and one at the prior's."""
        count = min(count, _STARTS)
        centres: list[Any] = [0, arguments["prior_mean"], rng.choice(measured, count, p=shares)]
        sizes = rng.lognormal(0, 1, (3, count)) * [[spread], [typical], [3]]
        values = dict(zip(("scatter", "noise", "likeness"), sizes, strict=True))
        values["mean"] = rng.normal(np.choose(np.arange(count) % 3, centres))
        return density.pack(values | {"pull": rng.normal(size=count)})

    def in_user_units(draws: Arrays) -> Arrays:
        named = {"scatter": scatter, "noise": "typical_noise"}
        widths = {str(name): unit * draws[own] for own, name in named.items() if own in draws}
        return {"mean": origin + unit * draws["mean"], **widths}

    problem = Problem(density, starts, relabel=in_user_units)
    posterior = infer(problem, seed=seed, check=check, loo=False).with_log_prior(density)
    if density.size > 1:
        return Sampled(posterior)
    return Sampled(posterior, lambda grid: density.logp((grid[:, None] - origin) / unit))
