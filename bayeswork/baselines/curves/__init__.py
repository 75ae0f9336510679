"""The search for a curve's best fits, with no starting values."""

from bayeswork.baselines.curves.evaluator import Evaluator
from bayeswork.baselines.curves.exploring import Exploration, explore
from bayeswork.baselines.curves.problem import CurveProblem

__all__ = ["CurveProblem", "Evaluator", "Exploration", "explore"]
