"""From checked measurements to the result: the estimators, the posterior, and which to use."""

from dataclasses import asdict
from statistics import NormalDist

import numpy as np
import pandas as pd

from bayeswork.analyses.mean import checks, estimators
from bayeswork.analyses.mean.advice import advise
from bayeswork.analyses.mean.estimators import entry
from bayeswork.analyses.mean.measurements import (
    LEAST_ROWS_FOR_NOISE,
    Measurements,
    Prior,
    measurements,
)
from bayeswork.analyses.mean.moderation import moderated
from bayeswork.analyses.mean.posterior import sample
from bayeswork.analyses.mean.result import MeanResult
from bayeswork.baselines import means
from bayeswork.baselines.means import Estimate
from bayeswork.errors import InputError
from bayeswork.inference.diagnostics import LEVELS
from bayeswork.result import Record, new_record
from bayeswork.tables import Selection
from bayeswork.wording import itemised

DEFAULT_PRIOR_WIDTH = 100  # In ranges of the data, noise included.


def analyse(
    selection: Selection, data: Measurements, given: Prior | None, options: Record
) -> MeanResult:
    data = moderated(data)
    ml = estimators.maximum_likelihood(data)
    width = DEFAULT_PRIOR_WIDTH * (np.ptp(data.values) + data.noise_sd.max())
    prior = given or Prior(float(ml.value), float(width))
    closed = estimators.with_prior(ml, prior)
    if closed.se <= 2 * np.spacing(abs(closed.value)):
        raise InputError(
            f"The mean's error would be {closed.se:.2g}, which is lost in the rounding of "
            f"{closed.value:.6g}. Check the noise and the prior sd, or subtract an offset."
        )
    posterior, curves = sample(
        data, prior, ml, closed, check=options["check"], seed=options["seed"]
    )

    wild = checks.wild_rows(data)
    if wild.any():
        sound = moderated(measurements(selection.take(~wild), options["noise_sd"]))
        advice = advise(sound, given, None)
    else:
        advice = advise(data, given, asdict(posterior.record)["parameters"]["mean"])
    table = {"average": means.average(data.values, data.noise_sd), "ml": ml}
    record = new_record(
        "mean",
        options,
        [*selection.warnings, *_pooling_warning(data)],
        input=selection.record(),
        count=len(data.values),
        **advice,
        outliers=selection.rows[wild].tolist(),
        estimators={n: entry(e) for n, e in (table | ({"mmse": closed} if given else {})).items()},
        groups=estimators.group_records(data),
        noise={
            "fitted": data.pools is not None,
            "sd": None if np.ptp(data.noise_sd) else data.noise_sd[0],
        },
        prior={**prior._asdict(), "given": given is not None},
        closed_form=_normal_summary(closed),
        **asdict(posterior.record),
    )
    tables = {"points": _points(selection, data), "curves": curves}
    return MeanResult(record, tables, {"mean": posterior.tree()})


def _normal_summary(estimate: Estimate) -> Record:
    centre, sd = float(estimate.value), float(estimate.se)
    quantiles = {name: centre + sd * NormalDist().inv_cdf(p) for name, p in LEVELS.items()}
    return quantiles | {"mean": centre, "sd": sd}


def _pooling_warning(data: Measurements) -> list[str]:
    if not (pooled := data.pooled_labels):
        return []
    return [
        f"A group with fewer than {LEAST_ROWS_FOR_NOISE} rows, or with no scatter, cannot show "
        f"its own noise. These groups share one: {itemised(pooled, most=10)}."
    ]


def _points(selection: Selection, data: Measurements) -> pd.DataFrame:
    columns = {
        "y": data.values,
        "noise_sd": data.noise_sd.copy(),
        "weight": estimators.weights(data),
    }
    if data.labels:
        columns |= {"group": selection.values["group"], "group_number": data.groups + 1}
    return selection.row_table(columns)
