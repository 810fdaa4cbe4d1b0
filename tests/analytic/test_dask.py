import dask
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import bayesmodels as bm
from bayesmodels import analytic

RNG = np.random.default_rng(0)
DATA = xr.DataArray(RNG.normal(size=(12, 6, 10)), dims=["subject", "channel", "time"])
DATA = DATA.assign_coords(time=np.arange(10) / 10)
SCORE = xr.DataArray(RNG.normal(size=12), dims="subject")
GREATER = bm.Cauchy(0, 1).truncate(0, None)
USES = {
    "binomial": lambda x: analytic.binomial_log_bf((x > 0).sum("subject"), 12),
    "ttest": lambda x: analytic.ttest_log_bf(x.where(x > -1), 20, prior=GREATER),
    "correlation": lambda x: analytic.correlation_log_bf(np.tanh(x), 20),
    "regression": lambda x: analytic.regression_log_bf(np.tanh(x) ** 2, 30, 2),
    "ttest_along": lambda x: analytic.ttest_along(x[:5], x[5:], dim="subject"),
    "correlation_along": lambda x: analytic.correlation_along(x, SCORE, dim="subject"),
}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


def refuse_to_compute(*_, **__):
    raise AssertionError("A lazy array was computed.")


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_arrays_stay_lazy_and_compute_on_the_cluster(use, client):
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = use(DATA.chunk(subject=5, time=4))
    assert dask.is_dask_collection(lazy)
    xr.testing.assert_allclose(lazy.compute(scheduler=client), use(DATA), atol=1e-8, rtol=0)


def test_bad_values_are_refused_when_they_are_computed(client):
    with pytest.raises(bm.InputError, match="r must be"):
        analytic.correlation_log_bf(DATA.chunk(time=5), 20).compute(scheduler=client)


def test_planning_gives_the_same_result_on_the_cluster(client):
    sequential = bm.planning.ttest(bm.Normal(0.5, 0.1), groups=2).sequential
    fixed = bm.planning.anova(0.3, {"A": 2, "B": 2}, "A:B").fixed
    for ask in (sequential, fixed):
        options = {"simulations": 6_000, "random_seed": 1}
        remote = ask([10, 30], executor=client.get_executor(), **options)
        xr.testing.assert_identical(remote, ask([10, 30], **options))


def test_smc_gives_the_same_comparison_on_the_cluster(client):
    test = bm.BinomialTest(9, 12, hypotheses={"flat": bm.Beta(1, 1), "peaked": bm.Beta(9, 9)})
    done = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    remote = test.compare(method="smc", random_seed=1, executor=client.get_executor())
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > done
    assert remote.evidences == test.compare(method="smc", random_seed=1).evidences
