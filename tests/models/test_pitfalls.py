"""Inputs on which other tools have been reported to go wrong."""

import math

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesmodels as bm
from tests.designs import between, load, predictors, repeated

from_t = bm.TTest.from_statistic


def log_bf(test):
    result = test.compare()
    return result.log_bayes_factor(result.names[-1], result.names[0])


def bf(test):
    return math.exp(log_bf(test))


@pytest.mark.parametrize(
    ("test", "expected", "exponent"),
    [(from_t(60, 2000), 1024.736, 445), (bm.BinomialTest(1900, 2000), 984.859, 427)],
)
def test_huge_values_print_as_powers_of_ten(test, expected, exponent):
    result = test.compare()
    assert log_bf(test) == pytest.approx(expected, abs=1e-3)
    assert f"10^{exponent}" in str(result) and "inf " not in str(result)
    assert str(result.bayes_factor("H1", "H0")).endswith(f"e+{exponent}")
    assert f"{result.bayes_factor('H0', 'H1'):.3f}".endswith(f"e-{exponent + 1}")


@pytest.mark.parametrize(
    ("t", "n", "expected"),
    [
        (-5.01, 40, 0.034367),
        (-14.9, 40, 0.024087),
        (-30, 40, 0.022768),
        (0.5, 20, 0.35351),
        (-0.5, 20, 0.16646),
    ],
)
def test_one_sided_tests(t, n, expected):
    assert bf(from_t(t, n, alternative="greater")) == pytest.approx(expected, rel=4e-5)


@pytest.mark.parametrize(("t", "expected"), [(4.99, 1.07031), (5.01, 1.07046)])
def test_no_jump_at_large_t(t, expected):
    prior = bm.Cauchy(0, 0.5**0.5).truncate(-0.1, 0.1)
    assert bf(from_t(t, 8, prior=prior)) == pytest.approx(expected, abs=1e-5)


def test_small_integer_types_do_not_overflow():
    n = np.int32(50_000)
    for value in (
        log_bf(from_t(2, n, n)),
        log_bf(bm.MetaTTest([2], np.array([n]), np.array([n]), heterogeneity=bm.Point(0))),
        bm.analytic.ttest_log_bf(2, np.array([n]), np.array([n]))[0],
    ):
        assert math.exp(value) == pytest.approx(0.05271, abs=1e-5)
    table = np.array([[200, 100], [100, 250]])
    assert log_bf(bm.ContingencyTest(table.astype(np.uint8))) == log_bf(bm.ContingencyTest(table))


def test_a_null_at_the_boundary():
    assert bf(bm.BinomialTest(10, 10, null=1)) == pytest.approx(1 / 11)
    assert bm.BinomialTest(9, 10, null=1).compare().summary().posterior_prob.tolist() == [0, 1]


def test_extreme_correlations():
    wrong_tail = bm.Correlation.from_statistic(-0.8, 100, alternative="greater")
    assert bf(wrong_tail) == pytest.approx(0.012615, abs=1e-6)
    assert log_bf(bm.Correlation.from_statistic(0.95, 400)) == pytest.approx(458.164, abs=1e-3)


def test_random_slopes_are_in_by_default():
    test = bm.ANOVA("y ~ A * B", load("rm_slopes"), subject="id")
    result = test.compare()
    assert result.bayes_factor("A", "null") == pytest.approx(2.012, abs=1e-3)
    assert result.bayes_factor("A * B", "A + B") == pytest.approx(2.249, abs=1e-3)
    assert math.exp(test.post_hoc("A").log_bf.iloc[0]) == pytest.approx(2.25, abs=0.005)


def test_numbers_are_levels():
    assert log_bf(bm.ANOVA("y ~ dose", load("dose"))) == pytest.approx(11.4295, abs=1e-4)


def test_dropped_rows_are_reported():
    x, y = [1, 2, np.nan, 4, 6], [2, 4, 5, np.nan, 9]
    data = pd.DataFrame({"x": x, "y": y})
    paired = bm.TTest(x, y, paired=True)
    assert log_bf(paired) == log_bf(bm.TTest([-1, -2, -3]))
    groups = pd.DataFrame({"g": [1, 1, 1, 2, 2, None], "y": [*x, 3]})
    for test in (
        paired,
        bm.Correlation(x, y),
        bm.Regression("y ~ x", data),
        bm.ANOVA("y ~ g", groups),
    ):
        assert "2 dropped" in str(test.compare())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bm.TTest([1, 2, np.inf]), "infinite"),
        (lambda: bm.Correlation([1, 2, np.inf, 5], [1, 3, 2, 4]), "infinite"),
        (lambda: bm.ANOVA("y ~ dose", load("dose").assign(y=np.inf)), "infinite"),
        (lambda: bm.TTest([1, 2, 4], [1, 3], paired=True), "equally long"),
        (lambda: bm.TTest([0.1] * 6), "no variation"),
        (
            lambda: bm.TTest((x := np.float32([0.1, 0.2, 0.3, 0.4, 0.7])) + 0.1, x, paired=True),
            "no variation",
        ),
        (
            lambda: bm.TTest((x := np.array([1, 2, 3, 4, 7]) / 10) + 0.1, x, paired=True),
            "no variation",
        ),
        (lambda: bm.Correlation([0.1 + 0.2, 0.3, 0.3, 0.3], [1, 3, 2, 4]), "no variation"),
        (
            lambda: bm.ANOVA("y ~ g", {"g": [1, 1, 2, 2], "y": [0.1 + 0.2, 0.3, 0.3, 0.3]}),
            "no variation",
        ),
        (
            lambda: bm.ANOVA("y ~ A * B", load("two_by_two").query("A != 'a2' or B != 'b2'")),
            "A = 'a2', B = 'b2' is empty",
        ),
        (lambda: bm.ANOVA("y ~ g", {"g": list("abc"), "y": [1, 2, 4]}), "degrees of freedom"),
        (lambda: bm.ANOVA("y ~ A * B", load("two_by_two"), scales={"A:C": 1}), "no term 'A:C'"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(bm.InputError, match=cause):
        make()


def test_pairs_are_matched_by_subject_or_index():
    sleep = load("sleep").sample(frac=1, random_state=0)
    first, second = (rows.set_index("ID").extra for _, rows in sleep.groupby("group"))
    for test in (
        bm.TTest.from_data(sleep, "extra", group="group", subject="ID"),
        bm.TTest(first, second, paired=True),
        bm.TTest(xr.DataArray(first), xr.DataArray(second), paired=True),
    ):
        assert log_bf(test) == pytest.approx(2.848327, abs=1e-6)
    assert log_bf(bm.Correlation(first, second)) == pytest.approx(
        log_bf(bm.Correlation(first.sort_index().values, second.sort_index().values))
    )


def test_unused_levels_and_directions():
    groups = pd.Categorical(["control"] * 4 + ["treated"] * 4, ["control", "other", "treated"])
    data = pd.DataFrame({"g": groups, "y": [1, 2, 3, 2, 4, 5, 7, 5]})
    assert bf(bm.ANOVA("y ~ g", data)) == pytest.approx(8.349, abs=1e-3)
    assert bf(bm.TTest.from_data(data, "y", group="g")) == pytest.approx(8.349, abs=1e-3)
    directed = {"group": "g", "alternative": "greater"}
    test = bm.TTest.from_data(data, "y", levels=["treated", "control"], **directed)
    assert bf(test) == pytest.approx(16.477, abs=1e-3)
    assert "g treated is greater than g control" in str(test.compare())
    for options in (directed, {"group": "g", "prior": bm.Normal(0.5, 0.2)}):
        with pytest.raises(bm.InputError, match=r"levels .* in order"):
            bm.TTest.from_data(data, "y", **options)


@pytest.mark.parametrize(
    "names",
    [
        ("my group", "rt-ms", "a:b"),
        ("it's", "C", "a/b"),
        ("sigma", "chain", "größe"),
        ("a/b", "a_b", "draw"),
    ],
)
def test_awkward_names(names, tmp_path):
    formula, data = repeated(5, (2, 2))
    renamed = data.assign(a=data.a.map({0: "NA", 1: "None"}))
    renamed = renamed.rename(columns=dict(zip(["a", "b", "id"], names, strict=True)))
    test = bm.ANOVA(f"y ~ `{names[0]}` * `{names[1]}`", renamed, subject=names[2])
    assert log_bf(test) == pytest.approx(log_bf(bm.ANOVA(formula, data, subject="id")))
    result = test.compare()
    tree = result.posterior(result.names[-1], draws=50, random_seed=0)
    assert set(tree.posterior.data_vars) <= set(test.to_pymc(result.names[-1]).named_vars)
    tree.to_netcdf(tmp_path / "draws.nc")
    with xr.open_datatree(tmp_path / "draws.nc") as stored:
        assert az.summary(stored, kind="stats").equals(az.summary(tree, kind="stats"))


def test_an_inclusion_bayes_factor_stays_finite():
    _, data = between((2, 2), 200)
    data["y"] = 6 * data.a + np.sin(2.3 * np.arange(800))
    result = bm.ANOVA("y ~ a * b", data).compare()
    assert result.effects("all").log_bf["a"] == pytest.approx(
        result.log_bayes_factor("a", "null"), abs=1
    )


def test_a_scale_finds_its_term_in_any_spelling():
    data = load("two_by_two")
    turned, plain = (log_bf(bm.ANOVA("y ~ A * B", data, scales={t: 2})) for t in ("B:A", "A:B"))
    assert turned == plain != log_bf(bm.ANOVA("y ~ A * B", data))


def test_bic_is_flagged_where_it_misleads():
    result = from_t(3, 6).compare()
    row = result.bic_check().loc["H1"]
    assert np.exp([row.bic_log_bf, row.log_bf]) == pytest.approx([8.96, 3.03], abs=0.005)
    assert row.ratio == pytest.approx(2.95, abs=0.01)
    assert "8.96" in str(result) and "3.03" in str(result)
    assert from_t(2.9, 6).compare().bic_check().label_changes["H1"]


def test_the_pooled_test_prints_both_sds():
    x, y = (
        sd * (v - v.mean()) / v.std(ddof=1) for sd, v in ((5, np.arange(10)), (1, np.arange(40)))
    )
    printed = " ".join(str(bm.TTest(x + 2, y, equal_var=True).compare()).split())
    assert "x 10 2.0 5.0" in printed and "y 40 0.0 1.0" in printed


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e150), (0, 1e-150)])
def test_location_and_scale(shift, scale):
    def tests(move):
        _, numbers = predictors(2, 20)
        formula, cells = repeated(6)
        x, y = (move(numbers[name].round(2)) for name in ("x0", "y"))
        cells["y"] = move(cells.y.round(2))
        return [
            bm.TTest(x, y),
            bm.TTest(x, y, paired=True),
            bm.Correlation(x, y),
            bm.Regression("y ~ x", {"x": x, "y": y}),
            bm.ANOVA(formula, cells, subject="id"),
            bm.ANOVA(formula, cells[1:], subject="id"),
        ]

    for plain, moved in zip(tests(lambda v: v), tests(lambda v: v * scale + shift), strict=True):
        columns = ["log_bf", "bic_log_bf"]
        expected = pytest.approx(plain.compare().summary()[columns].values, abs=1e-5)
        assert moved.compare().summary()[columns].values == expected
