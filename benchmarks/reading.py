"""Processor time to read and check a plain CSV, beside pandas. Run: python benchmarks/reading.py"""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bayeswork.tables import cells, choose_xy, read_table, select


def ours(path: Path) -> None:
    cells.kind_of.cache_clear()  # A user reads a file once.
    table = read_table(path)
    select(table, choose_xy(table, None, None, None), min_rows=1)


def best(job: partial[object]) -> float:
    return min(timeit.repeat(job, timer=time.process_time, number=1, repeat=7))


if __name__ == "__main__":
    print("| Rows | bayeswork | pandas.read_csv |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.csv")
        for rows in (100, 1_000_000):
            values = np.random.default_rng(0).uniform(1, 9, (rows, 3)).round(5)
            pd.DataFrame(values, columns=["x", "y", "yerr"]).to_csv(path, index=False)
            times = (f"{1000 * best(partial(job, path)):.1f} ms" for job in (ours, pd.read_csv))
            print(f"| {rows:,} | {' | '.join(times)} |")
