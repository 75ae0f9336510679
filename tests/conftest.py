import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# The tests already run side by side on every core. Those about threads and workers ask for more.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")


def pytest_collection_finish():
    from bayeswork import parallel

    parallel._usable_cores = lambda: 1
    gc.freeze()  # The collector would walk all that PyMC imported, again and again.
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def reference():
    """The folder, with `data/` and `reference/` in it, of what may not be copied here."""
    folder = os.environ.get("BAYESWORK_REFERENCE")
    if not folder or not Path(folder, "reference").is_dir():
        pytest.skip("BAYESWORK_REFERENCE does not name a folder of reference values")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run the command in a process of its own, in `tmp_path`."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "bayeswork", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture(scope="session")
def check_page():
    """Open a page in Chromium, require that it is whole and offline, and return its text."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on the PATH")

    def check(path, *, figures):
        requests, errors = [], []
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport={"width": 390, "height": 800})
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.goto(path.as_uri())
            widths = page.evaluate("Array.from(document.images, image => image.naturalWidth)")
            overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
            text = page.inner_text("body")
            browser.close()
        assert len(widths) >= figures and all(widths)
        assert not errors
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert overflow <= 0, "the page is wider than a phone"
        return text

    return check
