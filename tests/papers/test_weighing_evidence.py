import math
import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import bayesmodels as bm
from bayesmodels import bic, weigh
from bayesmodels.priors.parts import log_density_of

RATE_PRIORS = [
    bm.Beta(0.5, 2),
    bm.Beta(2, 2).truncate(0.5, 1),
    bm.Mixture({bm.Beta(30, 3): 1, bm.Point(0.2): 2, bm.Beta(1, 1).outside(0.4, 0.6): 1}),
    bm.LogOdds(bm.Cauchy(0, 0.5)),
    bm.Uniform(0.2, 1),
]
EFFECT_PRIORS = [
    bm.Cauchy(0, 0.707),
    bm.Cauchy(0, 1e-4),
    bm.Normal(0, 0.01),
    bm.Cauchy(0, 1).truncate(0, None),
    bm.Beta(2, 2),
    bm.Mixture({bm.Point(0.2): 1, bm.StudentT(3, 0.3, 0.1): 1}),
]


def in_turn(first, *later):
    results = [first.compare()]
    for batch in later:
        results.append(weigh.update(results[-1], batch))
    total = weigh.multiply(result.bayes_factor("H1", "H0") for result in results)
    return results[-1], total.log


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.sampled_from(RATE_PRIORS),
    st.lists(st.tuples(st.integers(0, 300), st.integers(1, 300)), min_size=2, max_size=3),
)
def test_batches_of_trials_equal_the_pooled_trials(prior, counts):
    last, total = in_turn(*(bm.BinomialTest(s, s + f, prior=prior) for s, f in counts))
    successes, failures = np.sum(counts, axis=0)
    pooled = bm.BinomialTest(successes, successes + failures, prior=prior).compare()
    assert total == pytest.approx(pooled.log_bayes_factor("H1", "H0"), abs=1e-8)
    assert last.posterior_probs == pytest.approx(pooled.posterior_probs, rel=1e-7, abs=0)


@pytest.mark.parametrize("prior", EFFECT_PRIORS, ids=str)
@pytest.mark.parametrize(
    ("t", "n"),
    [([2.1, 1.2, 3], [20, 30, 25]), ([15, -15, 1], [100, 100, 5]), ([200, -3], [10**5, 10])],
)
def test_batches_of_t_equal_the_meta_analysis(prior, t, n):
    _, total = in_turn(
        *(bm.TTest.from_statistic(*study, prior=prior) for study in zip(t, n, strict=True))
    )
    joint = bm.MetaTTest(t, n, prior=prior, heterogeneity=bm.Point(0)).compare()
    assert total == pytest.approx(joint.log_bayes_factor("H1", "H0"), abs=1e-7)


def test_a_replication_bayes_factor_agrees_with_scipy():
    def average(*studies):
        def weighted(delta):
            ratios = [
                stats.nct.pdf(t, n - 1, delta * n**0.5) / stats.t.pdf(t, n - 1) for t, n in studies
            ]
            return math.prod(ratios) * stats.norm.pdf(delta)

        return integrate.fixed_quad(weighted, -1.5, 2.5, n=120)[0]

    first = bm.TTest.from_statistic(2.5, 20, prior=bm.Normal(0, 1)).compare()
    second = weigh.update(first, bm.TTest.from_statistic(1.1, 35))
    expected = average((2.5, 20), (1.1, 35)) / average((2.5, 20))
    assert second.bayes_factor("H1", "H0") == pytest.approx(expected, rel=1e-8)


def test_the_order_of_correlations_does_not_matter():
    batches = [bm.Correlation.from_statistic(r, n) for r, n in ((0.9, 12), (-0.2, 400), (0.3, 50))]
    assert in_turn(*batches)[1] == pytest.approx(in_turn(*batches[::-1])[1], abs=1e-8)


def test_beta_priors_stay_in_their_family():
    def posterior(prior):
        return weigh.posterior_as_prior(bm.BinomialTest(3, 4, prior=prior))

    assert posterior(bm.Beta(2, 2).truncate(0.5, 1)) == bm.Beta(5, 3).truncate(0.5, 1)
    mixed = dict(posterior(bm.Mixture({bm.Beta(1, 1): 1, bm.Point(0.5): 1})).components)
    assert mixed == pytest.approx({bm.Beta(4, 2): 4 / 9, bm.Point(0.5): 5 / 9})


def test_odds_too_long_for_a_float_can_come_back():
    rates = {bm.Point(0.1): 1, bm.Point(0.9): 1}
    batches = bm.BinomialTest(2000, 2000, prior=bm.Mixture(rates)), bm.BinomialTest(0, 2000)
    last, _ = in_turn(*batches)
    assert weigh.posterior_as_prior(last).probability(0.5, 1) == pytest.approx(0.5)
    points = {"H0": bm.Point(0.1), "H1": bm.Point(0.9)}
    last, _ = in_turn(bm.BinomialTest(2000, 2000, hypotheses=points), batches[1])
    assert last.posterior_probs == pytest.approx([0.5, 0.5])


def test_a_refuted_hypothesis_stays_refuted():
    first = bm.BinomialTest(9, 10, null=1).compare()
    assert list(weigh.update(first, bm.BinomialTest(500, 500)).posterior_probs) == [0, 1]
    with pytest.raises(bm.InputError, match="rule out"):
        weigh.posterior_as_prior(first, "H0")


@pytest.mark.parametrize(
    "test",
    [
        bm.TTest.from_statistic(2.5, 20),
        bm.TTest.from_statistic(30, 5000, prior=bm.Beta(2, 2)),
        bm.BinomialTest(10, 10, prior=bm.Uniform(0.2, 1)),
        bm.Correlation.from_statistic(0.6, 30),
    ],
)
def test_pymc_sees_the_same_updated_prior(test):
    prior = pickle.loads(pickle.dumps(weigh.posterior_as_prior(test)))
    values = np.append(prior.sample(50, 0), [0.21, 0.99])
    symbolic = log_density_of(prior.parts, pt.as_tensor(values), pt).eval(mode="FAST_COMPILE")
    assert symbolic == pytest.approx(prior.logpdf(values), rel=1e-8, abs=1e-8)
    assert prior.logpdf(values) == pytest.approx(
        test.models["H1"].densities().log_posterior(values), abs=1e-8
    )


def test_smc_integrates_an_updated_prior():
    first, batch = bm.TTest.from_statistic(2.5, 20).compare(), bm.TTest([0.3, 1.2, -0.4, 0.9, 1.6])
    exact, sampled = (
        weigh.update(first, batch),
        weigh.update(first, batch, method="smc", random_seed=1),
    )
    assert sampled.log_bayes_factor("H1", "H0") == pytest.approx(
        exact.log_bayes_factor("H1", "H0"), abs=4 * sampled.log_bayes_factor_error("H1", "H0")
    )


def test_products_keep_their_logs():
    huge = bm.TTest.from_statistic(60, 2000).compare()
    factors = [huge.bayes_factor("H1", "H0"), 3, huge.bayes_factor("H0", "H1")]
    assert weigh.multiply(factors) == pytest.approx(3)
    assert weigh.posterior_prob(3, prior_prob=0.1) == pytest.approx(0.25)


def test_the_oracle_takes_the_best_point():
    assert weigh.oracle_bound(bm.BinomialTest(10, 10)) == pytest.approx(1024)
    assert weigh.oracle_bound(bm.BinomialTest(9, 10, null=1)) == math.inf
    best = optimize.minimize_scalar(lambda shift: -stats.nct.pdf(-2.4, 11, shift), (-3, -2))
    bound = weigh.oracle_bound(bm.TTest.from_statistic(-2.4, 12))
    assert bound == pytest.approx(-best.fun / stats.t.pdf(-2.4, 11))


def test_aic_weights_from_values_and_from_a_comparison():
    expected = pytest.approx({"H0": 1 / (1 + math.e), "H1": math.e / (1 + math.e)})
    assert weigh.aic_weights([22, 20]) == expected
    assert weigh.aic_weights(bic.from_log_likelihoods([-10, -7], [1, 3], 99)) == expected


def test_decisions_from_bic_and_from_plain_probabilities():
    utilities = {"wait": {"H0": 0, "H1": 0}, "treat": {"H1": 5, "H0": -1}}
    by_bic = weigh.decide(bic.from_values([0, 0]), utilities)
    assert by_bic == weigh.Decision("treat", {"wait": 0, "treat": 2})
    assert weigh.decide({"H0": 0.9, "H1": 0.1}, utilities).action == "wait"


@pytest.mark.parametrize(
    ("prior", "peer", "mode"),
    [
        (bm.Beta(3, 0.5), stats.beta(3, 0.5), 1),
        (bm.Beta(0.5, 0.3), stats.beta(0.5, 0.3), math.nan),
        (bm.Beta(1, 1), stats.uniform(), math.nan),
        (bm.Beta(1e6, 3e6), stats.beta(1e6, 3e6), 0.25),
        (bm.Cauchy(2, 3), stats.cauchy(2, 3), 2),
        (bm.StudentT(2, -1, 1), stats.t(2, -1), -1),
        (bm.Normal(0, 1).truncate(1, None), stats.truncnorm(1, np.inf), 1),
        (bm.Mixture({bm.Point(0): 3, bm.Point(1): 7}), stats.bernoulli(0.7), 1),
    ],
    ids=lambda value: str(value) if isinstance(value, bm.Prior) else "",
)
def test_summaries_agree_with_scipy(prior, peer, mode):
    summary = weigh.summarise(prior, 0.9)
    found = summary.mean, summary.median, *summary.interval
    assert found == pytest.approx(
        (peer.mean(), peer.median(), *peer.interval(0.9)), 1e-8, nan_ok=True
    )
    assert summary.mode == pytest.approx(mode, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    "prior",
    [bm.Cauchy(0, 1).outside(-1, 1), bm.Mixture({bm.Normal(-3, 1): 1, bm.Normal(3, 1): 1})],
    ids=str,
)
def test_two_equal_peaks_are_no_mode(prior):
    assert math.isnan(weigh.summarise(prior).mode)


def a_result(**options):
    return bm.TTest([1, 2, 4], **options).compare()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: weigh.update(a_result(), bm.BinomialTest(1, 2)), "must be a TTest"),
        (lambda: weigh.update(a_result(mu=1), bm.TTest([1, 2])), "mu=1"),
        (lambda: weigh.update(bm.TTest([1, 2]), bm.TTest([1, 2])), "compare"),
        (lambda: weigh.update(bic.from_t(2, 9), bm.TTest([1, 2])), "one parameter"),
        (
            lambda: weigh.posterior_as_prior(bm.TTest([1, 2], [2, 5], likelihood="student_t")),
            "analytic",
        ),
        (lambda: weigh.posterior_as_prior(bm.TTest([1, 2], prior=pm.Normal.dist())), "own priors"),
        (lambda: weigh.multiply([2, -1]), "above 0"),
        (lambda: weigh.multiply(2), "a list"),
        (lambda: weigh.aic_weights(bic.from_values([1, 2])), "no AIC"),
        (lambda: weigh.aic_weights(a_result(alternative="less")), "one-sided"),
        (lambda: weigh.decide(a_result(), {"go": {"H0": 1}}), "one utility under each"),
        (lambda: weigh.decide({"a": 0.2, "b": 0.2}, {"go": {"a": 1, "b": 1}}), "sum to 1"),
        (lambda: weigh.summarise(bm.Beta(1, 1), 95), "prob"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()


def test_draws_after_an_update_rest_on_all_the_data():
    first = bm.BinomialTest(4, 5, prior=bm.LogOdds(bm.Logistic(0, 1))).compare()
    tree = weigh.update(first, bm.BinomialTest(5, 7)).posterior("H1", random_seed=0)
    assert stats.kstest(tree.posterior.theta.values.ravel(), stats.beta(10, 4).cdf).pvalue > 0.01
