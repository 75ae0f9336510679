"""A model of a run from before format 3, which saved a label and settings in its place."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayeswork.analyses.fit.after.levels import level_names
from bayeswork.analyses.fit.records import FitRecord
from bayeswork.arrays import Arrays
from bayeswork.models import axes
from bayeswork.models.families import FAMILIES
from bayeswork.models.model import Model
from bayeswork.models.noise.formula import Unequal
from bayeswork.models.specification import Change, Specification


def specification_of(record: FitRecord, label: str) -> Specification:
    model, curve = record.models[label], record.curve
    if model.specification:
        return model.specification
    options: Mapping[str, Any] = record.options
    roles = [role for role in record.input.columns if role.partition(":")[0] == "x"]
    numbers = [role[2:] or role for role in roles] or [axes.ROW]
    has_labels = any(role.startswith("group:") and role[6:] for role in record.input.columns)
    has_one_axis = len(numbers) == 1 and curve.kind != "curve" and (roles or not has_labels)
    asked = Specification(
        formulas=(str(curve.formula),) if curve.kind == "formula" else (),
        curve=options["curve"],
        degree=options["degree"],
        vary=options.get("vary") or {},
        pool=options.get("pool") or {},
        family=curve.family,
        priors=options["prior"],
        scatter=options["scatter"],
        spread=(numbers[0] if has_one_axis else axes.FIT) if options.get("spread") else None,
        correlated=numbers[0] if options.get("correlated") else None,
    )
    return with_label(asked, label, model.settings)


def with_label(
    asked: Specification, label: str, settings: Mapping[str, Mapping[str, Any]]
) -> Specification:
    outliers, *changes = label.split("+")
    if outliers in ("global", "cauchy", "background"):  # The share was a free variable itself.
        asked = replace(asked, priors={"inlier_fraction": "Uniform(0, 1)"} | asked.priors)
    known = tuple(settings.get("aside", {}).get("rows", ()))
    found = replace(asked, outliers=outliers, known_outliers=known)
    for name in changes:
        own = settings.get(name, {})
        value = next((own[key] for key in ("along", "column", "power") if key in own), True)
        found = found.with_change(
            Change("family", name) if name in FAMILIES else Change(name, value)
        )
    return found


def migrated_variables(model: Model, draws: Arrays) -> Arrays:
    """The ratios of `+unequal` were free variables themselves, and `--pool` had its own."""
    found: Arrays = {}
    for unequal in (own for own in model.noise_formulas if isinstance(own, Unequal)):
        found |= unequal.free_values(draws)
    for term, names in level_names(model).items():
        mean, sd = draws[term.parameter], draws[term.grouping.sd_name(0)]
        found[term.free[0]] = np.stack([(draws[name] - mean) / sd for name in names], axis=-1)
    return found
