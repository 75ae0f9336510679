"""Any PyMC model to checked draws. Nothing here knows a particular model.

    density = Density(compiled("line", spec), data)   # bayeswork.models.line.declare(spec)
    posterior = infer(Problem(density, starts), seed=0)

Importing this loads neither PyMC nor ArviZ; they load when they are needed.
"""

from bayeswork.inference.cache import compiled
from bayeswork.inference.density import ROW, Density, Problem
from bayeswork.inference.posterior import Posterior, infer
from bayeswork.inference.sampling import gaussianity

__all__ = ["ROW", "Density", "Posterior", "Problem", "compiled", "gaussianity", "infer"]
