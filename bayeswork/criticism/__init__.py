"""What a table has to say against a fit, and the rival models that might answer it."""

from dataclasses import replace

from bayeswork.criticism.bends import bend_departures
from bayeswork.criticism.departure import BLATANT, Departure
from bayeswork.criticism.families import family_departures
from bayeswork.criticism.interactions import interaction_departures
from bayeswork.criticism.noise import may_mask_outliers, noise_departures, outlier_departure
from bayeswork.criticism.populations import population_departures
from bayeswork.criticism.residuals import Residuals
from bayeswork.criticism.slopes import slope_departures
from bayeswork.criticism.support import bound_departures, zero_departures

__all__ = [
    "BLATANT",
    "Departure",
    "Residuals",
    "departures",
    "may_mask_outliers",
    "outlier_departure",
]


def departures(residuals: Residuals) -> list[Departure]:
    """Everything that can be checked of this fit, whether it is amiss or not."""
    found = _screened(residuals)
    return list(map(_under_covariance, found)) if residuals.design.covariance else found


def _under_covariance(departure: Departure) -> Departure:
    """The user's matrix states the noise, and a rival may only add a scatter to it."""
    if departure.name == "bend":
        return replace(departure, remedies=(), certain=True)
    if departure.name in ("scatter", "interaction", "one side", "outlier share"):
        return departure
    advice = "The covariance matrix does not account for that, so check it."
    if departure.name == "bars":
        advice = "Work the covariance matrix out from a fitted curve, and not from y."
    seen = f"{departure.seen} {advice}"
    fine = f"Once the covariance is allowed for: {departure.fine}"
    return replace(departure, remedies=(), retry={}, seen=seen, fine=fine)


def _screened(residuals: Residuals) -> list[Departure]:
    kinds = [*family_departures(residuals), *bound_departures(residuals)]
    if wrong := [kind for kind in kinds if kind.shows(BLATANT) and not kind.remedies]:
        return wrong  # Under the wrong family, the other screens would see only its symptoms.
    bends, products = bend_departures(residuals), list(interaction_departures(residuals))
    if any(product.shows(BLATANT) for product in products):
        return [*bends, *products]  # Rival noise would only hide the missing term.
    relation = [*bends, *products, *slope_departures(residuals), *population_departures(residuals)]
    return [*relation, *noise_departures(residuals), *zero_departures(residuals), *kinds]
