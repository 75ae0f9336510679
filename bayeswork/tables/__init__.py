"""From a file, a DataFrame or arrays to checked columns.

`read_table` gives a `Table`, a `choose_*` function says which column plays which role, and
`select` checks those columns and gives a `Selection` of clean arrays. `stream_blocks` does all
three a block at a time.
"""

from bayeswork.tables.checks import select
from bayeswork.tables.roles import choose_columns, choose_xy, choose_y, named_as_errors
from bayeswork.tables.selection import Selection
from bayeswork.tables.sources import Source, example, read_table, stream_blocks, stream_tables
from bayeswork.tables.table import Column, Table

__all__ = [
    "Column",
    "Selection",
    "Source",
    "Table",
    "choose_columns",
    "choose_xy",
    "choose_y",
    "example",
    "named_as_errors",
    "read_table",
    "select",
    "stream_blocks",
    "stream_tables",
]
