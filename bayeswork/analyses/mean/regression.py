"""The regressions that a mean may be."""

from dataclasses import replace

import numpy as np

from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.mean.measurements import Measurements
from bayeswork.arrays import Array
from bayeswork.design import Design, Relation
from bayeswork.formulas import Prior
from bayeswork.models.model import Model
from bayeswork.tables import Selection

PLAN = Plan(Relation.of(formula="y ~ 1", curve=None, degree=None), check=False)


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
