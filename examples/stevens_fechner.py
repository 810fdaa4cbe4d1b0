"""Stevens's power law against Fechner's logarithmic law, where BIC is blind to functional form.

Both laws have two parameters, so BIC penalises them alike and compares only their best fits. But
a power law can bend to many more shapes, and full Bayes charges for that. The data are simulated
from Fechner's law, over a range of intensities in which a power law mimics it.
"""

import numpy as np
import pymc as pm

import bayesmodels as bm

intensity = np.repeat(np.arange(1.0, 7.0), 4)
noise_sd = 1.0
rating = np.random.default_rng(1).normal(2.5 * np.log(intensity + 1.5), noise_sd)

with pm.Model() as stevens:
    gain = pm.Uniform("gain", 0, 5)
    exponent = pm.Uniform("exponent", 0, 3)
    pm.Normal("rating", gain * intensity**exponent, noise_sd, observed=rating)

with pm.Model() as fechner:
    gain = pm.Uniform("gain", 0, 5)
    offset = pm.Uniform("offset", 0, 3)
    pm.Normal("rating", gain * pm.math.log(intensity + offset), noise_sd, observed=rating)

result = bm.compare({"Stevens": stevens, "Fechner": fechner}, random_seed=1)
print(result)
print()
print(f"Fechner over Stevens, by full Bayes: {result.bayes_factor('Fechner', 'Stevens'):.2f}")
print(
    f"Fechner over Stevens, by BIC: {np.exp(result.bic_log_bayes_factor('Fechner', 'Stevens')):.2f}"
)
