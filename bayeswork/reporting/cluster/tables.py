"""The tables and formulas of a cluster report."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayeswork.analyses.cluster.result import ClusterRecord, Gaussian, Split
from bayeswork.reporting.cluster import text
from bayeswork.reporting.page import Block, Code, Grid
from bayeswork.wording import counted, plain, rounded

MOST_PEAKS = 10


def peaks(record: ClusterRecord) -> list[Block]:
    maxima, widths = record.kde.maxima, text.kernel_widths(record)
    rows = [
        [
            str(number),
            *map(rounded, peak.location, widths),
            plain(peak.density),
            f"{peak.rows:,}",
        ]
        for number, peak in enumerate(maxima[:MOST_PEAKS], 1)
    ]
    caption = "The density's peaks."
    if record.kde.ripples:
        caption += f" It also has {counted(record.kde.ripples, 'ripple')} that chance can explain."
    if len(maxima) > MOST_PEAKS:
        caption += f" These are the highest {MOST_PEAKS} of {len(maxima)}."
    header = ["Peak", *text.names(record), "Density", "Rows that climb to it"]
    return [text.upright(header, rows, caption)] if rows else []


def combined_density(record: ClusterRecord, split: Split) -> Code:
    """The split's two Gaussians, written out."""
    sides = split.clusters
    total = sum(side.count for side in sides)
    terms = (f"{side.count}/{total} N(x; m{n}, C{n})" for n, side in enumerate(sides, 1))
    lines = [f"x = ({', '.join(text.names(record))})", f"p(x) = {' + '.join(terms)}"]
    for number, side in enumerate(sides, 1):
        covariance = side.covariance
        errors = np.sqrt(np.diag(covariance) / side.count)
        digits = max(4, len(str(side.count)) // 2 + 3)
        cells = [[f"{value:.{digits}g}" for value in row] for row in covariance]
        width = max(len(cell) for row in cells for cell in row)
        matrix = "\n     ".join(f"[{'  '.join(c.rjust(width) for c in row)}]" for row in cells)
        mean = ", ".join(map(rounded, side.mean, errors))
        lines += ["", f"m{number} = ({mean})", f"C{number} = {matrix}"]
    return Code("\n".join(lines))


def side_by_side(record: ClusterRecord) -> Grid:
    """Every method's weights, means and spreads, to the digits that its rows can support."""
    names, total = text.names(record), sum(part.count for part in record.components)
    methods: dict[str, Sequence[Gaussian]] = {
        "Hard split": record.split.clusters if record.split else [],
        "Max. likelihood": record.ml.components,
        "Posterior mean": record.components,
    }
    rows = []
    for method, parts in methods.items():
        for number, part in enumerate(parts, 1):
            covariance, count = part.covariance, total * part.weight
            sds = np.sqrt(np.diag(covariance))
            errors = sds / np.sqrt(max(count, 1))
            weight_error = np.sqrt(max(count * (1 - part.weight), 1)) / total
            row = [method, str(number), rounded(part.weight, weight_error)]
            row += [
                f"{rounded(mean, error)} ({rounded(sd, error)})"
                for mean, sd, error in zip(part.mean, sds, errors, strict=True)
            ]
            if len(names) == 2:
                row.append(rounded(covariance[0, 1] / (sds.prod() or np.nan), 0.1))
            rows.append(row)
    caption = (
        "Means, with standard deviations in brackets; result.json has the full covariances. "
        f"The maximum-likelihood mixture's log likelihood is {record.ml.log_likelihood:.2f}."
    )
    if record.ml.guarded:
        caption += (
            " The exact likelihood rises without end as a component shrinks onto a few rows or "
            "onto tied values, so this is the best fit in which none does."
        )
    header = ["Method", "No.", "Weight", *names, *["Correlation"][: len(names) == 2]]
    return text.upright(header, rows, caption)


def candidates(record: ClusterRecord) -> Grid:
    assert record.selection
    found = record.selection.candidates
    least = min(candidate.bic for candidate in found)
    rows = [
        [
            str(candidate.k),
            "shared" if candidate.shared else "one each",
            str(candidate.parameters),
            f"{candidate.bic - least:,.1f}" + (" (chosen)" if candidate.k == record.k else ""),
        ]
        for candidate in found
    ]
    return Grid(["Components", "Covariances", "Parameters", "BIC above the best"], rows)


def readable_names(record: ClusterRecord) -> dict[str, str]:
    """What the page calls each parameter: components count from 1, and columns have names."""
    names = text.names(record)
    pairs = [f"{one}, {other}" for one, other in combinations(names, 2)]
    readable = {}
    for parameter in record.parameters:
        kind, _, place = parameter.removesuffix("]").partition("[")
        component, *columns = map(int, place.split(","))
        of = "".join(f": {(pairs if kind == 'correlation' else names)[c]}" for c in columns)
        readable[parameter] = f"{kind} {component + 1}{of}"
    return readable
