"""What was checked of a fit against its table."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from bayeswork.analyses.fit.records import Check, FitRecord
from bayeswork.records import Option
from bayeswork.reporting.page import Grid, command_line, option_words


def misfits(record: FitRecord) -> list[str]:
    """The first thing to say of a fit that the table refutes."""
    return [check.text for check in record.failed[:1]]


def retry(record: FitRecord) -> list[str]:
    """The command to try next, for a run that is not trusted."""
    changes = dict(record.next or next((c.retry for c in record.failed if c.retry), {}))
    columns = record.input.roles
    if not changes:
        return []
    command = str(changes.pop("command", record.command))
    numeric = [name for role, name in columns.items() if role.partition(":")[0] in ("x", "y")]
    options: dict[str, Option] = {"columns": numeric}
    if command == record.command:
        options = record.options | changes
    elif command == "smooth":
        options = {role: columns.get(role) for role in ("x", "y", "yerr")}
    return [command_line(replace(record, command=command, options=options))]


def as_options(record: FitRecord) -> list[str]:
    """How to ask for a rival that leads. Only what differs from the run's own options is shown."""
    own, asked = record.headline.options, record.options
    if "+" not in record.best or record.failed or not own:
        return []
    asked = asked | {"formula": [asked.get("formula")], "family": record.curve.family}
    changed = {n: v for n, v in own.items() if v not in (asked.get(n), record.options.get(n))}
    words = [w for name, value in changed.items() for w in option_words(name, value)]
    return [f"To ask for this model: {shlex.join(words)}"]


def grid(checks: Sequence[Check]) -> Grid:
    rows = [[check.name, "yes" if check.passed else "no", check.text] for check in checks]
    return Grid(["Check", "Passed", "What was found"], rows)
