"""`sample --no-check --no-report` against `pm.sample` with nutpie, each as a whole process.

    python benchmarks/own_models.py [REPEATS] [MODEL...]

Ours goes on until it has 1,000 effective draws and diagnoses them; `pm.sample` does neither.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import ten_models
from measure import of_process, side_by_side


def main(repeats="3", *names):
    file = Path(ten_models.__file__)
    for name in names or [model.__name__ for model in ten_models.MODELS]:
        with tempfile.TemporaryDirectory() as folder:
            run = partial(of_process, env=os.environ | {"MODEL": name}, cwd=folder)
            command = [sys.executable, "-m", "bayeswork", "sample", file]
            ours, theirs = side_by_side(
                partial(run, [*command, "--no-check", "--no-report"], statuses=(0, 3)),
                partial(run, [sys.executable, file]),
                int(repeats),
            )
        ratio = ours.seconds / theirs.seconds
        print(f"{name:18} {ours.seconds:5.1f} s against {theirs.seconds:5.1f} s: {ratio:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
