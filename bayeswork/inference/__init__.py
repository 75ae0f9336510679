"""A density to checked draws. Nothing here knows a particular model.

posterior = infer(Problem(density, starts), seed=0)
"""

from bayeswork.inference.posterior import Posterior, infer
from bayeswork.inference.problem import Problem
from bayeswork.inference.sampling import gaussianity

__all__ = ["Posterior", "Problem", "gaussianity", "infer"]
