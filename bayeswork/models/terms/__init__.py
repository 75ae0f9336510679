"""The terms of a formula whose coefficients have a Gaussian prior with a fitted width."""

from bayeswork.models.terms.effects import Effects, add_effects
from bayeswork.models.terms.pooled import Pooled
from bayeswork.models.terms.serial import Serial
from bayeswork.models.terms.smooth import Smooth

__all__ = ["Effects", "Pooled", "Serial", "Smooth", "add_effects"]
