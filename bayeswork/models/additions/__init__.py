"""What a model may have beside its predictor and its error bars."""

from bayeswork.models.additions.addition import Addition
from bayeswork.models.additions.bars_follow_y import BarsFollowY
from bayeswork.models.additions.bend import Bend
from bayeswork.models.additions.measured_x import MeasuredX
from bayeswork.models.additions.pooling import Pooling
from bayeswork.models.additions.scatter import Scatter
from bayeswork.models.additions.shared_noise import Batches, Correlated
from bayeswork.models.additions.spread import Spread
from bayeswork.models.additions.unequal import Unequal

__all__ = [
    "ADDITIONS",
    "Addition",
    "BarsFollowY",
    "Batches",
    "Bend",
    "Correlated",
    "MeasuredX",
    "Pooling",
    "Scatter",
    "Spread",
    "Unequal",
]

ADDITIONS: dict[str, type[Addition]] = {
    kind.name: kind
    for kind in (
        MeasuredX,
        Pooling,
        Scatter,
        Spread,
        Unequal,
        Correlated,
        Batches,
        Bend,
        BarsFollowY,
    )
}
