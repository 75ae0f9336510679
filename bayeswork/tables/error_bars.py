"""Error bars in the units of their values, and for the limits that have none."""

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.tables.roles import role_kind
from bayeswork.tables.units import conversion, is_percent, possible_unit
from bayeswork.wording import quoted


def convert_errors(
    values: Arrays, units: dict[str, str], names: dict[str, str], fractions: frozenset[str]
) -> list[str]:
    """Changes `values` and `units`, and returns the notes that say so.

    The columns in `fractions` hold 0.05 where their sheet shows 5%.
    """
    notes = []
    for role in [role for role in names if role_kind(role) in ("xerr", "yerr")]:
        owner = "y" if role_kind(role) == "yerr" else role.replace("xerr", "x", 1)
        if owner not in values:
            continue
        if names[role] in fractions and names[owner] not in fractions:
            values[role], units[role] = values[role] * 100, "%"
        elif names[owner] in fractions and is_percent(units.get(role, "")):
            values[role] = values[role] / 100
            del units[role]
            notes.append(f"Converted the errors in {quoted(names[role])} from % to fractions.")
            continue
        old, new = (units.get(part) or possible_unit(names[part]) for part in (role, owner))
        errors, measured = quoted(names[role]), quoted(names[owner])
        stated = {role, owner} <= units.keys()
        # One letter is too weak a hint: `err_m` is often the minus side.
        known = new and (role in units or len(old) > 1)
        factor = conversion(old, new) if known else None
        if not (factor or stated):
            if is_percent(old):
                raise InputError(
                    f"{errors} is in %, and {measured} states no unit, so the errors can be read "
                    f"two ways. Add its unit to the name of {measured}: [%] if it is a percentage "
                    "too, or any other if the errors are a percentage of each value."
                )
            continue
        if factor:
            if factor != 1:
                values[role] = values[role] * factor
                notes.append(f"Converted the errors in {errors} from {old} to {new}.")
        elif is_percent(old):
            values[role] = values[role] * np.abs(values[owner]) / 100
            notes.append(f"Took the errors in {errors} as percentages of {measured}.")
        else:
            raise InputError(
                f"The errors in {errors} are in {quoted(old)}, but {measured} is in {quoted(new)}. "
                "Give both in the same unit, written in the same way."
            )
        if role in units:
            units[role] = new
    return list(dict.fromkeys(notes))


def limits_without_errors(values: Arrays) -> Array:
    """The indices of limits that came with no error bar, since to drop them would bias a fit.

    Their errors in y become NaN, for the fit to fill in on its own scale, and those in x zero.
    """
    flags = [values[role] for role in ("upper_limit", "lower_limit") if role in values]
    if not flags:
        return np.empty(0, int)
    measured = sum(column for role, column in values.items() if role_kind(role) in ("x", "y"))
    limits = np.any(flags, axis=0) & ~np.isnan(measured)
    bare = np.zeros(len(limits), bool)
    for role in [role for role in values if role_kind(role) == "yerr"]:
        errors = values[role]
        lacking = limits & (np.isnan(errors) | (errors == 0)) & np.any(errors > 0)
        values[role], bare = np.where(lacking, np.nan, errors), bare | lacking
    for role in [role for role in values if role_kind(role) in ("xerr", "rho")]:
        values[role] = np.where(bare & np.isnan(values[role]), 0, values[role])
    return np.flatnonzero(bare)
