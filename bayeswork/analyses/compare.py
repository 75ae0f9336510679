"""`compare`: fits of the same rows, ranked by how well each predicts a row that is left out."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
import pandas as pd

from bayeswork.analyses.fit import FitResult
from bayeswork.analyses.fit.after.pointwise import log_jacobian, log_likelihood, scored_step
from bayeswork.analyses.saved import one_fit
from bayeswork.arrays import Array
from bayeswork.draws import arrays_in, groups_in
from bayeswork.errors import InputError
from bayeswork.inference.loo import Pointwise, pareto_k_limit, pointwise
from bayeswork.paths import shown_path
from bayeswork.records import Number, Record, RunRecord, fields_of
from bayeswork.result import Result
from bayeswork.wording import counted, listed, named_rows, quoted

MOST_RUNS = 50
SLIGHT = 4  # A smaller difference in elpd is of no practical weight (Sivula et al. 2025).
CLEAR = 2  # In standard errors of the difference.

type Run = Result | str | PathLike[str]


class Ranked(Record):
    """The first six fields have the names and meanings of ArviZ's `compare`."""

    rank: int
    elpd: Number
    se: Number
    p: Number
    elpd_diff: Number
    dse: Number
    unreliable: int
    verdict: str
    fit: str
    model: str
    trusted: bool


class CompareRecord(RunRecord):
    """The `runs` are in order, best first. Their scores are densities of the `response`."""

    command: str = "compare"
    sources: list[str]
    response: str
    rows: int
    runs: dict[str, Ranked]
    trusted: bool


class CompareResult(Result[CompareRecord]):
    @property
    def ranking(self) -> pd.DataFrame:
        return self.tables["ranking"].set_index("run")


def compare(
    results: Sequence[Run] | Mapping[str, Run], *, out: str | PathLike[str] | None = None
) -> pd.DataFrame:
    """Rank fits of the same rows by leave-one-out, with the error of each difference.

    They are results or the folders of saved runs, and a dict gives them names. With `out`, the
    comparison and its report are saved in that folder.
    """
    result = comparison(results)
    if out is not None:
        result.save(out)
    return result.ranking


def comparison(
    results: Sequence[Run] | Mapping[str, Run], curves: Sequence[str] = ()
) -> CompareResult:
    """`curves` are the Python functions of the runs that lack theirs."""
    given = list(results.values()) if isinstance(results, Mapping) else results
    fits = _named(results, given)
    lacking = [name for name, fit in fits.items() if fit.record.curve.function and not fit.function]
    if len(curves) > len(lacking):
        raise InputError("Give --curve only once for each run that fitted a Python function.")
    fits |= {name: fits[name].with_curve(own) for name, own in zip(lacking, curves, strict=False)}
    response, jacobians = _common_scale(fits)
    scores = {name: _scores(fit, jacobians[name]) for name, fit in fits.items()}
    for name in (name for name, (own, _) in scores.items() if not np.isfinite(own.elpd).all()):
        raise InputError(f"{name} gives some rows no finite score, so it cannot be ranked.")
    order = sorted(fits, key=lambda name: -scores[name][0].elpd.sum())
    best = scores[order[0]][0].elpd
    runs = {n: _ranked(rank, fits[n], *scores[n], best) for rank, n in enumerate(order)}
    rows = fits[order[0]].selection.rows
    record = CompareRecord(
        options={},
        warnings=_notes(fits, runs),
        sources=[shown_path(run) for run in given if not isinstance(run, Result)],
        response=response,
        rows=len(rows),
        runs=runs,
        trusted=all(fit.record.headline.trusted for fit in fits.values()),
    )
    points = {"row": rows}
    for name in order:
        own = scores[name][0]
        points |= {f"elpd[{name}]": own.elpd, f"pareto_k[{name}]": own.pareto_k}
    ranking = pd.DataFrame([{"run": name, **fields_of(run)} for name, run in runs.items()])
    return CompareResult(
        record,
        {"ranking": ranking, "points": pd.DataFrame(points)},
        made_from=tuple(mark for fit in fits.values() for mark in fit.fingerprints),
    )


def _named(results: Sequence[Run] | Mapping[str, Run], runs: Sequence[Run]) -> dict[str, FitResult]:
    """A saved run is named by its folder, and a result by what was fitted."""
    if not isinstance(runs, list | tuple) or not 2 <= len(runs) <= MOST_RUNS:
        raise InputError(f"compare takes from 2 to {MOST_RUNS} runs of fit.")
    fits = [one_fit(run, "compare") for run in runs]
    names = [
        _fitted(fit) if isinstance(run, Result) else str(shown_path(run))
        for run, fit in zip(runs, fits, strict=True)
    ]
    names = list(map(str, results)) if isinstance(results, Mapping) else names
    names = [n if names.count(n) == 1 else f"{n} ({k})" for k, n in enumerate(names, 1)]
    return dict(zip(names, fits, strict=True))


def _fitted(fit: FitResult) -> str:
    curve = fit.record.curve
    shape = f"degree {len(curve.parameters) - 1}" if curve.kind == "polynomial" else "line"
    parts = [curve.formula or shape, *curve.parameter_formulas, *curve.noise_formulas]
    if curve.family != "normal":
        parts.append(curve.family)
    if fit.record.options.get("truncated"):
        parts.append("truncated")
    if link := fit.record.options.get("link"):
        parts.append(f"{link} link")
    return ", ".join(parts)


def _common_scale(fits: Mapping[str, FitResult]) -> tuple[str, dict[str, Array | float]]:
    """The column of which all runs give a density, and each one's log Jacobian to it."""
    (first, base), *others = fits.items()
    designs = {name: fit.sampled().model.design for name, fit in fits.items()}
    for name, _ in others:
        odd = np.setxor1d(designs[first].rows, designs[name].rows).tolist()
        if odd:
            raise InputError(
                f"{first} and {name} are not fits of the same rows: only one of them uses "
                f"{named_rows(odd)}. If a blank cell dropped those, delete them from the table "
                "and fit again."
            )
        if not np.array_equal(designs[first].side == 0, designs[name].side == 0):
            raise InputError(f"{first} and {name} do not take the same rows as limits.")
    for column, values in base.left_columns.items():
        same = {name: _column_like(values, fit) for name, fit in fits.items()}
        if all(same.values()):
            jacobians: dict[str, Array | float] = {
                name: log_jacobian(designs[name], fit.left_columns, same[name])
                for name, fit in fits.items()
            }
            return base.selection.names.get("y", column), jacobians
    name = next((name for name, found in same.items() if not found), first)
    raise InputError(
        f"{first} and {name} are not fits of the same rows: the values of "
        f"{quoted(designs[first].y_name)} and {quoted(designs[name].y_name)} differ. To compare y "
        "with its log, write log(y) in the formula, and not as a column of its own."
    )


def _column_like(values: Array, fit: FitResult) -> str:
    alike = (n for n, own in fit.left_columns.items() if np.allclose(own, values, 1e-14, 0))
    return next(alike, "")


def _scores(fit: FitResult, jacobian: Array | float) -> tuple[Pointwise, float]:
    """Each row's score, and the Pareto k above which it is unreliable."""
    sampled = fit.sampled()
    values, step = log_likelihood(sampled), scored_step(sampled)
    draws = arrays_in(groups_in(fit.draws, fit.best), "posterior")
    rows = pointwise(values, {name: own[:, ::step] for name, own in draws.items()})
    return rows._replace(elpd=rows.elpd + jacobian), pareto_k_limit(values[..., 0].size)


def _ranked(rank: int, fit: FitResult, rows: Pointwise, limit: float, best: Array) -> Ranked:
    gaps, root = rows.elpd - best, np.sqrt(len(best))
    gap, error = float(gaps.sum()), float(root * gaps.std())
    verdict = "about as good" if -gap < SLIGHT else "perhaps worse"
    return Ranked(
        rank=rank,
        elpd=float(rows.elpd.sum()),
        se=float(root * rows.elpd.std(ddof=1)),
        p=float(rows.p.sum()),
        elpd_diff=gap,
        dse=error,
        unreliable=int(np.sum(rows.pareto_k > limit)),
        verdict="best" if not rank else "worse" if -gap >= max(SLIGHT, CLEAR * error) else verdict,
        fit=_fitted(fit),
        model=fit.best,
        trusted=fit.trusted,
    )


def _notes(fits: Mapping[str, FitResult], runs: Mapping[str, Ranked]) -> list[str]:
    notes = [f"{name}: {note}" for name, fit in fits.items() for note in fit.folder_notes]
    if doubted := [name for name, run in runs.items() if not run.trusted]:
        notes.append(f"These fits are not trusted, and their reports say why: {listed(doubted)}.")
    if shaky := [f"{counted(r.unreliable, 'row')} in {n}" for n, r in runs.items() if r.unreliable]:
        notes.append(
            f"The score is unreliable for {listed(shaky)}, where Pareto k is high. A fit leans "
            "heavily on such a row, and its true score is likely to be lower."
        )
    models = {name: fit.sampled().model for name, fit in fits.items()}
    if shared := [name for name, own in models.items() if own.series and own.family.has_width]:
        notes.append(
            f"The rows of {listed(shared)} share noise, so each is scored given the rows before "
            "it, and not given all the others. That understates the score."
        )
    if len({model.family.is_discrete for model in models.values()}) > 1:
        notes.append(
            "Some fits give the chance of a whole number, and others a density. These can be "
            "compared only where the noise is well above one count."
        )
    return notes
