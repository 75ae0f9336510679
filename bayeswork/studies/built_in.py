"""The built-in studies, each of which is one file in this package."""

from importlib import import_module

from bayeswork.studies.declaration import Study

BUILT_IN = (
    "heterogeneous-mean",
    "mmse",
    "kernel-knn",
    "bias-variance",
    "sequential",
    "drift",
    "outliers",
    "misfits",
)


def built_in(name: str) -> Study:
    """Loaded by name, so that a study pays only for the imports of its own estimators."""
    return import_module(f"{__package__}.{name.replace('-', '_')}").study
