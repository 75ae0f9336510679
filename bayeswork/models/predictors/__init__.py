"""The two predictors. A line, a polynomial and a formula are linear, and a curve is the other."""

from bayeswork.models.predictors.predictor import Form, Predictor

__all__ = ["Form", "Predictor"]
