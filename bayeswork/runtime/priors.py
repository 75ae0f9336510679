"""Which terms of a PyMC model are its top-level priors, the ones that power-scaling may vary."""

import numpy as np
import pymc as pm
from pytensor.graph import Constant, Variable
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Mul
from pytensor.tensor.math import Dot


def top_level_variables(model: pm.Model) -> list[Variable]:
    """All but the effects of a hierarchy, whose distribution is the model and not a belief."""
    return [
        rv
        for rv in model.free_RVs
        if not _free_in(model, *rv.owner.inputs) and not _is_non_centred(model, rv)
    ]


def log_priors(model: pm.Model) -> dict[str, Variable]:
    """Without Jacobians. A potential counts if its name starts or ends with the word `prior`."""
    potentials = [v for v in model.potentials if "prior" in _ends(v.name)]
    terms = [*top_level_variables(model), *potentials]
    values = model.logp(terms, jacobian=False, sum=False) if terms else []
    return {term.name: value.sum() for term, value in zip(terms, values, strict=True)}


def _ends(name: str) -> tuple[str, str]:
    return name.partition(".")[0], name.rpartition(".")[2]


def _free_in(model: pm.Model, *graphs: Variable) -> set[Variable]:
    return set(ancestors(graphs, blockers=model.free_RVs)).intersection(model.free_RVs)


def _is_non_centred(model: pm.Model, rv: Variable) -> bool:
    """Whether these are standard normal values that another variable scales, as in `tau * z`."""
    op = rv.owner.op
    if not (rv.ndim and isinstance(op, pm.Normal)):
        return False
    if not all(map(_equals, op.dist_params(rv.owner), (0, 1))):
        return False
    for variable in ancestors([*model.basic_RVs, *model.deterministics, *model.potentials]):
        if variable.owner and _multiplies(variable.owner.op):
            factors = [_free_in(model, factor) for factor in variable.owner.inputs]
            if {rv} in factors and any(own and rv not in own for own in factors):
                return True
    return False


def _equals(graph: Variable, number: float) -> bool:
    roots = [variable for variable in ancestors([graph]) if not variable.owner]
    return all(isinstance(root, Constant) and np.all(root.data == number) for root in roots)


def _multiplies(op: object) -> bool:
    return isinstance(getattr(op, "scalar_op", getattr(op, "core_op", op)), Mul | Dot)
