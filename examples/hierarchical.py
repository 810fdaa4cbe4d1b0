"""Do eight schools differ in the effect of coaching? One common effect against a hierarchy.

The estimates and standard errors are those of Rubin (1981). The hierarchy is written in its
natural, centred form: the sampler finds the funnel and non-centres it.
"""

import numpy as np
import pymc as pm

import bayesmodels as bm

estimate = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
standard_error = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])

with pm.Model() as no_effect:
    pm.Normal("estimate", 0, standard_error, observed=estimate)

with pm.Model() as common_effect:
    pm.Normal("estimate", pm.Normal("mean", 0, 10), standard_error, observed=estimate)

with pm.Model(coords={"school": list("ABCDEFGH")}) as varying_effect:
    mean = pm.Normal("mean", 0, 10)
    spread = pm.HalfCauchy("spread", 10)
    effect = pm.Normal("effect", mean, spread, dims="school")
    pm.Normal("estimate", effect, standard_error, observed=estimate, dims="school")

models = {"no effect": no_effect, "common effect": common_effect, "varying effect": varying_effect}
result = bm.compare(models, random_seed=1)
# BIC integrates the schools' effects out, and counts their mean and spread.
print(result)
print()
print("Posterior mean effect in each school, if the effect varies:")
print(
    result.posterior("varying effect")
    .posterior["effect"]
    .mean(("chain", "draw"))
    .to_series()
    .round(1)
)
