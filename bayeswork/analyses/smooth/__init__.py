"""`smooth`: a curve through noisy points, with standard errors."""

from bayeswork.analyses.smooth.command import smooth
from bayeswork.analyses.smooth.result import SmoothResult

__all__ = ["SmoothResult", "smooth"]
