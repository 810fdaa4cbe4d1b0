"""Evidence and posterior draws for any PyMC model, by sequential Monte Carlo.

`sampler` runs the stages in turn: `start`, `explore`, `latent`, `proposal`, `modes`, `validation`,
`checks` and `estimate`.
"""

from bayesmodels.smc.engine import integrate, integrate_all
from bayesmodels.smc.estimate import Run

__all__ = ["Run", "integrate", "integrate_all"]
