"""The tables of terms, means, contrasts and slopes, for the terminal and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from bayeswork.analyses.fit.records import (
    Contrast,
    Difference,
    EffectsRecord,
    FitRecord,
    MarginalMean,
    Stated,
)
from bayeswork.reporting.fit.effect_words import Words, outcome, over, p_value, ratio_parts
from bayeswork.reporting.numbers import percent, spread, stated_interval
from bayeswork.reporting.page import Block, Grid
from bayeswork.wording import listed, printable, rounded

_MOST_PRINTED = 20
_MOST_ON_PAGE = 120


def blocks(record: FitRecord) -> list[Block]:
    if not (effects := record.effects):
        return []
    grids = [_terms(record, effects), *_slopes(record, effects), *_categories(record, effects)]
    return [grid.shortened(_MOST_ON_PAGE) for grid in grids]


def brief(record: FitRecord) -> list[Grid]:
    """For the terminal: the tests, and the effects within levels that are too many for words."""
    if not (effects := record.effects) or record.curve.kind != "formula":
        return []
    cells = [own for own in effects.means if own.within]
    slopes = [own for own in effects.slopes if own.within]
    grids = [_means(record, effects, own) for own in _by_subject(cells)]
    grids += _slopes(record, replace(effects, slopes=slopes)) if len(slopes) > 6 else []
    caption = ""
    if effects.means:
        caption = "The report has all means and contrasts, and `bayeswork effects` prints them."
    if any(len(own) > 1 for own in _by_subject(effects.contrasts)):
        caption += " Pairwise intervals are not corrected for their number."
    terms = [replace(_terms(record, effects), caption=caption)]
    return [grid.shortened(_MOST_PRINTED) for grid in (*terms, *grids)]


def printed(record: FitRecord, effects: EffectsRecord) -> str:
    """The output of `bayeswork effects`."""
    lines = [line for grid in _categories(record, effects) for line in grid.spaced()][1:]
    lines += Words(record, effects).caveats()
    if not record.trusted:
        lines += ["", f"The fit is not trusted: {'; '.join(record.doubts) or 'see its report'}"]
    return "\n".join(map(printable, lines))


def _terms(record: FitRecord, effects: EffectsRecord) -> Grid:
    rows = [[test.name, str(test.df), p_value(test.p)] for test in effects.terms]
    caption = (
        "Each term is tested beside the others, but without the interactions that contain it "
        "(type II). p is the share of the posterior that lies further from its centre than no "
        "effect does."
    )
    return Grid(["term", "df", "p"], rows, caption)


def _categories(record: FitRecord, effects: EffectsRecord) -> list[Grid]:
    pairs = zip(_by_subject(effects.means), _by_subject(effects.contrasts), strict=True)
    return [
        grid
        for means, contrasts in pairs
        for grid in (_means(record, effects, means), _contrasts(effects, contrasts))
    ]


def _means(record: FitRecord, effects: EffectsRecord, means: Sequence[MarginalMean]) -> Grid:
    first = means[0]
    rows = [[*own.within.values(), own.level, _bracketed(own.response)] for own in means]
    name = f"{effects.typical} of {outcome(record, effects)}"
    caption = f"The {name} at each level of {first.column}."
    if not effects.terms or len({own.column for own in effects.means}) > 1 + len(first.within):
        caption += " The levels of any other category have equal weights."
    if effects.held:
        held = [f"{name} = {value:.4g}" for name, value in effects.held.items()]
        caption += f" Numbers are held at their means: {listed(held)}."
    if record.groupings:
        caption += " It is for a typical group."
    header = [*first.within, first.column, _heading(effects.typical, first.response)]
    return Grid(header, rows, caption)


def _contrasts(effects: EffectsRecord, contrasts: Sequence[Contrast]) -> Grid:
    first = contrasts[0]
    rows = [
        [
            *own.within.values(),
            own.second,
            "the mean" if own.first is None else own.first,
            *_sizes(effects, own).values(),
        ]
        for own in contrasts
    ]
    caption = ""
    if first.first is None:
        caption = (
            "With so many levels, each is set against the mean of all. For every pair, give "
            "--pairs to `bayeswork effects`. "
        )
    if len(rows) > 1:
        caption += (
            f"These {len(rows):,} intervals are not corrected for their number, so some may "
            f"exclude {'1' if first.ratio else 'zero'} by chance."
        )
    return Grid([*first.within, first.column, "against", *_sizes(effects, first)], rows, caption)


def _slopes(record: FitRecord, effects: EffectsRecord) -> list[Grid]:
    rows = [
        [over(record, own) + _where(own.within), *_sizes(effects, own).values()]
        for own in effects.slopes
    ]
    if not rows:
        return []
    header = [f"change in {outcome(record, effects)}", *_sizes(effects, effects.slopes[0])]
    caption = (
        "Any other numbers are held at their means, and the levels of a category are averaged."
    )
    return [Grid(header, rows, caption if len(effects.terms) > 1 else "")]


def _sizes(effects: EffectsRecord, change: Difference) -> dict[str, str]:
    """A change's cells, by their headings."""
    if not effects.ratio:
        return {_heading("difference", change.difference): _bracketed(change.difference)}
    ratios = {effects.ratio: change.ratio, "hazard ratio": change.hazard_ratio}
    return {
        _heading(name, own): "{} ({} to {})".format(*ratio_parts(own))
        for name, own in ratios.items()
        if own
    }


def _by_subject[T: MarginalMean | Contrast](items: Sequence[T]) -> list[list[T]]:
    return [list(own) for _, own in groupby(items, lambda item: (item.column, *item.within))]


def _where(within: Mapping[str, str]) -> str:
    return "".join(f", with {name} = {level}" for name, level in within.items())


def _heading(name: str, summary: Stated) -> str:
    return f"{name} ({percent(summary.level)} interval)"


def _bracketed(summary: Stated) -> str:
    return f"{rounded(summary.median, spread(summary))} ({stated_interval(summary)})"
