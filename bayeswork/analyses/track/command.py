"""`track`: into memory for Python, or into a run folder for the command line."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
from filelock import FileLock, Timeout

from bayeswork import storage
from bayeswork.analyses.track.following import Sink, follow
from bayeswork.analyses.track.log_reader import LogReader
from bayeswork.analyses.track.pipe import ending_on_interrupt
from bayeswork.analyses.track.records import TrackRecord
from bayeswork.analyses.track.result import TrackResult
from bayeswork.analyses.track.tracker import Tracker, check_forgetting
from bayeswork.baselines.running import Forgetting
from bayeswork.errors import InputError, check_seed, flag
from bayeswork.tables import Source
from bayeswork.tables.options import ReadOptions

ESTIMATES = "estimates.csv"


def track(
    table: Source,
    *,
    columns: Sequence[str | int] | None = None,
    forgetting: Forgetting | None = None,
    state: str | PathLike[str] | None = None,
    keep_wild: bool = False,
    check: bool = True,
    seed: int = 0,
) -> TrackResult:
    """The running mean of `columns` (by default all numeric ones), and a mean that forgets.

    A row that is j rows old has the weight `forgetting ** j`. With "auto", the default, each row
    uses the factor that has so far predicted the next row best. The run goes on from the file
    `state` if that exists, with its factor, and writes it. `keep_wild` counts codes such as -999
    as values. Nothing is sampled, so `check` and `seed` have no effect.
    """
    check_seed(seed)
    keep_wild = flag("keep_wild", keep_wild)
    parts: list[pd.DataFrame] = []
    with _following(table, columns, forgetting, state, keep_wild) as run:
        record, trace = run(parts)
        estimates = pd.concat(parts, ignore_index=True)
    return TrackResult(record, {"estimates": estimates, "trace": trace})


@contextmanager
def tracking_into(
    place: storage.Destination,
    table: Source,
    *,
    columns: Sequence[str | int] | None,
    forgetting: Forgetting | None,
    state: Path | None,
    keep_wild: bool,
    report: bool,
    **reading: Any,
) -> Iterator[TrackResult]:
    """`track` in constant memory: the per-row estimates go to the folder, not into the result.

    The state advances only when the block has succeeded, so a run that fails at any step can be
    repeated. `reading` holds the options of `read_table`.
    """
    run_files = (ESTIMATES, "trace.csv", storage.RECORD, storage.REPORT)
    if state and state.resolve() in [(place.folder / name).resolve() for name in run_files]:
        raise InputError(f"The state cannot be {state}, which is one of the run's own files.")
    with _following(table, columns, forgetting, state, keep_wild, **reading) as run:
        with place.replacing() as stage:
            with (stage / ESTIMATES).open("wb") as file:
                record, trace = run(_CsvSink(file))
            result = TrackResult(replace(record, files=[ESTIMATES]), {"trace": trace})
            result.write(stage, report=report)
        if not record.interrupted:
            yield result
            return
    yield result  # Ctrl-C may have ended the reader of the output too, and the rows must be kept.


class _CsvSink:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def append(self, part: pd.DataFrame) -> None:
        storage.write_csv(part, self.file, header=self.file.tell() == 0)
        self.file.flush()

    def clear(self) -> None:
        self.file.seek(0)
        self.file.truncate()


@contextmanager
def _following(
    table: Source,
    columns: Sequence[str | int] | None,
    forgetting: Forgetting | None,
    state: str | PathLike[str] | None,
    keep_wild: bool,
    **reading: Any,
) -> Iterator[Callable[[Sink], tuple[TrackRecord, pd.DataFrame]]]:
    """Give a function that follows the table into a sink, and returns the record and the trace."""
    with (
        ending_on_interrupt(table) as (source, stopped),
        _resumed(state, forgetting) as (tracker, draft_state),
    ):
        reader = LogReader(stopped, None if state is None else Path(state).name)
        blocks = reader.blocks(source, columns, ReadOptions(**reading))
        blocks = chain([next(blocks)], blocks)  # A table that cannot be read leaves no folder.

        def run(sink: Sink) -> tuple[TrackRecord, pd.DataFrame]:
            found = follow(tracker, blocks, sink, reader, keep_wild=keep_wild)
            draft_state()
            return found

        yield run


@contextmanager
def _resumed(
    state: str | PathLike[str] | None, forgetting: Forgetting | None
) -> Iterator[tuple[Tracker, Callable[[], object]]]:
    """Give the tracker to go on with, and a function that drafts its new state.

    The draft takes the state's name only once the block has succeeded. So a full disk is met
    before anything is replaced.
    """
    tracker = Tracker(forgetting="auto" if forgetting is None else forgetting)
    if state is None:
        yield tracker, lambda: None
        return
    if not isinstance(state, str | PathLike):
        raise InputError(f"The state must be the path of a file, not {state!r}.")
    path = Path(state).resolve()
    if path.is_dir() or any(parent.is_file() for parent in path.parents):
        raise InputError(f"The state must be a file, and {state} cannot be one.")
    storage.require_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is using the state {state}. Let it finish.") from None
    with lock, storage.drafting(path) as draft:
        if path.exists():
            tracker = Tracker.load(state)
            if forgetting is not None and check_forgetting(forgetting) != tracker.state.forgetting:
                raise InputError(
                    f"The state {state} was made with forgetting {tracker.state.forgetting}, not "
                    f"{forgetting}. Leave the factor out, or start a new state."
                )
        yield tracker, lambda: draft.write_bytes(tracker.encoded())
