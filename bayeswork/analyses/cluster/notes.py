"""What a user should know before relying on the clusters."""

from collections.abc import Iterator

import numpy as np

from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.result import ClusterRecord, Heap
from bayeswork.wording import counted, quoted


def heaps(inputs: Inputs) -> Iterator[Heap]:
    """The heaps that are large enough to mention."""
    columns = zip(inputs.names, inputs.values.T, inputs.ties.heaped.T, strict=True)
    for name, column, heaped in columns:
        values, counts = np.unique(column[heaped], return_counts=True)
        for index in np.argsort(-counts, kind="stable")[:5]:
            if counts[index] >= max(10, len(column) / 100):
                yield Heap(column=name, value=float(values[index]), count=int(counts[index]))


def notes(inputs: Inputs, record: ClusterRecord, agreed: int | None) -> Iterator[str]:
    """`agreed` counts the rows that every chain of an untrusted run puts in the same cluster."""
    yield from inputs.selection.warnings
    if record.heaps:
        found = (
            f"{h.count:,} rows have {quoted(h.column)} = {h.value:.12g}" for h in record.heaps[:4]
        )
        yield (
            f"Some values look coarsely rounded: {'; '.join(found)}. "
            "No component may shrink onto them."
        )
    if record.kde.widened:
        yield "The density's kernel was widened, since it would have shown the table's rounding."
    for number, component in enumerate(record.components, 1):
        if component.count <= len(inputs.names):
            yield (
                f"Component {number} is the most probable one for only "
                f"{counted(component.count, 'row')}, so its shape comes mostly from the prior."
            )
    if agreed is not None:
        yield (
            f"Though the components are in doubt, all {record.sampler.chains} chains agree on the "
            f"cluster of {agreed:,} of the {len(inputs.points):,} rows."
        )
    if not record.trusted and record.k > len(record.clusters):
        yield (
            "Components that form one cluster can often share its rows in several ways, and chains "
            "seldom move between those. Fewer components may be trusted: try a smaller --k."
        )
    if record.selection and record.k == inputs.most_components > 1:
        yield f"{record.k} components are the most that could be tried. There may be more."
