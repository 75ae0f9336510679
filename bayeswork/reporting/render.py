"""A `Page` as one HTML file that needs no network."""

import base64
import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import jinja2
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayeswork.parallel import run_tasks
from bayeswork.reporting.page import Page, Plot
from bayeswork.reporting.style import TIPS, house_style

MOST_VECTOR_MARKS = 400
_MOST_PRINTED_MARKS = 5000
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bayeswork.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__


class Image(NamedTuple):
    """A spot shows its text when pointed at. Its left and top are in percent of the image."""

    uri: str
    spots: list[tuple[float, float, str]]


def render(page: Page) -> str:
    plots = page.plots
    images = run_tasks(lambda index: _image(plots[index]), range(len(plots)), label="Drawing")
    by_name = {plot.name: image for plot, image in zip(plots, images, strict=True)}
    return fill("report.html", page=page, images=by_name)


def figure_files(plots: Mapping[str, Plot]) -> dict[str, bytes]:
    """Each in the format that its file's name ends with, and fit for print."""
    names = list(plots)

    def content(index: int) -> bytes:
        kind = names[index].rpartition(".")[2]
        return _saved(plots[names[index]].figure(), kind, 300, _MOST_PRINTED_MARKS)

    return dict(zip(names, run_tasks(content, range(len(names)), label="Drawing"), strict=True))


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def _image(plot: Plot) -> Image:
    svg = _saved(figure := plot.figure(), "svg", 150, MOST_VECTOR_MARKS)
    spots = []
    for axes in figure.axes:
        to_figure = axes.transData + figure.transFigure.inverted()
        for x, y, text in TIPS.get(axes, ()):
            left, bottom = 100 * to_figure.transform((x, y))
            spots.append((round(left, 2), round(100 - bottom, 2), text))
    return Image("data:image/svg+xml;base64," + base64.b64encode(svg).decode(), spots)


def _saved(figure: Figure, kind: str, dpi: int, most_marks: int) -> bytes:
    _rasterise_crowds(figure, most_marks)
    with house_style():
        if layout := figure.get_layout_engine():  # Left to `savefig`, it costs a second drawing.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(content := io.BytesIO(), format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return content.getvalue()


def _rasterise_crowds(figure: Figure, most_marks: int) -> None:
    """Many marks become pixels, so that the page does not grow with the table."""
    for axes in figure.axes:
        for artist in axes.get_children():
            marks = 0
            if isinstance(artist, Collection):
                marks = max(len(artist.get_paths()), len(artist.get_offsets()))  # type: ignore[arg-type]
            elif isinstance(artist, Line2D) and artist.get_marker() != "None":
                marks = len(artist.get_xydata())  # type: ignore[arg-type]
            if marks > most_marks:
                artist.set_rasterized(True)
