"""What the user asked of a fit beyond its parameters: predictions, inversions, derived values."""

from math import isfinite

from bayeswork.analyses.fit.after.inversion import MOST_SOLUTIONS
from bayeswork.analyses.fit.records import FitRecord, Inversion, ParameterSummary, Stated
from bayeswork.formulas.derived import Derived
from bayeswork.reporting.numbers import estimate, percent
from bayeswork.reporting.page import Block, Grid
from bayeswork.wording import listed, plain, rounded

_SURE = 0.001  # The draws cannot measure a smaller chance.


def sentences(record: FitRecord) -> list[str]:
    derived = [_derived(record, name) for name in record.derived]
    predictions = [
        f"At x = {x} the curve is {estimate(at.curve)}, and a new point {estimate(at.new_point)}."
        for x, at in zip(typed_places(record), record.predictions, strict=True)
    ]
    return [*derived, *(_inverted(record, each) for each in record.inversions), *predictions]


def blocks(record: FitRecord) -> list[Block]:
    rows = [
        [
            x + (" (beyond the data)" if at.extrapolated else ""),
            *map(estimate, (at.curve, at.new_point)),
        ]
        for x, at in zip(typed_places(record), record.predictions, strict=True)
    ]
    caption = "A new point is a good one, with the table's median error bar and any fitted scatter."
    found: list[Block] = [Grid(["At", "The curve", "A new point"], rows, caption)] if rows else []
    if any(each.is_chance for each in record.inversions):
        found.append("The x that gives a chance allows for the uncertainty of the curve alone.")
    if not all(each.is_chance for each in record.inversions):
        found.append(
            "An inverted value's interval holds each x at which the measurement lies within the "
            f"{percent(record.level)} interval of a new good point. So it allows for the noise of "
            "that one measurement, and for the uncertainty of the curve."
        )
    return found


def typed_places(record: FitRecord) -> list[str]:
    places = record.options["predict"]
    return places if isinstance(places, list) else []


def _derived(record: FitRecord, name: str) -> str:
    text = record.derived[name]
    subject = name if name == text else f"{name} = {text.replace('`', '')}"
    if (own := record.headline.parameters.get(name)) is None:
        return f"{subject} uses a parameter that the {record.best} model does not have."
    if own.undefined == 1:
        return f"{subject} is undefined in the whole posterior."
    derived = Derived.parse(f"x={text}")
    positive = [n for n, other in record.headline.parameters.items() if other.p_positive == 1]
    sign = f", and above zero with probability {_chance(own)}"
    value = f"is {estimate(own)}{'' if derived.is_positive(positive) else sign}."
    if loose := [n for n in derived.uses if n in record.limits]:
        value += f" But it depends on the prior, since the data do not fix {listed(loose)}."
    if own.undefined:
        share = plain(100 * own.undefined, 2)
        return f"{subject} is undefined in {share}% of the posterior. In the rest it {value}"
    return f"{subject} {value}"


def _chance(own: ParameterSummary) -> str:
    if not _SURE <= own.p_positive <= 1 - _SURE:
        return f"> {1 - _SURE}" if own.p_positive > 0.5 else f"< {_SURE}"
    return f"{own.p_positive:.{2 if 0.05 < own.p_positive < 0.95 else 3}f}"


def _inverted(record: FitRecord, found: Inversion) -> str:
    labels = record.input.labels
    x = labels.get(f"x:{found.predictor}", labels.get(found.predictor, found.predictor))
    case = listed([f"{name} = {value}" for name, value in found.at.items()])
    subject = "a chance of" if found.is_chance else f"{labels.get('y', record.curve.response)} ="
    measured = f"{subject} {found.y:.15g}" + (f" with {case}" if case else "")
    opening = measured[0].upper() + measured[1:] if found.is_chance else measured
    if any(not isfinite(each.low) and not isfinite(each.high) for each in found.solutions):
        return f"{opening} does not fix {x}: the curve changes too little beside the noise."
    values = [_solution(each) for each in found.solutions]
    if not values:
        return f"No {x} gives {measured}: the curve does not reach it."
    count = f"There are {len(values)} solutions: " if len(values) > 1 else ""
    if len(values) > MOST_SOLUTIONS:
        count = f"There are many solutions, and these are the first {len(values)}: "
    verb = "is reached at" if found.is_chance else "gives"
    sentence = f"{count}{measured if count else opening} {verb} {x} {', or '.join(values)}."
    if not all(isfinite(each.high - each.low) for each in found.solutions):
        sentence += " The curve flattens or turns there, so the other end is open."
    return sentence + (" That is beyond the data." if found.extrapolated else "")


def _solution(found: Stated) -> str:
    """An end that is open leaves a one-sided bound."""
    if isfinite(found.high - found.low):
        return f"= {estimate(found)}"
    known = [v for v in (found.low, found.q25, found.median, found.q75, found.high) if isfinite(v)]
    step = (max(known) - min(known)) / 2 or abs(known[0]) / 20
    middle, sure = rounded(found.median, step), percent((1 + found.level) / 2)
    side, end = ("above", found.low) if isfinite(found.low) else ("below", found.high)
    bound = f"{side} {rounded(end, step)} with {sure} confidence"
    return f"= {middle} ({bound})" if isfinite(found.median) else bound
