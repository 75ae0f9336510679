"""One pass over a table's blocks, and the record of it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from bayeswork.analyses.track.blocks import MOST_LISTED, CodedRows, after, gathered
from bayeswork.analyses.track.far_rows import FarRows
from bayeswork.analyses.track.history import History
from bayeswork.analyses.track.log_reader import LogReader
from bayeswork.analyses.track.overlap import WINDOW
from bayeswork.analyses.track.records import FactorChoice, OneStepErrors, StreamInput, TrackRecord
from bayeswork.analyses.track.repeats import Repeats
from bayeswork.analyses.track.result import ThinnedRows, estimates_table
from bayeswork.analyses.track.tracker import Tracker
from bayeswork.baselines import running
from bayeswork.errors import InputError
from bayeswork.parallel import progress
from bayeswork.records import fields_of
from bayeswork.tables import Selection
from bayeswork.wording import counted, itemised

MOST_NOTES = 20


class Sink(Protocol):
    """Where the estimates of each row go. A list is one."""

    def append(self, part: pd.DataFrame, /) -> None: ...
    def clear(self) -> None: ...


class _NewRows:
    """What has been found in the rows that are new to the tracker."""

    def __init__(self) -> None:
        self.trace, self.coded, self.far = ThinnedRows(), CodedRows(), FarRows()
        self.count, self.blank_count = 0, 0
        self.dropped: list[int] = []
        self.blank: list[int] = []
        self.last: tuple[running.State, Selection] | None = None

    def feed(self, tracker: Tracker, block: Selection, *, keep_wild: bool) -> pd.DataFrame:
        self.count += block.total
        self.blank_count += len(block.dropped)
        self.blank += block.dropped[: 10 - len(self.blank)].tolist()
        before = tracker.state
        if not keep_wild:
            block = self.coded.drop(block, before)
        estimates = tracker.take(block)
        self.last = (before, block) if len(block) else self.last
        self.trace.add(block, estimates)
        self.far.add(block, before, tracker.state)
        self.dropped += block.dropped[: MOST_LISTED - len(self.dropped)].tolist()
        return estimates_table(block, estimates)

    def state_before(self, row: int | None, now: running.State) -> running.State:
        """The state as it was before the last row, if that has the number `row` and counted."""
        if self.last is None or self.last[1].rows[-1] != row:
            return now
        state, values = self.last[0], np.column_stack(list(self.last[1].values.values()))
        state = state if state.count else running.start(values.shape[1], state.forgetting)
        return running.advance(state, values[:-1])[0]

    def notes(self) -> list[str]:
        shown = itemised(self.blank) + (", ..." if self.blank_count > len(self.blank) else "")
        blanks = f"Dropped {counted(self.blank_count, 'row')} with a missing value: {shown}."
        return [*self.coded.notes(), *self.far.notes(), *([blanks] if self.blank else [])]


def follow(
    tracker: Tracker, blocks: Iterable[Selection], sink: Sink, reader: LogReader, *, keep_wild: bool
) -> tuple[TrackRecord, pd.DataFrame]:
    """Feed the new rows of the reader's `blocks` to `tracker`, and their estimates to `sink`."""
    start, saved, state = tracker.state, tracker.state, reader.state
    new, repeats, rows, history = _NewRows(), None, 0, tracker.history
    if history.open_line and history.open_line.count != saved.count:
        history = replace(history, before=None)  # Rows have been added by `Tracker.update`.
    notes: list[str] = []
    with progress(desc="Tracking", unit=" rows", unit_scale=True) as bar:
        for block in gathered(blocks, WINDOW + 1 if history.recent.packed else 0):
            notes = list(dict.fromkeys(notes + block.warnings))[:MOST_NOTES]
            rows += block.total
            bar.update(block.total)
            if state is not None:
                repeats = repeats or Repeats(history, saved, reader, block.source)
                repeated = repeats.scan(block)  # This shows only at the end of the repeat.
                resumed = _before_open_line(history, state) if repeats.completes else saved
                if repeated or resumed is not start:
                    tracker.state = start = resumed
                if repeated:
                    new, block = _NewRows(), after(block, repeated)
                    sink.clear()
            sink.append(new.feed(tracker, block, keep_wild=keep_wild))
    added = tracker.count - start.count
    if repeats:
        notes += _repeat_notes(repeats, rows - new.count, added, str(state)) + reader.notes
        before = new.state_before(reader.open_row, tracker.state)
        tracker.history = repeats.history(before, tracker.count)
        if tracker.history.open_line:
            notes.append(
                "The last line has no end. It counts, and if it is only half written, the next "
                "run on this log puts that right."
            )
    if not added:
        cause = "Too few rows: the table has no complete row, and at least 1 is needed."
        raise InputError(" ".join([cause, *new.coded.notes()]))
    notes += new.notes()
    if interrupted := reader.stopped.is_set():
        notes.append(f"Ctrl-C ended the input after row {rows:,}. The rows up to there are kept.")
    table = fields_of(replace(block.record(), rows=rows, dropped=new.dropped))
    now = tracker.state
    choice = FactorChoice(
        values=np.array(now.factors),
        relative_rms=now.relative_rms,
        columns=[tracker.columns[place] for place in np.flatnonzero(now.voters)],
    )
    record = TrackRecord(
        options={
            "columns": tracker.columns,
            "forgetting": now.forgetting,
            "state": state,
            "keep_wild": keep_wild,
        },
        warnings=notes,
        interrupted=interrupted,
        input=StreamInput(**table, dropped_count=new.count - added, repeated=rows - new.count),
        earlier=start.count,
        outliers=new.far.rows,
        missing_codes=new.coded.rows,
        trace_stride=new.trace.stride,
        columns=tracker.columns,
        count=now.count,
        forgetting=tracker.forgetting,
        mean=now.mean,
        sd=now.sd,
        tracked=now.tracked,
        mean_se=now.sd / np.sqrt(now.count),
        tracked_se=now.tracked_se,
        drifts=now.drifts.tolist(),
        one_step_rms=OneStepErrors(
            mean=now.rms[:, 0].copy(), tracked=now.rms[:, now.choice].copy()
        ),
        selection=choice if now.chooses else None,
    )
    return record, new.trace.table.reset_index(drop=True)


def _before_open_line(history: History, state: str) -> running.State:
    if history.before is None:
        raise InputError(
            f"The state {state} counted a half-written line of this log, and has taken other rows "
            "since. Give only the new rows, or start a new state. Nothing was changed."
        )
    return history.before


def _repeat_notes(repeats: Repeats, skipped: int, added: int, state: str) -> list[str]:
    if repeats.departs:
        raise InputError(
            f"From row {skipped + 1:,} this table begins with rows that the state {state} has "
            "counted already, and then it differs or ends. Give only the new rows, or start a "
            "new state. Nothing was changed."
        )
    if repeats.begins_earlier:
        raise InputError(
            f"The state {state} has counted rows of this table up to row {skipped:,}, but not its "
            "first ones. Give only the new rows, or start a new state. Nothing was changed."
        )
    if skipped and not added:
        raise InputError(
            f"The state {state} has counted these rows already, and the table has no new row to "
            "use. Nothing was changed."
        )
    notes = []
    if skipped:
        notes.append(f"Skipped the first {counted(skipped, 'row')}, which the state has already.")
    if repeats.completes:
        notes.append("The last run's last line was half written. Its whole value takes its place.")
    if repeats.looks_repeated:
        notes.append(
            "The first new rows equal some that the state has already. So few values can be equal "
            "by chance, so they were counted again."
        )
    return notes
