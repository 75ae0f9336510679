"""Fit the models to one table, criticise the headline, and let rival explanations compete."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bayeswork.analyses.fit import ranking
from bayeswork.analyses.fit.fitting import Fit, Sampling
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.rivals import Rival, candidates, weigh, with_and_without_outliers
from bayeswork.criticism import BLATANT, Departure, Residuals, departures
from bayeswork.models.model import Model
from bayeswork.models.specification import Change

SUSPECT = 0.1  # A departure with a smaller p has its remedies weighed.
_SUSPECT_IF_NAMED = 0.005  # A rival must then win decisively to matter, which a weak one cannot.
_MANY_ROWS, _SUSPECT_IF_LARGE = 400, 0.01  # There, rivals cost more and screens see more.
_MOST_ROUNDS = 4
_IN_CONTENTION = -0.5  # A rough evidence tends to fall short.
_DECISIVE = 5.0


@dataclass(frozen=True)
class Comparison:
    """`departures` were screened on the headline, and the `failed` ones refute it."""

    fits: dict[str, Fit]
    best: str
    relevant: list[str]
    residuals: Residuals
    departures: list[Departure]
    failed: list[Departure]
    sampling: Sampling
    too_few: bool

    @property
    def headline(self) -> Fit:
        return self.fits[self.best]


def compare(
    plan: Plan, models: Sequence[Model], *, key: str = "", brief: bool = False
) -> Comparison:
    sampling = Sampling(plan.seed, plan.check, key, brief)
    fits = sampling.fit(models, thorough=len(models) == 1, skip_hopeless=plan.named_models is None)
    too_few = len(models[0].design) < rows_for_outliers(models[0]) and "blind" in fits
    contest = _Contest(plan, sampling, fits, eligible={"blind"} if too_few else set(fits))
    return contest.run(too_few)


def rows_for_outliers(model: Model) -> int:
    """With fewer rows, an outlier cannot be told from a good point."""
    return max(3, len(model.predictor.names) + 1) + 2


@dataclass
class _Contest:
    """Only the `eligible` fits may lead. `tried` holds the labels of all that were weighed."""

    plan: Plan
    sampling: Sampling
    fits: dict[str, Fit]
    eligible: set[str]
    tried: set[str] = field(default_factory=set)
    adopted: dict[str, Departure] = field(default_factory=dict)

    def run(self, too_few: bool) -> Comparison:
        lead, failed = self._lead(too_few), list[Departure]()
        for _ in range(_MOST_ROUNDS):
            residuals = self._residuals(lead)
            found = departures(residuals)
            # A bend settles the verdict, and few rows can show nothing finer than a scatter.
            is_coarse = too_few or "bend" in lead.model.changes
            coarse = ("scatter",) if too_few else ("scatter", "spread", "outliers")
            failed = self._answer(lead, [d for d in found if d.name in coarse or not is_coarse])
            earlier, lead = lead, self._lead(too_few)
            if lead is earlier:
                break
        else:
            found, failed = departures(residuals := self._residuals(lead)), []
        failed += [d for d in found if d.shows(BLATANT) and not d.remedies]
        if any(departure.certain for departure in failed) and self.plan.named_models is None:
            lead = self._without_outliers(lead)
        # A bend is the better description, but it is not the relation that was asked for.
        if "bend" in lead.model.changes:
            failed.insert(0, self.adopted["bend"])
            lead = self._bent_everywhere(lead)
        if lead.model is not residuals.model:
            residuals = self._residuals(lead)
        label = lead.model.label
        relevant = [label] if too_few else ranking.relevant(self.fits, lead)
        return Comparison(
            self.fits, label, relevant, residuals, found, failed, self.sampling, too_few
        )

    def _lead(self, too_few: bool) -> Fit:
        """The whole budget is kept for the models that matter to the answer."""
        lead = ranking.leader(fit for m, fit in self.fits.items() if m in self.eligible)
        labels = [lead.model.label] if too_few else ranking.relevant(self.fits, lead)
        doubtful = [self.fits[m].model for m in labels if self.fits[m].could_do_better]
        if not doubtful or "bend" in lead.model.changes:  # No sampler could make that run trusted.
            return lead
        self.fits |= self.sampling.fit(doubtful, thorough=True)
        return self._lead(too_few)

    def _residuals(self, fit: Fit) -> Residuals:
        points, rng = fit.posterior.some_points(20), self.sampling.rng("residuals")
        return Residuals.of(fit.model, points, fit.location, fit.pull, fit.flagged, rng)

    def _answer(self, lead: Fit, found: Sequence[Departure]) -> list[Departure]:
        """Fit the rivals that may lead. Gives the departures that refute what the user named."""
        self.tried |= self.fits.keys()
        suspects = [d for d in found if d.remedies and d.shows(self._level(d))]
        if certain := [departure for departure in suspects if departure.certain]:
            if not self._may_mend(certain[0]):
                return certain
            self.eligible.clear()  # Bars that follow y give their models an unearned evidence.
            self._admit(list(candidates(lead.model, certain[0])))
            return []
        rivals = weigh(lead, suspects, self.tried, self.sampling)
        self.tried |= {rival.model.label for rival in rivals}
        self._admit_contenders([r for r in rivals if self._may_mend(r.departure)])
        refuting = [r for r in rivals if r.gain > _DECISIVE and not self._may_mend(r.departure)]
        return [max(refuting, key=lambda rival: rival.gain).departure] if refuting else []

    def _level(self, departure: Departure) -> float:
        if not self._may_mend(departure):
            return _SUSPECT_IF_NAMED
        rows = len(next(iter(self.fits.values())).pull)
        return SUSPECT if rows < _MANY_ROWS else _SUSPECT_IF_LARGE

    def _may_mend(self, departure: Departure) -> bool:
        """What the user named stays."""
        changes_family = any(remedy.field == "family" for remedy in departure.remedies)
        return self.plan.named_models is None and not (changes_family and self.plan.named_family)

    def _admit_contenders(self, rivals: Sequence[Rival]) -> None:
        least = max([_IN_CONTENTION, *(rival.gain - _DECISIVE for rival in rivals)])
        contenders = [rival for rival in rivals if rival.gain > least]
        self.adopted |= {rival.departure.name: rival.departure for rival in contenders}
        self._admit([rival.model for rival in contenders])

    def _admit(self, models: Sequence[Model]) -> None:
        new = {model.label: model for model in models if model.label not in self.fits}
        self.fits |= self.sampling.fit(list(new.values()))
        self.eligible |= {model.label for model in models}

    def _bent_everywhere(self, lead: Fit) -> Fit:
        """Rows that looked like outliers beside the wrong relation may lie on the bend."""
        if not lead.model.specification.known_outliers:
            return lead
        model = lead.model.respecified(known_outliers=())
        self.fits |= (fits := self.sampling.fit(with_and_without_outliers(model)))
        return ranking.leader(fits.values())

    def _without_outliers(self, lead: Fit) -> Fit:
        """When the model is wrong, good rows must not take the blame."""
        model = lead.model.respecified(outliers="blind", known_outliers=())
        if model.family.has_width and not model.fits_scatter:
            model = model.with_change(Change("scatter"))
        if model.label not in self.fits or self.fits[model.label].could_do_better:
            self.fits |= self.sampling.fit([model], thorough=True)
        return self.fits[model.label]
