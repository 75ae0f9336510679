"""`sample`: the user's own PyMC model, through the same checks as the built-in ones."""

from __future__ import annotations

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayeswork.errors import InputError, check_seed
from bayeswork.paths import shown_path
from bayeswork.result import Result, new_record
from bayeswork.tables import Source, read_table
from bayeswork.user_code import blaming, run_file

if TYPE_CHECKING:
    import pymc as pm


class SampleResult(Result):
    @property
    def parameters(self) -> pd.DataFrame:
        """The summaries, a row a scalar."""
        return pd.DataFrame(self.record["parameters"]).T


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
        source, model = (
            shown_path(model),
            _built(Path(model), None if cells is None else cells.frame),
        )
    elif cells is not None:
        raise InputError("A table is for a model file's build(table); this model is already built.")

    from bayeswork.inference.own_models import dimensions, distributions, infer_model

    posterior, warnings = infer_model(model, seed=int(seed), check=bool(check))
    fields = {"model": source, "variables": distributions(model), **asdict(posterior.record)}
    if cells is not None:
        fields["input"] = {
            "source": cells.source,
            "rows": len(cells),
            "dropped": [],
            "columns": cells.names,
        }
        fields["input"]["read"] = cells.options.given()
    record = new_record("sample", {"check": bool(check), "seed": int(seed)}, warnings, **fields)
    summaries = pd.DataFrame(record["parameters"]).T.rename_axis("parameter").reset_index()
    return SampleResult(
        record, {"parameters": summaries}, {"posterior": posterior.tree(dimensions(model))}
    )


def _built(path: Path, frame: pd.DataFrame | None) -> pm.Model:
    build = run_file(path).get("build")
    if not callable(build):
        raise InputError(f"{path} must define build(table), which returns a PyMC model.")
    hint = " If the model needs a table, name one after the file." if frame is None else ""
    with blaming(path, hint):
        return build(frame)
