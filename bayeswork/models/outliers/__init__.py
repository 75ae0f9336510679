"""Models of the bad points. To add one, write its file and list it here."""

from bayeswork.models.outliers.background import Background
from bayeswork.models.outliers.cauchy import Cauchy
from bayeswork.models.outliers.mixture import Global
from bayeswork.models.outliers.per_point import PerPoint
from bayeswork.models.outliers.student import Student
from bayeswork.models.outliers.term import Blind, OutlierTerm

__all__ = ["OUTLIER_TERMS", "OutlierTerm"]

OUTLIER_TERMS: dict[str, type[OutlierTerm]] = {
    kind.name: kind for kind in (Blind, PerPoint, Global, Cauchy, Background, Student)
}
