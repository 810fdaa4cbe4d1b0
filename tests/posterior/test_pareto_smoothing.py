"""Leave-one-out values are ArviZ's."""

import arviz_stats as azs
import numpy as np
import pytest
import xarray as xr
from scipy import stats

from bayesmodels.posterior.pareto_smoothing import largest_reliable_k, leave_one_out


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("draws", [100, 1000])
def test_they_agree_from_light_tails_to_hopeless_ones(draws):
    means = np.random.default_rng(draws).normal(size=(draws, 1)) * np.geomspace(0.01, 20, 12)
    logs = stats.norm.logpdf(np.linspace(-3, 3, 12), means)
    terms = xr.Dataset({"y": (("chain", "draw", "row"), logs[None])})
    terms = terms.assign_coords({dim: range(n) for dim, n in terms.sizes.items()})
    expected = azs.loo(xr.DataTree.from_dict({"log_likelihood": terms}), pointwise=True, reff=1.0)
    elpd, parameters, shapes = leave_one_out(logs)
    np.testing.assert_allclose(elpd, expected.elpd_i, rtol=1e-9)
    np.testing.assert_allclose(shapes, expected.pareto_k, rtol=1e-7)
    assert (parameters.sum(), largest_reliable_k(draws)) == pytest.approx(
        (expected.p, expected.good_k)
    )
