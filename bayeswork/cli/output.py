"""Where a command's run is saved, and how it is shown."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from bayeswork.cli.encoding import json_for
from bayeswork.wording import printable

if TYPE_CHECKING:
    from bayeswork.result import Result
    from bayeswork.storage import Destination

SYSTEM_ERROR, BAD_INPUT, NOT_TRUSTED = 1, 2, 3

# A file of the user's with such a name is refused before the work. Any other clash is, after it.
USUAL_FILES = {
    "cluster": ["points.csv", "density.csv", "contours.csv", "mixture.nc"],
    "compare": ["ranking.csv", "points.csv"],
    "fit": ["points.csv", "curves.csv", "simulated.csv"],
    "mean": ["points.csv", "curves.csv", "mean.nc"],
    "predict": ["predictions.csv"],
    "sample": ["parameters.csv", "posterior.nc", "observations.nc"],
    "smooth": ["points.csv", "curves.csv", "selection.csv"],
    "study": ["rows.csv", "series.csv"],
    "track": ["estimates.csv", "trace.csv"],
}
_USUAL_MODELS = ("blind", "per-point", "global", "cauchy", "background")


def destination(
    out: Path | None,
    command: str,
    sources: Sequence[str],
    options: Mapping[str, Any],
    *,
    report: bool,
) -> Destination:
    """Where the run goes. A folder that cannot take it is refused now, before any work is done."""
    from bayeswork.storage import REPORT, Destination, Origin

    only = options.get("only")
    groups = only is None if options.get("by") else None
    origin = Origin(command, sources, options.get("sheet"), groups, only)
    if out is None:
        name = (
            sources[-1 if command == "predict" else 0].removeprefix("example:").removesuffix(".gz")
        )
        parts = ["stdin" if name == "-" else Path(name).stem, command]
        parts += [] if only is None else [quote(only, safe="")]
        place = Destination.by_default(Path("reports", "-".join(parts)), origin)
    else:
        place = Destination(out, origin)
    names = [*USUAL_FILES.get(command, []), *([REPORT] if report else [])]
    if groups:
        names.append("groups.csv")
    elif command == "fit":
        names += ["covariance.csv", "parameters.tex"]
        names += [f"fit.{options['figures']}"] if options.get("figures") else []
        names += [f"{model}.nc" for model in options.get("model", _USUAL_MODELS)]
    place.check(names)
    return place


@contextmanager
def showing_time(command: str) -> Iterator[None]:
    """On a terminal, a clock above the bars of the stages, since some stages have none.

    A signal moves it on. A thread could hold the terminal's lock while workers are forked.
    """
    if sys.platform == "win32" or not sys.stderr.isatty():
        yield
        return
    from bayeswork.parallel import progress

    def tick(*_: object) -> None:
        with suppress(RuntimeError):  # The signal came in the midst of another write.
            clock.refresh()

    with progress(bar_format=f"bayeswork {command} [{{elapsed}}]") as clock:
        before = signal.signal(signal.SIGALRM, tick)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)


def show(
    result: Result, folder: Path, *, as_json: bool, report: bool, page: str = "report"
) -> None:
    if as_json:
        click.echo(json_for(sys.stdout.encoding, result.to_json()), nl=False)
    else:
        where = f"{page.title()}: {folder / page}.html" if report else f"Saved in {folder}"
        # Left to choose the stream, click would write UTF-8 to one that is set to ASCII.
        click.echo(f"{result}\n{printable(where)}", sys.stdout)


def finish(result: Result) -> None:
    sys.exit(0 if result.trusted else NOT_TRUSTED)
