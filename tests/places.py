"""The folders of tables, right answers and saved runs that tests read."""

from pathlib import Path

CASES, FIXTURES, REFERENCE = (Path(__file__).parent / n for n in ("cases", "fixtures", "reference"))
