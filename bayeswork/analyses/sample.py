"""`sample`: the user's own PyMC model, through the same checks as the built-in ones."""

from __future__ import annotations

from dataclasses import field
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayeswork.draws import Dims, Trees, groups_in, tree_of, with_same_draws
from bayeswork.errors import InputError, check_seed
from bayeswork.inference.diagnostics import scalar_names
from bayeswork.inference.records import PosteriorRecord
from bayeswork.paths import shown_path
from bayeswork.records import Input, RunRecord, fields_of
from bayeswork.result import Result, frame_of
from bayeswork.tables import Source, read_table
from bayeswork.user_code import blaming, run_file

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree

    from bayeswork.arrays import Arrays


class SampleRecord(RunRecord, PosteriorRecord):
    """`labels` names an element such as `theta[0]` by the model's coordinates, if it has any."""

    model: str
    variables: dict[str, str]
    labels: dict[str, str] = field(default_factory=dict)
    input: Input | None = None


class SampleResult(Result[SampleRecord]):
    @property
    def parameters(self) -> pd.DataFrame:
        """The summaries, with one row for each scalar."""
        return frame_of(self.record.parameters)

    def to_arviz(self) -> DataTree:
        """The draws with the log prior, the log likelihood, the data and their replicates."""
        if "observations" not in self.draws:
            raise InputError(
                "This run holds no observations: "
                + (
                    "format 1 did not save them. Sample the model again"
                    if self.record.format == 1
                    else "the model has no observed variable, or has too many values to save"
                )
                + ". ArviZ takes the parameters as result.draws['posterior']."
            )
        groups, rows = (groups_in(self.draws, name) for name in ("posterior", "observations"))
        step = int(rows["log_likelihood"].labels["draw"][1])
        return tree_of(with_same_draws(groups, step) | rows)


def sample(
    model: pm.Model | str | PathLike[str],
    table: Source | None = None,
    *,
    check: bool = True,
    seed: int = 0,
) -> SampleResult:
    """Sample a PyMC model, or the one that a file's `build(table)` returns, and check the draws."""
    check_seed(seed)
    cells = None if table is None else read_table(table)
    source = "MODEL.py"
    if isinstance(model, str | PathLike):
        source = shown_path(model)
        model = _built(Path(model), None if cells is None else cells.frame)
    elif cells is not None:
        raise InputError("A table is for a model file's build(table); this model is already built.")

    from bayeswork.inference.own_models import infer_model
    from bayeswork.runtime.outline import dimensions, distributions

    posterior, warnings = infer_model(model, seed=int(seed), check=bool(check))
    dims, read = dimensions(model), None
    if cells is not None:
        given = cells.options.given()  # Which columns the model used is not known.
        read = Input(source=cells.source, rows=len(cells), dropped=[], columns=[], read=given)
    record = SampleRecord(
        command="sample",
        options={"check": bool(check), "seed": int(seed)},
        warnings=warnings,
        model=source,
        variables=distributions(model),
        labels=_labels(posterior.draws, dims),
        input=read,
        **fields_of(posterior.record),
    )
    summaries = frame_of(record.parameters).rename_axis("parameter").reset_index()
    if record.labels:
        summaries["label"] = [record.labels.get(name, name) for name in record.parameters]
    draws = {"posterior": posterior.groups(dims)}
    draws |= {"observations": posterior.observations} if posterior.observations else {}
    return SampleResult(record, {"parameters": summaries}, Trees(draws))


def _labels(draws: Arrays, dims: Dims) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, values in draws.items():
        axes = list(dims.get(name, {}).values())
        if axes and tuple(map(len, axes)) == values.shape[2:]:
            named = (f"{name}[{','.join(map(str, ticks))}]" for ticks in product(*axes))
            labels |= zip(scalar_names({name: values}), named, strict=True)
    return labels


def _built(path: Path, table: pd.DataFrame | None) -> pm.Model:
    build = run_file(path).get("build")
    if not callable(build):
        raise InputError(f"{path} must define build(table), which returns a PyMC model.")
    hint = " If the model needs a table, name one after the file." if table is None else ""
    with blaming(path, hint):
        return build(table)
