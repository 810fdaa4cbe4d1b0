import math
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.stats.anova import AnovaRM, anova_lm

import bayesmodels as bm
from bayesmodels.models.linear.design import Effort
from bayesmodels.models.linear.row_models import RowModels
from tests import dense
from tests.designs import between, load, repeated

TEETH = load("toothgrowth")


def test_toothgrowth():
    result = bm.ANOVA("len ~ supp * dose", TEETH).compare()
    assert result.log_bayes_factor("dose*supp", "null") == pytest.approx(34.29510, abs=1e-5)
    interaction = result.effects().loc["supp:dose"]
    assert interaction.log_bf == pytest.approx(1.00296, abs=1e-5)
    assert interaction.bic_log_bf == pytest.approx(0.15353, abs=1e-5)
    assert result.summary().se.max() < 1e-6


def test_effects_sum_the_right_models():
    result = bm.ANOVA("len ~ supp * dose", TEETH).compare()
    null, supp, dose, both, full = np.exp(result.summary().log_bf)
    assert result.effects().log_bf["supp"] == pytest.approx(math.log((supp + both) / (null + dose)))
    expected = (supp + both + full) / 3 / ((null + dose) / 2)
    assert result.effects("all").log_bf["supp"] == pytest.approx(math.log(expected))


@pytest.mark.parametrize(("factors", "models"), [(1, 2), (2, 5), (3, 19), (4, 167), (5, 7580)])
def test_the_model_space_has_dedekinds_size(factors, models):
    table = bm.ANOVA(*between((2,) * factors, 3)).compare().summary()
    assert len(table) == models
    assert table.se.max() < 1e-6


@pytest.mark.parametrize(
    "design",
    [
        between((2, 3, 2), 2, effect=40),
        between((3, 2), 3000),
        repeated(4, (2, 2), effect=3),
        repeated(12, (2,), trials=4, groups=3),
        repeated(150, (2, 3), trials=2),
    ],
)
def test_the_general_route_agrees_with_the_balanced_one(design):
    rouder = {"subject": "id", "average": False, "scales": {"random": 1}}
    test = bm.ANOVA(*design, **(rouder if "id" in design[1] else {}))
    models, every = test.models, np.arange(len(test.models))
    targets = [models.submodel(position).target for position in every.tolist()]
    found = models.design.evidences(targets, Effort())
    general, errors = np.transpose([(e.log - models.design.log_baseline, e.se) for e in found])
    assert np.all(np.abs(general - models.log_bayes_factors(every)[0]) <= 4 * errors + 1e-8)
    assert errors.max() <= 2e-3
    assert RowModels.log_likelihoods(models, every) == pytest.approx(
        models.log_likelihoods(every), abs=1e-6
    )


def test_unbalanced_results_repeat():
    first, second = (bm.ANOVA("Wt ~ Litter * Mother", load("genotype")).compare() for _ in "12")
    assert first.evidences == second.evidences


def test_an_additive_within_formula_against_dense_algebra():
    _, data = repeated(4, (2, 2), seed=1, effect=1)
    result = bm.ANOVA("y ~ a + b", data, subject="id", scales={"a": 0.8, "id:b": 0.3}).compare()
    random = [
        (dense.random(data.id), 1),
        (dense.random(data.id, data.a), 1),
        (dense.random(data.id, data.b), 0.3),
    ]
    expected = dense.log_bf(data.y, [*random, (dense.fixed(data.a), 0.8)])
    expected -= dense.log_bf(data.y, random)
    assert result.log_bayes_factor("a", "null") == pytest.approx(expected, abs=5e-3)


def test_crossed_random_factors_against_dense_algebra():
    _, data = repeated(4, (2,), trials=3, seed=2, effect=1, missing=0.1)
    data["item"] = data.trial + 3 * data.a
    test = bm.ANOVA("y ~ a", data, subject="id", random=["item"], scales={"random": 1})
    assert test.models.predictors.random_names == [("id",), ("id", "a"), ("item",)]
    random = [
        (dense.random(*columns), 1) for columns in ([data.id], [data.id, data.a], [data["item"]])
    ]
    expected = dense.log_bf(data.y, [*random, (dense.fixed(data.a), 0.5)])
    expected -= dense.log_bf(data.y, random)
    assert test.compare().log_bayes_factor("a", "null") == pytest.approx(expected, abs=5e-3)


def test_a_covariate_that_varies_within_subjects_gets_random_slopes():
    _, data = repeated(5, (4,), effect=0.8)
    test = bm.ANOVA("y ~ a", data, scales={"random": 1}, subject="id", covariates="a")
    assert test.models.predictors.random_names == [("id",), ("id", "a")]
    x, subjects = dense.covariates(data.a), dense.random(data.id)
    random = [(subjects, 1), (subjects * x, 1)]
    expected = dense.log_bf(data.y, [*random, (x, 2**0.5 / 4)]) - dense.log_bf(data.y, random)
    assert test.compare().log_bayes_factor("a", "null") == pytest.approx(expected, abs=5e-3)
    two_rows = bm.ANOVA("y ~ a", data[data.a < 2], subject="id", covariates="a")
    assert two_rows.models.predictors.random_names == [("id",)]


def test_a_crossover_has_no_room_for_slopes():
    _, data = repeated(4, (2,), effect=1)
    data["drug"] = (data.id + data.a) % 2
    result = bm.ANOVA("y ~ drug + a", data, subject="id").compare()
    random = [(dense.random(data.id), 1)]
    expected = dense.log_bf(data.y, [*random, (dense.fixed(data.a), 0.5)]) - dense.log_bf(
        data.y, random
    )
    assert result.log_bayes_factor("a", "null") == pytest.approx(expected, abs=3e-3)


def test_heavy_dropout_must_be_declared():
    formula, data = repeated(20, (2,), trials=3)
    data = data[(data.a == 0) | (data.id < 8)]
    with pytest.raises(bm.InputError, match="incomplete="):
        bm.ANOVA(formula, data, subject="id")
    assert ("id", "a") in bm.ANOVA(
        formula, data, subject="id", incomplete="a", average=False
    ).models.predictors.random_names
    assert bm.TTest.from_data(data, "y", group="a", subject="id", paired=True).statistics.n == 8
    assert bm.TTest.from_data(data, "y", group="a", subject="id", paired=False).statistics.n == 28


def test_other_random_factors_are_not_subjects():
    formula, data = repeated(3, (2,), trials=10)
    assert bm.ANOVA(formula, data, random="id").compare().bics["a"].n == 60


def test_one_retested_cell_still_meets_the_error_goal():
    formula, data = repeated(20, (3,))
    data = pd.concat([data, data[:1].assign(y=data.y[0] + 0.1)])
    assert bm.ANOVA(formula, data, subject="id").compare().summary().se.max() <= 2e-3


def test_polars_keeps_level_order_and_large_ids():
    levels = ["low", "medium", "high"]
    ids = [10**16 + row // 3 for row in range(11)]
    frame = pl.DataFrame(
        {
            "id": [*ids, None],
            "dose": pl.Series(levels * 4, dtype=pl.Enum(levels)),
            "y": np.sin(np.arange(12)),
        }
    )
    design = bm.ANOVA("y ~ dose", frame, subject="id").models.predictors
    assert (list(design.factors["dose"].levels), len(design.subject.levels)) == (levels, 4)


def test_covariates_against_dense_algebra():
    _, data = between((3,), 8, missing=0.2)
    data["x"] = 100 + data.y + np.random.default_rng(1).normal(size=len(data)) * 3
    result = bm.ANOVA("y ~ a * x", data, covariates=["x"]).compare()
    x = (data.x - data.x.mean()).to_numpy()
    slopes = dense.covariates(x, dense.fixed(data.a) * x[:, None])
    expected = dense.log_bf(data.y, [(dense.fixed(data.a), 0.5), (slopes, 2**0.5 / 4)])
    assert result.log_bayes_factor("a * x", "null") == pytest.approx(expected, abs=1e-3)
    fit = smf.ols("y ~ C(a) * x", data).fit()
    assert result.bics["a + x + a:x"].value == pytest.approx(fit.bic + math.log(len(data)))


@pytest.mark.parametrize("name", ["rm_slopes", "simulated_missing_cells"])
def test_repeated_measures_bic_matches_statsmodels(name):
    data = load(name).rename(columns={"A": "a", "B": "b"})
    bic = bm.ANOVA("y ~ a * b", data, subject="id").compare().bics["a + b + a:b"]
    slopes = {}
    for factor in "ab":
        coding = pd.DataFrame(dense.fixed(data[factor])).add_prefix(f"q{factor}")
        data, slopes[factor] = data.join(coding), " + ".join(["0", *coding])
    with warnings.catch_warnings(action="ignore"):
        model = smf.mixedlm("y ~ a * b", data, groups="id", re_formula="1", vc_formula=slopes)
        fit = model.fit(reml=False, method="powell", ftol=1e-12, xtol=1e-10)
    assert bic.log_likelihood == pytest.approx(fit.llf, abs=1e-3)
    assert (bic.n, bic.k) == (data.id.nunique(), len(fit.fe_params) + 4)


def test_trial_level_bic_matches_lme4():
    # logLik(lmer(y ~ a * b + (qa * qb || id), REML = FALSE)), with qa and qb coded ±1
    result = bm.ANOVA("y ~ a * b", load("simulated_trials"), subject="id", average=False).compare()
    assert result.bics["a + b + a:b"].log_likelihood == pytest.approx(-1995.099951, abs=1e-5)


def test_bic_n_can_be_set():
    test = bm.ANOVA("y ~ A * B", load("rm_slopes"), subject="id", bic_n=72, bic_k={"B*A": 3})
    bic = test.compare().bics["A + B + A:B"]
    assert bic.value == pytest.approx(3 * math.log(72) - 2 * bic.log_likelihood)


def test_classical_tests_match_statsmodels():
    data = load("rm_slopes")
    ours = bm.ANOVA("y ~ A * B", data, subject="id").classical()
    theirs = AnovaRM(data, "y", "id", ["A", "B"]).fit().anova_table["Pr > F"]
    assert [test.p_value for test in ours.values()] == pytest.approx(theirs.tolist())
    data = load("genotype")
    ours = bm.ANOVA("Wt ~ Litter * Mother", data).classical()
    theirs = anova_lm(smf.ols("Wt ~ C(Litter, Sum) * C(Mother, Sum)", data).fit(), typ=3).F
    assert [test.statistic for test in ours.values()] == pytest.approx(theirs.tolist()[1:4])


def test_kept_terms_and_model_priors():
    formula, data = between((2, 2, 2), 4)
    whole = bm.ANOVA(formula, data).compare()
    kept = bm.ANOVA(formula, data, keep=["b*a"], model_prior="beta-binomial").compare()
    assert kept.names[0] == kept.test.models.resolve("null") == "a + b + a:b"
    assert kept.log_bayes_factor("c", "null") == pytest.approx(
        whole.log_bayes_factor("a*b + c", "a*b")
    )
    sizes = np.array([0, 1, 2, 2, 3, 4])
    weights = special.beta(1 + sizes, 5 - sizes)
    assert kept.prior_probs == pytest.approx(weights / weights.sum())
    assert list(kept.effects().index) == ["c", "a:c", "b:c", "a:b:c"]


def test_the_model_prior_is_reported_only_while_it_holds():
    test = bm.ANOVA("len ~ supp + dose", TEETH)
    usual, weighted = test.compare(), test.compare(prior_probs=[3, 1, 1, 1])
    assert "uniform prior over 4 models" in usual.report()
    assert "uniform over 4 models" in str(usual)
    assert "uniform" not in weighted.report() + str(weighted)


def test_wide_polars_and_xarray_data_equal_long():
    formula, data = repeated(6, groups=2)
    expected = bm.ANOVA(formula, data, subject="id").compare().effects().log_bf
    wide = data.pivot(index=["id", "group"], columns=["a", "b"], values="y")
    wide = wide.set_axis([f"{a}_{b}" for a, b in wide.columns], axis=1).reset_index()
    within = {"a": [0, 1], "b": [0, 1, 2]}
    cube = data.set_index(["id", "a", "b"]).to_xarray()
    for test in (
        bm.ANOVA.from_wide(wide, within, between="group", formula=formula),
        bm.ANOVA(formula, pl.DataFrame(data.to_dict("list")), subject="id"),
        bm.ANOVA(formula, cube, subject="id"),
    ):
        assert test.compare().effects().log_bf.tolist() == pytest.approx(expected.tolist())
    assert test.describe().facts["Between"].startswith("group")


def test_a_printed_table_equals_its_data():
    printed = anova_lm(smf.ols("len ~ supp * C(dose)", TEETH).fit())
    printed = printed.rename(columns={"sum_sq": "ss"}).set_axis(
        ["supp", "dose", "dose ✻ supp", "Error"]
    )
    table, raw = (
        bm.ANOVA.from_table(printed).compare(),
        bm.ANOVA("len ~ supp*dose", TEETH).compare(),
    )
    columns = ["log_bf", "bic", "k", "n"]
    pd.testing.assert_frame_equal(table.summary()[columns], raw.summary()[columns])
    f = table.posterior("supp*dose", random_seed=0).posterior["cohens_f_dose"]
    assert float(f.mean()) == pytest.approx(
        raw.effect_sizes("cohens_f", model="supp*dose")["mean"]["dose"], abs=0.02
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"A": (1, -1), "Error": (8, 5)}, "sum of squares of 'A'"),
        ({"A": (1, 1)}, "one 'Error' row"),
        ({"A": (1, 1), "Error": (9, 5)}, "balanced"),
        ({"A": (1, 1), "B": (2, 1), "A:B": (1, 1), "Error": (7, 5)}, "imply 2"),
        ({"A": (1, 1), "A:B": (1, 1), "Error": (7, 5)}, "needs B"),
        ({"A": (1, 1), "Error": (8, 5), "Total": (9, 7)}, "add up"),
        ({"A": (1, 1), "B": (1, 1), "AB": (1, 1), "Error": (12, 5)}, "looks like an interaction"),
        ({"A": (1, 1), "Error": (8, 0)}, "no variation"),
    ],
)
def test_bad_tables(rows, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.ANOVA.from_table(pd.DataFrame(rows, ["df", "ss"]).T)


def test_posterior_matches_a_one_dimensional_integral():
    data = load("dose").query("dose < 3")
    draws = bm.ANOVA("y ~ dose", data).compare().posterior("dose", random_seed=0).posterior
    groups = [data.y[data.dose == dose] for dose in (2, 1)]
    test = bm.TTest(*groups)
    quantiles = test.models["H1"].densities().quantile(np.linspace(0.001, 0.999, 3000))
    delta = draws["effect_dose"].diff("dose").squeeze() / draws["sigma"]
    assert stats.ks_2samp(delta.values.ravel(), quantiles).pvalue > 0.01


def test_subject_effects_shrink_as_the_mixed_model_says():
    _, data = repeated(60, (2,), trials=4)
    test = bm.ANOVA("y ~ a", data, subject="id", random_slopes=False, average=False)
    draws = test.compare().posterior("a", random_seed=0).posterior
    fit = smf.mixedlm("y ~ a", data, groups="id").fit()
    predicted = [effects.iloc[0] for effects in fit.random_effects.values()]
    assert draws["effect_id"].mean(("chain", "draw")).values == pytest.approx(predicted, abs=0.04)
    assert float(draws["sd_id"].mean()) == pytest.approx(fit.cov_re.iloc[0, 0] ** 0.5, rel=0.04)


def test_estimates_approach_least_squares_and_average_over_models():
    formula, data = between((2, 3), 2000, effect=1)
    result = bm.ANOVA(formula, data.assign(y=50 + 10 * data.y)).compare()
    means, observed = result.means(), 50 + 10 * data.groupby(["a", "b"]).y.mean()
    assert means["mean"].tolist() == pytest.approx(observed.tolist(), abs=0.03)
    assert means.sd.tolist() == pytest.approx([10 / 2000**0.5] * 6, rel=0.04)
    table = anova_lm(smf.ols("y ~ C(a) * C(b)", data).fit()).sum_sq
    expected = table.iloc[:3] / (table.iloc[:3] + table.iloc[3])
    assert result.effect_sizes()["mean"].tolist() == pytest.approx(expected.tolist(), abs=1e-3)
    result = bm.ANOVA(*between((2, 2), 6, seed=4)).compare()
    each = np.array([result.means("a", model=name)["mean"] for name in result.names])
    assert result.means("a")["mean"].tolist() == pytest.approx(
        result.posterior_probs @ each, abs=0.01
    )


def _typo(data):
    return data.assign(group=np.where(data.index == 0, 1 - data.group, data.group))


@pytest.mark.parametrize(
    ("formula", "change", "options", "cause"),
    [
        ("y ~ grop", None, {}, "Did you mean 'group'"),
        ("y ~ a * group", _typo, {"subject": "id"}, "varies within only 1 of the 12"),
        ("y ~ a + c", lambda d: d.assign(c=1 - d.a), {}, "c is confounded .* with a"),
        ("y ~ x", lambda d: d.assign(x=np.sqrt(d.index)), {}, "'x' looks continuous"),
        ("y ~ a", lambda d: d.assign(a=1), {}, "only the level"),
        ("y ~ a", lambda d: d.assign(y=d.a * 0.1), {}, "no variation left"),
        ("y ~ a", lambda d: d.assign(y=d.a * 0.1)[1:], {}, "no variation left"),
        ("y ~ a", lambda d: d.assign(a=d.a.map({0: "Low", 1: "low"})), {}, "differ only in case"),
        (
            "y ~ a",
            lambda d: d.assign(y=d.y.astype(object).where(d.index != 5, "oops")),
            {},
            "row 5",
        ),
        (
            "y ~ a",
            lambda d: d.assign(a=np.where(d.b, d.a * 0.3, d.a * (0.1 + 0.2))),
            {},
            "rounding",
        ),
        ("y ~ a + id", None, {"subject": "id"}, "named twice"),
        ("y ~ a", None, {"covariates": ["b"]}, "not among"),
        ("y ~ a * group", lambda d: d[d.id < 2], {"subject": "id"}, "confounded with the groups"),
        ("y ~ a*b*c*d*e*f", None, {}, "limit of 10,000"),
        ("y ~ a", None, {"keep": ["a"]}, "nothing to test"),
        ("y ~ a", None, {"model_prior": "flat"}, "model_prior"),
        ("y ~ a", None, {"scales": {"a": 0}}, "above 0"),
    ],
)
def test_bad_designs(formula, change, options, cause):
    data = repeated(12, groups=2)[1]
    with pytest.raises(bm.InputError, match=cause):
        bm.ANOVA(formula, change(data) if change else data, **options)
