"""Posterior summaries and tables, as reports print them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from bayeswork.wording import MISSING, rounded

if TYPE_CHECKING:
    from bayeswork.inference.records import Estimate


def spread(summary: Estimate) -> float:
    """What a posterior summary is rounded by. Its sd can be all tail, so the quartiles cap it."""
    if not math.isfinite(summary.q75 - summary.q25):
        return 0.0
    width = min(summary.sd if summary.sd > 0 else math.inf, (summary.q75 - summary.q25) / 1.349)
    return width if width > 4 * math.ulp(summary.median) else 0.0


def interval(summary: Estimate, low: str = "q25", high: str = "q75") -> str:
    return " to ".join(rounded(getattr(summary, end), spread(summary)) for end in (low, high))


def estimate(summary: Estimate) -> str:
    """Such as `0.471 (90%: 0.412 to 0.531)`."""
    level = percent(summary.interval[0])
    return f"{rounded(summary.median, spread(summary))} ({level}: {stated_interval(summary)})"


def stated_interval(summary: Estimate) -> str:
    return " to ".join(rounded(end, spread(summary)) for end in summary.interval[1:])


def bracketed(median: float, low: float, high: float) -> str:
    """Such as `0.471 (0.412 to 0.531)`, under a heading that gives the level."""
    step = (high - low) / 3 if math.isfinite(high - low) else abs(median) / 20
    middle, *ends = (rounded(value, step) for value in (median, low, high))
    return MISSING if middle == MISSING else f"{middle} ({' to '.join(ends)})"


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"
