"""Latent variables that are integrated out, against quadrature and linear algebra."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special, stats
from smc_exact import log_quad, normal_evidence

from bayesmodels import InputError, smc
from bayesmodels.numerics.banded import BandedFactor, Colouring
from bayesmodels.numerics.lattice import LatticeRule, hashed_uniforms
from bayesmodels.smc import settings
from bayesmodels.smc.latent import collapse
from bayesmodels.smc.latent.structure import Structure

seeds = st.integers(0, 2**32)
NOISE = np.random.default_rng(4).normal(size=1200)


@pytest.fixture(autouse=True)
def never_whole_first(monkeypatch):
    monkeypatch.setattr(settings, "PLAIN_DIMENSION", 0)


def assert_integrated(model, exact, latent):
    run = smc.integrate(model, random_seed=1, progress=False, target_error=0.01)
    assert abs(run.evidence.log - exact) < 4 * run.evidence.se
    assert run.diagnostics["integrated_out"] == latent
    return run


def test_indicators_are_summed_and_rates_averaged_for_each_person():
    scores = np.array([9, 11, 10, 12, 17, 18, 16, 19, 15])
    with pm.Model() as model:
        rate = pm.Beta("rate", pm.Uniform("a", 2, 20), 2, shape=9)
        studied = pm.Bernoulli("studied", 0.5, shape=9)
        pm.Binomial("k", 20, pt.switch(studied, rate, 0.5), observed=scores)
    guessed = stats.binom.pmf(scores, 20, 0.5)

    def density(a, guessing=guessed):
        return np.prod((stats.betabinom.pmf(scores, 20, a, 2) + guessing) / 2) / 18

    exact = log_quad(density, 2, 20)
    draws = assert_integrated(model, exact, 18).draws(1, 2000, 0)
    fourth_studied = log_quad(lambda a: density(a, guessed * (np.arange(9) != 3)), 2, 20) - exact
    assert draws["studied"][0, :, 3].mean() == pytest.approx(np.exp(fourth_studied), abs=0.04)


def test_a_series_beyond_the_limit_of_dense_models(monkeypatch):
    monkeypatch.setattr(settings, "MAX_DENSE_DIMENSION", 20)
    y, steps = NOISE[:30].cumsum() / 2 + NOISE[30:60], np.minimum.outer(*[np.arange(30)] * 2)
    with pm.Model() as model:
        walk = pm.GaussianRandomWalk(
            "x", 0, pm.HalfNormal("sd"), init_dist=pm.Normal.dist(), steps=29
        )
        pm.Normal("y", walk, 1, observed=y)

    def density(sd):
        return np.exp(normal_evidence(y, np.eye(30) + 1 + sd**2 * steps)) * stats.halfnorm.pdf(sd)

    assert_integrated(model, log_quad(density, 0, 5), 30)


def test_a_large_model_without_structure_is_refused(monkeypatch):
    monkeypatch.setattr(settings, "MAX_DENSE_DIMENSION", 10)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=30).sum(), observed=0.0)
    with pytest.raises(InputError, match="30 free dimensions, and the limit is 10 unless"):
        smc.integrate(model)


def nested_groups():
    """Five schools of one to three classes, with no hyperparameter."""
    school = np.array([0, 1, 1, 2, 2, 2, 3, 4, 4])
    with pm.Model() as model:
        means = pm.Normal("school", shape=5)[school] + pm.Normal("class", shape=9)
        pm.Normal("y", means, 0.5, observed=NOISE[:9])
    return model, normal_evidence(NOISE[:9], 1.25 * np.eye(9) + np.equal.outer(school, school))


def test_groups_of_unequal_size_with_nothing_in_common(monkeypatch):
    monkeypatch.setattr(Structure, "partitions", lambda self: [self.partition(self.target.slots)])
    draws = assert_integrated(*nested_groups(), 14).draws(1, 2000, 0)["school"][0, :, 0]
    assert stats.kstest(draws, stats.norm(NOISE[0] / 2.25, (5 / 9) ** 0.5).cdf).pvalue > 1e-3


def test_a_dependence_that_the_probes_missed_is_caught(monkeypatch):
    with pm.Model() as model:
        z = pm.Normal("z", pm.Normal("mean"), shape=4)
        pm.Normal("y", z + pt.roll(z, 1) / 2, observed=NOISE[:4])
    changes, verdicts, is_separable = Structure._changes, [], collapse.is_separable

    def only_own_terms(*arguments):
        found = changes(*arguments).toarray()
        found[1:, -4:] = np.eye(4)
        return sparse.csr_array(found)

    monkeypatch.setattr(Structure, "_changes", only_own_terms)
    monkeypatch.setattr(collapse, "tuned", lambda integral, *_: integral)
    monkeypatch.setattr(
        collapse, "is_separable", lambda *given: verdicts.append(is_separable(*given))
    )
    mixing = np.eye(4) + np.roll(np.eye(4), 1, axis=0) / 2
    exact = normal_evidence(NOISE[:4], np.eye(4) + mixing @ (np.eye(4) + 1) @ mixing.T)
    assert_integrated(model, exact, 0)
    assert verdicts == [False]


@given(seeds, st.integers(1, 7), st.floats(0, 1))
def test_sparse_precisions_are_recovered_and_factorised(seed, order, density):
    rng = np.random.default_rng(seed)
    halves = np.tril(rng.normal(size=(3, order, order)) * (rng.random((order, order)) < density))
    matrices = halves + halves.mT + 20 * np.eye(order)
    colouring = Colouring.of(sparse.csr_array(matrices[0] != 0, dtype=float))
    indicators = colouring.colours == np.arange(colouring.count)[:, None]
    factor = BandedFactor.of(colouring.bands(np.einsum("cj,mij->cmi", indicators, matrices)))
    vectors = rng.normal(size=(2, 3, order))
    solved = factor.solve(factor.solve(vectors), transposed=True)
    np.testing.assert_allclose(np.einsum("mij,kmj->kmi", matrices, solved), vectors, atol=1e-9)
    np.testing.assert_allclose(factor.whiten(solved), factor.solve(vectors), atol=1e-9)
    np.testing.assert_allclose(2 * factor.log_determinant, np.linalg.slogdet(matrices)[1])


def test_a_dense_row_costs_one_colour():
    arrow = np.eye(50)
    arrow[7] = arrow[:, 7] = 1
    assert Colouring.of(sparse.csr_array(arrow)).count == 2


def test_a_bad_matrix_leaves_its_neighbours_alone():
    good = [[4.0, 2], [5, 0]]
    factor = BandedFactor.of(
        np.array([good, [[1, 3], [1, 0]], good, [[np.nan, np.inf], [1, 0]], good])
    )
    np.testing.assert_allclose(factor.bands[::2], [[[2, 1], [2, 0]]] * 3)
    np.testing.assert_allclose(factor.bands[1], [[1, 0], [1, 0]])


@given(seeds, st.sampled_from([1, 2, 8]), st.integers(1, 3), st.booleans())
def test_a_lattice_is_unbiased_and_passes_through_any_point(seed, count, dimensions, logistic):
    rng = np.random.default_rng(seed)
    rule = LatticeRule.logistic(count, dimensions) if logistic else LatticeRule(count)
    scores = rule.scores(hashed_uniforms(rng.normal(size=(2000, 1)), dimensions))
    target = stats.norm.logpdf(scores, 0.2, 0.9).sum(axis=-1)
    means = np.exp(special.logsumexp(target - rule.log_density(scores), axis=0)) / count
    assert abs(means.mean() - 1) < 4.5 * stats.sem(means)
    shifts = rule.shifts(scores[0], rng.random(scores[0].shape))
    np.testing.assert_allclose(rule.scores(shifts)[0], scores[0], atol=1e-6)
