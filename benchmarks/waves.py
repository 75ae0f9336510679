"""How often a wave of hundreds of cycles is found:  python benchmarks/waves.py [TABLES] [CURVE]

Each table has 60 random times over 900 days, a period of 0.3 to 3 days, and K of four errors.
"""

import sys
import time

import numpy as np

import bayeswork

count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
curve = sys.argv[2] if len(sys.argv) > 2 else "K*sin(2*pi*(x-2458000)/P+phi)+c"
found, trusted, seconds = 0, 0, []
for seed in range(count):
    rng = np.random.default_rng(seed)
    days, period = np.sort(rng.uniform(0, 900, 60)), 0.3 * 10 ** rng.random()
    wave = 4 * np.sin(2 * np.pi * (days / period + rng.random()))
    table = {"x": 2458000 + days, "y": rng.normal(wave + rng.normal(0, 5)), "yerr": np.ones(60)}
    start = time.perf_counter()
    result = bayeswork.fit(table, curve=curve)
    seconds.append(time.perf_counter() - start)
    # Within a tenth of a cycle over all the rows.
    is_found = abs(900 / result.parameters.loc["P", "median"] - 900 / period) < 0.1
    found, trusted = found + is_found, trusted + (is_found and result.trusted)
    print(seed, f"{period:.5f}", is_found, result.trusted, f"{seconds[-1]:.1f} s", flush=True)
print(f"Found in {found} of {count}, and trusted in {trusted}; median {np.median(seconds):.1f} s")
