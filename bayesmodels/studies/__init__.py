"""Questions about a test as a whole: its priors, its data over time, and its design."""

from bayesmodels.studies import planning
from bayesmodels.studies.planning import plot_plan
from bayesmodels.studies.robustness import plot_robustness, robustness
from bayesmodels.studies.sequential import plot_sequential, sequential

__all__ = [
    "planning",
    "plot_plan",
    "plot_robustness",
    "plot_sequential",
    "robustness",
    "sequential",
]
