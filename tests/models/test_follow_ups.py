import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayesmodels as bm
from tests.designs import between, load, repeated

TEETH = load("toothgrowth")
TEST = bm.ANOVA("len ~ supp * dose", TEETH)


def log_bf(result):
    return result.log_bayes_factor("H1", "H0")


def test_post_hoc_pairs_are_t_tests_with_westfalls_odds():
    row = bm.ANOVA("len ~ dose", TEETH).post_hoc("dose").loc[1, 2]
    low, high = (TEETH.len[TEETH.dose == dose] for dose in (1, 2))
    assert row.log_bf == pytest.approx(log_bf(bm.TTest(low, high).compare()))
    assert row.difference == pytest.approx(low.mean() - high.mean())
    assert row.prior_odds == pytest.approx(0.5874, abs=1e-4)
    assert row.log_posterior_odds == pytest.approx(row.log_bf + math.log(row.prior_odds))


def test_post_hoc_drops_subjects_whose_mean_lacks_a_cell():
    formula, data = repeated(10)
    row = bm.ANOVA(formula, data[1:], subject="id").post_hoc("a").iloc[0]
    means = data[data.id > 0].pivot_table("y", "id", "a")
    assert (row.n, row.dropped) == (9, 1)
    assert row.log_bf == pytest.approx(log_bf(bm.TTest(means[0] - means[1]).compare()))


def test_simple_effects_are_tests_of_each_slice():
    table = TEST.simple_effects("supp", by="dose")
    for dose, rows in TEETH.groupby("dose"):
        expected = log_bf(bm.TTest.from_data(rows, "len", group="supp").compare())
        assert table.log_bf[dose] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("keep", ["x", "x + a + b"])
def test_simple_effects_hold_the_other_kept_terms(keep):
    formula, data = between((2, 2), 15)
    data["x"] = np.random.default_rng(1).normal(size=60) + data.a
    table = bm.ANOVA(f"{formula} + x", data, covariates="x", keep=keep).simple_effects("a", "b")
    for level, rows in data.groupby("b"):
        alone = bm.ANOVA("y ~ a + x", rows, covariates="x").compare()
        assert table.log_bf[level] == pytest.approx(alone.log_bayes_factor("a + x", "x"))


def test_the_tests_behind_the_tables_have_posteriors_in_the_datas_units():
    pair = bm.ANOVA("len ~ dose", TEETH).pairs("dose")[0.5, 2]
    posterior = pair.compare().posterior("H1", random_seed=0).posterior
    assert float(posterior["mu"].mean()) == pytest.approx(
        TEETH.len[TEETH.dose != 1].mean(), abs=0.05
    )
    formula, data = repeated(6, groups=2)
    whole = bm.ANOVA(formula, data, subject="id", scales={"a": 1})
    alone = bm.ANOVA("y ~ a", data.query("b == 2 and group == 1"), subject="id", scales={"a": 1})
    assert str(whole.slices(["b", "group"])[2, 1].compare()) == str(alone.compare())
    row = whole.simple_effects("a", ["b", "group"]).loc[2, 1]
    assert row.log_bf == pytest.approx(alone.compare().log_bayes_factor("a", "null"))


def test_a_between_contrast_uses_the_models_error():
    weights = {("OJ", 0.5): 1, ("VC", 0.5): -1, ("OJ", 2): -1, ("VC", 2): 1}
    result = TEST.contrast(["supp", "dose"], weights)
    fit = smf.ols("len ~ supp * C(dose)", TEETH).fit()
    (classical,) = result.test.classical().values()
    assert classical.statistic == pytest.approx(fit.tvalues.iloc[-1])
    assert classical.df == (54,)
    # Four cells of ten with weights ±1/2 hold the information of a sample of ten.
    rescaled = bm.Cauchy(0, math.sqrt(0.5 * 10 / 55))
    assert log_bf(result) == pytest.approx(
        bm.analytic.ttest_log_bf(classical.statistic, 55, prior=rescaled)
    )


def test_a_contrast_of_two_groups_has_the_t_tests_bic_check():
    contrast = bm.ANOVA("len ~ supp", TEETH).contrast("supp", {"OJ": 1, "VC": -1})
    t_test = bm.TTest.from_data(TEETH, "len", group="supp").compare()
    pd.testing.assert_frame_equal(contrast.bic_check(), t_test.bic_check())


def test_within_and_mixed_contrasts_are_tests_of_subjects_scores():
    formula, data = repeated(12, (3,), trials=2, groups=2)
    means = data.pivot_table("y", "id", "a")
    scores = (means[2] - means[0]).to_numpy()
    within = bm.ANOVA("y ~ a", data, subject="id").contrast(
        "a", {0: -3, 2: 3}, alternative="greater"
    )
    assert log_bf(within) == pytest.approx(
        log_bf(bm.TTest(scores, alternative="greater").compare())
    )
    weights = {(2, 0): 1, (0, 0): -1, (2, 1): -1, (0, 1): 1}
    mixed = bm.ANOVA(formula, data, subject="id").contrast(
        ["a", "group"], weights, alternative="less"
    )
    expected = bm.TTest(scores[::2], scores[1::2], alternative="less").compare()
    assert log_bf(mixed) == pytest.approx(log_bf(expected))
    assert np.isnan(mixed.bic_log_bayes_factor("H1", "H0"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: TEST.contrast("dose", {1: 1, 2: 1}), "sum to zero"),
        (lambda: TEST.contrast("dose", {1: 1, 3: -1}), "no level"),
        (lambda: TEST.post_hoc("supp:dose"), "not a factor"),
        (lambda: TEST.simple_effects("dose", "dose"), "other factors"),
        (lambda: TEST.compare().means("does"), "Did you mean 'dose'"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(bm.InputError, match=cause):
        call()
