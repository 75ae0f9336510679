"""The running sums against the obvious formulas on all replicates at once."""

from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
import pytest

from bayeswork.studies.tally import KEPT, Tally


def in_blocks(errors, cuts):
    edges = [0, *cuts, len(errors)]
    return reduce(add, (Tally.of(errors[a:b], None, None, start=a) for a, b in pairwise(edges)))


@pytest.mark.parametrize("seed", range(8))
def test_any_cut_gives_the_figures_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    unit, offset = 10.0 ** rng.integers(-17, 10), rng.choice([0, 1.7e9])
    errors = unit * (offset + rng.gamma(2, size=(700, rng.choice([1, 4]))))
    errors[rng.random(errors.shape) < 0.3] = np.nan
    figures = in_blocks(errors, np.sort(rng.choice(699, 5, replace=False) + 1)).figures()

    loss = np.nanmean(errors[np.isfinite(errors).any(axis=1)] ** 2, axis=1)
    expected = {
        "mse": loss.mean(),
        "mcse": loss.std(ddof=1) / len(loss) ** 0.5,
        "bias": np.nanmean(errors, axis=0).mean(),
        "variance": np.nanvar(errors, axis=0, ddof=1).mean(),
        "median": np.median(loss),
        "missing": np.isnan(errors).mean(),
        "failed": 700 - len(loss),
    }
    assert {key: figures[key] for key in expected} == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize("elements", [1, 5])
def test_each_stated_error_is_the_scatter_between_runs(elements):
    rng, runs = np.random.default_rng(0), 300
    figures = []
    for _ in range(runs):
        # The elements are correlated, as the points of a fitted curve are.
        errors = 0.5 + rng.normal(size=(600, 1)) + rng.normal(size=(600, elements))
        tally = in_blocks(errors, [250])
        gap = tally.excess(in_blocks(errors + 0.1 * rng.normal(size=errors.shape), []))
        figures.append(tally.figures() | {"gap": gap.value, "gap_mcse": gap.error})
    for name in ("mse", "bias", "bias_squared", "variance", "median", "gap"):
        stated = np.array([f["mcse" if name == "mse" else f"{name}_mcse"] for f in figures])
        scatter = np.std([f[name] for f in figures], ddof=1)
        assert scatter / np.sqrt(np.mean(stated**2)) == pytest.approx(1, abs=4 / (2 * runs) ** 0.5)
    assert np.mean([f["bias_squared"] for f in figures]) == pytest.approx(0.25, abs=0.015)


def test_what_is_kept_does_not_grow():
    tally = in_blocks(np.ones((3 * KEPT, 1)), [KEPT - 5, 2 * KEPT])
    assert len(tally.first_losses) == KEPT and tally.replicates == 3 * KEPT
