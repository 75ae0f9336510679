"""What a measurement's noise may have beside its error bar."""

from bayeswork.models.noise.bars_follow_y import BarsFollowY
from bayeswork.models.noise.correlated import Batches, Correlated
from bayeswork.models.noise.measured_x import MeasuredX
from bayeswork.models.noise.measured_x_on_curve import MeasuredXOnCurve
from bayeswork.models.noise.scatter import Scatter
from bayeswork.models.noise.spread import Spread

__all__ = [
    "BarsFollowY",
    "Batches",
    "Correlated",
    "MeasuredX",
    "MeasuredXOnCurve",
    "Scatter",
    "Spread",
]
