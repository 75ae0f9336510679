"""One quantity, a precise and a rough instrument, and what was known beforehand."""

import numpy as np

import bayeswork

rng = np.random.default_rng(0)
truth = rng.normal(10, 0.5)
noise_sd = np.repeat([1.0, 3.0], 10)
table = {
    "reading": rng.normal(truth, noise_sd),
    "error": noise_sd,
    "instrument": np.repeat(["precise", "rough"], 10),
}

result = bayeswork.mean(
    table, y="reading", yerr="error", group="instrument", prior_mean=10, prior_sd=0.5
)
print(result)
print(f"The truth is {truth:.2f}.")

result.save("reports/instruments-mean")
