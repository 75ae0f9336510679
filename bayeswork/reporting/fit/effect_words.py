"""What a fit found, in the table's own words: which terms matter, which way and by how much."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, inf, isfinite, log, log10

from bayeswork.analyses.fit.effects.overview import CLEAR
from bayeswork.analyses.fit.records import (
    Contrast,
    Difference,
    EffectsRecord,
    FitRecord,
    MarginalMean,
    Slope,
    Stated,
    TermTest,
)
from bayeswork.reporting.fit.units import response_unit
from bayeswork.reporting.numbers import estimate, percent, spread
from bayeswork.wording import MISSING, listed, plain, rounded

_WEAK = 0.1  # Up to this p, a 90% interval excludes zero.
_MOST_FINDINGS = 8
_MOST_LISTED = 6
_FEW_TERMS = 3  # With no more, even an effect that is not clear has its size stated.


def findings(record: FitRecord, effects: EffectsRecord) -> list[str]:
    """A sentence or two for each set of terms on the same columns, interactions first."""
    by_columns = dict[frozenset[str], list[TermTest]]()
    for test in effects.terms:
        by_columns.setdefault(frozenset(test.columns), []).append(test)
    words, topics = Words(record, effects), sorted(by_columns.values(), key=_least_p)
    notable = [own for own in topics if _least_p(own) < _WEAK]
    told, untold = notable[:_MOST_FINDINGS], notable[_MOST_FINDINGS:]
    unclear = [own for own in by_columns.values() if own not in notable]
    sized = [own for own in unclear if len(topics) <= _FEW_TERMS and words.has_one_size(own)]
    told.sort(key=lambda own: not (own[0].is_interaction and _least_p(own) < CLEAR))
    found = [words.finding(own) for own in (*told, *sized)]
    if untold:
        found.append(f"There are also signs of an effect of {listed(words.names(untold))}.")
    if rest := [own for own in unclear if own not in sized]:
        found.append(f"The data show no clear effect of {listed(words.names(rest), word='or')}.")
    return [*found, *words.caveats()]


def p_value(p: float) -> str:
    return (
        MISSING if not isfinite(p) else "< 0.001" if p < 0.001 else f"{p:.{3 if p < _WEAK else 2}f}"
    )


def ratio_parts(ratio: Stated) -> list[str]:
    """Its median and ends, by significant digits, since an end may be far below the median."""
    width = log(ratio.high / ratio.low) if 0 < ratio.low < ratio.high < inf else 1
    digits = min(max(3, 2 - floor(log10(width))), 10) if width > 0 else 3
    return [
        f"{value:#.{digits - (width > 0.01 and value < 1)}g}".rstrip(".")
        if value < 100
        else plain(value)
        for value in (ratio.median, ratio.low, ratio.high)
    ]


def column_label(record: FitRecord, column: str) -> str:
    """A line calls its predictor x."""
    return record.input.roles.get("x", column) if record.curve.kind != "formula" else column


def over(record: FitRecord, slope: Slope) -> str:
    """Such as `for each doubling of dose`."""
    name, units = column_label(record, slope.column), record.input.units
    unit = units.get(f"x:{slope.column}", units.get(slope.column))
    unit = "day" if unit == "d" and slope.step == 1 else unit
    if slope.over == "stretch":
        start, end = (f"{place:.10g}" for place in slope.span)
        return f"as {name} goes from {start} to {end}{f' {unit}' if unit else ''}"
    if slope.over == "condition":
        return f"where {name}"
    if slope.over == "doubling":
        return f"for each doubling of {name}"
    amount = f"{slope.step:g} {unit or 'units'}" if slope.step != 1 else unit or "unit"
    return f"for each {amount} of {name}"


def outcome(record: FitRecord, effects: EffectsRecord) -> str:
    """What the effects are on. A ratio is one of y itself, where the left side is its log."""
    curve, columns = record.curve, record.input.roles
    own = columns.get("y", columns.get("group:", "y"))
    name = own if effects.typical == "geometric mean" else curve.response or own
    return f"{name} = {curve.success}" if curve.success else name


@dataclass(frozen=True)
class Words:
    record: FitRecord
    effects: EffectsRecord

    def names(self, topics: Sequence[Sequence[TermTest]]) -> list[str]:
        return [f"{self._name(test)} ({_stated_p(test.p)})" for own in topics for test in own]

    def has_one_size(self, tests: Sequence[TermTest]) -> bool:
        return len(tests) == 1 and tests[0].df == 1 and not tests[0].is_interaction

    def finding(self, tests: Sequence[TermTest]) -> str:
        p, first = _least_p(tests), tests[0]
        verb = "depends" if p < CLEAR else "may depend" if p < _WEAK else "does not clearly depend"
        evidence = _stated_p(p)
        if len(tests) > 1:
            evidence = listed([f"{_stated_p(test.p)} for {self._name(test)}" for test in tests])
        if first.is_interaction and len(first.columns) > 1:
            given = self._within(first.columns)
            column = given[0].column if given else first.columns[0]
            others = listed([name for name in first.columns if name != column])
            if not any(test.columns == [column] for test in self.effects.terms):
                opening = f"{self._subject} {verb} on {listed(first.columns)} together"
            else:
                opening = f"The effect of {column} {verb} on {others}"
            return " ".join([f"{opening} ({evidence}).", *self._by_level(first, given)])
        is_whole = any(own.column == first.name for own in self.effects.slopes)
        column = first.columns[0] if len(first.columns) == 1 and not is_whole else first.name
        opening = f"{self._subject} {verb} on {column_label(self.record, column)} ({evidence})."
        size = self._of_category(column) or self._of_number(column)
        return f"{opening} {self._averaged(column)} {size}." if size else opening

    def caveats(self) -> list[str]:
        names = self.record.headline.parameters
        if any(name.startswith("zeros~") for name in names):
            return [
                "These effects and means leave out the extra zeros, which have their own formula."
            ]
        if self.record.is_truncated:
            return [
                "These effects and means are those of the counts before the zeros were cut off."
            ]
        if self.effects.typical == "time scale" and self.effects.means:
            return ["The time scale is the time by which 63% have had the event."]
        tested = {name for test in self.effects.terms for name in test.columns}
        offsets = [f"{n} = {at:.4g}" for n, at in self.effects.held.items() if n not in tested]
        if offsets and any(own.p < _WEAK for own in self.effects.terms) and self.effects.means:
            return [f"The means are for the average row, with {listed(offsets)}."]
        return []

    @property
    def _subject(self) -> str:
        name = outcome(self.record, self.effects)
        return f"The chance of {name}" if self.effects.typical == "chance" else name

    @property
    def _unit(self) -> str:
        is_logged = self.effects.typical == "geometric mean"
        unit = self.record.input.units.get("y") if is_logged else response_unit(self.record)
        return f" {unit}" if unit else ""

    def _name(self, test: TermTest) -> str:
        name = column_label(self.record, test.name)
        is_product = test.is_interaction and ":" in name
        return f"the interaction {name}" if is_product else name

    def _averaged(self, column: str) -> str:
        """The start of a sentence on an effect, which an interaction makes only an average."""
        tests = [t for t in self.effects.terms if t.is_interaction and t.p < CLEAR]
        others = {name for t in tests if column in t.columns for name in t.columns} - {column}
        held = sorted(others & self.effects.held.keys())
        averaged = sorted(others.difference(held))
        parts = [f"on average over {listed(averaged)}"] if averaged else []
        opening = listed([*parts, f"at the mean of {listed(held)}"] if held else parts)
        return f"{opening[0].upper()}{opening[1:]}, it" if opening else "It"

    def _of_category(self, column: str) -> str:
        means = [own for own in self.effects.means if own.column == column and not own.within]
        pairs = [own for own in self.effects.contrasts if own.column == column and not own.within]
        if not means:
            return ""
        typical, unit = self.effects.typical, self._unit
        if len(means) == 2:
            values = f"{_value(means[1])} against {_value(means[0])}{unit}"
            return f"is {self._compared(pairs[0])}: the {typical} is {values}"
        verb = "is" if typical == "chance" else f"has {_a(typical)} of"
        low, *_, high = sorted(means, key=lambda own: own.mean.median)
        if len(means) > _MOST_LISTED:
            ends = (
                f"{_value(low)}{unit} for {_level(low)} and {_value(high)}{unit} for {_level(high)}"
            )
            return f"{verb} between {ends}, among {len(means):,} levels"
        each = listed([f"{_value(own)}{unit} for {_level(own)}" for own in means])
        widest = next(own for own in pairs if {own.first, own.second} == {low.level, high.level})
        return f"{verb} {each}. At the extremes, it is {self._compared(widest)}"

    def _of_number(self, column: str) -> str:
        slopes = [own for own in self.effects.slopes if own.column == column and not own.within]
        return ", and ".join(map(self._moved, slopes))

    def _within(self, columns: Sequence[str]) -> list[Contrast | Slope]:
        changes: list[Contrast | Slope] = [*self.effects.contrasts, *self.effects.slopes]
        return [own for own in changes if own.within and {own.column, *own.within} == set(columns)]

    def _by_level(self, test: TermTest, changes: Sequence[Contrast | Slope]) -> list[str]:
        cells = [next(iter(own.within.items())) for own in changes]
        if (
            not changes
            or len(changes) > _MOST_LISTED
            or (isinstance(changes[0], Contrast) and len(set(cells)) < len(cells))
        ):
            coefficient = self.record.headline.parameters.get(test.name)
            if coefficient and not changes:
                return [f"The coefficient of {test.name} is {estimate(coefficient)}."]
            return ["The tables give it at each level."] if changes else []
        subject = self._subject.replace("The chance", "the chance", 1)
        return [
            f"With {by} = {level}, {'it' if index else subject} "
            f"{self._moved(own) if isinstance(own, Slope) else f'is {self._compared(own)}'}."
            for index, ((by, level), own) in enumerate(zip(cells, changes, strict=True))
        ]

    def _compared(self, pair: Contrast) -> str:
        less, more = (
            ("shorter", "longer") if self.effects.ratio == "time ratio" else ("lower", "higher")
        )
        direction = more if pair.difference.median > 0 else less
        first, second = (_spelled(pair.column, str(level)) for level in (pair.first, pair.second))
        levels = f"{direction} for {second} than for {first}"
        return (
            f"{levels}, with {self._ratios(pair)}" if pair.ratio else f"{self._size(pair)} {levels}"
        )

    def _moved(self, slope: Slope) -> str:
        direction, place = (
            "rises" if slope.difference.median > 0 else "falls",
            over(self.record, slope),
        )
        if slope.ratio:
            return f"{direction}, with {self._ratios(slope)} {place}"
        return f"{direction} by {self._size(slope)} {place}"

    def _size(self, change: Difference) -> str:
        own = change.difference
        if own.median < 0:
            own = replace(
                own, median=-own.median, low=-own.high, high=-own.low, q05=-own.q95, q95=-own.q05
            )
        return estimate(own) + self._unit

    def _ratios(self, change: Difference) -> str:
        found = []
        for name, own in (
            (self.effects.ratio, change.ratio),
            ("hazard ratio", change.hazard_ratio),
        ):
            if name and own:
                middle, low, high = ratio_parts(own)
                found.append(f"{_a(name)} of {middle} ({percent(own.level)}: {low} to {high})")
        return listed(found)


def _least_p(tests: Sequence[TermTest]) -> float:
    return min((test.p for test in tests if isfinite(test.p)), default=1.0)


def _stated_p(p: float) -> str:
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def _value(mean: MarginalMean) -> str:
    return rounded(mean.response.median, spread(mean.response))


def _level(mean: MarginalMean) -> str:
    return _spelled(mean.column, mean.level)


def _spelled(column: str, level: str) -> str:
    """A bare number or a yes says nothing without its column."""
    is_bare = not any(map(str.isalpha, level)) or level.lower() in ("yes", "no", "true", "false")
    return f"{column} = {level}" if is_bare else level


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
