"""Places in a figure that show a text when they are pointed at. The page needs no script for it."""

from collections.abc import Iterable
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure


class Spot(NamedTuple):
    """Its place is in percent of the figure."""

    left: float
    top: float
    text: str


class _Marked(Artist):
    """It draws nothing, and only keeps its places until the figure has its layout."""

    def __init__(self, places: list[tuple[float, float, str]]) -> None:
        super().__init__()
        self.places = places
        self.set_in_layout(False)


def mark(axes: Axes, x: Iterable[float], y: Iterable[float], texts: Iterable[object]) -> None:
    places = zip(x, y, texts, strict=True)
    axes.add_artist(_Marked([(a, b, text) for a, b, text in places if isinstance(text, str)]))


def spots_in(figure: Figure) -> list[Spot]:
    """Of a figure that has been drawn."""
    found = []
    for axes in figure.axes:
        to_figure = axes.transData + figure.transFigure.inverted()
        for marked in (artist for artist in axes.artists if isinstance(artist, _Marked)):
            for x, y, text in marked.places:
                left, bottom = 100 * to_figure.transform((x, y))
                found.append(Spot(round(left, 2), round(100 - bottom, 2), text))
    return found
