"""From checked measurements to the result: the estimators, the posterior, and which to use."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from bayeswork.analyses.mean import checks, estimators
from bayeswork.analyses.mean.estimators import entry
from bayeswork.analyses.mean.measurements import LEAST_ROWS_FOR_NOISE, Measurements, Prior
from bayeswork.analyses.mean.posterior import sample
from bayeswork.analyses.mean.result import MeanResult
from bayeswork.arrays import Array
from bayeswork.baselines import means
from bayeswork.baselines.means import Estimate
from bayeswork.inference.diagnostics import LEVELS
from bayeswork.reporting.numbers import listed, plain, with_error
from bayeswork.result import Record, new_record
from bayeswork.tables import Selection

DEFAULT_PRIOR_WIDTH = 100  # In ranges of the data, noise included.
WELL_KNOWN_NOISE = 10  # Rows, from which a fitted noise can stand in for the true one.


def analyse(
    selection: Selection, data: Measurements, given: Prior | None, options: Record
) -> MeanResult:
    ml = estimators.maximum_likelihood(data)
    width = DEFAULT_PRIOR_WIDTH * (np.ptp(data.values) + data.noise_sd.max())
    prior = given or Prior(float(ml.value), float(width))
    closed = estimators.with_prior(ml, prior)
    posterior, curves = sample(
        data, prior, ml, closed, check=options["check"], seed=options["seed"]
    )

    excess = checks.excess_scatter(data)
    honest = excess.estimate if excess else ml
    conflict = checks.prior_conflict(honest, prior)
    best = _best(
        data, honest, given, posterior.record, excess=bool(excess), conflict=bool(conflict)
    )
    wild = checks.wild_rows(data)
    table = {"average": means.average(data.values, data.noise_sd), "ml": ml}
    record = new_record(
        "mean",
        options,
        [*selection.warnings, *_warnings(selection, data, wild, conflict)],
        input=selection.record(),
        count=len(data.values),
        best=best,
        estimators={n: entry(e) for n, e in (table | ({"mmse": closed} if given else {})).items()},
        groups=estimators.group_records(data),
        noise={
            "fitted": data.pools is not None,
            "sd": None if np.ptp(data.noise_sd) else data.noise_sd[0],
        },
        excess_scatter=excess and {"among": excess.among, "scatter": excess.scatter},
        outliers=selection.rows[wild],
        prior={
            **prior._asdict(),
            "given": given is not None,
            "data_share": means.data_share(honest.se, prior.sd),
        },
        closed_form=_normal_summary(closed),
        **posterior.record,
    )
    tables = {"points": _points(selection, data), "curves": curves}
    return MeanResult(record, tables, {"mean": posterior.tree()})


def _best(
    data: Measurements,
    ml: Estimate,
    prior: Prior | None,
    posterior: Record,
    *,
    excess: bool,
    conflict: bool,
) -> Record:
    """A closed form, unless it leans on a noise that the rows do not pin down."""
    equal = not np.ptp(data.noise_sd) and not (excess and data.labels)
    if data.pools is not None and not excess and (prior or not equal):
        few = np.bincount(data.pools).min() < WELL_KNOWN_NOISE
        if few or conflict:
            summary = posterior["parameters"]["mean"]
            se = (summary["q95"] - summary["q05"]) / (2 * NormalDist().inv_cdf(0.95))
            return {"estimator": "posterior", "value": summary["median"], "se": se}
    if prior:
        return {"estimator": "mmse", **entry(estimators.with_prior(ml, prior))}
    return {"estimator": "average" if equal else "ml", **entry(ml)}


def _normal_summary(estimate: Estimate) -> Record:
    centre, sd = float(estimate.value), float(estimate.se)
    quantiles = {name: centre + sd * NormalDist().inv_cdf(p) for name, p in LEVELS.items()}
    return quantiles | {"mean": centre, "sd": sd}


def _warnings(
    selection: Selection, data: Measurements, wild: Array, conflict: float | None
) -> list[str]:
    warnings = []
    if wild.any():
        rest = data.values[~wild]
        noise_sd = data.noise_sd[~wild] if data.pools is None else rest.std(ddof=1)
        value, se = map(float, means.maximum_likelihood(rest, noise_sd))
        warnings.append(
            f"Far from all the others, and still counted: {'row' if wild.sum() == 1 else 'rows'} "
            f"{listed(selection.rows[wild].tolist())}. A mean is not robust to wild values. The "
            f"other {len(rest):,} rows give {with_error(value, se)}."
        )
    if pooled := data.pooled_labels:
        warnings.append(
            f"A group with fewer than {LEAST_ROWS_FOR_NOISE} rows, or with no scatter, cannot show "
            f"its own noise. These groups share one: {listed(pooled)}."
        )
    if conflict:
        warnings.append(
            f"The data lie {plain(conflict)} standard deviations from the prior. One of the two is "
            "wrong, and an estimate that joins them may suit neither."
        )
    return warnings


def _points(selection: Selection, data: Measurements) -> pd.DataFrame:
    columns = {"y": data.values, "noise_sd": data.noise_sd, "weight": estimators.weights(data)}
    if data.labels:
        columns |= {"group": selection.values["group"], "group_number": data.groups + 1}
    rows = pd.RangeIndex(1, selection.total + 1, name="row")
    return pd.DataFrame(columns, index=selection.rows).reindex(rows).reset_index()
