"""A table's rows, split by their labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.errors import InputError
from bayeswork.tables import Selection, Table, select

MOST_GROUPS = 100_000


def split(table: Table, selection: Selection) -> dict[str, Selection]:
    """Groups in order of first appearance. One whose rows were all dropped is there, but empty."""
    named = select(table, {"group": selection.names["group"]}, min_rows=1)
    labels = pd.unique(named.values["group"])
    if len(labels) > MOST_GROUPS:
        raise InputError(f"--by takes at most {MOST_GROUPS:,} groups, not {len(labels):,}.")
    members = pd.Series(selection.values["group"]).groupby(selection.values["group"]).indices
    # What concerns the whole table stays behind, since each group travels to a worker.
    bare = replace(selection, faults={}, warnings=[], dropped=np.array([], int), row_names=None)
    groups = {}
    for label in labels:
        group = bare.take(members.get(label, np.array([], int)))
        faults = {
            row: selection.faults[row] for row in group.rows.tolist() if row in selection.faults
        }
        groups[str(label)] = replace(group, faults=faults)
    return groups


def one_group(groups: dict[str, Selection], label: str) -> Selection:
    if label not in groups:
        some = ", ".join(list(groups)[:20]) + (", ..." if len(groups) > 20 else "")
        raise InputError(f"There is no group {label!r}. The groups are: {some}.")
    return groups[label]
