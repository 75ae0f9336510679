"""From the options to smoothers, with the size chosen where none was given."""

from functools import partial

import numpy as np

from bayeswork.analyses.smooth.options import Plan, k_of_span
from bayeswork.analyses.smooth.result import SizeChoice
from bayeswork.arrays import Array
from bayeswork.baselines.smoothing import Local, OnePolynomial, Sample, Smoother
from bayeswork.baselines.smoothing.choosing import Choice, bandwidth_ladder, choose, k_ladder
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.robust import unpredictable_rows
from bayeswork.baselines.smoothing.wild import wild_rows

MOST_CHOSEN_DEGREE = 10


def smoother_of(plan: Plan, rows: int, size: float) -> Smoother:
    if plan.kernel is None:
        return OnePolynomial(degree=int(size))
    if plan.size == "bandwidth":
        return Local(kernel=plan.kernel, degree=plan.degree, bandwidth=float(size))
    k = k_of_span(size, rows) if plan.size == "span" else int(size)
    # A size that was checked against the whole table may not suit one with rows set aside.
    return Local(kernel=plan.kernel, degree=plan.degree, k=min(max(k, plan.least_k), rows))


def choose_size(plan: Plan, sample: Sample, noise: CorrelatedNoise | None) -> SizeChoice:
    if plan.robust:
        # Outliers would decide the error, so those of a first robust fit are set aside.
        first = _choose(plan, _without(plan, sample, wild_rows(sample)), noise)
        outliers = unpredictable_rows(sample, smoother_of(plan, len(sample.x), first.best))
        sample = _without(plan, sample, outliers)
    choice = _choose(plan, sample, noise)
    return SizeChoice(size=plan.size, **vars(choice) | {"values": choice.values.tolist()})


def _without(plan: Plan, sample: Sample, rows: Array) -> Sample:
    """All the rows stay if too few would be left to choose by."""
    return sample.without(rows) if plan.can_spare(sample.x, rows) else sample


def _choose(plan: Plan, sample: Sample, noise: CorrelatedNoise | None) -> Choice:
    rows = len(sample.x)
    among = partial(
        choose, sample, partial(smoother_of, plan, rows), keep_ends=plan.keep_ends, noise=noise
    )
    if plan.kernel is None:
        most = min(MOST_CHOSEN_DEGREE, max(len(sample.distinct) - 2, 1), rows - 2)
        return among(np.arange(most + 1), smoothest=np.min)
    if plan.size == "bandwidth":
        return among(bandwidth_ladder(sample, plan.kernel))
    # At its least k, the tricube goes through every row.
    return among(k_ladder(plan.least_k + (plan.kernel == "tricube"), rows))
