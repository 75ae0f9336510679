"""Weigh the remedies for a fit's departures by a rough evidence, to find the contenders."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.ranking import cost, score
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


def rivals_of(
    lead: Fit,
    departures: Sequence[Departure],
    beaten: Collection[str],
    fits: Mapping[str, Fit],
    sampling: Sampling,
) -> list[Rival]:
    """The best first. Those that are among the `fits` already need no weighing."""
    pairs = [(d, m) for d in departures for m in _candidates(lead.model, d)]
    pairs = [(d, m) for d, m in pairs if m.label not in beaten and _keeps(lead.model, m)]
    scores = {label: score(fit) for label, fit in fits.items() if not fit.model.changes}
    new = {model.label: model for _, model in pairs if model.label not in scores}
    for (label, model), evidence in zip(new.items(), sampling.weigh([*new.values()]), strict=True):
        scores[label] = evidence - cost(model)
    rivals = [Rival(d, new.get(m.label, m), scores[m.label] - score(lead)) for d, m in pairs]
    return sorted(rivals, key=lambda rival: -scores[rival.model.label])


def _candidates(lead: Model, departure: Departure) -> Iterator[Model]:
    """Each remedy with the headline's outlier term, and with none, as it may explain them all."""
    for remedy in departure.remedies:
        model = lead.with_change(remedy)
        term, known = model.specification.outliers, lead.specification.known_outliers
        if remedy.field == "outliers":
            yield model
            continue
        if OUTLIER_TERMS[term].needs_width and not model.family.has_width:
            term = "global"
        known = tuple(sorted({*known, *departure.known_outliers}))
        for each in dict.fromkeys([term] if known else ["blind", term]):
            yield model.respecified(outliers=each, known_outliers=known)


def _keeps(lead: Model, rival: Model) -> bool:
    """Whether a rival leaves the user's names, priors and options their meaning."""
    try:
        names = {own.name for own in rival.parameters}
    except InputError:  # The table cannot bear it, as where no series has two times.
        return False
    if names & set(lead.predictor.names):
        return False
    if rival.family.name == lead.family.name:
        return True
    asked, relation = lead.specification.without(*lead.changes), lead.design.relation
    has_units = lead.given.keys() & {"scatter", "outlier_scale", "background_level"}
    has_terms = relation.terms.serial or relation.terms.smooths or relation.noise_formulas
    has_short_forms = asked.spread or asked.correlated
    return not (has_units or has_terms or (has_short_forms and not rival.family.has_width))
