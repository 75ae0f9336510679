"""`demo`: every analysis on the bundled tables, and every study, under one index page."""

from collections.abc import Callable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from bayeswork import storage
from bayeswork.analyses.cluster import cluster
from bayeswork.analyses.demo.records import DemoRecord, DemoRun
from bayeswork.analyses.fit import fit
from bayeswork.analyses.mean import mean
from bayeswork.analyses.smooth import smooth
from bayeswork.analyses.study import study
from bayeswork.analyses.track import track
from bayeswork.errors import check_seed
from bayeswork.parallel import progress
from bayeswork.records import Option
from bayeswork.result import Result
from bayeswork.studies.built_in import BUILT_IN

_ORIGIN = storage.Origin("demo")


class Example(NamedTuple):
    name: str
    title: str
    analysis: Callable[..., Result]
    table: str
    options: dict[str, Any]


# The jobs of docs/tutorial.md.
JOBS = (
    Example(
        "scaling",
        "A scaling relation, on simulated galaxies",
        fit,
        "msigma",
        {
            "formula": "log10(MBH) ~ log10(sigma/200)",
            "yerr": "MBH_lo,MBH_hi",
            "xerr": ("sigma=e_sigma",),
            "upper_limit": "ul",
            "scatter": True,
            "model": ["blind"],
            "label": "name",
            "level": 0.68,
        },
    ),
    Example("calibration", "A simulated calibration", fit, "cal", {"invert": ["0.301", "0.655"]}),
    Example(
        "doses",
        "Two simulated dose-response curves",
        fit,
        "dose",
        {
            "x": "dose",
            "y": "resp",
            "curve": "bottom + (top - bottom)/(1 + (x/ec50)^h)",
            "vary": ("ec50=drug",),
            "derive": ("ratio=ec50[B]/ec50[A]",),
            "model": ["background"],
        },
    ),
    Example(
        "repeated",
        "Repeated measures of reaction time",
        fit,
        "sleepstudy",
        {"formula": "Reaction ~ Days + (Days | Subject)"},
    ),
    Example(
        "trials",
        "A meta-analysis of the BCG vaccine",
        fit,
        "bcg",
        {
            "formula": "y ~ latitude",
            "scatter": True,
            "derive": ("risk_at_50=exp(intercept + 50*latitude)",),
        },
    ),
    Example(
        "experiment",
        "A split-plot trial of oats",
        fit,
        "oats",
        {"formula": "yield ~ nitrogen * variety + (1 | block/variety)"},
    ),
    Example(
        "survival",
        "Survival with lung cancer",
        fit,
        "lung",
        {"formula": "Surv(days, died) ~ sex + age", "family": "weibull"},
    ),
)
# The first two examples show the textbook treatment, with its uniform priors.
_ANY_SHARE, _MOSTLY_GOOD = "inlier_fraction=Uniform(0, 1)", "inlier_fraction=Uniform(0.5, 1)"
EXAMPLES = (
    Example("line", "A line through data with outliers", fit, "hogg", {"prior": _ANY_SHARE}),
    Example("stars", "A main sequence with four giants", fit, "stars", {"prior": _MOSTLY_GOOD}),
    *JOBS,
    Example("geyser", "Clusters in Old Faithful's eruptions", cluster, "geyser", {}),
    Example("curves", "The rat diet curve at three sizes", smooth, "ratdiet", {"k": [5, 15, 30]}),
    Example("curve", "The rat diet curve at the size chosen", smooth, "ratdiet", {}),
    Example(
        "mean",
        "The mean velocity of galaxies, with a made-up prior",
        mean,
        "galaxies",
        {"prior_mean": 20_000, "prior_sd": 1000},
    ),
    Example("track", "A mean tracked through a crash", track, "mcycle", {"columns": ["accel"]}),
)


class DemoResult(Result[DemoRecord]):
    @property
    def runs(self) -> dict[str, DemoRun]:
        """By the name of its folder, each run's title, command and verdict."""
        return self.record.runs


def demo(
    *,
    out: str | PathLike[str] = "reports/demo",
    replicates: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    check: bool = True,
    seed: int = 0,
) -> DemoResult:
    """Save each run in a folder of its own under `out`, and write `index.html` over them.

    `replicates` and `scheduler` are passed to all the studies. `report=False` writes no pages,
    and `check=False` skips emcee.
    """
    check_seed(seed)
    folder = Path(out)
    _check_folders(folder, report=report)

    def run(name: str, function: Callable[..., Result], source: str, **options: Any) -> Result:
        bar.set_postfix_str(name)
        result = function(source, check=check, seed=seed, **options)
        bar.update()
        return result

    total = len(BUILT_IN) + len(EXAMPLES)
    with progress(desc="Demo", total=total) as bar:
        # The studies go first, so that a bad scheduler or count is refused at once.
        studies = {
            name: run(name, study, name, replicates=replicates, scheduler=scheduler)
            for name in BUILT_IN
        }
        results = {
            e.name: run(e.name, e.analysis, f"example:{e.table}", **e.options) for e in EXAMPLES
        } | studies
    titles = {e.name: e.title for e in EXAMPLES} | {n: s.record.title for n, s in studies.items()}
    runs = {
        name: DemoRun(title=titles[name], command=r.command, trusted=r.trusted)
        for name, r in results.items()
    }
    count = None if replicates is None else int(replicates)
    options: dict[str, Option] = {"replicates": count, "check": bool(check), "seed": int(seed)}
    trusted = all(result.trusted for result in results.values())
    summary = DemoResult(DemoRecord(options=options, warnings=[], trusted=trusted, runs=runs))
    _save(folder, summary, results, report=report)
    return summary


def _check_folders(folder: Path, *, report: bool) -> None:
    storage.Destination(folder, _ORIGIN).check([storage.INDEX] if report else [])
    for name in (*BUILT_IN, *(example.name for example in EXAMPLES)):
        storage.Destination(folder / name, _ORIGIN).check([storage.REPORT] if report else [])


def _save(folder: Path, summary: DemoResult, results: dict[str, Result], *, report: bool) -> None:
    """All is written before any earlier run goes, and no index ever covers a mix of two demos."""
    runs = {folder: summary} | {folder / name: result for name, result in results.items()}
    with ExitStack() as stack:
        for path, result in runs.items():
            place = storage.Destination(path, result.origin)
            stage = stack.enter_context(place.replacing())
            result.write(stage, report=report and result is not summary)
            if report and result is summary:
                from bayeswork.reporting.demo import index_page

                (stage / storage.INDEX).write_text(index_page(summary, results), encoding="utf-8")
            place.check(file.name for file in stage.iterdir())
        if storage.INDEX in storage.read_manifest(folder).files:
            (folder / storage.INDEX).unlink(missing_ok=True)
