"""What a formula takes from the fitted rows, and keeps for new ones.

That is the centre and unit of `scale(x)`, the basis of `poly(x, 2)`, and the spelling of labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design.variables import Variables
from bayeswork.errors import InputError
from bayeswork.formulas import Factor
from bayeswork.formulas.trees import Among, Statistic, Tree, rewritten
from bayeswork.tables.categories import as_known
from bayeswork.wording import counted, itemised, quoted

_STATISTICS: dict[str, Callable[[Array], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "rms": lambda x: np.sqrt(x @ x / max(len(x) - 1, 1)),
}


def fitted_factor(factor: Factor, variables: Variables) -> Factor:
    def constant(tree: tuple[Any, ...]) -> Tree:
        operation, operand = tree[:2]
        if isinstance(operation, Among):
            return (Among(_known(operation.labels, operand, variables)), operand)
        if not isinstance(operation, Statistic):
            return tree
        values = np.atleast_1d(variables.evaluate(replace(factor, tree=operand)))
        if operation.name == "rms" and not np.ptp(values):
            raise InputError(f"{quoted(factor.name)} needs a column that varies. Leave it out.")
        return float(_STATISTICS[operation.name](values))

    fitted = replace(factor, tree=rewritten(factor.tree, constant))
    if not fitted.columns:
        raise InputError(f"{quoted(factor.name)} has the same value in every row. Leave it out.")
    if factor.order and factor.columns[0] in variables.labels:
        _check_order(factor, variables)
    if not factor.degree:
        return fitted
    trees = enumerate(_polynomials(fitted, variables), 1)
    return replace(fitted, parts=tuple(Factor(f"{factor.name}[{k}]", tree) for k, tree in trees))


def _known(labels: Sequence[str], column: str, variables: Variables) -> tuple[str, ...]:
    levels = variables.levels_in(column)
    known = as_known(labels, levels)
    for label in labels:
        if label not in known:
            raise InputError(
                f"No usable row has {quoted(label)} in {quoted(column)}. Its levels are: "
                f"{itemised(levels)}."
            )
    return tuple(known.values())


def _check_order(factor: Factor, variables: Variables) -> None:
    (column,) = factor.columns
    if not factor.lists_all:
        _known(factor.order, column, variables)
        return
    levels = variables.levels_in(column)
    listed = set(as_known(factor.order, levels).values())
    if others := [level for level in levels if level not in listed]:
        raise InputError(
            f"{quoted(column)} also has {itemised(others)}. Name each level in levels=, or only "
            "the reference with ref=."
        )


def _polynomials(factor: Factor, variables: Variables) -> list[Tree]:
    """R's: each has the sum of squares 1 over the rows, and is orthogonal to the lower ones."""
    x = variables.evaluate(factor)
    if (distinct := len(np.unique(x))) <= factor.degree:
        raise InputError(
            f"{quoted(factor.name)} has only {counted(distinct, 'different value')} to work on. "
            "Its degree must be less than that."
        )
    if factor.raw:
        return [("power", factor.tree, float(k)) for k in range(1, factor.degree + 1)]
    centre, unit = float(x.mean()), float(x.std())
    z, standard = (x - centre) / unit, ("/", ("-", factor.tree, centre), unit)
    basis = np.full((len(z), 1), len(z) ** -0.5)
    trees = []
    for _ in range(factor.degree):
        # The next polynomial's roots are the eigenvalues of z among the lower ones. A product over
        # roots keeps the digits that a sum of powers would lose.
        roots = np.linalg.eigvalsh(basis.T @ (z[:, None] * basis))
        values = np.prod(z[:, None] - roots, axis=1)
        tree: Tree = float(1 / np.linalg.norm(values))
        for root in roots.tolist():
            tree = ("*", tree, ("-", standard, root))
        trees.append(tree)
        basis = np.column_stack([basis, values / np.linalg.norm(values)])
    return trees
