"""The noise of a good point. To add a family, write its file and list it here."""

from bayeswork.models.families.beta import Beta
from bayeswork.models.families.beta_binomial import BetaBinomial
from bayeswork.models.families.binomial import Binomial
from bayeswork.models.families.family import Family, Measuring, Noise, NoiseMoments, NoiseTerm
from bayeswork.models.families.gamma import Gamma
from bayeswork.models.families.lognormal import LogNormal
from bayeswork.models.families.negative_binomial import NegativeBinomial
from bayeswork.models.families.normal import GaussianNoise, Normal
from bayeswork.models.families.ordinal import Ordinal
from bayeswork.models.families.poisson import Poisson
from bayeswork.models.families.weibull import Weibull

__all__ = [
    "FAMILIES",
    "OTHER_NAMES",
    "Family",
    "GaussianNoise",
    "Measuring",
    "Noise",
    "NoiseMoments",
    "NoiseTerm",
]

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        *(Normal(), LogNormal(), Gamma(), Weibull(), Beta()),
        *(Poisson(), NegativeBinomial(), Binomial(), BetaBinomial(), Ordinal()),
    )
}
OTHER_NAMES = {"gaussian": Normal.name}
