"""The ways in: a path, standard input, a bundled table, a DataFrame or a mapping of arrays."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayeswork.errors import InputError, check_choice
from bayeswork.tables.choosing import choose_columns
from bayeswork.tables.selecting import select
from bayeswork.tables.selection import Selection
from bayeswork.tables.table import Column, Table

type Source = str | PathLike[str] | pd.DataFrame | Mapping[Any, Any] | Table

EXAMPLES = {"hogg": "hogg2010", "stars": "starsCYG"} | {
    name: name for name in ("mcycle", "galaxies", "geyser", "ratdiet")
}


def example(name: str) -> pd.DataFrame:
    check_choice("example", name, EXAMPLES)
    return pd.read_csv(Path(__file__).parents[2] / "data" / f"{EXAMPLES[name]}.csv")


def read_table(source: Source) -> Table:
    if isinstance(source, Table):
        return source
    has_header = True
    if not isinstance(source, str | PathLike):
        frame, shown = pd.DataFrame(source), "TABLE"
    elif (shown := str(source)).startswith("example:"):
        frame = example(shown.removeprefix("example:"))
    else:
        path = Path(source)
        if shown != "-" and not path.exists():
            raise InputError(f"There is no file {source}.")
        text = sys.stdin.read() if shown == "-" else path.read_text()
        shown = path.name if path.is_absolute() else shown
        has_header = text[0] not in "-.0123456789"
        frame = pd.read_csv(
            io.StringIO(text),
            sep="," if "," in text else r"\s+",
            header=0 if has_header else None,
            float_precision="round_trip",
        )
        if not has_header:
            frame.columns += 1
    cells = {str(name): column for name, column in frame.reset_index(drop=True).items()}
    return Table(cells, shown, has_header)


def stream_blocks(source: Source, columns: Sequence[Column] | None) -> Iterator[Selection]:
    """Checked blocks of rows, with the roles "1", "2", ..."""
    table = read_table(source)
    names = choose_columns(table, columns)
    yield select(table, {str(i): name for i, name in enumerate(names, 1)}, min_rows=0)
