"""Codes for "missing", such as -999: values that are written like one, and lie far from the rest.

Distance alone would also take a real peak or a long tail, and the digits alone a real 99.
"""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.far_values import MAD_TO_SD

_LEAST_GAP = 4  # In robust sds of the other values.
_SAMPLE = 2000


def _codes() -> Array:
    nines = [f"{'9' * whole}.{'9' * part}" for whole in range(2, 11) for part in range(7)]
    nines += [f"9.{'9' * part}e{power}" for part in range(2, 7) for power in range(6, 38)]
    repeated = [digit * count for digit in "78" for count in range(3, 7)]
    # The limits of integer and float types, and the fill values of common scientific formats.
    fills = [32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1, 999.25, 9.999, 9.9999, 9.9e37]
    fills += [1e20, 1e30, 1e31, 1e32, 1e35, 1e36, 1e37, 1e38, 9.96921e36, 3.4028235e38]
    sizes = np.array([*nines, *repeated, *fills], float)
    codes = np.concatenate([sizes, -sizes, [-9, -9.99]])
    # A file may hold them in single precision, unless that makes an ordinary round number.
    single = codes.astype(np.float32).astype(float)
    return np.union1d(codes, single[single % 100 != 0])


_CODES = _codes()


def find_sentinels(values: Array, earlier: tuple[float, float] | None = None) -> Array:
    """The places of the codes among finite `values`, however many rows hold them.

    `earlier` is the mean and sd of the sound rows before these, if the rows come in blocks.
    """
    none = np.zeros(0, np.intp)
    if not len(values):
        return none
    known = np.zeros(0) if earlier is None else earlier[0] + earlier[1] * np.arange(-2, 3)
    known = known[np.isfinite(known)]
    # A sample rules out nearly every code, which spares most columns a pass for each.
    codes = _CODES[(values.min() <= _CODES) & (values.max() >= _CODES)]
    codes = _apart(codes, _ordinary(values[:: 1 + len(values) // _SAMPLE]))
    codes = np.array([code for code in codes if (values == code).any()])
    if not len(codes):
        return none
    others = np.concatenate([_ordinary(values), known])
    if len(others) < 2:
        return none
    found = [code for code in _apart(codes, others) if _is_far(code, others)]
    return np.flatnonzero(np.isin(values, found))


def _ordinary(values: Array) -> Array:
    return values[_CODES.take(_CODES.searchsorted(values), mode="clip") != values]


def _apart(codes: Array, others: Array) -> Array:
    """Those with no other value within half their size: 999.9 beside 1013 is a measurement."""
    others, reach = np.sort(others), np.abs(codes) / 2
    return codes[others.searchsorted(codes - reach) == others.searchsorted(codes + reach, "right")]


def _is_far(code: float, others: Array) -> bool:
    if code == -9 and others.min() < 0:  # So short a code is plain only by its sign.
        return False
    centre, nearest = np.median(others), others[np.abs(others - code).argmin()]
    sd = MAD_TO_SD * np.median(np.abs(others - centre))
    # The longer the others' tail on that side, the wider the gap must be.
    return bool(abs(code - nearest) > max(_LEAST_GAP * sd, abs(nearest - centre)))
