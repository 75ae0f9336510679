"""One model's posterior, and what follows from it for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from typing import cast
from zlib import crc32

import numpy as np

from bayeswork.analyses.fit import curves
from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.odds import outlier_odds
from bayeswork.analyses.fit.problem import problem, with_effects
from bayeswork.arrays import Array, Arrays
from bayeswork.criticism import Residuals
from bayeswork.inference import (
    Posterior,
    Problem,
    RoughEvidence,
    find_modes,
    infer,
    laplace_evidence,
)
from bayeswork.models.model import Model, blocks, per_row, prepare
from bayeswork.models.simulation import expected
from bayeswork.parallel import run_tasks

_MOST_ROW_DRAWS = 2_000_000
_LARGE = 400  # From this many rows on, it pays to weigh the models before they are sampled.
_HOPELESS = 15.0  # In log evidence, below the best.
_FAIR_EFFICIENCY = 0.1


@dataclass(frozen=True)
class Fit:
    """`location` and `pull` are each row's posterior medians, and `odds` has its odds by name."""

    model: Model
    posterior: Posterior
    location: Array
    pull: Array
    odds: Arrays
    could_do_better: bool  # It is not trusted, and has not had the whole budget.
    log_evidence: float  # A rough one, if the sampling failed.
    entropy: list[int]

    @property
    def is_sketch(self) -> bool:
        return self.posterior.record.sampler.method == "laplace"

    @cached_property
    def residuals(self) -> Residuals:
        points, rng = self.posterior.some_points(20), np.random.default_rng(self.entropy)
        return Residuals.of(self.model, points, self.location, self.pull, self.flagged, rng)

    @cached_property
    def noise(self) -> Array:
        """A good point's sd, in the units of y."""
        slope = self.model.family.link.slope(self.location)
        return self.residuals.width * slope * self.model.design.trials + 1e-300

    @property
    def sampled(self) -> Sampled:
        return Sampled(self.model, self.posterior.points, self.flagged)

    @property
    def p_outlier(self) -> Array:
        return self.odds.get("p_outlier", np.zeros(len(self.pull)))

    @property
    def flagged(self) -> Array:
        return self.p_outlier > 0.5

    @cached_property
    def curve_findings(self) -> curves.CurveFindings:
        return curves.CurveFindings.of(self.model, self.posterior)

    @property
    def fitted(self) -> Array:
        """A good point's expected y."""
        model, design = self.model, self.model.design
        if model.has_plain_curve:
            return model.family.link.inverse(self.location) * design.trials
        curves = expected(model, design, self.posterior.some_points(40))
        return np.median(curves, axis=0) * design.trials


@dataclass(frozen=True)
class Sampling:
    """`key` tells this table's random numbers from another's. `brief` skips what pages need."""

    seed: int
    check: bool
    key: str = ""
    brief: bool = False
    _weighed: dict[Model, RoughEvidence] = field(default_factory=dict)

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(self.entropy(purpose))

    def entropy(self, purpose: str) -> list[int]:
        return [self.seed, crc32(purpose.encode()), crc32(self.key.encode())]

    def weigh(self, models: Sequence[Model]) -> list[float]:
        """Rough log evidences. If a model is then fitted, its search is not repeated."""
        if not models:
            return []
        prepare(models)
        roughs = list(run_tasks(partial(self._weigh, models), range(len(models)), label="Weighing"))
        self._weighed.update(zip(models, roughs, strict=True))
        return [_ranked(rough.log_evidence) for rough in roughs]

    def sketch(self, model: Model) -> Fit:
        """A weighed model's fit from the draws of its weighing, if enough of them count."""
        if self._weighed[model].efficiency < _FAIR_EFFICIENCY and not model.effects:
            return self.fit([model])[model.label]
        return self._approximated(model)

    def fit(
        self, models: Sequence[Model], *, thorough: bool = False, skip_hopeless: bool = False
    ) -> dict[str, Fit]:
        """On every core. To `skip_hopeless` is only to approximate those of a large table."""
        least = -np.inf
        if skip_hopeless and len(models) > 1 and len(models[0].design) >= _LARGE:
            least = max(self.weigh(models)) - _HOPELESS
        prepare(models)
        if self.check:
            import_module("emcee")  # Once here, and not in the workers of every call.

        def without_model(index: int) -> Fit:
            """A model is known here, and one with a large matrix is slow to send back."""
            return replace(self._fit(models, thorough, least, index), model=cast(Model, None))

        order = range(len(models))[::-1]  # The later models are the slower ones, so they go first.
        fits = list(run_tasks(without_model, order, label="Fitting"))[::-1]
        return {m.label: replace(fit, model=m) for m, fit in zip(models, fits, strict=True)}

    def _weigh(self, models: Sequence[Model], index: int) -> RoughEvidence:
        return laplace_evidence(problem(models[index]), seed=self.entropy(models[index].label))

    def _fit(self, models: Sequence[Model], thorough: bool, least: float, index: int) -> Fit:
        model, rough = models[index], self._weighed.get(models[index])
        # Uneven weights may hide some evidence, though never as much again.
        if rough and rough.log_evidence < least - _HOPELESS * (rough.efficiency < _FAIR_EFFICIENCY):
            return self._approximated(model)
        task, seed = problem(model), self.entropy(model.label)
        search = rough.search if rough else find_modes(task, seed=seed)
        options = {"check": self.check, "loo": not self.brief, "thorough": thorough}
        fit = self._summarised(model, task, infer(task, seed=seed, search=search, **options), 1.0)
        if fit.posterior.record.trusted:
            return fit
        rough = rough or laplace_evidence(task, seed=seed, search=search)
        return replace(fit, could_do_better=not thorough, log_evidence=_ranked(rough.log_evidence))

    def _approximated(self, model: Model) -> Fit:
        task = problem(model)
        posterior = self._weighed[model].approximated(task, self.rng(model.label))
        return self._summarised(model, task, posterior, 0.1)

    def _summarised(self, model: Model, task: Problem, posterior: Posterior, effort: float) -> Fit:
        """`effort` is the share of the usual draws that each row's summaries take."""
        rows = len(model.design)
        posterior = posterior.with_log_prior(task.density)
        if model.effects_by_owner:
            posterior = with_effects(model, task, posterior)
            task = replace(task, density=model.density())
        posterior = curves.judged(model, posterior)
        some = posterior.some_points(int(np.clip(effort * 2_000_000 / rows, 20, 200)))
        location, pull = (
            np.median(per_row(task.density, name, some), axis=0) for name in ("location", "pull")
        )
        odds = {}
        if model.outliers.gives_odds:
            many = posterior.some_points(int(effort * np.clip(4_000_000 / rows, 400, 4000)))
            odds = model.outliers.row_summaries(
                outlier_odds(blocks(task.density, "log_odds", many))
            )
        if (
            "weight" in odds
            and posterior.usable
            and not self.brief
            and posterior.points.shape[:2] == posterior.stats["lp"].shape
            and max(rows, task.density.size) * posterior.stats["lp"].size <= _MOST_ROW_DRAWS
        ):
            log_odds = per_row(task.density, "log_odds", posterior.points)
            log_odds = log_odds.reshape(*posterior.points.shape[:2], -1)
            drawn = model.outliers.row_draws(log_odds, self.rng("rows"))
            posterior = replace(posterior, draws=posterior.draws | drawn)
        record, entropy = posterior.record, self.entropy("residuals")
        evidence = _ranked(record.log_evidence)
        return Fit(model, posterior, location, pull, odds, not record.trusted, evidence, entropy)


def _ranked(log_evidence: float) -> float:
    return -np.inf if np.isnan(log_evidence) else float(log_evidence)
