"""A curve's derivatives, in a graph or for the search. Those of arithmetic come from PyTensor."""

from collections.abc import Mapping, Sequence

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Curve
from bayeswork.functions.curve import FunctionCurve
from bayeswork.models.predictors.curve import called
from bayeswork.models.symbolic import Tensor, graphs, pt
from bayeswork.runtime import compiled_function


def declare(curve: Curve, names: Sequence[str]) -> tuple[list[Tensor], dict[str, Tensor]]:
    """Scalars for the parameters and variables, and the height and its slopes by `names`."""
    scalars = {name: pt.dscalar() for name in _inputs(curve)}
    height = curve.evaluate(scalars, pt)
    slopes = pt.grad(height, [scalars[name] for name in names])
    return list(scalars.values()), {str(k): value for k, value in enumerate([height, *slopes])}


def in_graph(curve: Curve, names: Sequence[str], values: Mapping[str, Tensor]) -> list[Tensor]:
    if isinstance(curve, FunctionCurve):
        return called.in_graph(curve, tuple(names), values)
    if not names:
        return [curve.evaluate(values, pt)]
    scalars, outputs = declare(curve, names)
    replaced = dict(zip(scalars, (values[name] for name in _inputs(curve)), strict=True))
    return list(map(pt.atleast_1d, graphs.vectorize_graph(list(outputs.values()), replaced)))


def in_numpy(curve: Curve, names: tuple[str, ...], values: Arrays) -> list[Array]:
    if isinstance(curve, FunctionCurve):
        return list(curve.differentiate(names, values))
    function = compiled_function("predictors.curve.slopes", curve, names)
    return list(function([values[name] for name in _inputs(curve)]).values())


def _inputs(curve: Curve) -> tuple[str, ...]:
    return (*curve.parameters, *curve.variables)
