"""A test, its models and its result give the same numbers, and a result never changes."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pymc as pm
import pytest
from scipy import stats

import bayesmodels as bm
from tests.designs import load

TEETH = load("toothgrowth")
TABLE = pd.DataFrame(
    {"df": [1, 1, 1, 36], "ss": [383.1, 376.9, 104.1, 470.1]}, ["A", "B", "A x B", "Error"]
)


def anova(data=TEETH, **options):
    return bm.ANOVA("len ~ supp * dose", data, **options)


def same(first, second):
    pd.testing.assert_frame_equal(first.compare().summary(), second.compare().summary())


def test_a_tables_bic_counts_its_observations():
    bic = bm.ANOVA.from_table(TABLE).bic("A")
    assert (bic.n, bic.k) == (40, 3)


@dataclass(frozen=True)
class RateTest(bm.HypothesisTest):
    counts: np.ndarray
    hypotheses: dict

    def build(self, hypothesis):
        pm.Poisson("counts", hypothesis.to_pymc("rate"), observed=self.counts)

    def analytic_evidence(self, hypothesis):
        return stats.poisson.logpmf(self.counts, hypothesis.value).sum()


def rate_test():
    return RateTest(np.array([2, 3, 1]), {"one": bm.Point(1), "two": bm.Point(2)})


def test_edits_of_a_users_test_reach_new_results_only():
    test = rate_test()
    result = test.compare()
    for edited in (test, result.test):
        edited.counts[0] = 9
        edited.hypotheses["two"] = bm.Point(5)
    pd.testing.assert_frame_equal(result.summary(), rate_test().compare().summary())
    assert test.compare().bics["two"].log_likelihood == pytest.approx(
        stats.poisson.logpmf([9, 3, 1], 5).sum()
    )


def test_edits_of_the_arguments_do_not_reach_a_built_in_test():
    data, scales, sign = TEETH.copy(), {"fixed": 1}, [1]
    better = bm.Constraint(lambda m: sign[0] * (m.sel(supp="OJ") - m.sel(supp="VC")).mean())
    hypotheses = {"better": better}
    test = anova(data, scales=scales, hypotheses=hypotheses)
    expected = anova(scales={"fixed": 1}, hypotheses={"better": better}).compare().summary()
    data.loc[0, "len"], scales["fixed"], sign[0] = 99, 2, -1
    hypotheses.clear()
    pd.testing.assert_frame_equal(test.compare().summary(), expected)


def test_a_batched_hook_on_a_test_is_not_passed_over():
    class Weighted(RateTest):
        def default_prior_probs(self):
            return np.array([9.0, 1.0])

    with pytest.raises(bm.InputError, match="prior_weights"):
        Weighted(np.array([2]), rate_test().hypotheses).compare()


def test_a_test_may_give_its_own_models():
    @dataclass(frozen=True)
    class Coin(bm.Model):
        rate: float

        def evidence(self):
            return bm.Evidence(stats.binom.logpmf(9, 12, self.rate), 0, "analytic")

        def bic(self):
            return bm.Bic.from_fit(self.evidence().log, 0, 12)

    class CoinTest(bm.HypothesisTest):
        hypotheses = {"fair": 0.5, "bent": 0.75}  # noqa: RUF012

        def model_of(self, hypothesis):
            return Coin(hypothesis)

    result = CoinTest().compare()
    assert result.bayes_factor("bent", "fair") == pytest.approx(1.5**9 / 8)
    assert result.bic_bayes_factor("bent", "fair") == pytest.approx(1.5**9 / 8)


X, Y = TEETH.len[:30].values, TEETH.len[30:].values
WIDE, POINTS = bm.Cauchy(0, 2), {"a": bm.Point(0), "b": bm.Point(0.3)}
RISING = {"up": bm.Order("dose", [0.5, 1, 2])}
# What makes a test, the options that it starts with, and those that replace them.
REPLACEMENTS = [
    (bm.BinomialTest, {"successes": 9, "trials": 12}, {"successes": 3, "null": 0.2}),
    (bm.TTest, {"x": X, "y": Y}, {"paired": True, "mu": 1}),
    (bm.TTest, {"x": X, "y": Y}, {"y": Y + 1, "equal_var": False}),
    (bm.TTest, {"x": X, "alternative": "less"}, {"prior": WIDE}),
    (bm.TTest, {"x": X, "prior": WIDE, "alternative": "less"}, {"alternative": "greater"}),
    (bm.TTest, {"x": X}, {"hypotheses": POINTS}),
    (bm.TTest, {"x": X, "hypotheses": POINTS}, {"x": Y}),
    (bm.Correlation, {"x": X, "y": Y}, {"y": -Y, "alternative": "less"}),
    (bm.ContingencyTest, {"table": [[12, 5], [7, 16]]}, {"sampling": "joint"}),
    (bm.MultinomialTest, {"counts": [5, 9, 2]}, {"counts": [1, 2, 9], "null": [1, 2, 3]}),
    (bm.MetaTTest, {"t": [2, 1], "n1": 20}, {"n2": 30, "heterogeneity": bm.Point(0)}),
    (bm.Regression, {"formula": "len ~ dose", "data": TEETH}, {"scale": 1, "data": TEETH[5:]}),
    (bm.ANOVA, {"formula": "len ~ supp", "data": TEETH}, {"formula": "len ~ supp * dose"}),
    (anova, {"scales": {"dose": 1}}, {"keep": ["dose"], "model_prior": "beta-binomial"}),
    (anova, {}, {"covariates": ["dose"]}),
    (anova, {"hypotheses": RISING}, {"scales": {"fixed": 1}}),
]


@pytest.mark.parametrize(("make", "first", "changes"), REPLACEMENTS, ids=range(len(REPLACEMENTS)))
def test_replace_equals_declaring_afresh(make, first, changes):
    same(replace(make(**first), **changes), make(**first | changes))


def test_a_named_model_is_found_by_its_terms_too():
    result = anova(hypotheses={"additive": "supp + dose"}).compare()
    assert result.bayes_factor("supp * dose", "dose + supp") == pytest.approx(2.726, abs=5e-4)


def test_a_contrast_takes_the_options_of_compare():
    result = anova().contrast("dose", {1: -1, 2: 1}, random_seed=1, prior_probs=[3, 1])
    assert (result.random_seed, list(result.prior_probs)) == (1, [0.75, 0.25])


@pytest.mark.parametrize("convert", [lambda d: pl.DataFrame(d).lazy(), pa.table])
def test_lazy_frames_and_arrow_tables(convert):
    same(anova(convert(TEETH.to_dict("list"))), anova())


def test_nullable_frames_broadcast():
    t = pd.DataFrame({"a": [2.0, None], "b": [1.0, 3.0]})
    expected = bm.analytic.ttest_log_bf(t, 20)
    pd.testing.assert_frame_equal(bm.analytic.ttest_log_bf(t.astype("Float64"), 20), expected)


def test_a_result_with_a_lambda_pickles_without_unused_columns():
    better = bm.Constraint(lambda m: (m.sel(supp="OJ") - m.sel(supp="VC")).mean())
    result = anova(TEETH.assign(owner="confidential"), hypotheses={"better": better}).compare()
    stored = pickle.dumps(result)
    assert b"confidential" not in stored
    same(
        replace(pickle.loads(stored).test, scales={"fixed": 1}),
        replace(result.test, scales={"fixed": 1}),
    )


def test_a_page_passes_over_nothing_but_what_does_not_apply():
    class Broken(RateTest):
        def predictive(self, hypothesis):
            raise bm.InputError("a real mistake")

    with pytest.raises(bm.InputError, match="a real mistake"):
        Broken(np.array([2, 3]), rate_test().hypotheses).compare().to_html()


def test_python_reports_hold_their_follow_ups():
    test = anova()
    result = test.compare()
    follow_ups = [
        test.post_hoc("dose"),
        test.simple_effects("supp", "dose"),
        test.contrast("dose", {1: -1, 2: 1}),
        result.means("supp", prob=0.9),
        bm.robustness(result, term="supp"),
    ]
    headings = ["Post hoc: dose", "Simple effects of supp", "Planned contrast", "95%", "Robustness"]
    for text in (result.to_text(follow_ups=follow_ups), result.to_html(follow_ups=follow_ups)):
        assert all(heading in text for heading in headings)
    added = result.to_dict(follow_ups=follow_ups).keys() - result.to_dict().keys()
    assert added == {"post_hoc", "simple_effects", "contrasts", "means", "robustness"}
    with pytest.raises(bm.InputError, match="follow_ups"):
        result.to_text(follow_ups=[TEETH])
