"""Every method on one table, joined into its result."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
import pandas as pd

from bayeswork.analyses.cluster import shape
from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.options import Cut
from bayeswork.analyses.cluster.posterior import mean_mixture, sample
from bayeswork.analyses.cluster.problem import CONCENTRATION, PRIOR_ROWS, Setting
from bayeswork.analyses.cluster.result import ClusterResult
from bayeswork.arrays import Array
from bayeswork.baselines.clusters import fitting
from bayeswork.baselines.clusters.gaussians import Mixture, matching
from bayeswork.baselines.clusters.ties import plain_rows
from bayeswork.parallel import one_thread
from bayeswork.result import Record, new_record
from bayeswork.wording import counted, quoted

SURE = 0.9  # A row is doubtful when no component is this probable.


def cluster_whole(inputs: Inputs, cut: Cut | None, options: Record) -> ClusterResult:
    factor = options["bandwidth"]
    with one_thread():
        split = shape.split_record(inputs, cut, factor)
        kde = shape.density_record(inputs, factor)
        fits, selection = best_fits(inputs, options["k"])
        ml = _maximum_likelihood(inputs, fits)
        setting = Setting(inputs, fits)
        posterior, membership = sample(setting, check=options["check"], seed=options["seed"])
        mixture = mean_mixture(posterior.draws)
        view = shape.view_record(inputs, mixture, split)
        tables = shape.density_tables(inputs, factor, view)

    labels, k = membership.argmax(axis=1), len(mixture.weights)
    counts = np.bincount(labels, minlength=k).tolist()
    row_labels = inputs.per_row(labels + 1).tolist()
    found = {
        "k": k,
        "selection": selection,
        "kde": kde,
        "split": split,
        "ml": ml,
        "components": [c | {"count": n} for c, n in zip(_parts(mixture), counts, strict=True)],
        "labels": [None if label != label else int(label) for label in row_labels],
        "doubtful": int(np.sum(membership.max(axis=1) < SURE)),
        "heaps": list(_heaps(inputs)),
        "priors": _priors(setting),
        "view": view,
    }
    warnings = [*inputs.selection.warnings, *_warnings(inputs, found)]
    record = new_record(
        "cluster",
        options,
        warnings,
        input=inputs.selection.record(),
        **found,
        **asdict(posterior.record),
    )
    tables["points"] = _points(inputs, labels, membership)
    return ClusterResult(record, tables, {"mixture": posterior.tree()})


def best_fits(inputs: Inputs, k: int | str) -> tuple[Mixture, Record | None]:
    """The rival mixtures, labelled alike and with the best first, and how `k` was chosen."""
    rows = plain_rows(inputs.values, inputs.ties)
    if len(rows) < (inputs.points.shape[1] + 2) * (k if isinstance(k, int) else 1):
        rows = np.arange(len(inputs.points))
    points, blur, selection = inputs.points[rows], inputs.blur[rows], None
    if isinstance(k, int):
        fits = fitting.search(points, blur, k=k)
    else:
        candidates = fitting.compare(points, blur, most=inputs.most_components)
        fits = fitting.chosen(candidates).fits
        selection = {
            "best": fitting.chosen(candidates).k,
            "set_aside": len(inputs.points) - len(rows),
            "candidates": [
                {name: value for name, value in vars(candidate).items() if name != "fits"}
                for candidate in candidates
            ],
        }
    fits = fitting.rivals(fits, inputs.points, inputs.blur)
    return fits.reordered(matching(fits, fits[0])), selection


def _maximum_likelihood(inputs: Inputs, fits: Mixture) -> Record:
    fit, log_likelihood, guarded = fitting.maximum_likelihood(fits, inputs.points, inputs.blur)
    return {
        "log_likelihood": log_likelihood - len(inputs.points) * np.log(inputs.scale).sum(),
        "components": _parts(inputs.in_units(fit[fit.means[:, 0].argsort()])),
        "guarded": guarded,
    }


def _parts(mixture: Mixture) -> list[Record]:
    parts = zip(mixture.weights.tolist(), mixture.means, mixture.covariances, strict=True)
    return [{"weight": w, "mean": mean, "covariance": covariance} for w, mean, covariance in parts]


def _heaps(inputs: Inputs) -> Iterator[Record]:
    """The heaps that are large enough to mention."""
    for name, column, heaped in zip(
        inputs.names, inputs.values.T, inputs.ties.heaped.T, strict=True
    ):
        values, counts = np.unique(column[heaped], return_counts=True)
        for index in np.argsort(-counts, kind="stable")[:5]:
            if counts[index] >= max(10, len(column) / 100):
                yield {"column": name, "value": float(values[index]), "count": int(counts[index])}


def _priors(setting: Setting) -> Record:
    scale = setting.inputs.scale
    return {
        "concentration": CONCENTRATION,
        "breadth": setting.breadth,
        "prior_rows": PRIOR_ROWS,
        "typical_covariance": setting.typical * np.outer(scale, scale),
    }


def _warnings(inputs: Inputs, found: Record) -> Iterator[str]:
    if found["heaps"]:
        heaps = (
            f"{h['count']:,} rows have {quoted(h['column'])} = {h['value']:.12g}"
            for h in found["heaps"][:4]
        )
        yield (
            f"Some values look coarsely rounded: {'; '.join(heaps)}. "
            "No component may shrink onto them."
        )
    if found["kde"]["widened"]:
        yield "The density's kernel was widened, since it would have shown the table's rounding."
    for number, component in enumerate(found["components"], 1):
        if component["count"] <= len(inputs.names):
            yield (
                f"Component {number} is the most probable one for only "
                f"{counted(component['count'], 'row')}, so its shape comes mostly from the prior."
            )
    if found["selection"] and found["k"] == inputs.most_components > 1:
        yield f"{found['k']} components are the most that could be tried. There may be more."


def _points(inputs: Inputs, labels: Array, membership: Array) -> pd.DataFrame:
    """Values go under x1, x2..., as the user's names could be any of the other columns'."""
    columns = {f"x{place}": column for place, column in enumerate(inputs.values.T, 1)}
    columns |= {"label": labels + 1} | {f"p{n}": p for n, p in enumerate(membership.T, 1)}
    back = inputs.order.argsort()
    return inputs.selection.row_table({name: values[back] for name, values in columns.items()})
