"""The plots that are drawn from a comparison's posteriors."""

from matplotlib.figure import Figure

from bayesmodels import checks
from bayesmodels.core import posteriors
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.scores import Scores
from bayesmodels.errors import NotApplicable, if_applicable
from bayesmodels.reporting.plots import densities

_MOST_PANELS = 6


def prior_and_posterior(scores: Scores, name: str | None, prob: float) -> Figure:
    checks.between("prob", prob, 0.01, 0.999)
    test = scores.test
    if name is None and isinstance(test, OneParameterTest) and (bounds := test.priors.bounds):
        whole = if_applicable(test.estimating(scores)[1].densities)
        if whole:
            return densities.plot_exact(whole, "Both hypotheses", prob, bounds)
    name = posteriors.estimable(scores, name)
    if exact := if_applicable(scores.models[name].densities):
        return densities.plot_exact(exact, name, prob)

    from bayesmodels.posterior import summary

    tree = posteriors.steady_tree(scores, name, draws=2500)
    pairs = summary.prior_and_posterior(tree, scores.description.parameters, _MOST_PANELS)
    if not pairs:
        raise NotApplicable(
            f"Under {name!r} no continuous variable of at most {_MOST_PANELS} elements varies and "
            "has a proper prior. plot_posterior() shows the posterior alone."
        )
    return densities.plot_drawn(pairs, name, prob)
