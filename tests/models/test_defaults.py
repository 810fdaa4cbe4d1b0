"""Ordinary data and no options give the answer that was meant, or a stop that names the way out."""

import io
import math
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayesmodels as bm
from tests.designs import between, load, repeated

TEETH = load("toothgrowth")


def fault(name):
    return load(f"faults/{name}")


def factor(test, a="H1", b="H0"):
    return float(test.compare().bayes_factor(a, b))


def quantiles(n):
    return stats.norm.ppf((np.arange(n) + 0.5) / n)


NOISY, STEADY = 1.5 + 3 * quantiles(10), quantiles(60)
UNEQUAL = pd.DataFrame({"y": [*NOISY, *STEADY], "g": ["x"] * 10 + ["y"] * 60})


@pytest.mark.parametrize(
    ("name", "formula", "cells", "expected"),
    [("trials", "rt ~ cond", "cond", 837.5), ("omitted_factor", "y ~ a", "a", 450.9)],
)
def test_rows_of_one_subject_and_cell_are_averaged(name, formula, cells, expected):
    data = fault(name)
    test = bm.ANOVA(formula, data, subject="id")
    assert factor(test, cells, "null") == pytest.approx(expected, abs=0.05)
    means = data.groupby(["id", cells], as_index=False).mean(numeric_only=True)
    by_hand = bm.ANOVA(formula, means, subject="id").compare().summary()
    pd.testing.assert_frame_equal(test.compare().summary(), by_hand, atol=1e-8)
    assert f"averaged into {len(means)} subject × cell means" in str(test.compare())


def test_trials_can_be_kept():
    scales = {"fixed": 0.5, "random": 1}
    test = bm.ANOVA("rt ~ cond", fault("trials"), subject="id", average=False, scales=scales)
    assert factor(test, "cond", "null") == pytest.approx(0.74, abs=0.005)


def test_averaging_keeps_what_is_constant_in_a_cell():
    _, data = repeated(12, (2,), trials=4, missing=0.1)
    data = data.assign(age=np.sin(data.id), school=data.id % 4, y=data.y + 1e9)
    options = {"subject": "id", "covariates": ["age"], "random": ["school"]}
    means = data.assign(y=data.y - 1e9).groupby(["id", "a", "school"], as_index=False).mean()
    ours, by_hand = (bm.ANOVA("y ~ a + age", d, **options).compare() for d in (data, means))
    assert ours.summary().log_bf.to_numpy() == pytest.approx(by_hand.summary().log_bf, abs=2e-3)


def test_random_slopes_follow_the_design():
    for formula in ("y ~ A + B + C", "y ~ A * B * C"):
        test = bm.ANOVA(formula, fault("three_within"), subject="id")
        assert factor(test, "A + B + C", "B + C") == pytest.approx(13.40, abs=0.005)


def test_meta_analysis_allows_for_heterogeneity():
    studies = [6.1, -1.2, 0.4, 7.3, -0.8], [40, 55, 30, 60, 35], [40, 50, 32, 60, 35]
    result = bm.MetaTTest(*studies).compare()
    assert result.log_bayes_factor("H1", "H0") == pytest.approx(-0.2825, abs=5e-5)
    fixed, random = (
        bm.MetaTTest(*studies, heterogeneity=tau).compare()
        for tau in (bm.Point(0), bm.InverseGamma(1, 0.15))
    )
    assert fixed.log_bayes_factor("H1", "H0") == pytest.approx(8.820, abs=5e-4)
    with_tau, without = (np.logaddexp(*r.summary().log_evidence) for r in (random, fixed))
    expected = {"effect": -0.2825, "heterogeneity": with_tau - without}
    assert result.effects().log_bf.to_dict() == pytest.approx(expected, abs=1e-4)
    assert "heterogeneity" in result.report()
    assert list(fixed.effects().index) == ["effect"]


def test_partial_eta_squared_sets_a_term_against_its_own_error():
    formula, data = repeated(400, groups=2, seed=1)
    data["y"] += 0.6 * data.group + 0.3 * data.b * (1 + data.a + data.group) + 2 * np.cos(data.id)
    result = bm.ANOVA(formula, data, subject="id").compare()
    tests, full = result.test.classical(), result.names[-1]
    classical = {name: 1 / (1 + f.df[1] / (f.statistic * f.df[0])) for name, f in tests.items()}
    partial = result.effect_sizes(model=full)["mean"]
    assert partial.to_dict() == pytest.approx(classical, abs=0.015)
    general = result.effect_sizes("generalised_eta_squared", model=full)["mean"]
    assert (general < partial).all()
    assert general["a"] < partial["a"] / 3


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: bm.TTest(NOISY, STEADY, **options),
        lambda **options: bm.TTest(NOISY, STEADY, alternative="greater", **options),
        lambda **options: bm.TTest.from_data(UNEQUAL, "y", group="g", **options),
        lambda **options: bm.ANOVA("y ~ g", UNEQUAL, **options),
        lambda **options: bm.ANOVA("y ~ g + h", UNEQUAL.assign(h=UNEQUAL.index % 2), **options),
        lambda **options: bm.analytic.ttest_along(
            xr.DataArray(NOISY, dims="s"), xr.DataArray(STEADY, dims="s"), dim="s", **options
        ),
    ],
)
def test_pooling_stops_where_it_changes_the_verdict(make):
    with pytest.raises(bm.InputError, match=r"variance.* changes the verdict.*equal_var=True"):
        make()
    assert make(equal_var=True) is not None


def test_either_model_of_the_variances_can_be_chosen():
    assert factor(bm.TTest(NOISY, STEADY, equal_var=True)) == pytest.approx(12.3, abs=0.05)
    unequal = bm.TTest(NOISY, STEADY, equal_var=False).compare(method="analytic")
    assert unequal.bayes_factor("H1", "H0") == pytest.approx(1.03, abs=0.005)
    post_hoc = bm.ANOVA("y ~ g", UNEQUAL, equal_var=True).post_hoc("g", equal_var=False)
    assert post_hoc.log_bf.item() == pytest.approx(unequal.log_bayes_factor("H1", "H0"))


def test_unequal_variances_that_leave_the_verdict_do_not_stop():
    assert factor(bm.TTest(NOISY + 20, STEADY)) > 1e6
    assert factor(bm.TTest(1.5 + 3 * STEADY, STEADY)) > 20


@pytest.mark.parametrize("values", [(0, 1), (False, True), (1, 2)])
def test_a_response_of_two_values_is_not_fitted_as_normal(values):
    _, data = repeated(10, (2,), trials=5)
    data["y"] = np.where(data.y > 0, *values)
    for make in (
        lambda: bm.ANOVA("y ~ a", data),
        lambda: bm.ANOVA("y ~ a", data, subject="id"),
        lambda: bm.Regression("y ~ a + trial", data),
        lambda: bm.TTest.from_data(data, "y", group="a"),
    ):
        with pytest.raises(bm.InputError, match="GLM"):
            make()


@pytest.mark.parametrize(
    "prior",
    [
        bm.Normal(0.5, 0.2),
        bm.Cauchy(0, 1).truncate(0, None),
        bm.Cauchy(0, 1).outside(-0.2, 0.21),
        bm.Mixture({bm.Point(0.5): 2, bm.Point(-0.5): 1}),
    ],
    ids=str,
)
def test_pairs_refuse_a_prior_with_a_direction(prior):
    with pytest.raises(bm.InputError, match="no direction"):
        bm.ANOVA("len ~ supp * dose", TEETH).post_hoc("dose", prior=prior)


BEFORE = pd.Series(np.sin(np.arange(20)) * 5, pd.Index(range(101, 121), name="id"))
AFTER = BEFORE + 0.6 + np.cos(7 * np.arange(20))


def test_series_pair_by_label():
    expected = factor(bm.TTest(AFTER.values, BEFORE.values, paired=True))
    cells = pd.MultiIndex.from_product([range(4), range(5)], names=["site", "id"])
    swapped = BEFORE.set_axis(cells).swaplevel().sort_index()
    for x, y in [(AFTER, BEFORE[::-1]), (AFTER.set_axis(cells), swapped)]:
        assert factor(bm.TTest(x, y, paired=True)) == pytest.approx(expected)
    shorter = bm.TTest(AFTER, BEFORE[3:][::-1], paired=True)
    assert factor(shorter) == pytest.approx(factor(bm.TTest((AFTER - BEFORE)[3:])))
    assert shorter.describe().rows.dropped == {"without a partner": 3}


@pytest.mark.parametrize(
    "labels",
    [range(111, 131), [str(i) for i in range(120, 100, -1)], pd.Index(range(20), name="id")],
    ids=["half shared", "as text", "other ids"],
)
@pytest.mark.parametrize("make", [lambda x, y: bm.TTest(x, y, paired=True), bm.Correlation])
def test_labels_that_hardly_match_stop(make, labels):
    with pytest.raises(bm.InputError, match="in common"):
        make(AFTER, BEFORE.set_axis(labels))


def test_slices_of_a_long_table_pair_by_position_only_while_in_order():
    sleep = load("sleep")
    first, second = (rows.extra for _, rows in sleep.groupby("group"))
    assert math.log(factor(bm.TTest(second, first, paired=True))) == pytest.approx(2.848327)
    with pytest.raises(bm.InputError, match="in common"):
        bm.TTest(second.sort_values(), first, paired=True)


@pytest.mark.parametrize("prefix", [None, "S"])
def test_groups_that_reuse_ids_stop_until_their_role_is_declared(prefix):
    data = fault("reused_ids").sample(frac=1, random_state=0)
    data = data.assign(id=prefix + data.id.astype(str)) if prefix else data
    with pytest.raises(bm.InputError, match=r"reuse ids.*paired=False"):
        bm.TTest.from_data(data, "y", group="g", subject="id")
    with pytest.raises(bm.InputError, match=r"reuse ids.*between="):
        bm.ANOVA("y ~ g", data, subject="id")
    expected = factor(bm.TTest(*(rows.y.values for _, rows in data.groupby("g"))))
    independent = bm.TTest.from_data(data, "y", group="g", subject="id", paired=False)
    assert factor(independent) == pytest.approx(expected)
    declared = bm.ANOVA("y ~ g", data, subject="id", between=["g"])
    assert factor(declared, "g", "null") == pytest.approx(expected, rel=3e-3)
    assert "Within" in bm.ANOVA("y ~ g", data, subject="id", within=["g"]).describe().facts


def test_declared_groups_may_number_their_own_subjects_but_hold_no_typo():
    formula, data = repeated(12, (3,), groups=2)
    expected = bm.ANOVA(formula, data, subject="id").compare().effects()
    renumbered = bm.ANOVA(formula, data.assign(id=data.id // 2), subject="id", between="group")
    pd.testing.assert_frame_equal(renumbered.compare().effects(), expected)
    data.loc[0, "group"] = 1
    with pytest.raises(bm.InputError, match="typo"):
        bm.ANOVA(formula, data, subject="id", between="group")


def test_levels_set_the_order_and_drop_nothing():
    result = bm.ANOVA("len ~ dose", TEETH, levels={"dose": [2, 0.5, 1]}).compare()
    assert list(result.means().index) == [2, 0.5, 1]
    with pytest.raises(bm.InputError, match="lacks 1"):
        bm.ANOVA("len ~ dose", TEETH, levels={"dose": [2, 0.5]})


@pytest.mark.parametrize(
    "table",
    [
        [[12, 5, 17], [7, 16, 23], [19, 21, 40]],
        [[40, 19, 21], [17, 12, 5], [23, 7, 16]],
        [[12, 5, 17], [7, 16, 23]],
        [[12, 5], [7, 16], [19, 21]],
        pd.DataFrame([[1, 2], [2, 1], [3, 3]], ["a", "b", "Gesamt"]),
    ],
)
def test_totals_among_counts_stop(table):
    with pytest.raises(bm.InputError, match="totals"):
        bm.ContingencyTest(table)


def test_counts_that_add_up_by_chance_do_not():
    for table in ([[10, 20, 30], [20, 40, 60]], [[1, 2, 3], [2, 1, 3]]):
        assert factor(bm.ContingencyTest(table)) < 1


def test_rows_of_counts_are_not_mistaken():
    with pytest.raises(bm.InputError, match=r"'drgu'.* has no row"):
        bm.ContingencyTest.from_data(fault("mistyped_count_label"), "arm", "state", "n")
    cells = fault("counts_by_cell")
    for data in (cells, pd.concat([cells, cells])):
        with pytest.raises(bm.InputError, match="counts="):
            bm.ContingencyTest.from_data(data, "arm", "state")
    counted = bm.ContingencyTest.from_data(cells, "arm", "state", "n")
    assert factor(counted) == pytest.approx(8.213, abs=5e-4)


@pytest.mark.parametrize(
    ("options", "argument"),
    [
        ({"scales": {"random": 1}}, "scales"),
        ({"scales": {"covariates": 1}}, "scales"),
        ({"incomplete": ["a"]}, "incomplete"),
        ({"random_slopes": False}, "random_slopes"),
        ({"average": False}, "average"),
        ({"between": ["a"]}, "between"),
        ({"within": ["a"]}, "within"),
    ],
)
def test_an_option_without_an_object_is_refused(options, argument):
    with pytest.raises(bm.InputError) as refusal:
        bm.ANOVA(*between((2, 2), 5), **options)
    assert refusal.value.argument == argument


def test_follow_ups_refuse_the_whole_tests_bic_n():
    test = bm.ANOVA("len ~ supp * dose", TEETH, bic_n=20)
    for follow_up in (
        lambda: test.simple_effects("supp", "dose"),
        lambda: test.post_hoc("dose"),
        lambda: test.contrast("dose", {1: -1, 2: 1}),
        lambda: bm.sequential(test),
    ):
        with pytest.raises(bm.InputError, match="bic_n"):
            follow_up()


def test_unequal_groups_of_subjects_have_classical_tests():
    from statsmodels.formula.api import ols

    formula, data = repeated(11, (2,), groups=2, effect=1)
    tests = bm.ANOVA(formula, data, subject="id").classical()
    wide = data.pivot(index=["id", "group"], columns="a", values="y").reset_index()
    for score, names in (
        (wide[1] - wide[0], ["a", "a:group"]),
        (wide[1] + wide[0], [None, "group"]),
    ):
        fit = ols("score ~ C(group, Sum)", wide.assign(score=score)).fit()
        for name, t in zip(names, fit.tvalues, strict=True):
            assert name is None or (tests[name].statistic, tests[name].df) == (
                pytest.approx(t**2),
                (1, 9),
            )
    with pytest.raises(bm.NotApplicable, match="every cell"):
        bm.ANOVA(formula, data[1:], subject="id").compare().to_text(classical=True)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "shift_jis"])
def test_everything_prints_in_any_encoding(encoding, monkeypatch):
    result = bm.TTest(AFTER + 9, BEFORE, paired=True).compare()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
    print(result, result.to_text(True), result.report(), result.diagnostics(), result.test)
    assert "BF10 = " in sys.stdout.buffer.getvalue().decode(encoding)
    assert "BF₁₀" in result.report()


def test_a_handful_of_values_do_not_borrow_a_large_groups_variance_unasked():
    summary = {"mean": 1.5, "sd": 1, "n": 5, "mean2": 0, "sd2": 1, "n2": 50}
    with pytest.raises(bm.InputError, match="so few values"):
        bm.TTest.from_summary(**summary)
    pooled, apart = (bm.TTest.from_summary(**summary, equal_var=e).compare() for e in (True, False))
    assert pooled.bayes_factor("H1", "H0") > 10 > apart.bayes_factor("H1", "H0")
