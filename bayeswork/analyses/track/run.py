"""One pass over a table: into memory for Python, or into a run folder for the command line."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from bayeswork import storage
from bayeswork.analyses.track import state_file
from bayeswork.analyses.track.result import Trace, TrackResult, estimates_table
from bayeswork.analyses.track.tracker import Tracker, check_forgetting
from bayeswork.analyses.track.wild import WildRows
from bayeswork.baselines.running import Forgetting
from bayeswork.errors import InputError, check_seed
from bayeswork.parallel import progress
from bayeswork.records import fields_of
from bayeswork.result import Record, new_record
from bayeswork.tables import Selection, Source, stream_blocks
from bayeswork.wording import counted, itemised

ESTIMATES = "estimates.csv"
MOST_DROPPED_LISTED, MOST_NOTES = 10_000, 20


def track(
    table: Source,
    *,
    columns: Sequence[str | int] | None = None,
    forgetting: Forgetting | None = None,
    state: str | PathLike[str] | None = None,
    check: bool = True,
    seed: int = 0,
) -> TrackResult:
    """The running mean of `columns` (by default all numeric ones), and a mean that forgets.

    A row that is j rows old has the weight `forgetting ** j`. With "auto", the default, each row
    uses the factor that has so far predicted the next row best. The run goes on from the file
    `state` if that exists, with its factor, and writes it. Nothing is sampled, so `check` and
    `seed` have no effect.
    """
    check_seed(seed)
    parts: list[pd.DataFrame] = []
    with _resumed(state, forgetting) as (tracker, draft_state):
        record, trace = _follow(tracker, stream_blocks(table, columns), parts.append, state)
        draft_state()
    estimates = pd.concat(parts, ignore_index=True)
    return TrackResult(record, {"estimates": estimates, "trace": trace})


def track_into(
    place: storage.Destination,
    table: Source,
    *,
    columns: Sequence[str | int] | None,
    forgetting: Forgetting | None,
    state: Path | None,
    report: bool,
    **reading: Any,
) -> TrackResult:
    """`track` in constant memory: the per-row estimates go to `folder`, not into the result.

    `reading` holds the options of `read_table`.
    """
    run_files = (ESTIMATES, "trace.csv", storage.RECORD, storage.REPORT)
    if state and state.resolve() in [(place.folder / name).resolve() for name in run_files]:
        raise InputError(f"The state cannot be {state}, which is one of the run's own files.")
    with _resumed(state, forgetting) as (tracker, draft_state):
        blocks = stream_blocks(table, columns, **reading)
        first = next(blocks)  # A table that cannot be read leaves no folder behind.
        with place.replacing() as stage:
            with (stage / ESTIMATES).open("wb") as file:

                def write(part: pd.DataFrame) -> None:
                    storage.write_csv(part, file, header=file.tell() == 0)
                    file.flush()

                record, trace = _follow(tracker, chain([first], blocks), write, state)
            result = TrackResult(record | {"files": [ESTIMATES]}, {"trace": trace})
            result.write(stage, report=report)
            draft_state()
    return result


@contextmanager
def _resumed(
    state: str | PathLike[str] | None, forgetting: Forgetting | None
) -> Iterator[tuple[Tracker, Callable[[], object]]]:
    """Give the tracker to go on with, and a function that drafts its new state.

    The draft takes the state's name only once the block has succeeded. So a full disk is met
    before anything is replaced, and a run that failed can be repeated without counting rows twice.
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
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is using the state {state}. Let it finish.") from None
    with lock, tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        if path.exists():
            tracker = Tracker.load(state)
            if forgetting is not None and check_forgetting(forgetting) != tracker.state.forgetting:
                raise InputError(
                    f"The state {state} was made with forgetting {tracker.state.forgetting}, not "
                    f"{forgetting}. Leave the factor out, or start a new state."
                )
        draft = Path(scratch, path.name)
        yield tracker, lambda: draft.write_bytes(state_file.encode(tracker.columns, tracker.state))
        draft.replace(path)


def _follow(
    tracker: Tracker,
    blocks: Iterable[Selection],
    write: Callable[[pd.DataFrame], None],
    state: str | PathLike[str] | None,
) -> tuple[Record, pd.DataFrame]:
    """Feed `blocks` to `tracker`, and each block's estimates to `write`."""
    earlier, rows, trace, wild = tracker.count, 0, Trace(), WildRows()
    dropped: list[int] = []
    notes: list[str] = []
    with progress(desc="Tracking", unit=" rows", unit_scale=True) as bar:
        for block in blocks:
            estimates = tracker.take(block)
            write(estimates_table(block, estimates))
            trace.add(block, estimates)
            wild.add(block, tracker.state)
            dropped += block.dropped[: MOST_DROPPED_LISTED - len(dropped)].tolist()
            # A block's last warning names its dropped rows, which are summed up at the end instead.
            fresh = block.warnings[:-1] if len(block.dropped) else block.warnings
            notes = list(dict.fromkeys(notes + fresh))[:MOST_NOTES]
            rows += block.total
            bar.update(block.total)
    added = tracker.count - earlier
    if not added:
        raise InputError("Too few rows: the table has no complete row, and at least 1 is needed.")
    options = {
        "columns": tracker.columns,
        "forgetting": tracker.state.forgetting,
        "state": None if state is None else Path(state).name,
    }
    record = new_record(
        "track",
        options,
        [*notes, *wild.notes(), *_dropped_warning(dropped, rows - added)],
        input=fields_of(block.record())
        | {"rows": rows, "dropped": dropped, "dropped_count": rows - added},
        earlier=earlier,
        outliers=wild.found,
        trace_stride=trace.stride,
        **_summary(tracker),
    )
    return record, trace.table.reset_index(drop=True)


def _dropped_warning(dropped: list[int], count: int) -> list[str]:
    shown = itemised(dropped[:10]) + (", ..." if count > 10 else "")
    return [f"Dropped {counted(count, 'row')} with a missing value: {shown}."] if count else []


def _summary(tracker: Tracker) -> Record:
    state = tracker.state
    return {
        "columns": tracker.columns,
        "count": state.count,
        "forgetting": tracker.forgetting,
        "mean": state.mean,
        "sd": state.sd,
        "tracked": state.tracked,
        "mean_se": state.sd / np.sqrt(state.count),
        "tracked_se": state.tracked_se,
        "drifts": state.drifts,
        "one_step_rms": {"mean": state.rms[:, 0], "tracked": state.rms[:, state.choice]},
        "selection": {
            "values": state.factors,
            "relative_rms": state.relative_rms,
            "columns": [tracker.columns[place] for place in np.flatnonzero(state.voters)],
        }
        if state.chooses
        else None,
    }
