"""Slow, obvious smoothers, each as the row of weights that it gives to y."""

import numpy as np


def shares(x, query, *, kernel="tricube", degree=0, k=None, bandwidth=None, weights=None):
    weights = np.ones(len(x)) if weights is None else weights
    distance = np.abs(x - query)
    radius = bandwidth or np.partition(distance, k - 1)[k - 1]
    if kernel == "gaussian":
        near = np.exp(-((distance / radius) ** 2) / 2) * (distance.min() <= 8 * radius)
    elif kernel == "box":
        near = (distance <= radius) * 1.0
        if k:
            near[distance == radius] = (k - np.sum(distance < radius)) / np.sum(distance == radius)
    elif k and not (distance < radius).any():
        near, degree = (distance == radius) * 1.0, 0
    else:
        near = np.clip(1 - (distance / radius) ** 3, 0, None) ** 3
    near = near * weights
    if not near.any():
        return np.full(len(x), np.nan)
    # The heaviest rows go first, which keeps QR accurate under very unequal weights.
    rows = np.argsort(-near)[: np.count_nonzero(near)]
    degree = min(degree, len(np.unique(x[rows])) - 1)
    root, centre = np.sqrt(near[rows]), x[rows[0]]
    q, r = np.linalg.qr(root[:, None] * np.vander(x[rows] - centre, degree + 1, increasing=True))
    result = np.zeros(len(x))
    result[rows] = root * (q @ np.linalg.solve(r.T, (query - centre) ** np.arange(degree + 1)))
    return result


def matrix(x, at, **smoother):
    return np.array([shares(x, query, **smoother) for query in at])


def left_out(x, y, *, weights, **smoother):
    def residual(row):
        others = np.arange(len(x)) != row
        share = shares(x[others], x[row], weights=weights[others], **smoother)
        if np.isnan(share).any():
            share = shares(x[others], x[row], weights=weights[others], kernel="box", k=1)
        return y[row] - share @ y[others]

    return np.array([residual(row) for row in range(len(x))])
