"""The noise of a good point. To add a family, write its file and list it here."""

from bayeswork.models.families.binomial import Binomial
from bayeswork.models.families.family import Family, Measuring, Moments, Noise, NoiseTerm
from bayeswork.models.families.lognormal import LogNormal
from bayeswork.models.families.negative_binomial import NegativeBinomial
from bayeswork.models.families.normal import Gaussian, Normal
from bayeswork.models.families.poisson import Poisson

__all__ = ["FAMILIES", "Family", "Gaussian", "Measuring", "Moments", "Noise", "NoiseTerm"]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (Normal(), LogNormal(), Poisson(), NegativeBinomial(), Binomial())
}
