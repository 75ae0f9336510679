"""The summary and the report of one clustering."""

from dataclasses import replace

import numpy as np

from bayeswork.analyses.cluster.result import ClusterRecord, ClusterResult
from bayeswork.draws import groups_in
from bayeswork.reporting.cluster import figures, tables, text
from bayeswork.reporting.cluster.marks import DRAWN, ELLIPSE_SDS, Scene
from bayeswork.reporting.page import Block, Grid, Page, Plot, Section, plot, repeat_command
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.reporting.posterior.convergence import diagnostics
from bayeswork.reporting.posterior.corner import corner_plot
from bayeswork.wording import counted, listed, plain

MOST_IN_CORNER = 5
MOST_PARAMETERS = 60


def summary(result: ClusterResult) -> list[str]:
    record = result.record
    lines = [text.columns_used(record), *text.answer(record), posterior_text.verdict(record).text]
    return [
        *lines,
        "",
        *(line for table in text.main_tables(record) for line in [*table.lines(), ""]),
    ]


def page(result: ClusterResult) -> Page:
    record, scene = result.record, Scene.of(result)
    draws, readable = groups_in(result.draws, "mixture"), tables.readable_names(record)
    telling = _telling(record)
    corner = corner_plot("corner", draws, telling[:MOST_IN_CORNER], readable)
    caption = "In result.json, components and columns count from 0: component 1 is weight[0]."
    grid = replace(posterior_text.parameter_grid(record, readable), caption=caption)
    mixture: list[Block] = [_uncertainty(scene), grid.shortened(MOST_PARAMETERS), corner]
    sections = [
        Section("", _main(scene)),
        Section("How many components", _choice(record)),
        Section("The density and its peaks", _density(result, scene)),
        Section("The hard split", _split(scene)),
        Section("The Bayesian mixture", mixture),
        Section("The methods side by side", [tables.side_by_side(record)]),
        diagnostics({"mixture": record}, "mixture", draws, telling, readable),
        Section("Method", _method(record)),
    ]
    title, verdict = f"Clusters in {listed(text.names(record), 4)}", posterior_text.verdict(record)
    return Page(title, text.answer(record), verdict, record.warnings, sections)


def _main(scene: Scene) -> list[Block]:
    record, count = scene.record, len(text.names(scene.record))
    caption = "The posterior mean of each component, and below, each row's probability of each."
    if count > 1:
        caption = (
            "Each row has the marker of its most probable component, and the colour of its "
            "cluster, mixed by its probabilities. Ellipses are the components' posterior means, at "
            f"{ELLIPSE_SDS} standard deviations."
        )
    if count > figures.MOST_PAIRED:
        caption += f" These are the {figures.MOST_PAIRED} columns that best tell them apart."
    if len(scene.points) > scene.most_drawn:
        caption += f" A random {scene.most_drawn:,} of the {len(scene.points):,} rows are drawn."
    if record.view.beyond:
        caption += f" The pictures leave out {counted(record.view.beyond, 'wild row')}."
    draw = figures.membership if count > 1 else figures.membership_1d
    return [plot("clusters", caption, draw, scene), *text.main_tables(record)]


def _choice(record: ClusterRecord) -> list[Block]:
    if not (selection := record.selection):
        return []
    caption = (
        "The Bayesian information criterion (BIC) of each number of components. Lower is better, "
        "and a gap of 10 is strong evidence. Each value is averaged over the interval to which it "
        "was rounded, so that a component gains nothing by sitting on ties."
    )
    if any(candidate.shared for candidate in selection.candidates):
        caption += " A fit with one shared covariance competes if its components are separate."
    if selection.set_aside:
        caption += (
            f" The comparison leaves out {counted(selection.set_aside, 'row')} on heaped values "
            "or that repeat another row. The fits use every row."
        )
    return [plot("choice", caption, figures.choice, record), tables.candidates(record)]


def _density(result: ClusterResult, scene: Scene) -> list[Block]:
    record, count = scene.record, len(text.names(scene.record))
    blocks: list[Block] = []
    if count > 1:
        caption = "The kernel density estimate, with its peaks numbered from the highest."
        if count > 2:
            caption += " It is summed over the other columns; the peaks are those in all of them."
        blocks.append(plot("density", caption, figures.contours, scene, result.tables["contours"]))
    caption = "Each column on its own, over its histogram."
    if count == 1:
        caption = "The kernel density estimate over a histogram, with its peaks numbered."
    return [
        *blocks,
        plot(
            "columns" if blocks else "density",
            caption,
            figures.marginals,
            scene,
            result.tables["density"],
        ),
        *tables.peaks(record),
    ]


def _split(scene: Scene) -> list[Block]:
    if not (split := scene.record.split):
        return []
    caption = "The Gaussian of each side of the boundary, scaled by its share of the rows."
    if len(scene.pair) == 2:
        caption = "Each side's centre, and its covariance at 1 and 2 standard deviations."
    return [
        text.boundary(scene.record),
        plot("split", caption, figures.split, scene, split),
        "With each side's sample mean and covariance, the combined density is:",
        tables.combined_density(scene.record, split),
    ]


def _uncertainty(scene: Scene) -> Plot:
    shapes = (
        "curves" if len(scene.pair) == 1 else f"ellipses, at {ELLIPSE_SDS} standard deviations,"
    )
    caption = (
        f"The components' {shapes} in {DRAWN} posterior draws. Their spread is the uncertainty."
    )
    return plot("posterior", caption, figures.uncertainty, scene)


def _telling(record: ClusterRecord) -> list[str]:
    """The first weights, and the means and spreads in the most telling columns."""
    parts, columns = range(record.k), record.view.columns[:2]
    names = [f"weight[{part}]" for part in range(min(record.k - 1, 2))]
    return names + [f"{kind}[{p},{c}]" for kind in ("mean", "sd") for c in columns for p in parts]


def _method(record: ClusterRecord) -> list[Block]:
    priors, kde, size = record.priors, record.kde, len(text.names(record))
    rule = "as given" if record.options["bandwidth"] else "by Scott's rule"
    typical = np.sqrt(np.diag(priors.typical_covariance))
    rows = [
        ["Weights", f"Dirichlet({priors.concentration:g})"],
        [
            "Each mean",
            f"Gaussian, centred on the table and {plain(priors.breadth)} times as wide",
        ],
        [
            "Each covariance",
            f"Inverse Wishart with {size + 1 + priors.prior_rows:g} degrees of freedom. Its "
            "mean is the harmonic mean of a first fit's covariances, with standard deviations of "
            f"{listed([plain(sd) for sd in typical])}",
        ],
    ]
    return [
        f"{text.columns_used(record)} The density's Gaussian kernel has the table's covariance "
        f"times {plain(kde.factor)}², {rule}. The maximum-likelihood mixture is the best that "
        "expectation-maximisation reaches from many starts.",
        "Each component of the Bayesian mixture has a weight, a mean and a full covariance. A row "
        "counts against a component that is narrower than the row's own rounding, so that none can "
        "collapse onto tied values. Before anything is summarised, the components of each draw are "
        "matched to those of a first fit by place, shape and weight.",
        Grid(["Parameter", "Prior"], rows),
        "Two components belong to one cluster unless the fitted density has a valley between them "
        "that the rows show too.",
        *posterior_text.method_blocks({"mixture": record}),
        *repeat_command(record),
    ]
