"""Run a file of the user's own, and report its mistakes by file and line."""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayeswork.errors import InputError
from bayeswork.global_state import one_at_a_time

_SHIPPED = "<dynamic-code>"  # What cloudpickle calls the file of code that it sends to a worker.


def run_file(path: Path) -> dict[str, Any]:
    """The names that the file defines."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    folder = str(path.resolve().parent)
    if folder not in sys.path:  # As for a script, the file's neighbours can be imported.
        sys.path.append(folder)
    with blaming(path), one_at_a_time():  # runpy changes sys.argv and sys.modules for a while.
        return runpy.run_path(str(path))


@contextmanager
def blaming(path: Path, hint: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(described(error, path, hint)) from error


def described(error: Exception, path: Path, hint: str = "") -> str:
    """With the last line of this file that it passed through."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {own.lineno}" for own in frames if own.filename in (str(path), _SHIPPED)]
    where = f"{path}{lines[-1] if lines else ''}"
    return f"{where}: {type(error).__name__}: {str(error).rstrip('.')}.{hint}"
