"""Mean, median or trimmed mean? Run it with: bayeswork study models/own_study.py"""

import numpy as np
from scipy.stats import trim_mean

import bayeswork


def generate(rng, n, share, wild_sd):
    """One replicate: the data and the truth. A share of the values is far noisier."""
    sd = np.where(rng.random(n) < share, wild_sd, 1.0)
    return rng.normal(3.0, sd), 3.0


study = bayeswork.Study(
    title="Three estimates of a centre, with some wild values",
    generate=generate,
    estimators={"mean": np.mean, "median": np.median, "trimmed": lambda x: trim_mean(x, 0.2)},
    theory={"mean": lambda n, share, wild_sd: (1 - share + share * wild_sd**2) / n},
    sweep={"share": [0, 0.02, 0.05, 0.1, 0.2, 0.4], "n": [10, 30, 100, 300]},
    settings={"n": 30, "share": 0.1, "wild_sd": 10.0},
    replicates=1000,
)
