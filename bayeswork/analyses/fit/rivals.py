"""Weigh the remedies for a fit's departures by a rough evidence, to find those in contention."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.ranking import prior_odds, score
from bayeswork.criticism import Departure
from bayeswork.models.model import Model
from bayeswork.models.outliers import BLIND, OUTLIER_TERMS, OutlierTerm


@dataclass(frozen=True, eq=False)
class Rival:
    """`gain` is its score less the headline's."""

    departure: Departure
    model: Model
    gain: float


def candidates(lead: Model, departure: Departure) -> Iterator[Model]:
    """Each remedy with the headline's outlier term, and with none, as it may explain them all."""
    for remedy in departure.remedies:
        if isinstance(remedy, OutlierTerm):
            yield replace(lead, outliers=remedy)
            continue
        model = replace(lead.adding(remedy), aside=tuple(sorted({*lead.aside, *departure.aside})))
        if model.outliers.needs_width and not model.family.has_width:
            model = replace(model, outliers=OUTLIER_TERMS["global"])
        yield from with_and_without_outliers(model)


def weigh(
    lead: Fit, departures: Sequence[Departure], tried: Collection[str], sampling: Sampling
) -> list[Rival]:
    pairs = [(d, m) for d in departures for m in candidates(lead.model, d) if m.label not in tried]
    pairs = [(departure, model) for departure, model in pairs if _keeps(lead.model, model)]
    evidences = sampling.weigh([model for _, model in pairs])
    return [
        Rival(departure, model, evidence + prior_odds(model) - score(lead))
        for (departure, model), evidence in zip(pairs, evidences, strict=True)
    ]


def _keeps(lead: Model, rival: Model) -> bool:
    """Whether a rival leaves the user's names, priors and options their meaning."""
    if {own.name for own in rival.parameters} & set(lead.predictor.names):
        return False
    if rival.family is lead.family:
        return True
    asked = {own.name for own in lead.additions} - {*lead.rivalry, "scatter"}
    has_units = lead.given.keys() & {"scatter", "outlier_scale", "background_level"}
    return not has_units and asked <= {own.name for own in rival.additions}


def with_and_without_outliers(model: Model) -> list[Model]:
    terms = dict.fromkeys([model.outliers] if model.aside else [BLIND, model.outliers])
    return [replace(model, outliers=term) for term in terms]
