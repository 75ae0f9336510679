"""The estimates over the data, and the choice of the factor."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayeswork.analyses.track.records import FactorChoice, TrackRecord
from bayeswork.arrays import Array
from bayeswork.reporting.style import BLUE, GREY, INK, RED, legend_above, literal, new_figure


def drawn_columns(record: TrackRecord, trace: pd.DataFrame) -> list[str]:
    return [name for name in record.columns if f"{name}_value" in trace]


def estimates(record: TrackRecord, trace: pd.DataFrame) -> Figure:
    names = drawn_columns(record, trace)
    labels = dict(zip(record.columns, record.input.labels.values(), strict=True))
    figure, grid = new_figure(len(names), height=2 + 1.5 * len(names), sharex=True, squeeze=False)
    size = 14 if len(trace) < 200 else 5
    for axes, name in zip(grid[:, 0], names, strict=True):
        rows = trace["row"]
        axes.scatter(rows, trace[f"{name}_value"], size, GREY, alpha=0.5, lw=0, label="data")
        axes.plot(rows, trace[f"{name}_tracked"], color=BLUE, lw=1.4, label="tracked mean")
        axes.plot(rows, trace[f"{name}_mean"], color=RED, ls="--", lw=1.4, label="running mean")
        axes.set_ylabel(literal(labels[name]))
    axes.set_xlabel("row")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figure.align_ylabels()
    legend_above(figure)
    return figure


def choice(record: TrackRecord, selection: FactorChoice, trace: pd.DataFrame) -> Figure:
    figure, (by_memory, by_row) = new_figure(1, 2, height=3.3)
    factors, error = selection.values, selection.relative_rms
    memory = _memory(factors, record.count)
    chosen = factors == record.forgetting
    by_memory.axhline(1, color=RED, ls="--", lw=1.2, label="running mean")
    by_memory.semilogx(memory, error, ".-", color=BLUE, label="with forgetting")
    by_memory.plot(memory[chosen], error[chosen], "o", ms=11, mfc="none", mec=INK, label="chosen")
    by_memory.set(xlabel="memory (rows)", ylabel="relative one-step error")
    by_row.semilogy(
        trace["row"],
        _memory(trace["forgetting"].to_numpy(float), record.earlier + trace["row"].to_numpy()),
        color=BLUE,
        drawstyle="steps-post",
    )
    by_row.set(xlabel="row", ylabel="memory in use (rows)", ylim=(0.8, 2 * max(record.count, 6)))
    by_row.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    legend_above(figure)
    return figure


def _memory(factors: Array, count: Array | int) -> Array:
    """Σ fʲ over `count` rows."""
    with np.errstate(invalid="ignore"):
        return np.where(factors < 1, (1 - factors**count) / (1 - factors), count)
