"""One mean under a normal prior, seen through noisy measurements. This is the MMSE model."""

import numpy as np
import pymc as pm


def declare(fitted_noise: bool) -> pm.Model:
    """Each measurement is the mean of one or more rows, with its standard error.

    A noise sd that is fitted, under the prior 1/sd or a conjugate one, integrates out exactly and
    leaves a Student-t. So the model has one parameter, however many groups there are.
    """
    with pm.Model(check_bounds=False) as model:
        measured, se = pm.Data("measured", np.zeros(2)), pm.Data("se", np.ones(2))
        mean = pm.Normal("mean", pm.Data("prior_mean", 0.0), pm.Data("prior_sd", 1.0))
        if fitted_noise:
            freedom = pm.Data("freedom", np.ones(2))
            pm.StudentT("measurement", nu=freedom, mu=mean, sigma=se, observed=measured)
        else:
            pm.Normal("measurement", mean, se, observed=measured)
    return model
