"""Rank tests, against the latent values that they integrate out."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import bayesmodels as bm
from bayesmodels.analytic.ranks.blocks import Blocks
from bayesmodels.analytic.ranks.recursion import log_probability
from bayesmodels.analytic.tied_ranks import RankTable, TiedRankLikelihood
from bayesmodels.numerics.links import CORRELATION
from tests.routes import assert_routes_agree

RNG = np.random.default_rng(5)
X, Y = RNG.normal(0.7, 1, 12), RNG.normal(0, 1, 9)


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


def probability(counts, delta, is_signed=False, zeros=0):
    blocks = Blocks(np.array(counts), is_signed, zeros)
    return math.exp(log_probability(blocks, np.array([delta]))[0])


def at(delta, *samples, **options):
    points = {"H0": bm.Point(0), "H1": bm.Point(delta)}
    return log_bf(bm.RankTest(*samples, hypotheses=points, **options))


@pytest.mark.parametrize("delta", [-2.5, 0.4, 1.3])
def test_the_probabilities_of_all_rankings_sum_to_one(delta):
    def total(kinds, is_signed):
        return probability([[1 - kind, kind] for kind in kinds], delta, is_signed)

    signs = list(itertools.product([0, 1], repeat=5))
    assert sum(total(each, True) for each in signs) * 120 == pytest.approx(1, abs=1e-10)
    two = [each for each in signs if sum(each) == 2]
    assert sum(total(each, False) for each in two) * 12 == pytest.approx(1, abs=1e-10)


def test_a_block_of_ties_is_the_sum_of_its_orders():
    orders = set(itertools.permutations([(1, 0), (1, 0), (0, 1), (0, 1), (0, 1)]))
    parts = sum(probability([(0, 1), *order, (1, 0)], 0.9) for order in orders)
    assert probability([(0, 1), (2, 3), (1, 0)], 0.9) == pytest.approx(12 * parts, rel=1e-10)
    either = sum(probability([kind, (2, 1)], 0.9, True) for kind in [(1, 0), (0, 1)])
    assert probability([(1, 0), (2, 1)], 0.9, True, zeros=1) == pytest.approx(either, rel=1e-10)


def test_large_blocks_against_an_integral_over_their_two_boundaries():
    """The lowest block ends at its largest value, and the highest starts at its smallest."""
    counts, delta = np.array([[30, 50], [60, 40], [45, 20]]), 0.6
    means = np.array([0.5, -0.5]) * delta
    s, t = np.linspace(-1.3, 0.4, 400)[:, None, None], np.linspace(0, 1.6, 400)[None, :, None]
    below, above = stats.norm.cdf(s - means), stats.norm.sf(t - means)
    middle = np.maximum(1 - below - above, 0) ** counts[1]
    starts = (counts[0] * stats.norm.pdf(s - means) / below).sum(-1)
    ends = (counts[2] * stats.norm.pdf(t - means) / above).sum(-1)
    density = (below ** counts[0] * middle * above ** counts[2]).prod(-1) * starts * ends
    expected = density.sum() * (1.7 / 399) * (1.6 / 399)
    assert probability(counts, delta) == pytest.approx(expected, rel=1e-8)


def test_two_values_and_signs_alone_have_closed_forms():
    assert at(1.2, [2], [1]) == pytest.approx(math.log(2 * special.ndtr(1.2 / 2**0.5)), abs=1e-8)
    signs = [1] * 7 + [-1] * 3

    def ratio(delta):
        return 2**10 * special.ndtr(delta) ** 7 * special.ndtr(-delta) ** 3

    exact = integrate.quad(lambda d: ratio(d) * stats.cauchy.pdf(d, 0, 0.5**0.5), -12, 12)[0]
    assert log_bf(bm.RankTest(signs)) == pytest.approx(math.log(exact), abs=1e-7)


def test_separated_samples_keep_the_priors_tail():
    def ratio(delta):
        def density(t):
            return 3 * stats.norm.pdf(t) * special.ndtr(t) ** 2 * special.ndtr(delta - t) ** 3

        return 20 * integrate.fixed_quad(density, -9, 9, n=200)[0]

    exact = (
        integrate.quad(lambda u: ratio(0.5**0.5 * math.tan(u)), -np.pi / 2, np.pi / 2)[0] / np.pi
    )
    assert log_bf(bm.RankTest([7, 7, 7], [1, 1, 1])) == pytest.approx(math.log(exact), abs=1e-7)


def test_the_likelihood_is_the_frequency_of_the_ranks_among_latent_normal_values():
    latent = np.random.default_rng(0).normal([-0.4, 0.4, -0.4, 0.4], 1, (400_000, 4))
    share = (np.diff(latent) > 0).all(axis=1).mean()
    assert math.exp(at(0.8, [2, 4], [1, 3])) / 24 == pytest.approx(share, rel=0.025)


@settings(max_examples=15, deadline=None)
@given(st.integers(2, 150), st.sampled_from([0.3, 1, 3, 1000]), st.floats(-2, 2), st.booleans())
def test_the_table_agrees_with_a_finer_recursion_within_its_stated_error(n, levels, shift, signed):
    rng = np.random.default_rng(n)
    x, y = (
        np.append(np.round(rng.normal(mean, 1, n) * levels), 1 + (mean == 0))
        for mean in (shift + 1e-9, 0)
    )
    delta = round(shift + 0.3, 2) or 0.1
    points = {"H0": bm.Point(0), "H1": bm.Point(delta)}
    test = bm.RankTest(x, None if signed else y, hypotheses=points)
    blocks, result = test.data_model.blocks, test.compare()
    finer = log_probability(blocks, np.array([delta]), fineness=2)[0]
    assert abs(result.evidences["H1"].log - finer) < 2 * result.evidences["H1"].se < 1e-6


def test_only_the_order_matters_and_the_sides_mirror():
    plain = log_bf(bm.RankTest(X, Y, alternative="greater"))
    assert log_bf(bm.RankTest(np.exp(X), np.exp(Y), alternative="greater")) == plain
    assert log_bf(bm.RankTest(Y, X, alternative="less")) == pytest.approx(plain, abs=1e-8)
    assert log_bf(bm.RankTest(X + 5, Y, mu=5, alternative="greater")) == plain


def test_differences_that_are_equal_as_written_are_tied():
    after, before = [0.3, 0.7, 1.1, 0.2, 2.4, 0.6], [0.1, 0.9, 0.9, 0.2, 2.0, 0.4]
    expected = log_bf(bm.RankTest([2, -2, 2, 0, 4, 2]))
    assert log_bf(bm.RankTest(after, before, paired=True)) == expected


def test_many_ratings_give_nearly_the_ordinal_models_bic():
    rng = np.random.default_rng(1)
    x, y = (np.digitize(rng.normal(m, 1, 50_000), [-3.8, -1, 0, 0.5, 1.5]) for m in (0.03, 0))
    result = bm.RankTest(x, y, prior=bm.Normal(0, 1)).compare()
    # Under a unit normal prior, a small effect's Bayes factor is BIC's times √n standard errors.
    error = np.ptp(result.test.models["H1"].densities().quantile(special.ndtr([-0.5, 0.5])))
    gap = result.log_bayes_factor("H1", "H0") - math.log(result.bic_bayes_factor("H1", "H0"))
    assert gap == pytest.approx(math.log(error * 100_000**0.5), abs=0.002)
    assert error == pytest.approx(2 / 100_000**0.5, rel=0.07)


def test_the_classical_tests_are_scipys():
    x, y = X.round(), Y.round()
    (ours,) = bm.RankTest(x, y, alternative="greater").classical().values()
    theirs = stats.mannwhitneyu(x, y, False, "greater", method="asymptotic")
    assert ours.p_value == pytest.approx(theirs.pvalue)
    (ours,) = bm.RankTest(x).classical().values()
    assert ours.p_value == pytest.approx(stats.wilcoxon(x, method="asymptotic").pvalue)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bm.RankTest([1, 1], [1]), "all tied"),
        (lambda: bm.RankTest([0, 0]), "all zero"),
        (lambda: bm.RankTest([1, 2], []), "one in each group"),
        (lambda: bm.RankTest(np.arange(1e5), np.arange(1e5) + 0.5), "Round them"),
        (lambda: bm.Correlation.from_statistic(0.3, 20, method="spearman"), "needs the ranks"),
        (lambda: bm.Correlation(X, -X, method="kendall", controls=X**2), "pearson"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(bm.InputError, match=message):
        make()


@pytest.mark.parametrize("kappa", [0.5, 1, 2])
def test_kendall_against_its_integral(kappa):
    x, y = X[:9].round(), Y
    statistic = stats.kendalltau(x, y).statistic * math.sqrt(9 * 9 * 8 / (2 * 23))

    def density(tau):
        prior = (
            np.pi / 2 * np.cos(np.pi * tau / 2) ** (2 / kappa - 1) / special.beta(0.5, 1 / kappa)
        )
        return prior * stats.norm.pdf(statistic, 4.5 * tau) / stats.norm.pdf(statistic)

    test = bm.Correlation(x, y, method="kendall", prior=bm.StretchedBeta(kappa), alternative="less")
    assert log_bf(test) == pytest.approx(math.log(2 * integrate.quad(density, -1, 0)[0]), abs=1e-8)
    assert test.hypotheses["H1"].support == (-1, 0)
    at_point = bm.Correlation(x, y, method="kendall", prior=bm.Point(0.2))
    assert log_bf(at_point) == pytest.approx(0.9 * (statistic - 0.45))


def test_spearman_against_the_frequency_of_the_ranks_among_latent_pairs():
    rng = np.random.default_rng(2)
    rho = rng.uniform(0, 1, (500_000, 1))
    first = np.sort(rng.normal(size=(len(rho), 4)))
    second = rho * first + np.sqrt(1 - rho**2) * rng.normal(size=first.shape)
    # The first two values of y are tied, so either may be the lower.
    share = ((second[:, :2].max(axis=1) < second[:, 3]) & (second[:, 3] < second[:, 2])).mean()
    result = bm.Correlation(
        [1, 2, 3, 4], [1, 1, 3, 2], method="spearman", alternative="greater"
    ).compare()
    assert result.bayes_factor("H1", "H0") == pytest.approx(12 * share, rel=0.015)
    assert 0 < result.log_bayes_factor_error("H1", "H0") < 0.01


def test_spearman_ignores_the_order_of_rows():
    data = pd.DataFrame({"x": X[:9].round(), "y": Y})
    assert (
        len({log_bf(bm.Correlation(d.x, d.y, method="spearman")) for d in (data, data[::-1])}) == 1
    )


def test_tied_ranks_against_the_frequency_of_a_table_among_latent_pairs():
    x, y = np.array([[0, 0, 0, 1, 2, 2], [0, 0, 1, 0, 1, 2]])
    first, noise = np.random.default_rng(4).normal(size=(2, 400_000, 6))
    blocks = np.array([0, 0, 0, 1, 1, 2])[(0.8 * np.sort(first) + 0.6 * noise).argsort().argsort()]
    share = (np.sort(3 * x + blocks) == 3 * x + y).all(axis=1).mean()
    # Without correlation, the table is hypergeometric.
    at_null = (6 * 2) * (6 * 2) / math.factorial(6) / 2
    likelihood = TiedRankLikelihood(RankTable(x, y), CORRELATION)
    assert math.exp(likelihood.log_ratio_at(0.8)) == pytest.approx(share / at_null, rel=0.03)


def test_spearman_of_strongly_related_ratings_against_the_polychoric_likelihood():
    """With large blocks, the boundaries lie near those of the margins."""
    counts = np.array([[600, 190, 10], [190, 420, 190], [10, 190, 600]])
    x, y = np.repeat(np.indices((3, 3)).reshape(2, -1), counts.ravel(), axis=1)
    cuts, rhos = stats.norm.ppf([1e-12, 1 / 3, 2 / 3, 1 - 1e-12]), np.linspace(0.72, 0.88, 33)
    corners = np.stack(np.meshgrid(cuts, cuts), axis=-1)
    below = [stats.multivariate_normal([0, 0], [[1, r], [r, 1]]).cdf(corners) for r in rhos]
    logs = (counts * np.log(9 * np.diff(np.diff(below, axis=1), axis=2))).sum(axis=(1, 2))
    result = bm.Correlation(x, y, method="spearman").compare()
    expected = special.logsumexp(logs) + math.log(0.005 / 2)
    # Laplace's factor: the two variables' boundaries err together, by the canonical correlations.
    expected += np.log1p(-(np.linalg.svdvals(counts / 800)[1:] ** 2)).sum() / 2
    assert result.log_bayes_factor("H1", "H0") == pytest.approx(expected, abs=0.05)
    assert result.log_bayes_factor_error("H1", "H0") < 0.05


@pytest.mark.parametrize("method", ["kendall", "spearman"])
def test_smc_finds_the_same_rank_correlation(method):
    assert_routes_agree(bm.Correlation(X[:9], Y + X[:9], method=method, alternative="greater"))
