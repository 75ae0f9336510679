"""Clusters in words."""

from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.numbers import aligned, counted, listed, rounded, spread, with_error
from bayeswork.reporting.posterior.text import verdict
from bayeswork.result import Record, Result

MOST_NAMED_PEAKS = 3
MOST_ACROSS = 6


def summary(result: Result) -> list[str]:
    record = result.record
    lines = [columns_used(record), *answer(record), verdict(typed(record, PosteriorRecord)).text]
    return [*lines, "", *aligned(*component_table(record)), ""]


def names(record: Record) -> list[str]:
    return list(record["input"]["columns"].values())


def columns_used(record: Record) -> str:
    given = record["input"]
    return f"{given['source']}, {given['rows']:,} rows (columns: {', '.join(names(record))})."


def answer(record: Record) -> list[str]:
    return [_mixture(record), f"{_peaks(record)} {boundary(record)}"]


def _mixture(record: Record) -> str:
    k, fits = record["k"], "fits" if record["k"] == 1 else "fit"
    found = f"The mixture has {counted(k, 'Gaussian component')}, as asked."
    if selection := record["selection"]:
        tried = len(selection["candidates"])
        found = f"{counted(k, 'Gaussian component')} {fits} best, of 1 to {tried} compared."
    if k == 1:
        return found
    weights = [record["parameters"][f"weight[{index}]"] for index in range(k)]
    shares = [f"{rounded(100 * w['mean'], 1000 * spread(typed(w, Estimate)))}%" for w in weights]
    doubtful = counted(record["doubtful"], "row") if record["doubtful"] else "No row"
    verb = "are" if record["doubtful"] > 1 else "is"
    return (
        f"{found} They hold {listed(shares)} of the weight. "
        f"{doubtful} {verb} less than 90% sure of one component."
    )


def _peaks(record: Record) -> str:
    maxima = record["kde"]["maxima"]
    if not maxima:
        return "The density has no peak to which three rows climb."
    found = f"The density has {counted(len(maxima), 'peak')}"
    if len(names(record)) <= 3:
        places = [place(record, peak["location"]) for peak in maxima[:MOST_NAMED_PEAKS]]
        found += ", the highest" if len(maxima) > MOST_NAMED_PEAKS else ","
        found += f" at {_vector(names(record))} = {listed(places)}"
    elif len(maxima) > record["k"]:
        found += ", though in so many columns chance alone makes peaks"
    if len(maxima) < record["k"]:
        found += ", so not every component is a cluster of its own"
    return found + "."


def boundary(record: Record) -> str:
    if not (split := record["split"]):
        return "No column has two clear modes, so there is no boundary."
    below, above = (side["count"] for side in split["clusters"])
    return (
        f"The boundary {'given' if split['given'] else 'found'} is {split['column']} = "
        f"{split_value(record)}, with {below:,} rows below it and {above:,} above."
    )


def split_value(record: Record) -> str:
    split = record["split"]
    width = kernel_widths(record)[names(record).index(split["column"])]
    return rounded(split["value"], None if split["given"] else width)


def kernel_widths(record: Record) -> list[float]:
    return [row[j] ** 0.5 for j, row in enumerate(record["kde"]["bandwidth_covariance"])]


def place(record: Record, location: list[float]) -> str:
    return _vector(list(map(rounded, location, kernel_widths(record))))


def _vector(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def component_table(record: Record) -> tuple[list[str], list[list[str]]]:
    """Each component's weight and centre, as posterior mean ± sd."""

    def cell(name: str) -> str:
        found = record["parameters"][name]
        return with_error(found["mean"], found["sd"])

    rows = [
        [
            str(index + 1),
            f"{component['count']:,}",
            cell(f"weight[{index}]"),
            *(cell(f"mean[{index},{column}]") for column in range(len(names(record)))),
        ]
        for index, component in enumerate(record["components"])
    ]
    return upright(["Component", "Rows", "Weight", *names(record)], rows)


def upright(header: list[str], rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """A wide table on its side, if that makes it narrower."""
    if len(header) > max(MOST_ACROSS, len(rows) + 1):
        header, *rows = map(list, zip(header, *rows, strict=True))
    return header, rows
