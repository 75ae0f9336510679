"""Streams that are not UTF-8 get all of the output."""

import json
import os

import pytest
from places import CASES

from bayeswork.cli import main

NAME = "température 温度 🌡"


@pytest.fixture(params=["cp1252", "ascii"])
def narrow(request, cli):
    """Its output is decoded strictly, in the encoding of its streams."""
    variables = os.environ | {"PYTHONIOENCODING": request.param}
    return lambda *arguments: cli(*arguments, env=variables, encoding=request.param)


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "t.csv").write_text(f"{NAME}\n1\n3\n2\n5\n4\n", encoding="utf-8")
    return path


def test_a_summary_spells_out_its_signs(narrow):
    done = narrow("fit", CASES / "misfits/bars5x.csv", "--model=blind", "--no-check", "--no-report")
    assert done.returncode in (0, 3) and not done.stderr
    assert "Chi-squared is" in done.stdout
    assert " ± " in done.stdout or " +/- " in done.stdout


def test_a_name_is_escaped_in_a_summary_and_in_an_error(narrow, table):
    escaped = r"rature \u6e29\u5ea6 \U0001f321"
    assert escaped in narrow("track", table, "--no-report").stdout
    refused = narrow("track", table, "--columns", "absent")
    assert refused.returncode == 2 and escaped in refused.stderr


def test_json_loses_nothing(narrow, table, tmp_path):
    printed = narrow("track", table, "--no-report", "--json", "--out", "run").stdout
    saved = (tmp_path / "run/result.json").read_text(encoding="utf-8")
    assert NAME in saved and json.loads(printed) == json.loads(saved)


def test_help_is_ascii():
    for command in (main, *main.commands.values()):
        assert command.get_help(command.context_class(command)).isascii()
