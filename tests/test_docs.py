"""The examples in the README and the docs, the scripts in models/, and an installed wheel."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = [path for path in sorted(ROOT.glob("models/*.py")) if not path.name.startswith("own_")]


def succeed(command, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_and_examples_work(page, tmp_path):
    text = page.read_text()
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    shutil.copytree(ROOT / "models", tmp_path / "models")
    # One script, so that the Python blocks share their names and both kinds keep their order.
    steps = [
        code
        if kind == "python"
        else f"__import__('subprocess').run(['sh', '-ec', {code!r}], check=True)"
        for kind, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    ]
    succeed([sys.executable, "-c", "\n".join(steps)], tmp_path)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_runs_and_writes_its_report(script, tmp_path):
    assert succeed([sys.executable, script], tmp_path)
    assert list(tmp_path.glob("reports/*/report.html"))


def test_the_wheel_holds_the_data_and_templates(tmp_path):
    succeed([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = (
        "import bayeswork as b; print(b.__file__, b.fit('example:hogg', model='blind').save('run'))"
    )
    printed = succeed([sys.executable, "-c", script], tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert str(tmp_path / "site") in printed and (tmp_path / "run/report.html").exists()
