"""Old Faithful's short and long eruptions: the peaks, the boundary and a Bayesian mixture."""

import bayeswork

result = bayeswork.cluster("example:geyser", columns=["pduration", "waiting"], k=2)
print(result)

for number, component in enumerate(result.components, 1):
    print(f"Covariance of component {number}:\n{component['covariance'].round(3)}")

doubtful = result.membership[result.membership.max(axis=1) < 0.9]
print(f"Eruptions that could be of either kind:\n{doubtful.round(2)}")

result.save("reports/geyser-cluster")
