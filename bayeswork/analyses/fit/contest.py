"""Fit the model that was asked for, criticise it, and let rival explanations challenge it."""

from collections.abc import Sequence
from math import inf

from bayeswork.analyses.fit import ranking
from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.ranking import CLEARLY, DECISIVE
from bayeswork.analyses.fit.rivals import rivals_of
from bayeswork.criticism import BLATANT, Departure, departures, may_mask_outliers, outlier_departure
from bayeswork.models.model import Model
from bayeswork.models.specification import Change

_SUSPECT, _SUSPECT_IF_COSTLY = 0.1, 0.01  # A departure with a smaller p has its remedies weighed.
_MANY_ROWS = 400
_MOST_ROUNDS = 6
_LEFT_OUT = "The fit leaves that out, so the intervals of new points are rough."
_TAIL = (
    "The residuals have a long tail, but no rows stand apart from it, so none is called an outlier."
)


def rows_for_outliers(model: Model) -> int:
    """With fewer rows, an outlier cannot be told from a good point."""
    return max(3, len(model.predictor.names) + 1) + 2


class Contest:
    """The `fits` that the result lists, of which the `best` is the headline.

    `departures` were screened on the headline, and the `failed` ones refute it. `harmless` words
    those that are real and change nothing, by their names.
    """

    def __init__(
        self, plan: Plan, models: Sequence[Model], *, key: str = "", brief: bool = False
    ) -> None:
        self.plan, self.sampling = plan, Sampling(plan.seed, plan.check, key, brief)
        self.is_open = plan.named_models is None
        self.fits = self.sampling.fit(models, thorough=len(models) == 1, skip_hopeless=self.is_open)
        self.too_few = len(models[0].design) < rows_for_outliers(models[0]) and "blind" in self.fits
        self.departures: list[Departure] = []
        self.failed: list[Departure] = []
        self.harmless: dict[str, str] = {}
        self._led: dict[str, Departure | None] = {}  # Each leader's label, with its cause.
        self.best = self._winner().model.label
        self.residuals = self.headline.residuals

    @property
    def headline(self) -> Fit:
        return self.fits[self.best]

    def _winner(self) -> Fit:
        lead = self._first_lead()
        for _ in range(_MOST_ROUNDS):
            self._led.setdefault(lead.model.label)
            self.failed, self.harmless = [], {}
            # Outliers would set off every other screen, so they come first.
            self.departures = [] if self.too_few else outlier_departure(lead.residuals)
            if not (winner := self._challenge(lead, self.departures)):
                self.departures += (others := departures(lead.residuals))
                winner = self._challenge(lead, self._askable(lead, others))
            if not winner:
                break
            lead = winner
        self.failed += [d for d in self.departures if d.shows(BLATANT) and not d.remedies]
        if _is_bent(lead):  # That describes the table, but it is not what was asked for.
            self.failed[:0] = [d for d in self._led.values() if d and d.name == "bend"][:1]
        is_refuted = self.is_open and any(d.certain for d in self.failed)
        return self._sound(self._without_outliers(lead) if is_refuted else lead)

    def _first_lead(self) -> Fit:
        """The model with no outliers, unless the user chose among others."""
        fits = [fit for fit in self.fits.values() if fit.model.outliers.may_lead]
        best = max(fits or self.fits.values(), key=ranking.score)
        for fit in list(self.fits.values()) if self.plan.named_models else ():
            if fit.log_evidence > best.log_evidence - DECISIVE:
                self._sound(fit)
        lead = self._sound(self.fits.get("blind", self.fits[best.model.label]))
        best = self.fits[best.model.label]
        is_chosen = self.plan.named_models and not self.too_few and ranking.beats(best, lead)
        return best if is_chosen else lead

    def _askable(self, lead: Fit, found: Sequence[Departure]) -> list[Departure]:
        """A bend settles the verdict, and few rows can show nothing finer than a scatter."""
        if self.too_few:
            return [d for d in found if d.name == "scatter"]
        if _is_bent(lead):
            return [d for d in found if d.name in ("scatter", "spread")]
        if not (lead.model.design.groupings and lead.model.series):
            return list(found)
        # Effects, shared noise and a changing scatter can hardly be told apart, or sampled.
        others = [d for d in found if d.name in ("spread", "unequal", "skew", "counts")]
        self.harmless |= {d.name: f"{d.seen} {_LEFT_OUT}" for d in others if d.shows(BLATANT)}
        return [d for d in found if d not in others]

    def _challenge(self, lead: Fit, found: Sequence[Departure]) -> Fit | None:
        """The best rival that beats the leader. One that the user ruled out can only refute it."""
        suspects = [d for d in found if d.remedies and d.shows(self._level(lead, d))]
        for certain in (departure for departure in suspects if departure.certain):
            if not self._may_mend(certain):
                self.failed.append(certain)
                return None
            # Bars that follow y give their models an unearned evidence, so there is no weighing.
            model = lead.model.respecified(outliers="blind").with_change(certain.remedies[0])
            return self._sampled(model, thorough=True)
        are_two = any(d.name == "populations" and d.shows(BLATANT) for d in found)
        for departure, model, gain in self._rivals(lead, suspects):
            may_lead = self._may_mend(departure)
            margin = 0 if may_lead and not are_two else DECISIVE - CLEARLY
            if gain < margin - CLEARLY * (model.changes != lead.model.changes):
                continue
            fit = self._sketch(model)
            if may_lead and ranking.beats(fit, lead, margin):
                self._led[model.label] = departure
                return fit
            if not may_lead and ranking.refutes(fit, lead):
                self.failed.append(departure)
                return None
            if gain >= DECISIVE:
                self._note(departure, fit, lead)
        return None

    def _rivals(
        self, lead: Fit, suspects: Sequence[Departure]
    ) -> list[tuple[Departure, Model, float]]:
        """The best first, each with its score less the leader's. Plain fits need no weighing."""
        pairs = [(d, model) for d in suspects for model in rivals_of(lead.model, d, self._led)]
        scores = {m: ranking.score(fit) for m, fit in self.fits.items() if not fit.model.changes}
        new = {model.label: model for _, model in pairs if model.label not in scores}
        for label, evidence in zip(new, self.sampling.weigh([*new.values()]), strict=True):
            scores[label] = evidence - ranking.cost(new[label])
        pairs.sort(key=lambda pair: -scores[pair[1].label])
        return [(d, new.get(m.label, m), scores[m.label] - ranking.score(lead)) for d, m in pairs]

    def _level(self, lead: Fit, departure: Departure) -> float:
        """A screen only saves time. Outliers can mask each other, so they skip it if they can."""
        if not self._may_mend(departure):
            return _SUSPECT_IF_COSTLY
        is_small = len(lead.pull) < _MANY_ROWS
        is_fitted = "global" in self.fits and not lead.model.changes
        is_cheap = is_fitted or (is_small and may_mask_outliers(lead.model))
        if departure.name == "outliers" and is_cheap:
            return inf
        return _SUSPECT if is_small else _SUSPECT_IF_COSTLY

    def _may_mend(self, departure: Departure) -> bool:
        """What the user named stays."""
        changes_family = any(remedy.field == "family" for remedy in departure.remedies)
        return self.is_open and not (changes_family and self.plan.named_family)

    def _note(self, departure: Departure, fit: Fit, lead: Fit) -> None:
        """Why a rival with far more evidence does not lead."""
        if not ranking.absorbs_a_tail(fit):
            if not ranking.matters(fit, lead, to_rows=False):
                text = f"{departure.seen} Allowing for that would hardly move the estimates."
                self.harmless.setdefault(departure.name, text)
        elif departure.name == "outliers":
            self.harmless.setdefault("outliers", _TAIL)

    def _sketch(self, model: Model) -> Fit:
        """The least that can tell whether this model would change the answer."""
        fit = self.fits.get(model.label)
        if fit and fit.model.specification == model.specification:
            return fit
        return self.sampling.sketch(model)

    def _sampled(self, model: Model, *, thorough: bool) -> Fit:
        self.fits |= self.sampling.fit([model], thorough=thorough)
        return self.fits[model.label]

    def _sound(self, fit: Fit) -> Fit:
        """The whole budget is kept for the leader. No sampler could make a bend trusted."""
        if fit.is_sketch or (fit.could_do_better and not _is_bent(fit)):
            return self._sampled(fit.model, thorough=not _is_bent(fit))
        self.fits[fit.model.label] = fit
        return fit

    def _without_outliers(self, lead: Fit) -> Fit:
        """When the model is wrong, good rows must not take the blame."""
        model = lead.model.respecified(outliers="blind", known_outliers=())
        if model.family.has_width and not model.fits_scatter:
            model = model.with_change(Change("scatter"))
        return self.fits.get(model.label) or self._sampled(model, thorough=True)


def _is_bent(fit: Fit) -> bool:
    return "bend" in fit.model.changes
