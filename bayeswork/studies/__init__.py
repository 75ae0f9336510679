"""Monte Carlo studies: how to declare one, the runner, and one file for each built-in study."""

from importlib import import_module

from bayeswork.studies.declaration import Interval, Study, Sweep

__all__ = ["BUILT_IN", "Interval", "Study", "Sweep", "built_in"]

BUILT_IN = (
    "heterogeneous-mean",
    "mmse",
    "kernel-knn",
    "bias-variance",
    "sequential",
    "drift",
    "outliers",
)


def built_in(name: str) -> Study:
    """Loaded by name, so that a study pays only for the imports of its own estimators."""
    return import_module(f"{__name__}.{name.replace('-', '_')}").study
