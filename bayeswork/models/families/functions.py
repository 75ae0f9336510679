"""A family's density and CDF on arrays, compiled from its one declaration in PyMC."""

from pkgutil import resolve_name

import numpy as np

from bayeswork.arrays import Array
from bayeswork.models.families.family import Family, Own
from bayeswork.models.symbolic import Tensor, pt
from bayeswork.runtime import compiled_function


def declare(family: Family, method: str) -> tuple[list[Tensor], dict[str, Tensor]]:
    y, location, own = pt.dscalar(), pt.dscalar(), {name: pt.dscalar() for name in _names(family)}
    value = getattr(family, method)(y, location, own)
    unchecked = resolve_name("bayeswork.runtime.graphs:without_checks")
    return [y, location, *own.values()], {method: unchecked([value], to_zero_density=False)[0]}


def log_density(family: Family, y: Array, location: Array, own: Own) -> Array:
    return _evaluated(family, "log_density", y, location, own)


def cdf(family: Family, y: Array, location: Array, own: Own) -> Array:
    return np.exp(_evaluated(family, "log_cdf", y, location, own))


def _evaluated(family: Family, method: str, y: Array, location: Array, own: Own) -> Array:
    function = compiled_function("families.functions", family, method)
    inputs = [y, location, *(own[name] for name in _names(family))]
    return function([np.asarray(values, float) for values in inputs])[method]


def _names(family: Family) -> tuple[str, ...]:
    return ("width",) if family.has_width else ("trials", *family.own)
