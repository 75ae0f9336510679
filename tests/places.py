"""The folders of tables, right answers and saved runs that tests read."""

from pathlib import Path

CASES, FIXTURES, REFERENCE = (Path(__file__).parent / n for n in ("cases", "fixtures", "reference"))


def regression_table(name):
    """A table of `regression/fits.json`. Some are among the bundled ones."""
    bundled = Path(__file__).parents[1] / "data" / name
    return bundled if bundled.exists() else REFERENCE / "regression" / name
