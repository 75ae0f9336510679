"""A posterior's parameters as they are stated, with those that the user derives from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import ends
from bayeswork.analyses.fit.records import USUAL_LEVEL, ParameterSummary
from bayeswork.arrays import Array, Arrays
from bayeswork.formulas.derived import Derived
from bayeswork.inference import Posterior
from bayeswork.inference.diagnostics import describe, summarise
from bayeswork.inference.records import Summary
from bayeswork.quantiles import quantile
from bayeswork.records import fields_of


def derived_draws(derived: Sequence[Derived], draws: Arrays) -> Arrays:
    """Of those whose parameters this model has. A draw is NaN where the function is undefined."""
    found: Arrays = {}
    for each in derived:
        if (draws | found).keys() >= set(each.uses):
            values = each.evaluate(draws | found)
            found[each.name] = np.where(np.isfinite(values), values, np.nan)
    return found


def parameter(values: Array, level: float, summary: Summary | None = None) -> ParameterSummary:
    """From the (chain, draw) values, of which the undefined ones are left out."""
    defined = values[np.isfinite(values)]
    undefined = 1 - defined.size / values.size
    if undefined:
        defined = defined if defined.size > 1 else np.full(2, np.nan)
        summary = Summary(**fields_of(describe(defined)))
    summary = summary or summarise(values)
    low, high = summary.q05, summary.q95
    if level != USUAL_LEVEL:
        low, high = quantile(defined, list(ends(level).values())).tolist()
    return ParameterSummary(
        **fields_of(summary),
        level=level,
        low=low,
        high=high,
        p_positive=np.count_nonzero(defined > 0) / defined.size
        if np.isfinite(defined[0])
        else np.nan,
        undefined=undefined,
    )


def completed(
    posterior: Posterior, derived: Sequence[Derived], level: float, others: Arrays
) -> Posterior:
    """With the derived parameters among both samplers' draws, and each summary at this level.

    `others` are more draws of the main sampler's, from which a parameter may be derived too.
    """
    record, own = posterior.record, others | derived_draws(derived, posterior.draws | others)
    parameters = {n: parameter(posterior.draws[n], level, s) for n, s in record.parameters.items()}
    parameters |= {name: parameter(values, level) for name, values in own.items()}
    check, emcee = record.cross_check, posterior.emcee
    if check and emcee and own:
        second = derived_draws(derived, emcee)
        estimates = check.parameters | {name: describe(values) for name, values in second.items()}
        check, emcee = replace(check, parameters=estimates), emcee | second
    amended = posterior.amended(parameters=parameters, cross_check=check)
    return replace(amended, draws=posterior.draws | own, emcee=emcee)


def covariance(draws: Arrays, names: Collection[str]) -> pd.DataFrame:
    """It is missing for a parameter that is undefined in some draws."""
    values = np.atleast_2d(np.cov([draws[name].ravel() for name in names]))
    index = pd.Index(list(names), name="parameter" + "_" * ("parameter" in names))
    return pd.DataFrame(values, index, list(names))
