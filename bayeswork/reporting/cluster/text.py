"""Clusters in words."""

from bayeswork.analyses.cluster.result import ClusterRecord, Split
from bayeswork.arrays import Array
from bayeswork.reporting.page import Grid
from bayeswork.wording import counted, listed, rounded, with_error

MOST_NAMED_PEAKS = 3
MOST_ACROSS = 6


def names(record: ClusterRecord) -> list[str]:
    return list(record.input.roles.values())


def columns_used(record: ClusterRecord) -> str:
    given = record.input
    return f"{given.source}, {given.rows:,} rows (columns: {', '.join(names(record))})."


def answer(record: ClusterRecord) -> list[str]:
    sentences = [_clusters(record), _mixture(record), _peaks(record)]
    if record.split or len(record.clusters) != 1:
        sentences[-1] += f" {boundary(record)}"
    return [sentence for sentence in sentences if sentence]


def merged(record: ClusterRecord) -> bool:
    """Whether some cluster has several components."""
    return 0 < len(record.clusters) < record.k


def _clusters(record: ClusterRecord) -> str:
    if len(record.clusters) < 2:
        return "The rows form 1 cluster." if record.clusters else ""
    counts = listed([f"{cluster.count:,}" for cluster in record.clusters])
    doubtful = record.doubtful_of_cluster
    rows = f"all but {counted(doubtful, 'row')}" if doubtful else "every row"
    return (
        f"The rows form {len(record.clusters)} clusters, of {counts} rows. "
        f"The cluster is at least 90% sure for {rows}."
    )


def _mixture(record: ClusterRecord) -> str:
    components, fits = counted(record.k, "Gaussian component"), "fits" if record.k == 1 else "fit"
    found = f"The mixture has {components}, as asked."
    if record.selection:
        found = f"{components} {fits} best, of 1 to {len(record.selection.candidates)} compared."
    if not merged(record):
        return found
    if len(record.clusters) == 1:
        return f"{found} They describe the shape of one cloud, with no real gap between them."
    together = [
        f"components {listed(cluster.components)} form cluster {number}"
        for number, cluster in enumerate(record.clusters, 1)
        if len(cluster.components) > 1
    ]
    return f"{found} With no real gap between them, {'; '.join(together)}."


def _peaks(record: ClusterRecord) -> str:
    maxima = record.kde.maxima
    if not maxima:
        return "The density has no peak to which three rows climb."
    found = f"The density has {counted(len(maxima), 'peak')}"
    if len(names(record)) <= 3:
        places = [place(record, peak.location) for peak in maxima[:MOST_NAMED_PEAKS]]
        found += ", the highest" if len(maxima) > MOST_NAMED_PEAKS else ","
        found += f" at {_vector(names(record))} = {listed(places)}"
    return found + "."


def boundary(record: ClusterRecord) -> str:
    if not (split := record.split):
        return "No column has two clear modes, so there is no boundary."
    below, above = (side.count for side in split.clusters)
    return (
        f"The boundary {'given' if split.given else 'found'} is {split.column} = "
        f"{split_value(record, split)}, with {below:,} rows below it and {above:,} above."
    )


def split_value(record: ClusterRecord, split: Split) -> str:
    width = kernel_widths(record)[names(record).index(split.column)]
    return rounded(split.value, None if split.given else width)


def kernel_widths(record: ClusterRecord) -> list[float]:
    return [row[j] ** 0.5 for j, row in enumerate(record.kde.bandwidth_covariance)]


def place(record: ClusterRecord, location: Array) -> str:
    return _vector(list(map(rounded, location, kernel_widths(record))))


def _vector(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def main_tables(record: ClusterRecord) -> list[Grid]:
    """The clusters, unless each is one component, and then the components."""
    return [*([cluster_table(record)] if merged(record) else []), component_table(record)]


def cluster_table(record: ClusterRecord) -> Grid:
    rows = [
        [
            str(number),
            f"{cluster.count:,}",
            f"{cluster.weight:.2f}" if cluster.weight > 0.1 else f"{cluster.weight:.2g}",
            ", ".join(map(str, cluster.components)),
            *map(rounded, cluster.centre, kernel_widths(record)),
        ]
        for number, cluster in enumerate(record.clusters, 1)
    ]
    medians = [f"Median {name}" for name in names(record)]
    why = "A component is a Gaussian, and a skewed, flat or heavy-tailed cluster takes several."
    return upright(["Cluster", "Rows", "Weight", "Components", *medians], rows, why)


def component_table(record: ClusterRecord) -> Grid:
    """Each component's weight and centre, as posterior mean ± sd."""

    def cell(name: str) -> str:
        found = record.parameters[name]
        return with_error(found.mean, found.sd)

    rows = [
        [
            str(index + 1),
            f"{component.count:,}",
            cell(f"weight[{index}]"),
            *(cell(f"mean[{index},{column}]") for column in range(len(names(record)))),
        ]
        for index, component in enumerate(record.components)
    ]
    means = "Weights and centres, as posterior mean ± sd. points.csv has every row's probabilities."
    return upright(["Component", "Rows", "Weight", *names(record)], rows, means)


def upright(header: list[str], rows: list[list[str]], caption: str) -> Grid:
    """A wide table on its side, if that makes it narrower."""
    if len(header) > max(MOST_ACROSS, len(rows) + 1):
        header, *rows = map(list, zip(header, *rows, strict=True))
    return Grid(header, rows, caption)
