"""Checks that a test's PyMC model is the model that its analytic route integrates."""

import numpy as np


def assert_routes_agree(test):
    """The same evidence by SMC, and the same posterior of every variable with exact draws."""
    exact = test.compare(method="analytic", random_seed=0)
    sampled = test.compare(method="smc", random_seed=0)
    for name in exact.names:
        found = sampled.evidences[name]
        assert abs(found.log - exact.evidences[name].log) < 5 * found.se + 1e-9
        assert found.se < 0.01
    tree = exact.posterior("H1")
    ours, theirs = tree.posterior.dataset, sampled.posterior("H1").posterior.dataset
    assert set(test.describe().parameters) <= set(ours)
    for name, draws in ours.items():
        for level in (0.2, 0.5, 0.8):
            # A point mass holds more than the level at its quantile.
            cut = draws.quantile(level, ("chain", "draw"))
            shares = ((each <= cut).mean(("chain", "draw")) for each in (theirs[name], draws))
            np.testing.assert_allclose(*shares, atol=0.06, err_msg=name)
    for name, observed in tree.children.get("observed_data", {}).items():
        assert np.isfinite(tree.log_likelihood[name]).all()
        assert tree.posterior_predictive[name].shape[2:] == observed.shape
