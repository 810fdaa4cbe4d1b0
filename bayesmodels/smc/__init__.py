"""Evidence and posterior draws for any PyMC model, by sequential Monte Carlo.

`roles`, `layout` and `target` turn a model into a density over particles. `sampler` runs the
stages: `start`, `explore`, `reference`, `scouts`, `checks` and `estimate`.
"""

from bayesmodels.smc.engine import integrate, integrate_all
from bayesmodels.smc.run import Run

__all__ = ["Run", "integrate", "integrate_all"]
