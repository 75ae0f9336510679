"""The options of `smooth`, checked alone and then against the table."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError, check_choice, flag, is_number, whole_number
from bayeswork.records import Option

KERNELS = {
    "loess": ("tricube",),
    "kernel": ("tricube", "box", "gaussian"),
    "knn": ("box",),
    "polynomial": (),
}
SOLVERS = ("least-squares", "nelder-mead")
DEFAULT_GRID, MOST_GRID, MOST_SEARCHES = 1000, 10_000_000, 20_000
MOST_CURVES, MOST_DEGREE = 8, 20
BANDWIDTHS = (1e-15, 1e6)  # As shares of the range of x.


@dataclass(frozen=True, kw_only=True)
class SmoothOptions:
    """`sizes` are values of the option called `size`. There are none if it is to be chosen."""

    method: str
    kernel: str | None
    degree: int
    size: str
    sizes: list[float]
    solver: str
    keep_ends: bool
    robust: bool
    keep_wild: bool
    independent: bool

    @property
    def least_k(self) -> int:
        """The k-th point has no weight under the tricube."""
        return self.degree + 2 if self.kernel == "tricube" else 1

    @property
    def least_rows(self) -> int:
        return max(2, self.least_k) if self.sizes else max(3, self.least_k + 2)

    def can_spare(self, x: Array, rows: Array, *, distinct: int = 3) -> bool:
        rest = np.delete(x, rows)
        return len(rest) >= self.least_rows and len(np.unique(rest)) >= distinct

    def options(self) -> dict[str, Option]:
        return {
            "method": self.method,
            "kernel": self.kernel if self.method == "kernel" else None,
            "degree": self.degree if self.method == "loess" else None,
            **dict.fromkeys(["k", "span", "bandwidth"]),
            self.size: self.sizes or None,
            "solver": self.solver if self.method == "loess" else None,
            "keep_ends": self.keep_ends,
            "robust": self.robust,
            "keep_wild": self.keep_wild,
            "independent": self.independent,
        }


def make_plan(
    method: str,
    kernel: str | None,
    degree: Any,
    solver: str | None,
    widths: dict[str, Any],
    **flags: object,
) -> SmoothOptions:
    check_choice("method", method, KERNELS)
    solver = SOLVERS[0] if solver is None else solver
    check_choice("solver", solver, SOLVERS)
    if solver != SOLVERS[0] and method != "loess":
        raise InputError(f"The solver {solver} is only for --method loess.")
    if kernel is not None:
        check_choice("kernel", kernel, KERNELS["kernel"])
        if kernel not in KERNELS[method]:
            raise InputError(f"--method {method} takes no {kernel} kernel. Use --method kernel.")
    kernel = kernel or next(iter(KERNELS[method]), None)
    if method == "polynomial":
        widths["degree"], degree = degree, None
    size, sizes = _given_size(method, kernel, widths)
    if flags["keep_ends"] and sizes:
        raise InputError(
            f"--keep-ends changes how a size is chosen, so it cannot go with --{size}."
        )
    return SmoothOptions(
        method=method,
        kernel=kernel,
        degree=_local_degree(method, degree),
        size=size,
        sizes=sizes,
        solver=solver,
        **{name: flag(name, value) for name, value in flags.items()},
    )


def _given_size(method: str, kernel: str | None, widths: dict[str, Any]) -> tuple[str, list[Any]]:
    allowed = {
        "loess": ["k", "span", "bandwidth"],
        "kernel": ["bandwidth"] if kernel == "gaussian" else ["bandwidth", "k", "span"],
        "knn": ["k", "span"],
        "polynomial": ["degree"],
    }[method]
    given = [name for name, value in widths.items() if value is not None]
    if not given:
        return allowed[0], []
    if len(given) > 1 or given[0] not in allowed:
        smoother = "The gaussian kernel" if kernel == "gaussian" else f"--method {method}"
        raise InputError(
            f"{smoother} takes one size, as {' or '.join(f'--{name}' for name in allowed)}, "
            f"and was given {' and '.join(f'--{name}' for name in given)}."
        )
    size = given[0]
    sizes = list(dict.fromkeys(_numbers(size, widths[size], whole=size in ("k", "degree"))))
    if len(sizes) > MOST_CURVES:
        raise InputError(f"--{size} takes at most {MOST_CURVES} values, not {len(sizes)}.")
    return size, sizes


def _local_degree(method: str, degree: Any) -> int:
    if degree is None:
        return 1 if method == "loess" else 0
    degrees = _numbers("degree", degree, whole=True)
    if method != "loess" and degrees != [0]:
        raise InputError(f"--method {method} takes no degree: loess and polynomial do.")
    if degrees not in ([0], [1], [2]):
        raise InputError(
            f"The degree of LOESS must be 0, 1 or 2, not {','.join(map(str, degrees))}."
        )
    return degrees[0]


def _numbers(name: str, given: Any, *, whole: bool) -> list[Any]:
    values: list[Any] = list(given) if isinstance(given, list | tuple | range) else [given]
    if isinstance(given, np.ndarray):
        values = given.ravel().tolist()
    kind = Integral if whole else Real
    if not values or any(not (is_number(v) and isinstance(v, kind)) for v in values):
        raise InputError(f"--{name} takes {'whole ' * whole}numbers, not {given!r}.")
    return [int(value) if whole else float(value) for value in values]


def k_of_span(span: float, rows: int) -> int:
    return math.floor(span * rows + 1e-5)  # As in R: 0.29 * 100 falls just short of 29.


def check_sizes(plan: SmoothOptions, x: Array) -> None:
    rows = len(x)
    for value in plan.sizes:
        if plan.size == "k":
            valid = plan.least_k <= value <= rows
            limits = f"{plan.least_k} to {rows}, the number of rows"
        elif plan.size == "span":
            valid = 0 < value <= 1 and k_of_span(value, rows) >= plan.least_k
            limits = f"{plan.least_k / rows:.3g} ({plan.least_k} of the {rows} rows) to 1"
        elif plan.size == "bandwidth":
            extent = float(np.ptp(x))
            least, most = (share * extent for share in BANDWIDTHS)
            valid = least <= value <= most
            limits = f"{least:.3g} to {most:.3g} (it must be above 0, and x spans {extent:.3g})"
        else:
            most = min(MOST_DEGREE, len(np.unique(x)) - 1)
            valid = 0 <= value <= most
            limits = f"0 to {most}" + ", one less than the distinct x" * (most < MOST_DEGREE)
        if not valid:
            raise InputError(f"--{plan.size} {value} is out of range. It runs from {limits}.")
    if plan.keep_ends and not np.any((x > x.min()) & (x < x.max())):
        raise InputError("--keep-ends leaves no row to drop: x has only two distinct values.")


def check_places(grid: Any, at: Any) -> tuple[int | None, str | list[float] | None]:
    """Where to give the curves: exactly one of the two results is None."""
    if at is None:
        grid = DEFAULT_GRID if grid is None else grid
        return whole_number("--grid", grid, 2, MOST_GRID), None
    if grid is not None:
        raise InputError("Give --grid or --at, not both.")
    if isinstance(at, str):
        if at != "data":
            raise InputError(f"--at takes the word data, or values of x, not {at!r}.")
        return None, at
    places = _numbers("at", at, whole=False)
    if not np.isfinite(places).all():
        raise InputError("--at takes finite values of x.")
    return None, places


def check_searches(plan: SmoothOptions, points: int) -> None:
    searches = points * max(1, len(plan.sizes))
    if plan.solver == "nelder-mead" and searches > MOST_SEARCHES:
        raise InputError(
            f"Nelder-Mead makes a search for each point of each curve, up to {MOST_SEARCHES:,}, "
            f"and this needs {searches:,}. Use a smaller --grid."
        )
