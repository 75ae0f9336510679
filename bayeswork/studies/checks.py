"""What a reader must know before using a study's numbers: failures, wild means, and theory."""

from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from bayeswork.studies.outcome import Outcome
from bayeswork.studies.records import ErrorRow, TheoryCheck
from bayeswork.studies.tally import ENOUGH
from bayeswork.wording import listed

WORST_Z = 5.0  # Squared errors are skewed, so their means stray further than a normal's would.


def against_theory(rows: list[ErrorRow]) -> TheoryCheck | None:
    """The distances from theory in Monte Carlo errors, taken on a log scale to tame the skew."""
    rows = [r for r in rows if r.theory >= 0 and r.replicates - r.failed >= ENOUGH]
    rows = [r for r in rows if not np.isclose(r.mse, r.theory, rtol=1e-9, atol=0)]
    if not rows:
        return None
    mse, error, theory = np.array([(row.mse, row.mcse, row.theory) for row in rows]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.abs(np.nan_to_num(np.log(mse / theory) * mse / error, nan=np.inf, posinf=np.inf))
    z = np.minimum(z, 1e6)
    return TheoryCheck(
        compared=len(rows),
        within_two=float(np.mean(z <= 2)),
        worst_z=float(z.max()),
        agrees=bool(z.max() <= WORST_Z),
        astray=_estimators(compress(rows, z > WORST_Z)),
    )


def silent(rows: list[ErrorRow]) -> list[str]:
    """The estimators that never gave a value."""
    answered = {row.estimator for row in rows if row.failed < row.replicates}
    return [name for name in _estimators(rows) if name not in answered]


def warnings(outcome: Outcome, theory: TheoryCheck | None) -> Iterator[str]:
    rows = outcome.rows
    for name in _estimators(rows):
        own = [row for row in rows if row.estimator == name]
        if failed := sum(row.failed for row in own):
            tallies = (t[name] for s in outcome.sweeps.values() for t in s.tallies if name in t)
            fault = next((f" The first error: {t.fault}" for t in tallies if t.fault), "")
            yield (
                f"{name} gave no value in {failed:,} of {sum(r.replicates for r in own):,} "
                f"replicates, which its figures leave out.{fault}"
            )
        elif most := max(row.missing for row in own):
            yield (
                f"{name} gave no value for up to {100 * most:.2g}% of the elements of its "
                "estimate, which its figures leave out."
            )
    if wild := [row for row in rows if row.wild]:
        yield (
            f"A few replicates make most of the MSE in {len(wild)} of {len(rows)} rows (for "
            f"{listed(_estimators(wild))}). There the mean and its error are both unreliable: "
            "read the median too."
        )
    if theory and not theory.agrees:
        yield (
            f"The simulation of {listed(theory.astray)} is up to {theory.worst_z:.1f} Monte "
            "Carlo errors from its theory: the formula is not exact there, or the study is wrong."
        )


def _estimators(rows: Iterable[ErrorRow]) -> list[str]:
    return list(dict.fromkeys(row.estimator for row in rows))
