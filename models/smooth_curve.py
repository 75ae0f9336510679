"""Smooth the rat diet data: three sizes side by side, then the size that predicts best."""

import bayeswork

rats = bayeswork.example("ratdiet")
print(bayeswork.smooth(rats, k=[5, 15, 30]))

# Leaving out an end point means extrapolating to it, which favours a small k.
for keep_ends in (True, False):
    result = bayeswork.smooth(rats, keep_ends=keep_ends)
    print(result)

[curve] = result.curves
least = curve.y.argmin()
print(f"Least intake: {curve.y[least]:.2f} ± {curve.se[least]:.2f}, on day {curve.x[least]:.0f}.")

result.save("reports/ratdiet-smooth")
