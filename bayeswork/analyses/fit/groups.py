"""A table's rows, split by their labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.errors import InputError
from bayeswork.tables import Selection, Table, select

MOST_GROUPS = 100_000


def split(table: Table, selection: Selection) -> dict[str, Selection]:
    """Groups in order of first appearance. One whose rows were all dropped is there, but empty."""
    named = selection
    if len(selection.dropped):
        named = select(table, {"group": selection.names["group"]}, min_rows=1)
    codes, labels = pd.factorize(named.values["group"])
    if len(labels) > MOST_GROUPS:
        raise InputError(f"--by takes at most {MOST_GROUPS:,} groups, not {len(labels):,}.")
    codes = codes[np.searchsorted(named.rows, selection.rows)]
    members = pd.Series(codes).groupby(codes).indices
    # What concerns the whole table stays behind, since each group travels to a worker.
    bare = replace(selection, warnings=[], dropped=np.array([], int), row_names=None)
    return {str(label): bare.take(members.get(code, [])) for code, label in enumerate(labels)}


def one_group(groups: dict[str, Selection], label: str) -> Selection:
    if label not in groups:
        some = ", ".join(list(groups)[:20]) + (", ..." if len(groups) > 20 else "")
        raise InputError(f"There is no group {label!r}. The groups are: {some}.")
    return groups[label]
