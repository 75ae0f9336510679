"""Tables with known clusters."""

import numpy as np


def separate(k, size, rows, *, seed=0, gap=9.0):
    """Points and labels of `k` clusters of different shapes, in columns of very different units."""
    rng = np.random.default_rng(seed)
    while True:
        centres = rng.normal(size=(k, size)) * gap * k ** (1 / size) / np.sqrt(size)
        distances = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(k, 1)]
        if (distances > gap).all():
            break
    shapes = np.linalg.qr(rng.normal(size=(k, size, size)))[0] * rng.uniform(0.5, 1.3, (k, 1, size))
    labels = rng.choice(k, rows, p=rng.dirichlet(np.full(k, 15)))
    points = centres[labels] + np.matvec(shapes[labels], rng.normal(size=(rows, size)))
    return points * 10.0 ** rng.integers(-9, 9, size), labels


def as_table(points):
    return {f"c{index}": column for index, column in enumerate(np.atleast_2d(points.T))}
