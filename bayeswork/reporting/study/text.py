"""A study in words."""

from bayeswork.reporting.page import Verdict
from bayeswork.result import Result
from bayeswork.studies.records import StudyRecord
from bayeswork.wording import counted, listed


def summary(result: Result[StudyRecord]) -> list[str]:
    judged = verdict(result)
    return [result.record.title, *result.record.findings, *([judged.text] if judged else [])]


def verdict(result: Result[StudyRecord]) -> Verdict | None:
    """A disagreement with theory is among the warnings: it may be the formula that is at fault."""
    check = result.record.theory_check
    if not result.trusted:
        return Verdict(False, f"Not trusted: {listed(result.record.silent)} never gave a value.")
    if not check or not check.agrees:
        return None
    return Verdict(
        True,
        f"Agrees with theory: of {counted(check.compared, 'simulated MSE')}, "
        f"{check.within_two:.0%} are within two Monte Carlo errors of it (about 95% should "
        f"be), and the farthest is {check.worst_z:.1f} away.",
    )
