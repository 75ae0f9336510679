"""The regressions that a mean may be, and their posteriors under a mean's own names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bayeswork.analyses.fit.fitting import Sampling
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.mean.measurements import Measurements, NormalPrior
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Relation
from bayeswork.formulas import Prior
from bayeswork.inference import Posterior
from bayeswork.models.model import Model
from bayeswork.models.predictors.linear import Linear
from bayeswork.tables import Selection

PLAN = Plan(Relation.of(formula="y ~ 1", curve=None, degree=None), check=False)
_NAMES = {
    "intercept": "mean",
    "sd(intercept|g)": "group_scatter",
    "scatter~intercept": "typical_noise",
    "sd(scatter~intercept|g)": None,
}


def table_of(y: Array, errors: Array | None, places: Array, **more: Array) -> Selection:
    """`places` count from 0, and serve as time."""
    values = {"y": y} | ({} if errors is None else {"yerr": errors}) | more
    return Selection(
        values=values,
        names={role: role.rpartition(":")[2] for role in values},
        labels={},
        source="",
        total=int(places.max()) + 1,
        dropped=np.array([], int),
        warnings=[],
        kept=places,
    )


def blind(table: Selection, plan: Plan = PLAN) -> Model:
    """Unlike `plan.models`, it takes one or two rows."""
    design = Design.of(table, plan.relation)
    return Model(design, plan.predictor(design), plan.specification)


def pooled(data: Measurements, *, differ: bool) -> Model:
    """Each group has a scatter of its own, and if they `differ`, a true mean too."""
    formulas = ["y ~ 1 + (1 | g)" if differ else "y ~ 1", "scatter ~ (1 | g)"]
    labels = {"group:g": data.groups.astype(str).astype(object)}
    table = table_of(data.values, None, np.arange(len(data)), **labels)
    return blind(table, Plan(Relation.of(formula=formulas, curve=None, degree=None)))


def students(model: Model) -> Model:
    """With the prior 1/sd and no floor on the noise, the mean's posterior is Student's t."""
    y, errors = model.design.y, model.design.errors
    none = np.full(len(y), 1e-9 * y.std())
    flat = Prior.of("LogNormal", np.log(y.std()), 30)
    model = replace(model, design=replace(model.design, errors=type(errors)(none, none)))
    return model.respecified(priors={"scatter": str(flat)})


@dataclass(frozen=True, eq=False)
class MeanModel(Model):
    """A parameter whose entry in `names` is None is not reported."""

    names: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, prior: NormalPrior, names: Mapping[str, str | None]) -> "MeanModel":
        given = {"intercept": Prior.of("Normal", *prior)}
        priors = model.specification.priors | {"intercept": str(given["intercept"])}
        predictor = Linear(model.design, model.family, given)
        return cls(model.design, predictor, replace(model.specification, priors=priors), names)

    def reported(self, values: Arrays) -> Arrays:
        names, found = {**_NAMES, **self.names}, super().reported(values)
        if "scatter~intercept" in found:
            found["scatter~intercept"] = np.exp(found["scatter~intercept"])
        return {new: own for old, own in found.items() if (new := names.get(old, old))}

    def sample(self, seed: int, *, check: bool) -> Posterior:
        return Sampling(seed, check, brief=True).fit([self], thorough=True)[self.label].posterior
