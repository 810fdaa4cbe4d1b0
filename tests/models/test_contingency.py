import math

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import bayesmodels as bm
from tests.routes import assert_routes_agree

SMALL = [[12, 5], [7, 16]]
WIDE = [[10, 0, 3], [2, 8, 1]]
CELLS = pd.DataFrame(
    {
        "arm": ["drug", "drug", "placebo", "placebo"],
        "state": ["well", "ill"] * 2,
        "n": [12, 5, 7, 16],
    }
)
PEOPLE = CELLS.loc[CELLS.index.repeat(CELLS["n"])].sample(frac=1, random_state=0)


def log_bf(table, **options):
    return bm.ContingencyTest(table, **options).compare().log_bayes_factor("H1", "H0")


@mp.workdps(40)
def by_mpmath(table, sampling, a):
    def average(counts, alpha):
        cells = sum(mp.loggamma(count + alpha) - mp.loggamma(alpha) for count in counts)
        return cells - mp.log(mp.rf(len(counts) * alpha, sum(counts)))

    a, rows, columns = mp.mpf(a), len(table), len(table[0])
    totals, n = list(map(sum, table)), sum(map(sum, table))
    result = sum(average(row, a) for row in table)
    result -= average(list(map(sum, zip(*table, strict=True))), rows * (a - 1) + 1)
    if sampling != "rows":
        result += average(totals, columns * a) - average(totals, columns * (a - 1) + 1)
    if sampling == "poisson":
        s, f = rows * columns * a, (rows - 1) * (columns - 1)
        result += mp.log(mp.rf(s, n) / mp.rf(s - f, n) * (s / (n + s)) ** f)
    return result


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.integers(0, 2**32),
    st.floats(0, 10),
    st.sampled_from(["rows", "joint", "poisson"]),
    st.sampled_from([0.81, 1, 2.5, 1e6]),
)
def test_nearly_independent_tables_match_mpmath_at_any_size(seed, digits, sampling, a):
    rng = np.random.default_rng(seed)
    margins = (rng.dirichlet(np.ones(size)) for size in rng.integers(2, 6, 2))
    table = rng.poisson(10**digits * np.outer(*margins))
    table[0, 0] += 1
    expected = float(by_mpmath(table.tolist(), sampling, a))
    assert log_bf(table, sampling=sampling, concentration=a) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("a", [0.6, 1, 2.5, 300])
def test_many_tables_with_the_same_margins_are_summed_as_one_by_one(a):
    table = np.array([[50_000, 40_300], [49_700, 40_000]])
    shifts = np.arange(-40_000, 40_301)[:, None] * [1, -1, -1, 1]
    cells = table.ravel() + shifts
    weights = (special.gammaln(cells + a) - special.gammaln(cells + 1)).sum(axis=1)
    null = stats.hypergeom.logpmf(50_000, table.sum(), table[0].sum(), table[:, 0].sum())
    expected = weights[40_000] - special.logsumexp(weights) - null
    found = log_bf(table, sampling="hypergeometric", concentration=a)
    assert found == pytest.approx(expected, abs=1e-8)


@mp.workdps(40)
def log_chance_of_order(table):
    """Altham's identity: under uniform priors it is a hypergeometric tail."""
    (a, b), (c, d) = table
    term = total = mp.binomial(a + b + 1, a) * mp.binomial(c + d + 1, c + 1)
    for j in range(min(a, d)):
        term *= mp.mpf((a - j) * (d - j)) / ((b + 2 + j) * (c + 2 + j))
        total += term
        if term < total * 1e-20:
            break
    return mp.log(total / mp.binomial(a + b + c + d + 2, a + c + 1))


@pytest.mark.parametrize(
    "table",
    [
        SMALL,
        [[0, 9], [14, 0]],
        [[100, 900], [900, 100]],
        [[0, 0], [3, 1]],
        [[73_627_183, 1_668_058_021], [1_457_008_653, 127_296_730]],
        [[3, 10**9], [40, 10**9]],
    ],
)
def test_one_sided_tests_hold_in_the_wrong_tail(table):
    with mp.workdps(40):
        expected = float(by_mpmath(table, "rows", 1) + log_chance_of_order(table) + mp.log(2))
    assert log_bf(table, alternative="greater") == pytest.approx(expected, abs=1e-7)
    assert log_bf(table[::-1], alternative="less") == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("sampling", ["rows", "columns", "joint", "poisson"])
def test_the_two_sides_average_to_the_two_sided_test(sampling):
    options = {"sampling": sampling, "concentration": 0.7}
    greater, less = (log_bf(SMALL, alternative=side, **options) for side in ("greater", "less"))
    assert np.logaddexp(greater, less) - math.log(2) == pytest.approx(log_bf(SMALL, **options))
    assert greater > 0 > less


def test_a_huge_even_table_favours_neither_side():
    table = np.full((2, 2), 2 * 10**11)
    assert log_bf(table, alternative="greater") == pytest.approx(log_bf(table), abs=1e-7)


def test_draws_keep_an_order_that_the_data_contradict():
    test = bm.ContingencyTest([[1000, 9000], [9000, 1000]], alternative="greater")
    draws = test.models["H1"].draws(20_000, np.random.default_rng(0))
    # The log odds ratio is then exponential, at the slope of the log likelihood at zero.
    assert draws["log_odds_ratio"].min() > 0
    assert draws["log_odds_ratio"].mean() == pytest.approx(1 / 4000, rel=0.03)


@pytest.mark.parametrize(
    "test",
    [
        bm.ContingencyTest(WIDE, sampling="columns", concentration=1.5),
        bm.ContingencyTest(SMALL, sampling="poisson", alternative="less", concentration=2.5),
        bm.ContingencyTest(SMALL, sampling="hypergeometric", concentration=2),
    ],
    ids=lambda test: test.sampling,
)
def test_smc_finds_the_same_evidence_and_posterior(test):
    assert_routes_agree(test)


@pytest.mark.parametrize(
    ("sampling", "k"), [("rows", 2), ("columns", 1), ("joint", 3), ("poisson", 4)]
)
def test_bic_follows_from_the_likelihood_ratio_statistic(sampling, k):
    result = bm.ContingencyTest(WIDE, sampling=sampling).compare()
    g = stats.chi2_contingency(WIDE, lambda_="log-likelihood").statistic
    assert result.bic_log_bayes_factor("H1", "H0") == pytest.approx(g / 2 - math.log(24))
    assert (result.bics["H0"].k, result.bics["H0"].n) == (k, 24)


def test_bic_of_the_saturated_poisson_model():
    found = bm.ContingencyTest(WIDE, sampling="poisson").compare().bics["H1"]
    assert found.log_likelihood == pytest.approx(stats.poisson.logpmf(WIDE, WIDE).sum())


@pytest.mark.parametrize("table", [SMALL, [[1, 30], [2, 1]], [[1500, 1300], [1250, 1400]]])
def test_bic_given_both_margins_uses_the_conditional_likelihood(table):
    margins = np.sum(table), sum(table[0]), table[0][0] + table[1][0]
    best = optimize.minimize_scalar(
        lambda x: -stats.nchypergeom_fisher.logpmf(table[0][0], *margins, math.exp(x)), (0, 0.3)
    )
    found = bm.ContingencyTest(table, sampling="hypergeometric").compare().bics["H1"]
    assert found.log_likelihood == pytest.approx(-best.fun, abs=1e-7)


def test_the_classical_test_is_scipys():
    (found,) = bm.ContingencyTest(WIDE).classical().values()
    assert (found.statistic, found.p_value) == pytest.approx(stats.chi2_contingency(WIDE)[:2])


@pytest.mark.parametrize(("data", "counts"), [(PEOPLE, None), (CELLS, "n")])
def test_columns_are_counted_in_the_order_of_their_levels(data, counts):
    levels = {"row_levels": ["drug", "placebo"], "column_levels": ["well", "ill"]}
    test = bm.ContingencyTest.from_data(
        data, "arm", "state", counts, alternative="greater", **levels
    )
    assert test.table.values.tolist() == SMALL
    assert "state well is greater in arm drug than in arm placebo" in str(test.compare())


def test_an_incomplete_row_is_counted_and_adds_no_level():
    data = pd.concat([PEOPLE, pd.DataFrame({"arm": ["other"], "state": [None]})])
    test = bm.ContingencyTest.from_data(data, "arm", "state")
    assert (test.table.values.shape, test.table.rows.dropped) == ((2, 2), {"without state": 1})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[1, -2], [3, 4]], {}, "not -2"),
        ([[1, 2.5], [3, 4]], {}, "whole number"),
        ([[1, np.nan], [3, 4]], {}, "has an empty cell"),
        ([[0, 0], [0, 0]], {}, "total"),
        ([[1, 2], [3]], {}, "equally long"),
        ([1, 2], {}, "rows of counts"),
        ([[1, 2, 3]], {}, "at least 2 rows"),
        (WIDE, {"concentration": 2 / 3}, "above 0.6667"),
        (WIDE, {"sampling": "hypergeometric"}, "2 × 2"),
        (WIDE, {"alternative": "less"}, "2 × 2"),
        (SMALL, {"sampling": "hypergeometric", "alternative": "less"}, "two-sided"),
        (SMALL, {"sampling": "row"}, "sampling must be"),
        (pd.crosstab(CELLS["arm"], CELLS["state"], margins=True), {}, "totals"),
    ],
)
def test_bad_input_is_refused(table, options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.ContingencyTest(table, **options)


def test_a_direction_needs_the_levels_in_order():
    with pytest.raises(bm.InputError, match="in order"):
        bm.ContingencyTest.from_data(PEOPLE, "arm", "state", alternative="greater")
