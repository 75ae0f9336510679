"""Where a local slope, carried into a gap or past the data, gives a value that means nothing."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.local import Local
from bayeswork.baselines.smoothing.sample import Sample

OVERSHOOT = 0.1  # Of the range of y.
FAR = 0.25  # Of the bandwidth.


def find_spikes(sample: Sample, smoother: Local, at: Array, value: Array, variance: Array) -> Array:
    """True at the unsupported values in each gap where one is well outside the range of y."""
    y, sources = sample.y[sample.weights > 0], sample.sources
    low, high = y.min(), y.max()
    margin = OVERSHOOT * (high - low)
    outside = (value < low - margin) | (value > high + margin)
    gap = sources.x.searchsorted(at)
    beside = np.clip([gap - 1, gap], 0, len(sources.x) - 1)
    far = np.abs(sources.x[beside] - at).min(axis=0) > FAR * smoother.radius(sample, at)
    noisy = variance * np.minimum(1, sources.weight[beside].min(axis=0)) > 1
    unsupported = (far | noisy) & ~np.isnan(value) & (sources.x[beside[1]] != at)
    return unsupported & np.isin(gap, gap[outside & unsupported])
