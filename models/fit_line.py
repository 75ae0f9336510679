"""The whole line analysis, on Hogg's table or on yours:  python models/fit_line.py [TABLE]"""

import sys

import arviz

import bayeswork

# Five models of the outliers, each sampled, diagnosed and cross-checked with emcee.
result = bayeswork.fit(sys.argv[1] if len(sys.argv) > 1 else "example:hogg")
print(result)

# The headline model is the one with the highest evidence.
print(result.parameters[["median", "q25", "q75", "ess", "r_hat"]])

# A row an input row, with each model's odds beside the headline's.
points = result.points
print(points.loc[points["outlier"] == 1, ["row", "x", "y", "pull", "p_outlier"]])

# The draws go straight into ArviZ.
print(arviz.summary(result.draws["global"], ci_prob=0.9, round_to="none"))

folder = result.save("reports/line")
result.figure("fit").savefig(folder / "fit.pdf")
print(f"Open {folder / 'report.html'}")
