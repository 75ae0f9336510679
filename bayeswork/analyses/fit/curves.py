"""What only a curve's posterior can show: limits in place of values, aliases, and a missed fit."""

from dataclasses import dataclass, field

import numpy as np

from bayeswork.analyses.fit.records import Alias, Limit
from bayeswork.analyses.fit.solutions import separate_solutions
from bayeswork.arrays import Array
from bayeswork.inference import Posterior
from bayeswork.models.covariance_of_y import JOINT
from bayeswork.models.model import Model
from bayeswork.models.predictors.curve import Nonlinear, called
from bayeswork.wording import listed

_FAR_WORSE = 10.0  # In log likelihood, from the best of the draws.
_TAIL = 0.02
_LONG_TAIL = 4.0  # In interquartile ranges. That of a Gaussian is 1.5.
_AS_GOOD = 2.0  # In log likelihood. Draws so far out in a Gaussian lose 2.5.
_LEAST_WEIGHT = 0.005
_MOST_ALIASES = 10
_ROUGH = 0.1  # A jump in a function, in units of the noise.


@dataclass(frozen=True)
class CurveFindings:
    limits: dict[str, Limit] = field(default_factory=dict)
    aliases: dict[str, list[Alias]] = field(default_factory=dict)
    roughness: float = 0.0

    @classmethod
    def of(cls, model: Model, posterior: Posterior) -> "CurveFindings":
        if not isinstance(model.predictor, Nonlinear):
            return cls()
        aliases = _aliases(model.predictor, posterior)
        # A second solution is no long tail.
        is_split = aliases or separate_solutions(model.predictor.names, posterior)
        limits = {} if is_split else _limits(model, posterior)
        return cls(limits, aliases, model.predictor.layout.curve.roughness)

    def notes(self) -> list[str]:
        notes = [
            f"The rows allow more than one value of {name}, as waves that differ by whole cycles "
            f"pass through them: {listed([f'{a.value:.6g} ({a.weight:.1%})' for a in aliases])}. "
            f"A --prior on {name} can choose one."
            for name, aliases in self.aliases.items()
        ]
        if self.limits:
            limits = [f"{name} is {own.side} {own.value:.3g}" for name, own in self.limits.items()]
            notes.append(
                f"The data do not fix {listed(list(self.limits))}, and set only a limit (95%): "
                f"{listed(limits)}. Beyond that, values far apart fit about equally well, so a "
                "median depends on the prior. Measure over a wider range, or give a --prior."
            )
        if self.roughness > _ROUGH:
            notes.append(
                f"Between all but equal values, the function jumps by {self.roughness:.2g} times "
                "the noise, as a solver does at a loose tolerance. The fit smooths over that. To "
                "be rid of it, tighten the tolerance, as with rtol=1e-8."
            )
        return notes


def judged(model: Model, posterior: Posterior) -> Posterior:
    """The posterior, with the doubts that the search for the curve's best fits casts on it."""
    if not isinstance(model.predictor, Nonlinear):
        return posterior
    doubts = [
        f"so many values of {name} fit that some may have been missed"
        for name, aliases in _aliases(model.predictor, posterior).items()
        if len(aliases) >= _MOST_ALIASES
    ]
    doubts += called.doubts(
        model.predictor.layout.curve, model.density(), posterior.some_points(30)
    )
    if model.predictor.has_rival_solution:
        doubts.append(
            "the curve has another solution that fits about as well, and with pooled parameters "
            "only one is sampled. A --prior can choose between them"
        )
    # Each coordinate keeps a typical draw half a unit below the peak.
    if (gap := _shortfall(model, posterior)) > max(_FAR_WORSE, len(model.predictor.names) / 2):
        doubts.append(
            f"its draws fit far worse than the best fit found, by {gap:.3g} in log likelihood"
        )
    if not doubts:
        return posterior
    return posterior.amended(trusted=False, doubts=[*doubts, *posterior.record.doubts])


def _shortfall(model: Model, posterior: Posterior) -> float:
    density, count = model.density(), _affordable(model, 300)
    with np.errstate(all="ignore"):
        starts = density.pack(model.starts(model.design, np.random.default_rng(0), count))
    # The user's priors may rule a better fit out.
    least = np.median(posterior.stats["lp"]) if model.given else -np.inf
    starts = starts[density.logp(starts) > least]
    if not len(starts):
        return 0.0
    best, own = (_log_likelihood(model, p).max() for p in (starts, posterior.some_points(count)))
    return float(best - own)


def _limits(model: Model, posterior: Posterior) -> dict[str, Limit]:
    """A parameter is not fixed if it has a long tail, at whose end the fit is as good as ever."""
    points = posterior.points.reshape(-1, posterior.points.shape[-1])
    thinning = max(1, len(points) // _affordable(model, 8000))
    fit, limits = _log_likelihood(model, points[::thinning]), {}
    for name in model.predictor.names:
        values = posterior.draws[name].ravel()
        ends = np.quantile(values, [_TAIL, 1 - _TAIL], method="nearest")
        low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
        is_long = np.abs(ends - middle) > _LONG_TAIL * (high - low)
        if values.min() * values.max() > 0:  # One that cannot change sign may run off to zero.
            is_long |= np.abs(ends) < 0.15 * abs(middle)
        order = values[::thinning].argsort()
        count = max(int(_TAIL * len(order)), 5)
        losses = fit.mean() - np.array([fit[order[:count]].mean(), fit[order[-count:]].mean()])
        down, up = is_long & (losses < _AS_GOOD)
        if down and up and ends[0] * ends[1] < 0:
            limits[name] = Limit(side="in size above", value=np.quantile(abs(values), 0.05).item())
        elif up and (middle > 0 or not down):
            limits[name] = Limit(side="above", value=np.quantile(values, 0.05).item())
        elif down:
            limits[name] = Limit(side="below", value=np.quantile(values, 0.95).item())
    return limits


def _aliases(predictor: Nonlinear, posterior: Posterior) -> dict[str, list[Alias]]:
    """The clumps of a frequency's draws, heaviest first, where there are several."""
    found: dict[str, list[Alias]] = {}
    draws = np.array([posterior.draws[name].ravel() for name in predictor.names])
    for frequency in predictor.found.frequencies:
        name = predictor.names[frequency.place]
        speeds = np.linalg.inv(predictor.to_parameters())[frequency.place] @ draws
        order = speeds.argsort()
        values = draws[frequency.place, order]
        gaps = np.abs(np.diff(frequency.cycles(speeds[order])))
        clumps = np.split(values, np.flatnonzero(gaps > 0.4) + 1)
        aliases = [
            Alias(value=float(np.median(clump)), weight=len(clump) / len(values))
            for clump in sorted(clumps, key=len, reverse=True)
            if len(clump) >= _LEAST_WEIGHT * len(values)
        ]
        found |= {name: aliases} if len(aliases) > 1 else {}
    return found


def _log_likelihood(model: Model, points: Array) -> Array:
    blocks = model.density().per_row(JOINT if model.design.covariance else "log_likelihood", points)
    return np.concatenate([block.sum(axis=1) for block in blocks])


def _affordable(model: Model, generous: int) -> int:
    return int(np.clip(5_000_000 / len(model.design), 30, generous))
