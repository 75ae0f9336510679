"""Sample the Bayesian mixture, and number its components."""

import re
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from bayeswork.analyses.cluster.gibbs import LENGTHS, Gibbs
from bayeswork.analyses.cluster.problem import BayesianMixture
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.clusters.gaussians import Mixture
from bayeswork.inference import Posterior, Problem, infer
from bayeswork.inference.pipeline import checked
from bayeswork.inference.problem import streams
from bayeswork.inference.records import PosteriorRecord
from bayeswork.parallel import while_importing
from bayeswork.records import typed
from bayeswork.runtime import Density

_SETTLE_FROM = 1500  # Rows times components.
_MOST_DRIFT = 0.05  # In log density, over the posterior.
_ELEMENT = re.compile(r"(?<=\w\[)\d+")


def sample(model: BayesianMixture, *, check: bool, seed: int) -> tuple[Posterior, Array]:
    """The posterior, with components by increasing first coordinate, and their places in the fits.

    Its two long stages each leave this core free to import what the report needs.
    """
    for settle in [True, False] if model.terms > _SETTLE_FROM else [False]:
        problem = model.problem(settle=settle)
        posterior = while_importing(partial(infer, problem, seed=seed, check=False, loo=False))
        if not settle or _drift(problem.density, model.density(), posterior) <= _MOST_DRIFT:
            break
    if check and posterior.usable:
        posterior = while_importing(partial(_checked, problem, posterior, seed))
    order = posterior.draws["mean"][..., 0].mean(axis=(0, 1)).argsort()
    return _renumbered(posterior, order), order


def _checked(problem: Problem, posterior: Posterior, seed: int) -> Posterior:
    if isinstance(problem.sampler, Gibbs) and not posterior.record.trusted:
        # A longer second run could not save it.
        problem = replace(problem, sampler=replace(problem.sampler, lengths=LENGTHS[:1]))
    with np.errstate(all="ignore"):
        return checked(problem, posterior, streams(seed), thorough=True)


def _drift(used: Density, whole: Density, posterior: Posterior) -> float:
    """How far the density that was sampled strays from the one that doubts every row."""
    points = posterior.some_points(30)
    return float(np.std(whole.logp(points) - used.logp(points)))


def _renumbered(posterior: Posterior, order: Array) -> Posterior:
    places = order.argsort()

    def renamed(item: Any) -> Any:
        if isinstance(item, dict):
            return {renamed(key): renamed(value) for key, value in item.items()}
        if isinstance(item, list):
            return list(map(renamed, item))
        if isinstance(item, str):
            return _ELEMENT.sub(lambda index: str(places[int(index[0])]), item)
        return item

    def moved(draws: Arrays) -> Arrays:
        return {name: values[:, :, order] for name, values in draws.items()}

    # The priors take their scale from a first fit, so the evidence would compare nothing.
    record = renamed({k: v for k, v in asdict(posterior.record).items() if "evidence" not in k})
    record["parameters"] = {
        name: record["parameters"][name] for name in posterior.record.parameters
    }
    emcee = posterior.emcee and moved(posterior.emcee)
    return replace(
        posterior, record=typed(record, PosteriorRecord), draws=moved(posterior.draws), emcee=emcee
    )


def mean_mixture(draws: Arrays) -> Mixture:
    """The posterior means of the weights, means and covariances."""
    sds = draws["sd"].reshape(-1, *draws["sd"].shape[2:])
    covariances = sds[..., None] * sds[..., None, :]
    if "correlation" in draws:
        one, other = np.triu_indices(sds.shape[-1], 1)
        covariances[..., one, other] *= draws["correlation"].reshape(*sds.shape[:2], -1)
        covariances[..., other, one] = covariances[..., one, other]
    origin = draws["mean"][0, 0]  # A long sum of large values would lose their last digits.
    means = origin + (draws["mean"] - origin).mean(axis=(0, 1))
    return Mixture(draws["weight"].mean(axis=(0, 1)), means, covariances.mean(axis=0))
