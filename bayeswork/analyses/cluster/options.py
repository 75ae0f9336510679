"""The options of `cluster`, checked."""

from dataclasses import dataclass

from bayeswork.analyses.cluster.inputs import MOST_COMPONENTS, Inputs
from bayeswork.errors import InputError, is_number
from bayeswork.tables import Table
from bayeswork.tables.table import Column
from bayeswork.wording import itemised, quoted

LEAST_BANDWIDTH, MOST_BANDWIDTH = 0.01, 10


@dataclass(frozen=True)
class Cut:
    """A split that the user asked for, by the column's index and with a value in its units."""

    column: int
    value: float | None

    def typed(self, names: list[str]) -> str:
        return names[self.column] + ("" if self.value is None else f"={self.value!r}")


def component_count(k: object) -> int | None:
    """None stands for `auto`. The upper limit waits for the table, which may lower it."""
    text = str(k).strip().lower()
    if text == "auto":
        return None
    if not (text.isdecimal() and len(text) < 19 and int(text) > 0):
        raise InputError(
            f"k must be auto or a whole number from 1 to {MOST_COMPONENTS}, not {quoted(k)}."
        )
    return int(text)


def kernel_factor(bandwidth: object) -> float | None:
    if bandwidth is None:
        return None
    if not (is_number(bandwidth) and LEAST_BANDWIDTH <= float(bandwidth) <= MOST_BANDWIDTH):
        raise InputError(
            f"The bandwidth is a share of the table's own spread, from {LEAST_BANDWIDTH} to "
            f"{MOST_BANDWIDTH}, not {bandwidth!r}."
        )
    return float(bandwidth)


def asked_cut(table: Table, inputs: Inputs, split: Column | None) -> Cut | None:
    if split is None:
        return None
    column, value = split, None
    if isinstance(split, str) and split not in table.names and "=" in split:
        column, _, value = split.rpartition("=")
        column = column if column in table.names else column.strip()
    name = table.column(column)
    if name not in inputs.names:
        raise InputError(
            f"Cannot split on {quoted(name)}, which is not clustered. "
            f"Choose from: {itemised(inputs.names)}."
        )
    index = inputs.names.index(name)
    return Cut(index, None if value is None else inputs.selection.parse(str(index + 1), value))
