"""The headline's parameters as a LaTeX table."""

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting.fit.text import title
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.tex import escaped, number, with_errors


def table(record: FitRecord) -> str:
    """A `tabular`, for the user's own float and caption."""
    rows = [["Parameter", escaped(f"Median and {percent(record.level)} interval"), "Unit"]]
    for name in record.headline.parameters:
        unit = unit_of(record, name, record.best)
        rows.append([escaped(title(record, name)), _value(record, name), escaped(unit)])
    width = 3 if any(row[2] != "{}" for row in rows[1:]) else 2
    header, *body = (" & ".join(row[:width]) + r" \\[2pt]" for row in rows)
    lines = [
        f"% The {record.best} model of bayeswork {record.version}."
        + (" THIS FIT IS NOT TRUSTED: see its report." if not record.trusted else ""),
        rf"\begin{{tabular}}{{{'lcl'[:width]}}}",
        *(r"\hline", header, r"\hline\noalign{\smallskip}", *body, r"\hline"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _value(record: FitRecord, name: str) -> str:
    if limit := record.limits.get(name):
        sign = "<" if limit.side == "below" else ">"
        return (
            f"${sign} {number(limit.value)}$ (95\\%{', in size' if 'size' in limit.side else ''})"
        )
    summary = record.headline.parameters[name]
    return with_errors(summary.median, *summary.interval[1:])
