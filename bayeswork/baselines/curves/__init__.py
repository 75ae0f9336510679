"""Least squares for any curve, with no starting values."""

from bayeswork.baselines.curves.exploring import explore

__all__ = ["explore"]
