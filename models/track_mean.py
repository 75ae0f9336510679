"""Follow a mean that drifts: a whole table at once, then new rows as they come."""

import numpy as np

import bayeswork

rng = np.random.default_rng(0)
level = np.linspace([0, 1, -1], [1, -1, 0], 500)
readings = level + rng.normal(0, 0.3, level.shape)

result = bayeswork.track(dict(zip("xyz", readings.T, strict=True)))
print(result)
for name, estimates in [("running", result.running_mean), ("tracked", result.running_tracked)]:
    print(f"Mean squared error of the {name} mean: {np.mean((estimates - level) ** 2):.4f}")

tracker = bayeswork.Tracker(["x", "y", "z"])
for row in readings:
    tracker.update(row)
print("A row at a time:", tracker.tracked.round(3))

result.save("reports/drift-track")
