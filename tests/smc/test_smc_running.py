"""Seeds, targets, executors, progress, interruption and draws."""

import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import arviz as az
import numpy as np
import pymc as pm
import pytest
from pymc.distributions import transforms
from scipy import stats
from smc_exact import assert_evidence

from bayesmodels import InputError, smc
from bayesmodels.smc import parallel


def binomial(a=2):
    with pm.Model() as model:
        pm.Binomial("y", 20, pm.Beta("rate", a, 2), observed=pm.Data("successes", 6))
    return model


def with_closures():
    with pm.Model() as model:
        rate = pm.CustomDist(
            "rate",
            logp=lambda value: pm.math.log(2 * value),
            random=lambda rng, size: rng.beta(2, 1, size),
            transform=transforms.Interval(0, 1),
        )
        pm.Binomial("y", 20, rate, observed=6)
    return model


@pytest.fixture(scope="module")
def models():
    return {"beta": binomial(), "custom": with_closures()}


@pytest.fixture(scope="module")
def local(models):
    return smc.integrate_all(models, random_seed=4), smc.integrate(models["beta"], random_seed=4)


def test_a_seed_repeats_whatever_the_other_models(models, local):
    alone = smc.integrate_all({"beta": models["beta"], "twin": models["beta"]}, random_seed=4)
    assert alone["beta"] == local[0]["beta"]
    assert alone["twin"].evidence != alone["beta"].evidence


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_executors_give_the_local_result(kind, models, local):
    if kind == "threads":
        pool = ThreadPoolExecutor(2)
    else:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool as executor:
        runs = smc.integrate_all(models, random_seed=4, executor=executor)
        run = smc.integrate(models["beta"], random_seed=4, executor=executor)
    assert (runs, run) == local
    draws = [each["custom"].draws(1, 9, 0)["rate"] for each in (runs, local[0])]
    np.testing.assert_array_equal(*draws)


def test_a_run_pickles(local):
    run = local[0]["custom"]
    copy = pickle.loads(pickle.dumps(run))
    assert copy == run
    np.testing.assert_array_equal(copy.draws(2, 9, 0)["rate"], run.draws(2, 9, 0)["rate"])


def test_a_target_error_is_reached():
    run = assert_evidence(binomial(), stats.betabinom.logpmf(6, 20, 2, 2), target_error=2e-5)
    assert run.evidence.se <= 2e-5


def test_the_model_is_left_alone_and_later_changes_do_not_reach_the_run():
    model = binomial()
    generator = model["rate"].owner.inputs[0]
    state = generator.get_value().bit_generator.state
    run = smc.integrate(model, random_seed=0)
    assert generator.get_value().bit_generator.state == state
    assert model.compile_logp(mode="FAST_COMPILE")({"rate_logodds__": 0.0}) == pytest.approx(
        stats.binom.logpmf(6, 20, 0.5) + stats.beta.logpdf(0.5, 2, 2) + np.log(0.25)
    )
    model.set_data("successes", 20)
    assert run.draws(1, 2000, 0)["rate"].mean() == pytest.approx(8 / 24, abs=0.01)


def test_many_draws_are_distinct_and_from_the_posterior(local):
    rate = local[1].draws(4, 20_000, np.random.default_rng(0))["rate"]
    assert rate.shape == (4, 20_000)
    assert len(np.unique(rate)) > 0.995 * rate.size
    assert stats.kstest(rate.ravel(), stats.beta(8, 16).cdf).pvalue > 0.01
    assert az.ess(rate) > 0.9 * rate.size


def test_diagnostics_describe_the_weights(local):
    diagnostics = local[1].diagnostics
    assert 0.8 * diagnostics["particles"] < diagnostics["weight_ess"] <= diagnostics["particles"]
    assert 1 <= diagnostics["largest_weight"] * diagnostics["particles"] < 10
    assert (diagnostics["missed_mass"], diagnostics["replicates"]) == (0, 32)


def test_progress_goes_to_stderr_when_asked(capsys):
    smc.integrate_all({"first": binomial()}, progress=True)
    output = capsys.readouterr()
    assert output.out == ""
    assert output.err.startswith("SMC for 'first': exploring")


def test_an_interrupt_passes_through_and_leaves_the_engine_usable(monkeypatch, local):
    def interrupt():
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sys.stderr, "isatty", interrupt)
        smc.integrate(binomial(), progress=True)
    assert smc.integrate(binomial(), random_seed=4) == local[1]


STARTED, STOPPED = threading.Event(), threading.Event()


def endless_unless_first(index, report):
    if index == 0:
        STARTED.wait(30)
        raise KeyboardInterrupt
    STARTED.set()
    for _ in range(3000):
        report("working")
        STOPPED.wait(0.01)
    STOPPED.set()


def test_an_interrupt_stops_the_other_threads():
    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        list(parallel.map_in_order(endless_unless_first, [0, 1, 1], pool, print))
    assert STARTED.is_set()
    assert not STOPPED.is_set()


def test_errors_name_the_model():
    with pm.Model() as improper:
        pm.Flat("x")
    with pytest.raises(InputError, match=r"Model 'second'.*'x'"):
        smc.integrate_all({"first": binomial(), "second": improper}, potentials={"other": "prior"})


@pytest.mark.parametrize(
    "option",
    [
        {"target_error": 0},
        {"target_error": np.nan},
        {"random_seed": -1},
        {"shared": "rate"},
        {"potentials": {"a": "data"}},
        {"executor": 4},
        {"progress": "yes"},
    ],
)
def test_bad_options_are_named(option, models):
    with pytest.raises(InputError, match=next(iter(option))):
        smc.integrate(models["beta"], **option)


def test_compiled_evaluation_gives_the_exact_evidence(monkeypatch):
    monkeypatch.setattr("bayesmodels.graph.batched.COMPILED_WIDTH", 10)
    values = np.random.default_rng(0).normal(0.5, 1, 30)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean", 0, 2), 1, observed=values)
    evidence = smc.integrate(model, random_seed=0).evidence
    exact = stats.multivariate_normal.logpdf(values, cov=np.eye(30) + 4)
    assert evidence.log == pytest.approx(exact, abs=4 * evidence.se)
