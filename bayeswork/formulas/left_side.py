"""The left side of a formula: a response, `cbind(successes, failures)` or `Surv(time, event)`."""

from dataclasses import dataclass, replace
from typing import Self

from bayeswork.formulas.arithmetic import ReadError
from bayeswork.formulas.factors import Factor, read_arithmetic, read_factor
from bayeswork.formulas.splitting import arguments, call_of, keyworded, split, unbracketed
from bayeswork.formulas.trees import has_steps


@dataclass(frozen=True)
class LeftSide:
    """What it gives beside the response. `trials` and `event` are plain columns.

    Those, or the response, may be among the columns that are `computed` before the fit, each under
    its own name.
    """

    trials: Factor | None = None
    event: Factor | None = None
    computed: tuple[Factor, ...] = ()

    @classmethod
    def read(cls, text: str) -> tuple[Factor, Self]:
        """The response, and the rest."""
        kind, inside = call_of(text) or ("", text)
        if kind == "cbind":
            successes, trials = _counts(inside)
            return _stored(successes), cls(_stored(trials), computed=_computed(successes, trials))
        if kind == "Surv":
            usage = (
                "Surv() takes a time and an event, as in Surv(time, status == 2). For a time that "
                "is at most its value, use --upper-limit"
            )
            given = arguments(inside, ("time", "event"), usage)
            response = _response(given["time"])
            event = read_arithmetic(given["event"]) if "event" in given else None
        else:
            response, event = _response(text), None
        computed = _computed(event) if event else ()
        # A step has no slope by which to carry errors or a likelihood back to its columns.
        if has_steps(response.tree):
            response, computed = _stored(response), (*computed, response)
        return response, cls(event=_stored(event) if event else None, computed=computed)

    def columns(self, response: Factor) -> list[str]:
        """All that the left side uses."""
        factors = (response, self.trials, self.event, *self.computed)
        return [name for factor in factors if factor for name in factor.columns]


def _response(text: str) -> Factor:
    inside = unbracketed(text)
    response = read_factor(f"I({inside})" if inside and len(split(inside, "|")) > 1 else text)
    if response.degree:
        raise ReadError("poly() belongs on the right side")
    return response


def _counts(inside: str) -> tuple[Factor, Factor]:
    """The successes and the trials."""
    usage = "cbind() takes the successes and the failures, as in cbind(k, n - k)"
    # R lets each have a name, as in cbind(dead = k, alive = n - k).
    parts = [part for _, part in keyworded(inside)]
    if len(parts) != 2 or not all(parts):
        raise ReadError(usage)
    successes, failures = map(read_arithmetic, parts)
    for one, other in ((successes, failures), (failures, successes)):
        match other.tree:
            case ("-", str() as total, rest) if rest == one.tree:
                return successes, Factor.column(total)
            case ("-", float() as count, rest) if rest == one.tree:
                return successes, Factor(f"{count:g} trials", count)
    both = ("+", successes.tree, failures.tree)
    return successes, Factor(f"{successes.name}+{failures.name}", both)


def _stored(factor: Factor) -> Factor:
    """As the column that holds its values."""
    return factor if factor.is_column else replace(factor, tree=factor.name)


def _computed(*factors: Factor) -> tuple[Factor, ...]:
    return tuple(factor for factor in factors if not factor.is_column)
