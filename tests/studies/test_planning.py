import io
import itertools
import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayesmodels as bm
from bayesmodels import analytic, planning
from tests.designs import repeated

STUDIES = 8_000
INFORMED = bm.Normal(0.5, 0.1).truncate(0, None)


def first_decisions(log_bfs, bound):
    """The shares of paths, (studies, looks), that stop at each look for H1 and for H0."""
    signs = np.sign(log_bfs) * (np.abs(log_bfs) >= math.log(bound) - 1e-11)
    first = (signs != 0) & ((signs != 0).cumsum(axis=1) == 1)
    return first & (signs > 0), first & (signs < 0)


def assert_near_simulation(plan, log_bfs, bound):
    case = plan.sel(truth="H1")
    for name, stops in zip(
        ("compelling", "misleading"), first_decisions(log_bfs, bound), strict=True
    ):
        share = stops.mean(axis=0).cumsum()
        error = np.hypot(case[f"{name}_se"], np.sqrt((share * (1 - share) + 1e-3) / len(stops)))
        assert (abs(case[name] - share) < 4 * error).all()


def labelled(values):
    return xr.DataArray(values, dims=["study", "observation"])


@pytest.mark.parametrize("groups", [1, 2])
def test_t_test_plans_match_simulated_raw_data(groups):
    rng, effect, looks = np.random.default_rng(0), bm.Normal(0.5, 0.4), [2, 3, 10, 40]
    samples = rng.normal(size=(groups, STUDIES, 40))
    samples[0] += effect.sample((STUDIES, 1), rng)
    prior = bm.Cauchy(0, 0.5**0.5).truncate(0, None)
    paths = np.column_stack(
        [
            analytic.ttest_along(*map(labelled, samples[..., :n]), dim="observation", prior=prior)[
                "log_bf"
            ]
            for n in looks
        ]
    )
    design = planning.ttest(effect, groups=groups, alternative="greater")
    assert_near_simulation(design.sequential(looks, bounds=3, random_seed=1), paths, 3)
    assert_near_simulation(design.fixed(10, bounds=3), paths[:, [2]], 3)
    assert ("per group" in design.unit) == (groups == 2)


def test_correlation_plans_match_simulated_raw_data():
    rng, effect, looks = np.random.default_rng(0), bm.Uniform(0, 0.9), [3, 4, 10, 40]
    x, noise = rng.normal(size=(2, STUDIES, 40))
    rho = effect.sample((STUDIES, 1), rng)
    x, y = labelled(x), labelled(rho * x + np.sqrt(1 - rho**2) * noise)
    paths = np.column_stack(
        [analytic.correlation_log_bf(xr.corr(x[:, :n], y[:, :n], "observation"), n) for n in looks]
    )
    design = planning.correlation(effect)
    assert_near_simulation(design.sequential(looks, bounds=2, random_seed=1), paths, 2)
    for column in (1, 3):
        assert_near_simulation(design.fixed(looks[column], bounds=2), paths[:, [column]], 2)


@pytest.mark.parametrize("n", [3, 4, 12, 10**6])
def test_the_distribution_of_r_is_students_under_the_null(n):
    plan = planning.correlation(0.3).fixed(n, bounds=1.5).sel(truth="H0", n=n)
    r = plan["boundary"].sel(edge="H1 from").item()
    expected = 2 * stats.t.sf(r * math.sqrt((n - 2) / (1 - r * r)), n - 2)
    assert plan["misleading"] == pytest.approx(expected, abs=1e-9)


def test_boundaries_are_where_the_bayes_factor_meets_its_bounds():
    plan = planning.ttest(0.5, groups=1, prior=INFORMED).fixed([30, 300], bounds=(1 / 6, 10))
    edges = plan["boundary"].sel(edge=["H0 up to", "H1 from"])
    found = analytic.ttest_log_bf(edges, plan["n"], prior=INFORMED)
    np.testing.assert_allclose(np.exp(found), [[1 / 6, 10]] * 2)
    assert (plan["boundary"].sel(edge=["H1 up to", "H0 from"]) == -np.inf).all()
    expected = stats.nct.sf(edges[0, 1], 29, 0.5 * math.sqrt(30))
    assert plan["compelling"].sel(truth="H1", n=30) == pytest.approx(expected)


def test_a_narrow_region_of_evidence_for_the_null_is_found():
    prior, counts = bm.Beta(2, 1), np.arange(401)
    log_bfs = analytic.binomial_log_bf(counts, 400, 0.3, prior)
    bound = math.exp(log_bfs.min() + 0.01)
    plan = planning.binomial(0.5, null=0.3, prior=prior).fixed(400, bounds=(bound, 10))
    expected = stats.binom.pmf(counts, 400, 0.3)[log_bfs <= math.log(bound)].sum()
    assert plan["compelling"].sel(truth="H0").item() == pytest.approx(expected)


@pytest.mark.parametrize("looks", [range(1, 13), [3, 7, 12]])
@pytest.mark.parametrize("prior", [bm.Beta(1, 1), bm.Beta(2, 2).truncate(0.5, 1)])
def test_binomial_plans_match_an_enumeration_of_all_sequences(looks, prior):
    counts = np.array(list(itertools.product([0, 1], repeat=12))).cumsum(axis=1)
    table = [analytic.binomial_log_bf(np.arange(n + 1), n, prior=prior) for n in looks]
    paths = np.column_stack([row[counts[:, n - 1]] for row, n in zip(table, looks, strict=True)])
    weights = (
        stats.betabinom.pmf(counts[:, -1], 12, 7, 3) / np.bincount(counts[:, -1])[counts[:, -1]]
    )
    design = planning.binomial(bm.Beta(7, 3), prior=prior)
    # Three successes in three trials give exactly 2 under the uniform prior.
    plan, (for_h1, for_h0) = design.sequential(looks, bounds=2), first_decisions(paths, 2)
    assert plan.attrs["method"] == "exact"
    np.testing.assert_allclose(plan["compelling"].sel(truth="H1"), (weights @ for_h1).cumsum())
    np.testing.assert_allclose(plan["compelling"].sel(truth="H0"), for_h0.mean(axis=0).cumsum())
    stopped = for_h1 | for_h0
    final = np.where(stopped.any(axis=1), np.array(looks)[stopped.argmax(axis=1)], 12)
    assert plan["mean_n"].sel(truth="H1") == pytest.approx(weights @ final)
    assert plan["n_quantile"].sel(truth="H0", probability=0.75) == np.quantile(
        final, 0.75, method="inverted_cdf"
    )
    fixed = design.fixed(12, bounds=2).sel(truth="H1", n=12)
    expected = weights @ (paths[:, -1] >= math.log(2))
    assert abs(fixed["compelling"] - expected) < fixed["compelling_se"] < 1e-4


def test_long_binomial_plans_are_simulated_alike():
    design = planning.binomial(0.51)
    exact, simulated = (design.sequential([5_000, last], random_seed=0) for last in (5_001, 30_000))
    assert simulated.attrs["method"] == "simulation"
    assert (
        abs(exact["compelling"] - simulated["compelling"]) < 4 * simulated["compelling_se"]
    ).all()


@pytest.mark.parametrize("k", [3, 10])
@pytest.mark.parametrize(
    "design", [planning.binomial(0.7), planning.ttest(0.5, groups=1)], ids=repr
)
def test_optional_stopping_misleads_no_more_often_than_one_in_k(design, k):
    plan = design.sequential(range(2, 501), bounds=(0, k), random_seed=0).sel(truth="H0")
    assert 0.4 / k < plan["misleading"][-1] <= 1 / k
    assert plan["compelling"][-1] == 0


def test_the_sample_size_is_the_first_to_reach_the_target_despite_the_sawtooth():
    def chance(n):
        counts = np.arange(n + 1)
        return stats.binom.pmf(counts, n, 0.65)[
            analytic.binomial_log_bf(counts, n) >= math.log(10)
        ].sum()

    chances = np.array([chance(n) for n in range(1, 220)])
    for target in (0.5, 0.8, 0.9):
        found = planning.binomial(0.65).sample_size(target)["n_needed"]
        assert found == 1 + np.argmax(chances >= target)


@pytest.mark.parametrize("truth", ["H1", "H0"])
def test_the_sample_size_for_either_truth(truth, tmp_path):
    plan = planning.ttest(0.5, groups=2).sample_size(0.8, truth=truth, bounds=6)
    n = plan["n_needed"].item()
    below, at = plan["compelling"].sel(truth=truth, n=[n - 1, n]).values
    assert below < 0.8 <= at
    assert f"{n:,} observations per group" in plan.attrs["summary"]
    plan.to_netcdf(tmp_path / "plan.nc")


def test_two_groups_are_planned_alike_as_an_anova_and_as_a_t_test():
    anova, ttest = planning.anova(0.25, 2), planning.ttest(0.5, groups=2)
    first, second = (design.fixed([2, 20, 200], bounds=3) for design in (anova, ttest))
    for name in ("compelling", "misleading"):
        np.testing.assert_allclose(first[name], second[name], atol=1e-8)


def test_one_way_simulation_matches_the_noncentral_f():
    design = planning.anova(0.3, 4)
    exact, simulated = design.fixed(20), design.sequential([20], random_seed=0)
    assert (
        abs(exact["compelling"] - simulated["compelling"]) < 4 * simulated["compelling_se"]
    ).all()


@pytest.mark.parametrize("n", [2, 15, 3000])
@pytest.mark.parametrize("term", ["B", "C:A", "A:B:C"])
def test_a_factorial_plan_uses_the_inclusion_bayes_factor_of_the_anova(term, n):
    scales, rng = {"fixed": 0.4, "A:C": 1}, np.random.default_rng(n)
    sampler = planning.anova(0.2, {"A": 2, "B": 3, "C": 4}, term, scales=scales).sampler
    sources, df = ["A", "B", "C", "A:B", "A:C", "B:C", "A:B:C"], np.array([1, 2, 3, 2, 3, 6, 6])
    odds = rng.chisquare(df, (3, 7)) * 10 ** rng.uniform(0, 2, (3, 7)) / (24 * (n - 1))
    for row, found in zip(odds, sampler.log_bf(odds, n), strict=True):
        table = pd.DataFrame({"df": [*df, 24 * (n - 1)], "ss": [*row, 1]}, [*sources, "Error"])
        effects = bm.ANOVA.from_table(table, scales=scales).compare().effects()
        assert found == pytest.approx(effects.loc[term.replace("C:A", "A:C"), "log_bf"], abs=1e-5)


def test_a_factorial_plan_matches_simulated_raw_data():
    design = planning.anova(0.3, {"A": 2, "B": 3}, "B", others={"A": 0.8, "A:B": 0.5})
    a, b = np.array([[-1], [1]]), np.array([-1, 0, 1]) * math.sqrt(1.5)
    data = (0.8 * a + 0.3 * b + 0.5 * a * b)[..., None]
    data = data + np.random.default_rng(0).normal(size=(STUDIES, 2, 3, 16))
    paths = []
    for n in (3, 16):
        cells = data[..., :n].mean(axis=-1)
        error = data[..., :n].var(axis=-1).sum(axis=(1, 2))
        main = [6 * cells.mean(axis=axis).var(axis=1) for axis in (2, 1)]
        squares = np.column_stack([*main, 6 * cells.var(axis=(1, 2)) - sum(main)])
        paths.append(design.sampler.log_bf(squares / error[:, None], n))
    assert_near_simulation(
        design.sequential([3, 16], bounds=3, random_seed=1), np.column_stack(paths), 3
    )


def test_a_plan_repeats_from_the_seed_that_it_records():
    design = planning.correlation(0.3)
    plan = design.sequential(range(10, 101, 10), simulations=500)
    again = design.sequential(
        range(10, 101, 10), simulations=500, random_seed=plan.attrs["random_seed"]
    )
    xr.testing.assert_identical(plan, again)
    np.testing.assert_allclose(plan["stopping"].sum("n"), 1)
    figure = bm.plot_plan(plan)
    figure.savefig(io.BytesIO())
    assert figure.axes[2].get_xlabel() == "n, pairs"


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: planning.ttest(0, groups=1), "must differ from 0"),
        (lambda: planning.ttest(0.5, groups=1, alternative="less"), "direction"),
        (lambda: planning.ttest(0.5, groups=3), "groups"),
        (lambda: planning.ttest(0.5, groups=1).fixed(1), "n must be"),
        (lambda: planning.ttest(0.5, groups=1).sequential(100), "every look"),
        (lambda: planning.ttest(0.5, groups=1).sequential(range(2, 10**9)), "1 to 20,000"),
        (lambda: planning.ttest(0.5, groups=1).sample_size(80), "target"),
        (lambda: planning.ttest(1e-4, groups=1).sample_size(), "No study"),
        (lambda: planning.binomial(1.2), "outside the range"),
        (lambda: planning.binomial(0.7, null=0), "null"),
        (lambda: planning.correlation(1), "below 1"),
        (lambda: planning.anova(-0.2, 3), "outside the range"),
        (lambda: planning.anova(0.2, {"A": 2, "B": 2}), "term"),
        (lambda: planning.anova(0.2, {"A": 2, "B": 2}, "A", others={"A": 1}), "tested term"),
        (lambda: bm.plot_plan(None), "needs the result"),
    ],
)
def test_bad_input_is_refused(ask, message):
    with pytest.raises(bm.InputError, match=message):
        ask()


@pytest.mark.parametrize(("levels", "groups", "n"), [((2,), 1, 4), ((3,), 2, 150), ((2, 3), 2, 9)])
def test_a_repeated_plan_has_the_bayes_factors_of_the_anova(levels, groups, n):
    test = bm.ANOVA(*repeated(n * groups, levels, groups=groups), subject="id")
    within = dict(zip("ab", levels, strict=False))
    strata = test.table.fixed, [*test.table.random, test.table.error]
    squares = [np.array([[row.ss for row in rows]]) for rows in strata]
    for term, expected in test.compare().effects().log_bf.items():
        factors = within | ({"group": groups} if groups > 1 else {})
        sampler = bm.planning.anova(0.3, factors, term, within=list(within)).sampler
        assert sampler.log_bf(*squares, n)[0] == pytest.approx(expected, abs=1e-3)


def test_a_mixed_plan_against_studies_simulated_row_by_row():
    rng, n, f = np.random.default_rng(1), 12, 0.45
    design = bm.planning.anova(f, {"g": 2, "t": 3}, "g:t", within=["t"], correlation=0.6)
    # The noncentrality is f² times the subjects times the df within one of them.
    means = np.outer([1, -1], [1, 0, -1])[:, None] * f
    y = means + rng.normal(size=(4000, 2, n, 3)) + rng.normal(0, 1.5**0.5, (4000, 2, n, 1))
    level, centred = y.mean(axis=3), y - y.mean(axis=3, keepdims=True)
    cells = centred.mean(axis=2)
    squares = [
        6 * n * level.mean(axis=2).var(axis=1),
        2 * n * (cells.mean(axis=1) ** 2).sum(axis=1),
        2 * n * cells.var(axis=1).sum(axis=1),
    ]
    residuals = 3 * n * level.var(axis=2).sum(axis=1), n * centred.var(axis=2).sum(axis=(1, 2))
    share = (
        design.sampler.log_bf(np.transpose(squares), np.transpose(residuals), n) > np.log(10)
    ).mean()
    plan = design.sequential([5, n], bounds=(1e-9, 10), simulations=4000, random_seed=1)
    fixed = design.fixed(n, simulations=4000, random_seed=2)
    assert fixed.compelling.sel(truth="H1").item() == pytest.approx(share, abs=0.035)
    assert share - 0.035 < plan.compelling.sel(truth="H1", n=n).item() < share + 0.08
