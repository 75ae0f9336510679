"""Is the default run right on everyday tables, and where does its advice lead?

    ./run python benchmarks/textbook.py FOLDER [NAME ...] [--no-check] [--summaries]

FOLDER holds `cases.json`, with R's fit of each case, and the cases' `tables`. The smaller ones are
in tests/reference/textbook. Each case is run twice, and the second, warm run is timed.
"""

import argparse
import json
import time
from pathlib import Path

import bayeswork

MOST_STEPS = 3
COUNTS = ("poisson", "negative-binomial")


def compared(result, estimates):
    """Each median's miss in the larger error, and its sd over the smaller and over the larger."""
    for name, own in estimates.items():
        errors = [own["se"], own.get("robust_se") or own["se"]]
        median, sd = result.parameters.loc[name, ["median", "sd"]]
        yield abs(median - own["value"]) / max(errors), sd / min(errors), sd / max(errors)


def extremes(result, estimates):
    misses, narrow, wide = zip(*compared(result, estimates), strict=True)
    return max(misses), min(narrow), max(wide)


def is_sane(name, case, result):
    miss, narrow, wide = extremes(result, case["estimates"])
    changes, is_pooled = result.best.split("+"), "|" in case["options"]["formula"]
    most_flagged = max(len(result.points) / 10, len(case.get("outliers", [])) + 2)
    is_new_count = "family" not in case["options"] and any(own in changes for own in COUNTS)
    return (
        miss <= 3
        and len(result.outliers) <= most_flagged
        and wide <= (4 if is_pooled else 2)
        and (case["kind"] != "open" or narrow >= 0.4)
        and (is_pooled or case["kind"] == "serial" or "correlated" not in changes)
        and (name == "ovary" or not is_new_count)
    )


def is_right(name, case, result):
    miss, narrow, wide = extremes(result, case["estimates"])
    if not result.trusted:
        return case["kind"] == "open" or (case["kind"] == "serial" and bool(result.record.failed))
    if case["kind"] == "plain":
        are_few = len(result.outliers) <= max(1, 0.02 * len(result.points))
        return miss <= 0.5 and narrow >= 0.8 and wide <= 1.6 and are_few
    if case["kind"] == "outliers":
        return set(case["outliers"]) <= set(result.outliers) and miss <= 2.5
    if case["kind"] == "serial":
        return miss <= 1 and narrow >= 0.7 and wide <= 2
    return is_sane(name, case, result)


def steps_to_trust(table, options, result):
    """None, if the advice leads to no trusted run that flags at most a tenth of the rows."""
    for step in range(MOST_STEPS + 1):
        if result.trusted:
            return step if len(result.outliers) <= max(2, len(result.points) / 10) else None
        if step == MOST_STEPS or "command" in result.record.next:
            return None
        options = options | result.record.next
        result = bayeswork.fit(table, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--no-check", action="store_true", help="Skip the second sampler.")
    parser.add_argument("--once", action="store_true", help="Time the first run.")
    parser.add_argument("--summaries", action="store_true", help="Print each run's summary.")
    arguments = parser.parse_intermixed_args()
    cases, totals = json.loads((arguments.folder / "cases.json").read_text()), []
    for name in arguments.names or cases:
        case, table = cases[name], arguments.folder / "tables" / f"{name}.csv"
        if not table.exists():
            continue
        options = case["options"] | {"check": not arguments.no_check}
        for _ in range(1 if arguments.once else 2):
            start = time.perf_counter()
            result = bayeswork.fit(table, **options)
            seconds = time.perf_counter() - start
        right, sane = (
            is_right(name, case, result),
            not result.trusted or is_sane(name, case, result),
        )
        steps = steps_to_trust(table, options, result)
        totals.append((right, sane, result.trusted, steps is not None))
        faults = [check.name for check in result.record.failed] or result.record.doubts
        miss, narrow, wide = extremes(result, case["estimates"])
        print(
            f"{name:12} {case['kind']:8} {'right' if right else 'WRONG'}{' INSANE' * (not sane)} "
            f"{seconds:5.1f} s  {result.best}, {len(result.outliers)} of {len(result.points)} "
            f"flagged, miss {miss:.1f}, sd {narrow:.2f} to {wide:.2f}",
            *([] if result.trusted else [f"| {', '.join(faults)}: trusted after {steps} steps"]),
            flush=True,
        )
        if arguments.summaries:
            print(result, end="\n\n")
    right, sane, trusted, led = map(sum, zip(*totals, strict=True))
    print(f"Of {len(totals)}: {right} right, {trusted} trusted at once, {len(totals) - sane} of")
    print(f"them not sane, and {led} trusted within {MOST_STEPS} steps.")


if __name__ == "__main__":
    main()
