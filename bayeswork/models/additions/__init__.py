"""What a model may have beside its predictor and its error bars."""

from bayeswork.models.additions.addition import Addition
from bayeswork.models.additions.measured_x import MeasuredX
from bayeswork.models.additions.pooling import Pooling
from bayeswork.models.additions.scatter import Scatter

__all__ = ["ADDITIONS", "Addition", "MeasuredX", "Pooling", "Scatter"]

ADDITIONS: dict[str, type[Addition]] = {kind.name: kind for kind in (MeasuredX, Pooling, Scatter)}
