"""Models with discrete variables, which only PyMC's own compound sampler can draw from."""

from collections.abc import Iterator

import numpy as np
import pymc as pm

from bayeswork.arrays import Arrays
from bayeswork.global_state import errors_only
from bayeswork.inference.chains import Chains, Evidence
from bayeswork.inference.posterior import Posterior, diagnosed
from bayeswork.inference.prior_starts import prior_draws
from bayeswork.inference.records import Sampler

_CHAINS, _TUNING, _DRAWS = 4, 1000, (2000, 10_000)


def discrete_attempts(model: pm.Model, names: list[str], seed: int) -> Iterator[Posterior]:
    """Ever longer runs, with the draws of these variables."""
    rng = np.random.default_rng(seed)
    starts = _feasible_starts(model, rng)
    sampler = Sampler(
        method="pymc", starts=_CHAINS, tuning_draws=_CHAINS * _TUNING, burn_in=_TUNING
    )
    for length in _DRAWS:
        tree = errors_only("pymc")(pm.sample)(
            length,
            tune=_TUNING,
            chains=_CHAINS,
            cores=1,
            initvals=starts,
            model=model,
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )
        draws = {name: tree["posterior"][name].to_numpy() for name in names}
        shape = draws[names[0]].shape[:2]
        if shape != (_CHAINS, length):
            raise KeyboardInterrupt  # PyMC swallows it, and returns what it has.
        diverging = np.asarray(tree["sample_stats"].get("diverging", np.zeros(shape, bool)))
        diverging = diverging.reshape(*shape, -1).any(axis=2)
        chains = Chains(np.empty((*shape, 0)), None, diverging, sampler, Evidence())
        yield diagnosed(chains, draws).amended(unchecked="the model has discrete variables")


def _feasible_starts(model: pm.Model, rng: np.random.Generator) -> list[Arrays | None]:
    """A draw from the prior for each chain, so that R-hat can see separate modes."""
    drawn = prior_draws(model, rng, 10 * _CHAINS)
    starts: list[Arrays | None] = []
    logp = model.compile_logp()
    for index in range(10 * _CHAINS if drawn else 0):
        start = {name: values[index] for name, values in drawn.items()}
        point = pm.initial_point.make_initial_point_fn(model=model, overrides=start)(0)
        if np.isfinite(logp(point)):
            starts.append(start)
        if len(starts) == _CHAINS:
            break
    return starts + [None] * (_CHAINS - len(starts))
