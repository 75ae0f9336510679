"""Summaries of draws and the rules of trust. ArviZ does the arithmetic."""

import warnings
from collections.abc import Mapping

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from bayeswork.arrays import Array, Arrays
from bayeswork.global_state import one_at_a_time
from bayeswork.inference.chains import MOST_DIVERGENT_SHARE
from bayeswork.inference.records import Estimate, LeaveOneOut, Summary
from bayeswork.records import fields_of

MOST_R_HAT = 1.01
LEAST_ESS = 1000
MOST_PARETO_K = 0.7
LEVELS = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}


def scalars(draws: Mapping[str, Array]) -> Arrays:
    """Each element of each variable as a (chain, draw) array, with names such as `theta[0]`."""
    return {
        name + (f"[{','.join(map(str, index))}]" if index else ""): values[:, :, *index]
        for name, values in draws.items()
        for index in np.ndindex(values.shape[2:])
    }


def varies(values: Array) -> bool:
    """False for a constant, such as a correlation matrix's diagonal, rounding errors aside."""
    return not np.ptp(values) <= 4 * np.finfo(float).eps * np.abs(values).max()


def describe(values: Array) -> Estimate:
    quantiles = dict(zip(LEVELS, np.quantile(values, list(LEVELS.values())).tolist(), strict=True))
    return Estimate(**quantiles, mean=float(values.mean()), sd=float(values.std(ddof=1)))


def summarise(values: Array) -> Summary:
    values = values.astype(float)
    summary = fields_of(describe(values))
    if not varies(values) or not np.isfinite(summary["sd"]):
        return Summary(**summary)
    unitless = (values - summary["mean"]) / summary["sd"]  # ArviZ takes tiny draws for constants.
    # ArviZ's bulk and tail ESS and rank R-hat, from ranks and quantiles worked out only once.
    tails = np.array([values <= summary["q05"], values <= summary["q95"]])
    bulk, folded = _normal_scores(unitless), _normal_scores(np.abs(values - summary["median"]))
    return Summary(
        **summary,
        **{
            "ess": float(array_stats.ess(bulk, method="mean")),
            "ess_tail": float(array_stats.ess(tails.astype(float), method="mean").min()),
            "r_hat": max(
                float(array_stats.rhat(scores, method="split")) for scores in (bulk, folded)
            ),
            "mcse": float(array_stats.mcse(unitless)) * summary["sd"],
        },
    )


def _normal_scores(values: Array) -> Array:
    """Normal quantiles of the ranks, which ties share. SciPy's ranking takes four times as long."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[places]


def least_ess(summaries: Mapping[str, Summary]) -> float:
    sizes = [size for summary in summaries.values() for size in (summary.ess, summary.ess_tail)]
    return min((size for size in sizes if np.isfinite(size)), default=0.0)


def doubts(summaries: Mapping[str, Summary], diverging: Array) -> list[str]:
    """The reasons not to trust these draws; none if they pass."""
    found = []
    r_hat, name = max((np.nan_to_num(s.r_hat), name) for name, s in summaries.items())
    if r_hat > MOST_R_HAT:
        found.append(f"the chains disagree on {name} (R-hat {r_hat:.3f}, above {MOST_R_HAT})")
    if (ess := least_ess(summaries)) < LEAST_ESS:
        found.append(f"there are only {ess:.0f} effective draws, of the {LEAST_ESS} needed")
    if diverging.mean() > MOST_DIVERGENT_SHARE:
        found.append(f"{diverging.sum()} of {diverging.size} paths diverged")
    return found


def leave_one_out(log_likelihood: Array) -> LeaveOneOut | None:
    """PSIS-LOO from (chain, draw, row) values that are thinned to near independence."""
    with one_at_a_time():
        warnings.simplefilter("ignore")  # High Pareto k is in the result.
        try:
            elpd, pareto_k, penalty = array_stats.loo(log_likelihood, chain_axis=0, draw_axis=1)
        except ValueError:  # A row's likelihood does not vary, so no tail can be fitted to it.
            return None
    return LeaveOneOut(
        elpd=float(elpd.sum()),
        se=float(np.sqrt(len(elpd)) * elpd.std()),
        p=float(penalty.sum()),
        worst_pareto_k=float(np.max(pareto_k)),
        unreliable=int(np.sum(~(pareto_k <= MOST_PARETO_K))),
    )
