"""On a model that is too hard, the sampler is honest, quiet, and raises only its own errors."""

import numpy as np
import pymc as pm
import pytest
from pytensor.compile.mode import Mode
from pytensor.tensor.elemwise import Elemwise
from scipy import special, stats

import bayesmodels as bm
from bayesmodels.smc import settings
from bayesmodels.smc.validation import Validation
from tests.benchmarks.smc_problems import PROBLEMS, sparse_means


def test_many_funnels_give_an_honest_error():
    model, exact = sparse_means(24, 1)
    found = bm.evidence(model, random_seed=1, target_error=0.3, progress=False)
    assert abs(found.log - exact) < 3 * found.se


def test_a_larger_target_error_does_not_relax_the_check_of_coverage(monkeypatch):
    monkeypatch.setattr(Validation, "missed_mass", lambda *_: 0.01)
    monkeypatch.setattr(settings, "ATTEMPTS", settings.ATTEMPTS[:1])
    with pytest.raises(bm.EvidenceError, match=r"misses 1\.0%"):
        bm.evidence(PROBLEMS["beta_binomial"](0)[0], random_seed=0, target_error=1)


def test_the_shortfall_is_the_mass_that_replicates_never_reach():
    ranks = np.arange(2**20)
    validation = Validation(5.0 - np.log2(1 - ranks / len(ranks))[None], 0.0, tempered=True)
    shares = 0.5 ** np.arange(1, 9)
    assert validation.shortfall(shares) == 0
    # Without the top eighth, the estimate is a seventh of itself too low.
    found = np.maximum(shares - 1 / 8, 0) * 8 / 7
    assert validation.shortfall(found) == pytest.approx(1 / 7, abs=1e-3)


def test_a_numerical_failure_becomes_an_evidence_error(monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError("Singular matrix")

    monkeypatch.setattr("bayesmodels.smc.sampler.find_modes", singular)
    with pytest.raises(bm.EvidenceError, match=r"3 attempts.*LinAlgError: Singular matrix"):
        bm.evidence(PROBLEMS["beta_binomial"](0)[0], random_seed=0)


def test_a_density_that_pymc_cannot_derive_is_an_input_error():
    with pm.Model() as model:
        pm.CustomDist("x", random=lambda rng, size: rng.normal(size=size))
    with pytest.raises(bm.InputError, match="can't be evaluated"):
        bm.evidence(model)


def test_a_wishart_prior_is_quiet(caplog, capfd):
    y = np.random.default_rng(0).normal(size=(10, 2))
    with pm.Model() as model:
        pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("precision", 4, np.eye(2)), observed=y)
    found = bm.evidence(model, random_seed=1, target_error=0.005, progress=False)
    gain = special.multigammaln(7, 2) - special.multigammaln(2, 2)
    exact = gain - 10 * np.log(np.pi) - 7 * np.linalg.slogdet(np.eye(2) + y.T @ y)[1]
    assert abs(found.log - exact) < 4 * found.se
    assert not caplog.records
    assert capfd.readouterr() == ("", "")


def test_a_rewrite_that_fails_is_quiet(caplog, monkeypatch):
    def broken(*_):
        raise RuntimeError

    # With this, every attempt to fold a constant fails.
    monkeypatch.setattr(Elemwise, "do_constant_folding", broken)
    with pm.Model() as model:
        pm.Normal("y", 0, 2, observed=1.0)
    assert bm.evidence(model).log == pytest.approx(stats.norm.logpdf(1, 0, 2))
    assert not caplog.records
    model.logp().eval(mode=Mode("py", "fast_run"))
    assert "Rewrite failure" in caplog.text
