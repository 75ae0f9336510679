"""Weigh the remedies for a fit's departures by a rough evidence, to find those in contention."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.ranking import prior_odds, score
from bayeswork.criticism import Departure
from bayeswork.errors import InputError
from bayeswork.models.model import Model
from bayeswork.models.outliers import OUTLIER_TERMS


@dataclass(frozen=True, eq=False)
class Rival:
    """`gain` is its score less the headline's."""

    departure: Departure
    model: Model
    gain: float


def candidates(lead: Model, departure: Departure) -> Iterator[Model]:
    """Each remedy with the headline's outlier term, and with none, as it may explain them all."""
    for remedy in departure.remedies:
        model = lead.with_change(remedy)
        if remedy.field == "outliers":
            yield model
            continue
        known = {*lead.specification.known_outliers, *departure.known_outliers}
        model = model.respecified(known_outliers=tuple(sorted(known)))
        if OUTLIER_TERMS[model.specification.outliers].needs_width and not model.family.has_width:
            model = model.respecified(outliers="global")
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
    try:
        names = {own.name for own in rival.parameters}
    except InputError:  # The table cannot bear it, as where no series has two times.
        return False
    if names & set(lead.predictor.names):
        return False
    if rival.family == lead.family:
        return True
    asked, relation = lead.specification.without(*lead.changes), lead.design.relation
    has_units = lead.given.keys() & {"scatter", "outlier_scale", "background_level"}
    has_terms = relation.noise_formulas or not relation.terms.is_fixed
    has_short_forms = asked.spread or asked.correlated
    return not (has_units or has_terms or (has_short_forms and not rival.family.has_width))


def with_and_without_outliers(model: Model) -> list[Model]:
    own = model.specification
    terms = dict.fromkeys([own.outliers] if own.known_outliers else ["blind", own.outliers])
    return [model.respecified(outliers=term) for term in terms]
