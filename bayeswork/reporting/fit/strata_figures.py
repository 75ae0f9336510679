"""What strata of rows show, beside their fit: survival curves, and the shares of ordered levels."""

from typing import Any

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting import layout, marks
from bayeswork.reporting.fit import text
from bayeswork.reporting.style import Sheet, literal


def survival(sheet: Sheet, record: FitRecord, table: pd.DataFrame) -> None:
    panels = table.groupby("predictor", sort=False)
    grid = layout.panel_grid(sheet, len(panels))
    for axes, (name, panel) in zip(grid, panels, strict=True):
        strata = panel.groupby("tick", sort=False)
        for colour, (tick, own) in zip(marks.LEVEL_COLOURS, strata, strict=False):
            steps, fit = (own[own["part"] == part] for part in ("observed", "fitted"))
            label = literal(f"{str(tick)[:24]} (n = {own['rows'].iloc[0]:,})")
            times, alive = np.append(0, steps["time"]), np.append(1, steps["median"])
            axes.step(times, alive, where="post", color=colour, linewidth=1.4, label=label)
            censored = steps[steps["censored"] > 0]
            axes.plot(censored["time"], censored["median"], "|", color=colour, ms=5, mew=0.8)
            low, high = (fit[end] for end in marks.ends_in(fit))
            axes.fill_between(fit["time"], low, high, color=colour, alpha=0.13, linewidth=0)
            axes.plot(fit["time"], fit["median"], color=colour, linewidth=0.9)
        axes.set(xlim=(0, None), ylim=(0, 1.02), xlabel=literal(text.response(record)))
        axes.legend(title=literal(text.label_of(record, str(name))), fontsize=8)
    layout.label_y(grid, "share without the event")


def stacked_shares(sheet: Sheet, record: FitRecord, table: pd.DataFrame) -> None:
    from matplotlib import colormaps

    panels, outcomes = table.groupby("predictor", sort=False), table["outcome"].unique()
    colours = colormaps["viridis"](np.linspace(0.05, 0.92, len(outcomes)))
    grid = layout.panel_grid(sheet, len(panels))
    for axes, (name, panel) in zip(grid, panels, strict=True):
        ticks = panel["tick"].iloc[:: len(outcomes)].tolist()
        for part, shift, alpha in (("observed", -0.19, 1), ("fitted", 0.19, 0.6)):
            shares = panel[part].to_numpy().reshape(len(ticks), len(outcomes)).T
            places, below = np.arange(len(ticks)) + shift, shares.cumsum(axis=0) - shares
            for own, bottom, colour in zip(shares, below, colours, strict=True):
                axes.bar(places, own, 0.35, bottom, color=colour, alpha=alpha, linewidth=0)
            for place in places if len(ticks) * min(len(panels), 3) <= 12 else ():
                word = "data" if part == "observed" else "fit"
                axes.text(place, 1.01, word, ha="center", va="bottom", fontsize=8)
        layout.name_levels(axes, ticks)
        axes.set(ylim=(0, 1), xlabel=literal(text.label_of(record, str(name))))
    layout.label_y(grid, "share of the rows")
    handles: Any = grid[0].containers[: len(outcomes)][::-1]
    names = [literal(outcome, 20) for outcome in outcomes[::-1]]
    title = literal(record.curve.response or record.input.labels.get("y", ""))
    sheet.figure.legend(handles, names, loc="outside right center", title=title)
