"""The models that might answer a departure."""

from collections.abc import Collection

from bayeswork.criticism import Departure
from bayeswork.errors import InputError
from bayeswork.models.model import Model
from bayeswork.models.outliers import OUTLIER_TERMS


def rivals_of(lead: Model, departure: Departure, beaten: Collection[str]) -> list[Model]:
    """Each remedy with the headline's outlier term, and with none, as it may explain them all."""
    found = []
    known = tuple(sorted({*lead.specification.known_outliers, *departure.known_outliers}))
    for remedy in departure.remedies:
        model, term = lead.with_change(remedy), lead.specification.outliers
        if OUTLIER_TERMS[term].needs_width and not model.family.has_width:
            term = "global"
        terms = dict.fromkeys([term] if known else ["blind", term])
        own = [model.respecified(outliers=each, known_outliers=known) for each in terms]
        found += [model] if remedy.field == "outliers" else own
    # A second pooled slope makes a new model under the same label.
    is_new = departure.name == "slopes"
    return [m for m in found if (is_new or m.label not in beaten) and _keeps(lead, m)]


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
