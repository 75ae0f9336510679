"""The headline's parameters as a LaTeX table."""

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting.fit.text import title
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.tex import escaped, with_errors


def table(record: FitRecord) -> str:
    """A `tabular`, for the user's own float and caption."""
    rows = [["Parameter", escaped(f"Median and {percent(record.level)} interval"), "Unit"]]
    for name, summary in record.headline.parameters.items():
        rows.append(
            [
                escaped(title(record, name)),
                with_errors(summary.median, *summary.interval[1:]),
                escaped(unit_of(record, name, record.best)),
            ]
        )
    width = 3 if any(row[2] != "{}" for row in rows[1:]) else 2
    header, *body = (" & ".join(row[:width]) + r" \\[2pt]" for row in rows)
    lines = [
        f"% The {record.best} model of bayeswork {record.version}."
        + " THIS FIT IS NOT TRUSTED: see its report." * (not record.trusted),
        rf"\begin{{tabular}}{{{'lcl'[:width]}}}",
        *(r"\hline", header, r"\hline\noalign{\smallskip}", *body, r"\hline"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
