"""Summaries of draws, and the rules of trust."""

from collections.abc import Iterator, Mapping

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.convergence import bulk_size_and_r_hat, effective_size
from bayeswork.inference.records import Estimate, Summary
from bayeswork.quantiles import quantile

MOST_R_HAT = 1.01
LEAST_ESS = 1000
MOST_DIVERGENT_SHARE = 0.001
LEVELS = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_TAILS = {"q11": 0.11, "q89": 0.89}  # Where ArviZ takes its tail ESS by default.
_BLOCK = 60_000  # Draws that are diagnosed at once.
_DRAWS = (-2, -1)


def scalar_names(draws: Mapping[str, Array]) -> list[str]:
    """A name, such as `theta[0]`, for each element of each variable."""
    return [
        name + (f"[{','.join(map(str, index))}]" if index else "")
        for name, values in draws.items()
        for index in np.ndindex(values.shape[2:])
    ]


def scalar_blocks(draws: Mapping[str, Array], size: int) -> Iterator[Array]:
    """The scalars in that order, `size` at a time, as (scalar, chain, draw)."""
    scalars = [
        values[:, :, *index] for values in draws.values() for index in np.ndindex(values.shape[2:])
    ]
    for start in range(0, len(scalars), size):
        yield np.array(scalars[start : start + size], float)


def block_size(draws: Mapping[str, Array]) -> int:
    chains, length = next(iter(draws.values())).shape[:2]
    return 1 + _BLOCK // (chains * length)


def varies(values: Array) -> Array:
    """False for a constant, such as a correlation matrix's diagonal, rounding errors aside."""
    return ~(np.ptp(values, axis=_DRAWS) <= 4 * np.finfo(float).eps * np.abs(values).max(_DRAWS))


def describe(values: Array) -> Estimate:
    """The draws of one scalar, in any shape."""
    return Estimate(**_records(_estimates(values.reshape(1, 1, -1)))[0])


def estimates(draws: Mapping[str, Array]) -> dict[str, Estimate]:
    blocks = scalar_blocks(draws, block_size(draws))
    found = (Estimate(**fields) for block in blocks for fields in _records(_estimates(block)))
    return dict(zip(scalar_names(draws), found, strict=True))


def summaries(draws: Mapping[str, Array]) -> dict[str, Summary]:
    blocks = scalar_blocks(draws, block_size(draws))
    found = (Summary(**fields) for block in blocks for fields in _records(_diagnosed(block)))
    return dict(zip(scalar_names(draws), found, strict=True))


def summarise(values: Array) -> Summary:
    """The (chain, draw) array of one scalar."""
    return summaries({"": values})[""]


def _estimates(values: Array, levels: Mapping[str, float] = LEVELS) -> Arrays:
    quantiles = quantile(values.reshape(len(values), -1), list(levels.values()))
    moments = {"mean": values.mean(axis=_DRAWS), "sd": values.std(axis=_DRAWS, ddof=1)}
    return dict(zip(levels, quantiles, strict=True)) | moments


def _diagnosed(values: Array) -> Arrays:
    with np.errstate(all="ignore"):
        found = _estimates(values, LEVELS | _TAILS)
        cuts = np.array([*map(found.pop, _TAILS), found["q05"], found["q95"]])
        tails = effective_size(values <= cuts[..., None, None])
        bulk, r_hat = bulk_size_and_r_hat(values)
        checks = {
            "ess": bulk,
            "ess_tail": tails[:2].min(axis=0),
            "ess_interval": tails[2:].min(axis=0),
            "r_hat": r_hat,
            "mcse": found["sd"] / np.sqrt(effective_size(values / found["sd"][:, None, None])),
        }
        known = varies(values) & np.isfinite(found["sd"])
    return found | {name: np.where(known, column, np.nan) for name, column in checks.items()}


def _records(columns: Arrays) -> list[dict[str, float]]:
    rows = np.array(list(columns.values())).T.tolist()
    return [dict(zip(columns, row, strict=True)) for row in rows]


def least_ess(summaries: Mapping[str, Summary]) -> float:
    sizes = np.array([(s.ess, s.ess_tail, s.ess_interval) for s in summaries.values()])
    return float(np.nanmin(sizes)) if np.isfinite(sizes).any() else 0.0


def diverged(diverging: Array) -> bool:
    return bool(diverging.mean() > MOST_DIVERGENT_SHARE)


def doubts(summaries: Mapping[str, Summary], diverging: Array) -> list[str]:
    """The reasons not to trust these draws; none if they pass."""
    found = []
    r_hat, name = max((s.r_hat if s.r_hat > 0 else 0, name) for name, s in summaries.items())
    if r_hat > MOST_R_HAT:
        found.append(f"the chains disagree on {name} (R-hat {r_hat:.3f}, above {MOST_R_HAT})")
    if (ess := least_ess(summaries)) < LEAST_ESS:
        found.append(f"there are only {ess:.0f} effective draws, of the {LEAST_ESS} needed")
    if diverged(diverging):
        found.append(f"{diverging.sum()} of {diverging.size} trajectories diverged")
    return found
