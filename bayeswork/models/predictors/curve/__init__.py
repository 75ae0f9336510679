"""The user's own curve as a predictor."""

from bayeswork.models.predictors.curve.predictor import Nonlinear

__all__ = ["Nonlinear"]
