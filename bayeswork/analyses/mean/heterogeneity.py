"""How much the true values of studies differ, by the random-effects model."""

import numpy as np

from bayeswork.analyses.mean.headline import Headline
from bayeswork.analyses.mean.measurements import Measurements, NormalPrior
from bayeswork.analyses.mean.records import Heterogeneity
from bayeswork.analyses.mean.regression import blind, table_of
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.means import inverse_variance_shares
from bayeswork.inference.diagnostics import describe


def heterogeneity(
    headline: Headline, good: Measurements, draws: Arrays, prior: NormalPrior, seed: int
) -> Heterogeneity | None:
    """The studies are the groups, or else the rows. An answer with no scatter lacks its draws."""
    studies = good if good.labels else good.regrouped(np.arange(len(good)))
    _, values, errors, _ = studies.by_group
    if len(values) < 2:
        return None
    if headline.scatter_among != ("groups" if good.labels else "rows"):
        model = blind(table_of(values, errors, np.arange(len(values)))).respecified(scatter=True)
        draws = (
            Headline(model, model.label, headline.log_odds)
            .sample(prior, seed, check=False)[0]
            .draws
        )
    scatter = draws["group_scatter" if "group_scatter" in draws else "scatter"]
    return of_studies(errors, draws["mean"], scatter, seed)


def of_studies(errors: Array, mean: Array, scatter: Array, seed: int) -> Heterogeneity:
    """From the studies' errors, and the draws of their mean and of the sd between them."""
    # A typical study's variance, as Higgins and Thompson define it for I².
    shares = inverse_variance_shares(errors)
    typical = (len(errors) - 1) * np.mean(shares * errors**2) / (shares @ (1 - shares))
    new = np.random.default_rng(seed).normal(mean, scatter, (10, *scatter.shape))
    middle = float(np.median(scatter))
    return Heterogeneity(
        scatter=middle,
        I2=float(middle**2 / (middle**2 + typical)),
        prediction=describe(new),
    )
