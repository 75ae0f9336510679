"""From a table with error bars and bad points to a checked Bayesian fit and a report."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayeswork.errors import InputError
from bayeswork.global_state import keeping_warning_filters

if TYPE_CHECKING:
    from bayeswork.analyses.cluster import cluster
    from bayeswork.analyses.compare import compare
    from bayeswork.analyses.demo import demo
    from bayeswork.analyses.fit import fit
    from bayeswork.analyses.mean import mean
    from bayeswork.analyses.predict import predict
    from bayeswork.analyses.sample import sample
    from bayeswork.analyses.saved import load, report
    from bayeswork.analyses.smooth import smooth
    from bayeswork.analyses.study import study
    from bayeswork.analyses.track import Tracker, track
    from bayeswork.studies import Study
    from bayeswork.tables import example, read_table

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Study",
    "Tracker",
    "cluster",
    "compare",
    "demo",
    "example",
    "fit",
    "load",
    "mean",
    "predict",
    "read_table",
    "report",
    "sample",
    "smooth",
    "study",
    "track",
]

# Names load on first use, so that each command pays only for its own imports.
_HOMES = {
    "Study": "studies",
    "Tracker": "analyses.track",
    "example": "tables",
    "load": "analyses.saved",
    "read_table": "tables",
    "report": "analyses.saved",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'bayeswork' has no attribute {name!r}")
    with keeping_warning_filters():
        found = getattr(import_module(f"bayeswork.{_HOMES.get(name, f'analyses.{name}')}"), name)
    return globals().setdefault(name, found if isinstance(found, type) else _public(found))


def _public(function: Callable[..., Any]) -> Callable[..., Any]:
    call = keeping_warning_filters()(function)
    call.__module__ = __name__  # So that pickle finds it.
    return call


def __dir__() -> list[str]:
    return __all__
