"""The parts of a report that corner and ArviZ make."""

import base64
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.contour import ContourSet

from bayeswork.draws import labelled
from bayeswork.inference.diagnostics import summarise
from bayeswork.reporting.posterior.convergence import arviz_diagnostics
from bayeswork.reporting.posterior.corner import corner_plot
from bayeswork.reporting.render import _image

NOISE = np.random.default_rng(0).normal(size=(2, 4, 2000))
SLOW = NOISE[0].repeat(5, axis=1)[:, :2000]
AWKWARD = {
    r"$\frac{": NOISE[1],
    "tiny": 1e-17 * SLOW,
    "epoch": 2459000.5 + 1e-4 * SLOW + 1e-4 * NOISE[1],
    "fixed": np.ones_like(SLOW),
}


def test_a_corner_plot_takes_awkward_names_and_values():
    plot = corner_plot("c", labelled({"posterior": AWKWARD, "emcee": AWKWARD}, {}), list(AWKWARD))
    svg = base64.b64decode(_image(plot).uri.partition(",")[2]).decode()
    assert r"$\frac{" in svg and "in 1e-17" in svg and "− 2459000.5" in svg
    assert "fixed" not in svg


def test_the_contours_hold_half_and_nine_tenths_of_each_samplers_draws():
    main, second = ({"a": scale * NOISE[0], "b": scale * NOISE[1]} for scale in (1, 1.2))
    groups = labelled({"posterior": main, "emcee": second}, {})
    panel = corner_plot("c", groups, ["a", "b"]).figure().axes[1]
    for contours, draws in zip(panel.findobj(ContourSet), (main, second), strict=True):
        points = np.column_stack([values.ravel() for values in draws.values()])
        shares = [path.contains_points(points).mean() for path in contours.get_paths()]
        assert shares == pytest.approx([0.9, 0.5], abs=0.04)


def test_arviz_diagnoses_awkward_values_as_the_record_does():
    (grid,) = arviz_diagnostics(labelled({"posterior": AWKWARD}, {}), list(AWKWARD))
    assert [row[0] for row in grid.rows] == list(AWKWARD)[:3]
    for name, *cells in grid.rows:
        own = summarise(AWKWARD[name])
        sizes = f"{own.ess:,.0f}", f"{own.ess_tail:,.0f}"
        assert cells == [f"{own.r_hat:.3f}", *sizes, f"{own.mcse / own.sd:.1%}"]


def test_only_a_report_loads_arviz_and_corner_and_it_changes_no_number(tmp_path):
    def run(folder, *options):
        command = [sys.executable, "-v", "-m", "bayeswork", "fit", "example:hogg", "--json"]
        command += ["--model", "blind,global", "--out", tmp_path / folder, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "Warning:" not in done.stderr
        return done.stdout, [f"import '{name}'" in done.stderr for name in ("arviz", "corner")]

    record, loaded = run("with")
    assert loaded == [True, True]
    assert run("without", "--no-report") == (record, [False, False])
