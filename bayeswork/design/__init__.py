"""From checked columns and a line, polynomial, formula or curve to the arrays of a regression."""

from bayeswork.design.design import Design
from bayeswork.design.errors import Errors
from bayeswork.design.matrix import DesignMatrix
from bayeswork.design.relation import Relation
from bayeswork.design.scales import Scales, spans_decades
from bayeswork.design.variables import Variables

__all__ = ["Design", "DesignMatrix", "Errors", "Relation", "Scales", "Variables", "spans_decades"]
