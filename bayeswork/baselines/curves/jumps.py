"""The parameters that set where a curve jumps. Slopes say nothing of them, so they are scanned."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves.evaluator import Evaluator
from bayeswork.baselines.curves.roles import probes
from bayeswork.errors import InputError
from bayeswork.formulas import Curve, Prior
from bayeswork.formulas.trees import (
    Tree,
    degree_in,
    evaluate,
    is_condition,
    names_in,
    operations,
    rewritten,
)

_BY_SIZE = ("<", "<=", ">", ">=")  # The margin of such a test is one side less the other.


@np.errstate(all="ignore")
def find_jumps(evaluator: Evaluator, priors: Mapping[int, Prior]) -> dict[int, Array]:
    """For each such value, the rising places at which a row passes from one piece to another."""
    curve, found = evaluator.curve, dict[str, Array]()
    margins = [("-", *part[1:]) for part in operations(curve.tree) if part[0] in _BY_SIZE]
    margins = [margin for margin in margins if _breaks(curve, margin)]
    uses = [(margin, name) for margin in margins for name in _parameters_in(curve, margin)]
    for margin, name in uses:
        if len(places := _places(evaluator, margin, name)):
            found[name] = np.union1d(found.get(name, []), places)
    for margin, name in uses:  # A width is measured from any place that the others may take.
        others = [other for other in _parameters_in(curve, margin) if other != name]
        if name not in found and degree_in(margin, [name]) == 1 and set(others) <= set(found):
            ends = product(*(found[other][[0, -1]] for other in others))
            values = (evaluator.columns | dict(zip(others, own, strict=True)) for own in ends)
            found[name] = _finite(np.array([_root(margin, name, own) for own in values]))
    smooth = rewritten(curve.tree, lambda part: 1.0 if is_condition(part) else part)
    jumps = {}
    for name in dict.fromkeys(name for _, name in uses):
        for j in evaluator.owned_by(name):
            if len(found.get(name, ())) > 1:
                jumps[j] = found[name]
            elif name not in names_in(smooth):
                jumps[j] = _over_prior(name, priors.get(j), len(evaluator))
    return jumps


def _over_prior(name: str, prior: Prior | None, count: int) -> Array:
    if prior is None:
        raise InputError(
            f"{name} sets where the curve jumps, but the rows give no range for it. Compare a "
            f"column with it, as in x < {name}, or give one: --prior '{name}=Uniform(0, 10)'."
        )
    return np.linspace(*prior.bulk, 4 * count)


def _parameters_in(curve: Curve, tree: Tree) -> list[str]:
    return [name for name in curve.parameters if name in names_in(tree)]


def _breaks(curve: Curve, margin: Tree) -> bool:
    """False where the pieces meet: the change across a bend shrinks with the step."""
    values = probes(curve)
    for name in (name for name in values if degree_in(margin, [name]) == 1):
        root = _root(margin, name, values)
        near, far = (
            np.abs(np.subtract(*(curve.evaluate(values | {name: root + s}) for s in (step, -step))))
            for step in (1e-5, 1e-3)
        )
        return bool(np.any(near > far / 2 + 1e-12 * np.abs(curve.evaluate(values | {name: root}))))
    return True


def _places(evaluator: Evaluator, tree: Tree, name: str) -> Array:
    """Where the largest part such as `x - k`, with no other parameter in it, is zero."""
    if not isinstance(tree, tuple):
        return np.empty(0)
    if _parameters_in(evaluator.curve, tree) == [name] and degree_in(tree, [name]) == 1:
        places = _finite(_root(tree, name, evaluator.columns))
        return places if len(places) > 1 else places[:0]
    return max((_places(evaluator, operand, name) for operand in tree[1:]), key=len)


def _root(tree: Tree, name: str, values: Arrays) -> Array:
    """Of a tree that is linear in this name. A long step keeps the digits of a date."""
    start = evaluate(tree, values | {name: 0.0}, np)
    step = np.maximum(np.abs(start), 1)
    return -start * (step / (evaluate(tree, values | {name: step}, np) - start))


def _finite(values: Array) -> Array:
    return np.unique(values[np.isfinite(values)])
