"""From checked measurements to the result: one posterior, and the closed forms beside it."""

from dataclasses import replace
from math import nan
from statistics import NormalDist

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.odds import LARGEST_ODDS
from bayeswork.analyses.mean import estimators
from bayeswork.analyses.mean.choice import MOST_ROWS, choose
from bayeswork.analyses.mean.curves import curves
from bayeswork.analyses.mean.headline import Headline
from bayeswork.analyses.mean.heterogeneity import heterogeneity
from bayeswork.analyses.mean.measurements import LEAST_ROWS_FOR_NOISE, Measurements, NormalPrior
from bayeswork.analyses.mean.records import (
    Best,
    Excess,
    MeanRecord,
    NoiseRecord,
    PriorRecord,
    Value,
)
from bayeswork.analyses.mean.result import MeanResult
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines import means
from bayeswork.draws import Trees
from bayeswork.errors import InputError
from bayeswork.inference.diagnostics import LEVELS
from bayeswork.inference.records import Estimate
from bayeswork.records import Option, fields_of
from bayeswork.tables import Selection
from bayeswork.wording import itemised

DEFAULT_PRIOR_WIDTH = 100  # In ranges of the data, noise included.
_CONFLICT = 0.001
_SAME_PLACE, _SAME_WIDTH = 0.15, 0.12  # A closed form is the posterior within these shares.


def analyse(
    selection: Selection, data: Measurements, given: NormalPrior | None, options: dict[str, Option]
) -> MeanResult:
    forms, check = estimators.closed_forms(data, given), bool(options["check"])
    _check_resolvable(forms.get("mmse", forms["ml"]))
    headline, used = choose(data, selection.rows, seed := int(str(options["seed"])))
    good = used.take(headline.log_odds < 0)
    width = DEFAULT_PRIOR_WIDTH * (np.ptp(good.values) + good.noise_sd.max())
    wide = NormalPrior(estimators.closed_forms(good, None)["ml"].value, float(width))
    sampled, unreported = alone, _ = headline.sample(wide, seed, check=check and not given)
    conflict = given and _conflict(alone.draws["mean"], given)
    prior = None if conflict else given
    if prior or (given and check):
        sampled, unreported = headline.sample(prior or wide, seed, check=check)
    between = None
    if "yerr" in selection.values and (good.labels or len(data) <= MOST_ROWS):
        between = heterogeneity(headline, good, sampled.draws, prior or wide, seed)

    posterior, noise = sampled.record, data.noise_sd
    doubts = [*(check.text for check in headline.checks if not check.passed), *posterior.doubts]
    # One model has nothing to be compared with, and a fitted noise's prior has no normalisation.
    posterior = replace(
        posterior, trusted=not doubts, doubts=doubts, log_evidence=nan, log_evidence_error=nan
    )
    closed = estimators.with_prior(forms["ml"], given or wide)
    outliers = selection.rows[headline.log_odds >= 0].tolist()
    record = MeanRecord(
        options=options,
        warnings=[*selection.warnings, *_noise_note(data), *headline.notes],
        input=selection.record(),
        count=len(data),
        best=_best(headline, good, prior, posterior.parameters["mean"]),
        model=headline.label,
        row_model=headline.row_model,
        checks=headline.checks,
        excess_scatter=_excess(headline, good, sampled.draws),
        heterogeneity=between,
        prior_conflict=conflict,
        outliers=outliers,
        row_names=selection.names_of(outliers),
        estimators=forms,
        groups=estimators.group_records(data),
        noise=NoiseRecord(fitted=data.known is None, sd=None if np.ptp(noise) else float(noise[0])),
        prior=PriorRecord(**(given or wide)._asdict(), given=given is not None),
        closed_form=_normal_summary(closed),
        **fields_of(posterior),
    )
    exact = good if headline.label == "blind" and headline.row_model else None
    tables = {
        "points": _points(selection, data, headline.log_odds),
        "curves": curves(sampled, alone, exact, given or wide, prior or wide, closed),
    }
    return MeanResult(record, tables, Trees({"mean": sampled.groups() | unreported}))


def _best(
    headline: Headline, good: Measurements, prior: NormalPrior | None, summary: Estimate
) -> Best:
    """The posterior, under the name and with the exact digits of a closed form that equals it."""
    se = (summary.q95 - summary.q05) / (2 * NormalDist().inv_cdf(0.95))
    forms = estimators.closed_forms(good, prior)
    name = "mmse" if prior else "ml" if np.ptp(good.noise_sd) else "average"
    own = forms[name]
    near = abs(own.value - summary.median) < _SAME_PLACE * se and abs(own.se / se - 1) < _SAME_WIDTH
    if headline.label != "blind" or not near:
        return Best(estimator="posterior", value=summary.median, se=se)
    share = float(means.data_share(forms["ml"].se, prior.sd)) if prior else nan
    return Best(estimator=name, value=own.value, se=own.se, data_share=share)


def _conflict(draws: Array, prior: NormalPrior) -> float | None:
    """How many standard deviations lie between the data and the prior, if that is significant."""
    low, middle, high = np.quantile(draws, [0.16, 0.5, 0.84])
    reach = np.abs(draws - middle).max(), NormalDist().inv_cdf(_CONFLICT / 2) * prior.sd
    distance = abs(middle - prior.mean)
    if distance <= np.hypot(*reach):
        return None
    return float(distance / np.hypot((high - low) / 2, prior.sd))


def _excess(headline: Headline, good: Measurements, draws: Arrays) -> Excess | None:
    if not headline.scatter_among:
        return None
    if (own := draws.get("group_scatter", draws.get("scatter"))) is not None:
        return Excess(among=headline.scatter_among, scatter=float(np.median(own)))
    added = np.mean(replace(good, known=None).noise_sd ** 2 - good.noise_sd**2)
    return Excess(among=headline.scatter_among, scatter=float(np.sqrt(max(added, 0))))


def _check_resolvable(closed: Value) -> None:
    if closed.se <= 2 * np.spacing(abs(closed.value)):
        raise InputError(
            f"The mean's error would be {closed.se:.2g}, which is lost in the rounding of "
            f"{closed.value:.6g}. Check the noise and the prior sd, or subtract an offset."
        )


def _normal_summary(estimate: Value) -> Estimate:
    ends = {name: NormalDist(estimate.value, estimate.se).inv_cdf(p) for name, p in LEVELS.items()}
    return Estimate(**ends, mean=estimate.value, sd=estimate.se)


def _noise_note(data: Measurements) -> list[str]:
    labels = [label for label, lacks in zip(data.labels, data.lacks_noise, strict=False) if lacks]
    note = (
        f"A group with fewer than {LEAST_ROWS_FOR_NOISE} rows, or with no scatter, cannot show its "
        f"own noise. In the closed forms these groups share one: {itemised(labels, most=10)}."
    )
    return [note] if labels else []


def _points(selection: Selection, data: Measurements, log_odds: Array) -> pd.DataFrame:
    odds = np.exp(np.minimum(log_odds, np.log(LARGEST_ODDS)))
    columns = {
        "y": data.values,
        "noise_sd": np.array(data.noise_sd),
        "weight": means.inverse_variance_shares(data.noise_sd),
    }
    if data.labels:
        columns |= {"group": selection.values["group"], "group_number": data.groups + 1}
    return selection.row_table(columns | {"p_outlier": odds / (1 + odds), "odds": odds})
