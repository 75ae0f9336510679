"""One model's posterior, and what follows from it for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from zlib import crc32

import numpy as np

from bayeswork.analyses.fit import curves
from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.odds import outlier_odds
from bayeswork.analyses.fit.pooled import with_effects
from bayeswork.analyses.fit.problem import problem
from bayeswork.arrays import Array, Arrays
from bayeswork.inference import Posterior, infer
from bayeswork.models.model import Model, blocks, per_row, prepare
from bayeswork.parallel import run_tasks

_MOST_ROW_DRAWS = 2_000_000


@dataclass(frozen=True)
class Fit:
    """`location` and `pull` are each row's posterior medians, and `odds` has its odds by name."""

    model: Model
    posterior: Posterior
    location: Array
    pull: Array
    odds: Arrays
    could_do_better: bool  # It is not trusted, and the slower sampler has not had its turn.

    @property
    def sampled(self) -> Sampled:
        return Sampled(self.model, self.posterior.points)

    @property
    def p_outlier(self) -> Array:
        return self.odds.get("p_outlier", np.zeros(len(self.pull)))

    @property
    def flagged(self) -> Array:
        return self.p_outlier > 0.5

    @property
    def log_evidence(self) -> float:
        return float(np.nan_to_num(self.posterior.record.log_evidence, nan=-np.inf))

    @cached_property
    def curve_findings(self) -> curves.CurveFindings:
        return curves.CurveFindings.of(self.model, self.posterior)

    @property
    def fitted(self) -> Array:
        """A good point's expected y."""
        return self.model.family.link.inverse(self.location) * self.model.design.trials


@dataclass(frozen=True)
class Sampling:
    """`key` tells this table's random numbers from another's. `brief` skips what pages need."""

    seed: int
    check: bool
    key: str = ""
    brief: bool = False

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(self.entropy(purpose))

    def entropy(self, purpose: str) -> list[int]:
        return [self.seed, crc32(purpose.encode()), crc32(self.key.encode())]

    def fit(self, models: Sequence[Model], *, nuts: bool = False) -> dict[str, Fit]:
        """On every core. The later models are the slower ones, so they start first."""
        prepare(models)
        task, order = partial(self._fit, models, nuts), range(len(models))[::-1]
        fits = list(run_tasks(task, order, label="Fitting"))[::-1]
        return {fit.model.label: fit for fit in fits}

    def _fit(self, models: Sequence[Model], nuts: bool, index: int) -> Fit:
        model = models[index]
        task, rows = problem(model), len(model.design)
        seed = self.entropy(model.label)
        pooled = bool(model.design.groupings)  # Without NUTS, its evidence could be far too low.
        posterior = infer(
            task, seed=seed, check=self.check, loo=not self.brief, nuts=nuts or pooled
        )
        if pooled:
            posterior = with_effects(model, task, posterior, self.rng("effects"))
            task = replace(task, density=model.density())
        posterior = curves.judged(model, posterior)
        some = posterior.some_points(int(np.clip(2_000_000 / rows, 20, 200)))
        location, pull = (
            np.median(per_row(task.density, name, some), axis=0) for name in ("location", "pull")
        )
        odds = {}
        if model.outliers.gives_odds:
            many = posterior.some_points(int(np.clip(4_000_000 / rows, 400, 4000)))
            odds = model.outliers.row_summaries(
                outlier_odds(blocks(task.density, "log_odds", many))
            )
        if (
            "weight" in odds
            and not self.brief
            and max(rows, task.density.size) * posterior.stats["lp"].size <= _MOST_ROW_DRAWS
        ):
            log_odds = per_row(task.density, "log_odds", posterior.points)
            log_odds = log_odds.reshape(*posterior.points.shape[:2], -1)
            drawn = model.outliers.row_draws(log_odds, self.rng("rows"))
            posterior = replace(posterior, draws=posterior.draws | drawn)
        return Fit(
            model, posterior, location, pull, odds, not (nuts or pooled or posterior.record.trusted)
        )
