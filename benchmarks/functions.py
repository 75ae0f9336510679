"""The calls and the processor time of a default fit of real Python functions, on one core.

Run it twice, since the first run compiles. Names, such as `epidemic`, choose among the functions.
"""

import sys
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from scipy.integrate import odeint, quad, solve_ivp
from scipy.special import voigt_profile

import bayeswork
from bayeswork import parallel
from bayeswork.arrays import Array


def modulus(z: Array, H0: float, matter: float) -> Array:
    def slowness(own: float) -> float:
        return 1 / np.sqrt(matter * (1 + own) ** 3 + 1 - matter)

    comoving = np.array([quad(slowness, 0, own)[0] for own in z])
    return 5 * np.log10((1 + z) * 299_792.458 / H0 * comoving) + 25


def epidemic(t: Array, beta: float, gamma: float, first: float) -> Array:
    def rates(_: float, own: Array) -> list[float]:
        new = beta * own[0] * own[1] / 1000
        return [-new, new - gamma * own[1]]

    return solve_ivp(rates, (0, t[-1]), [1000 - first, first], t_eval=t).y[1]


def voigt(x: Array, area: float, centre: float, sigma: float, gamma: float, c: float) -> Array:
    return area * voigt_profile(x - centre, sigma, gamma) + c


def elimination(t: Array, C0: float, Vmax: float, Km: float) -> Array:
    return odeint(lambda c, _: -Vmax * c / (Km + c), C0, t)[:, 0]


def measure(
    function: Callable[..., Array], x: Array, truth: list[float], sd: float, wild: list[int]
) -> None:
    calls = 0

    @wraps(function)
    def counted(*values: Any) -> Array:
        nonlocal calls
        calls += 1
        return function(*values)

    y = function(x, *truth) + np.random.default_rng(2).normal(0, sd, len(x))
    y[wild] += 12 * sd
    start = time.process_time()
    result = bayeswork.fit({"x": x, "y": y, "yerr": np.full(len(x), sd)}, curve=counted)
    seconds, found = time.process_time() - start, result.parameters[: len(truth)]
    worst = ((found["median"] - truth) / found["sd"]).abs().max()
    print(
        f"{function.__name__:12} {calls:7,} calls {seconds:5.1f} s  trusted {result.trusted}  "
        f"outliers {result.outliers} of {[row + 1 for row in wild]}  worst miss {worst:.1f} sd",
        flush=True,
    )


CASES = [
    (modulus, np.linspace(0.02, 1.4, 40), [70, 0.3], 0.15),
    (epidemic, np.arange(1.0, 41), [0.5, 0.12, 3], 8),
    (voigt, np.linspace(6550, 6576, 80), [30, 6563, 1.2, 0.8, 2], 0.15),
    (elimination, np.linspace(0, 24, 20), [20, 1.6, 5], 0.25),
]

if __name__ == "__main__":
    parallel._usable_cores = lambda: 1  # Calls in workers would not be counted.
    for function, *case in CASES:
        if function.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measure(function, *case, [])
            measure(function, *case, [5, 13])
