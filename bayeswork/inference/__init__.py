"""A density to checked draws. Nothing here knows a particular model.

`infer(Problem(density, starts), seed=0)` gives a `Posterior`. To choose among many models first,
`laplace_evidence(problem, seed=0)` is far cheaper, and `infer` can go on from its search.
"""

from bayeswork.inference.pipeline import infer
from bayeswork.inference.posterior import Posterior
from bayeswork.inference.problem import Problem
from bayeswork.inference.screening import RoughEvidence, find_modes, laplace_evidence

__all__ = ["Posterior", "Problem", "RoughEvidence", "find_modes", "infer", "laplace_evidence"]
