"""A `Page` as one HTML file that needs no network."""

import base64
import io
from typing import Any

import jinja2
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayeswork.parallel import run_tasks
from bayeswork.reporting.page import Page, Plot
from bayeswork.reporting.style import house_style

MOST_VECTOR_MARKS = 400

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bayeswork.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__


def render(page: Page) -> str:
    plots = page.plots
    images = run_tasks(lambda index: image_uri(plots[index]), range(len(plots)), label="Drawing")
    by_name = {plot.name: image for plot, image in zip(plots, images, strict=True)}
    return fill("report.html", page=page, images=by_name)


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def image_uri(plot: Plot) -> str:
    figure, svg = plot.figure(), io.BytesIO()
    _rasterise_crowds(figure)
    with house_style():
        figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _rasterise_crowds(figure: Figure) -> None:
    """Many marks become pixels, so that the page does not grow with the table."""
    for axes in figure.axes:
        for artist in axes.get_children():
            marks = 0
            if isinstance(artist, Collection):
                marks = max(len(artist.get_paths()), len(artist.get_offsets()))  # type: ignore[arg-type]
            elif isinstance(artist, Line2D) and artist.get_marker() != "None":
                marks = len(artist.get_xydata())  # type: ignore[arg-type]
            if marks > MOST_VECTOR_MARKS:
                artist.set_rasterized(True)
