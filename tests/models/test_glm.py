"""The GLM against quadrature, other libraries and its own invariants."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from threadpoolctl import threadpool_limits

import bayesmodels as bm
from bayesmodels.design.mixed_formula import parse_mixed
from bayesmodels.mixed.covariance import Block, Grouping, Hyperprior
from bayesmodels.mixed.replicates import residual_weights
from bayesmodels.models.glm.design import TrialMatrices
from bayesmodels.models.linear.design import Effort
from bayesmodels.numerics.importance import Noise
from tests.designs import ROOT, load, trials

S = math.pi / 3**0.5


def agree(first, second, a, b="null"):
    errors = [result.log_bayes_factor_error(a, b) for result in (first, second)]
    assert max(errors) <= 0.02
    expected = pytest.approx(second.log_bayes_factor(a, b), abs=4 * math.hypot(*errors) + 1e-9)
    assert first.log_bayes_factor(a, b) == expected


def agrees_with_mean(evidence, likelihoods):
    error = math.hypot(evidence.se, stats.sem(likelihoods) / likelihoods.mean())
    assert evidence.log == pytest.approx(math.log(likelihoods.mean()), abs=4 * error)


def prior_normals(dimensions, size=2**16):
    """With half Student-t values from as many again."""
    uniforms = stats.qmc.Sobol(2 * dimensions, rng=0).random(size).T[..., None] + 2.0**-31
    return special.ndtri(uniforms[:dimensions]), stats.t.ppf((1 + uniforms[dimensions:]) / 2, 3)


def by_quadrature(log_likelihood, mu_prior, scale):
    """The log evidence of an intercept and one coefficient with a Cauchy prior."""
    t, u = np.arange(-13, 13, 0.02), np.arange(-4, 4, 0.01)
    theta, mu = np.sinh(t)[:, None], np.sinh(u)
    logs = log_likelihood(mu, theta) + mu_prior(mu) + stats.cauchy.logpdf(theta, 0, scale)
    return special.logsumexp(logs, b=np.cosh(t)[:, None] * np.cosh(u) * 0.02 * 0.01)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("hits", [(4, 15), (0, 20), (12, 20), (1, 19)])
def test_two_rates_against_quadrature_even_when_separated(hits, link):
    s, log_cdf = (S, special.log_expit) if link == "logit" else (1, special.log_ndtr)

    def log_likelihood(mu, theta):
        etas = mu + s * theta / 2**0.5, mu - s * theta / 2**0.5
        return sum(
            math.log(math.comb(20, k)) + k * log_cdf(eta) + (20 - k) * log_cdf(-eta)
            for k, eta in zip(hits, etas, strict=True)
        )

    data = {"k": hits, "n": [20, 20], "a": ["p", "q"]}
    result = bm.GLM("k ~ a", data, trials="n", link=link).compare()
    found = result.evidences["a"]
    expected = by_quadrature(log_likelihood, stats.norm(0, 2 * s).logpdf, 0.5)
    assert found.log == pytest.approx(expected, abs=4 * found.se)
    assert ("separated" in result.bics["a"].reason) == (20 in hits)


def test_a_cell_of_zero_counts_against_quadrature():
    # The flat intercept integrates in closed form, and leaves a binomial split of the total.
    data = {"y": [0, 0, 0, 3, 5, 2], "a": list("pppqqq")}
    result = bm.GLM("y ~ a", data, family="poisson").compare()
    t = np.arange(-25, 25, 0.01)
    ratios = (2 * special.expit(2**0.5 * np.sinh(t))) ** 10
    expected = math.log(ratios @ (stats.cauchy.pdf(np.sinh(t), 0, 0.5) * np.cosh(t)) * 0.01)
    error = result.log_bayes_factor_error("a", "null")
    assert result.log_bayes_factor("a", "null") == pytest.approx(expected, abs=4 * error)


def test_complete_separation_by_several_predictors_against_prior_draws():
    x = np.random.default_rng(0).normal(size=(14, 3))
    x -= x.mean(axis=0)
    signs = np.sign(x[:, 0] + x[:, 1])
    data = {"y": 1 * (signs > 0), "u": x[:, 0], "v": x[:, 1], "w": x[:, 2]}
    found = bm.GLM("y ~ u + v + w", data).compare().evidences["u + v + w"]
    (mean, root, *slopes), _ = prior_normals(5, 2**18)
    whitened = x @ np.linalg.inv(np.linalg.cholesky(x.T @ x / len(x))).T
    eta = S * (2 * mean + 2**0.5 / 4 / abs(root) * np.hstack(slopes) @ whitened.T)
    agrees_with_mean(found, special.expit(signs * eta).prod(axis=1))


def test_subjects_at_ceiling_against_quadrature():
    hits = np.array([8, 8, 8, 8, 7, 3])
    data = {"k": hits, "n": [8] * 6, "a": list("pqpqpq"), "id": range(6)}
    found = bm.GLM("k ~ a + (1 | id)", data, trials="n").compare().evidences["null"]
    mu, log_sd, z = np.arange(-12, 20, 0.25), np.arange(-8, 3.5, 0.15), np.arange(-6, 6, 0.02)
    rate = special.expit(mu[:, None, None] + S * np.exp(log_sd)[:, None] * z)
    each = [
        math.comb(8, k) * rate**k * (1 - rate) ** (8 - k) @ stats.norm.pdf(z) * 0.02 for k in hits
    ]
    prior = 2 * stats.t.pdf(np.exp(log_sd), 3) * np.exp(log_sd) * 0.15
    expected = math.log(0.25 * stats.norm.pdf(mu, 0, 2 * S) @ np.prod(each, axis=0) @ prior)
    assert found.log == pytest.approx(expected, abs=4 * found.se + 1e-3)


@pytest.mark.parametrize("misses", [[3], [3, 7, 20]])
def test_correlated_slopes_with_nearly_everyone_at_ceiling_against_prior_draws(misses):
    person, a = np.indices((10, 4, 2))[[0, 2]].reshape(2, -1)
    hit = ~np.isin(np.arange(80), misses)
    data = {"hit": hit * 1, "id": person, "a": np.array(["p", "q"])[a]}
    found = bm.GLM("hit ~ a + (a | id)", data).compare().evidences["null"]
    rng, size = np.random.default_rng(0), 20_000
    (sd, slope_sd), rho = abs(rng.standard_t(3, (2, size, 1))), 2 * rng.beta(2, 2, (size, 1)) - 1
    first, second = stats.qmc.MultivariateNormalQMC([0, 0], rng=rng).random(256).T
    level = rng.normal(0, 2 * S, (size, 1)) + S * sd * first
    slope = S * slope_sd * (rho * first + (1 - rho**2) ** 0.5 * second) / 2**0.5
    p, q = special.expit([level + slope, level - slope])
    kinds = np.unique(hit.reshape(10, 4, 2).sum(axis=1), axis=0, return_counts=True)
    likelihoods = math.prod(
        (p**i * (1 - p) ** (4 - i) * q**j * (1 - q) ** (4 - j)).mean(axis=1) ** count
        for (i, j), count in zip(*kinds, strict=True)
    )
    agrees_with_mean(found, likelihoods)


def test_crossed_items_at_ceiling_and_floor_against_prior_draws():
    person, item = np.indices((20, 3)).reshape(2, -1)
    data = {"hit": 1 * (item < 2), "id": person, "item": item, "x": np.arange(60) % 7}
    found = bm.GLM("hit ~ x + (1 | id) + (1 | item)", data).compare(target_error=0.005)
    (mean, *items), (sd, item_sd, *_) = prior_normals(4, 2**18)
    nodes, shares = special.roots_hermitenorm(16)
    chances = math.prod(
        special.expit(sign * S * (2 * mean + item_sd * own + sd * nodes))
        for sign, own in zip((1, 1, -1), items, strict=True)
    )
    agrees_with_mean(found.evidences["null"], (chances @ shares / shares.sum()) ** 20)


def test_rare_categories_over_subjects_against_prior_draws():
    ratings = np.array([[3, 3, 3, 3], [3, 3, 3, 3], [3, 3, 3, 3], [3, 3, 3, 2], [3, 3, 1, 0]])
    data = {"y": ratings.ravel(), "id": np.arange(20) // 4, "x": np.arange(20) % 3}
    found = bm.GLM("y ~ x + (1 | id)", data, family="ordinal").compare()
    (thresholds, (sd, *_)), (nodes, shares) = prior_normals(3), special.roots_hermitenorm(32)
    below = special.expit(S * (2 * np.sort(thresholds, axis=0) - sd * nodes))
    chances = np.diff(below, axis=0, prepend=0, append=1)
    each = (chances[own].prod(axis=0) @ shares / shares.sum() for own in ratings)
    agrees_with_mean(found.evidences["null"], math.prod(each))


def near_ceiling(subjects, items):
    rng, (person, item) = np.random.default_rng(1), np.indices((subjects, items)).reshape(2, -1)
    log_odds = 4.2 + rng.normal(0, 0.8, subjects)[person] + rng.normal(0, 1, items)[item]
    hit, a = rng.logistic(size=len(item)) < log_odds, np.array(["p", "q"])[(person + item) % 2]
    return {"hit": 1 * hit, "id": person, "item": item, "a": a}


def test_crossed_slopes_near_ceiling_need_few_draws():
    """One quadratic for all SDs would leave a variance of several, and no finite one in theory."""
    submodel = bm.GLM("hit ~ a + (a | id) + (a | item)", near_ceiling(24, 40)).models.submodel(1)
    noise = Noise(np.random.default_rng(0), 3000)
    draws = submodel.sampler.true(submodel.target.columns, noise)
    assert residual_weights(draws, noise.size).var() / max(submodel.sampler.thinning, 1) < 0.5


def test_the_digits_do_not_depend_on_the_threads():
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            test = bm.GLM("hit ~ a + (1 | id) + (1 | item)", near_ceiling(150, 150))
            found.append(test.models.submodel(1).evidence(Effort(0.05)))
    assert found[0] == found[1]


def test_subjects_near_ceiling_are_averaged_one_by_one_although_items_are_more():
    rng, (person, item) = np.random.default_rng(0), np.indices((30, 40)).reshape(2, -1)
    log_odds = 3 + rng.normal(0, 2, 30)[person]
    data = pd.DataFrame({"id": person, "item": item, "a": np.array(["p", "q"])[item % 2]})
    data["hit"], data["y"] = rng.logistic(size=len(data)) < log_odds, rng.normal(log_odds)
    for response, first in (("hit", "id"), ("y", "item")):
        design = bm.GLM(f"{response} ~ a + (1 | id) + (1 | item)", data).models.design
        assert next(iter(design.matrices.blocks)).name == first


def test_the_order_of_the_groupings_changes_no_result(monkeypatch):
    data = trials(subjects=10, items=12)
    usual = bm.GLM("hit ~ a + (1 | id) + (1 | item)", data).compare()
    monkeypatch.setattr(TrialMatrices, "_in_order", lambda _, sizes: sorted(sizes, key=sizes.get))
    swapped = bm.GLM("hit ~ a + (1 | id) + (1 | item)", data).compare()
    orders = [list(each.test.models.design.matrices.blocks) for each in (usual, swapped)]
    assert [order[0].name for order in orders] == ["item", "id"]
    agree(usual, swapped, "a")
    assert swapped.bics["a"].value == pytest.approx(usual.bics["a"].value, abs=1e-3)
    rng = np.random.default_rng(0)
    means = [each.test.models["a"].draws(4000, rng).mean("draw") for each in (usual, swapped)]
    xr.testing.assert_allclose(*(each[sorted(each)] for each in means), atol=0.1)


def test_a_learning_curve_without_its_fixed_slope_has_skewed_levels():
    """The expected values are from the SMC route, which takes most of a minute."""
    dogs = pd.read_csv(ROOT / "examples/data/dogs.csv")
    found = bm.GLM("avoided ~ trial + (1 + trial | dog)", dogs).compare().evidences
    for name, expected in {"null": -314.738, "trial": -288.868}.items():
        assert found[name].log == pytest.approx(expected, abs=4 * math.hypot(found[name].se, 0.009))


def test_a_category_of_one_row_against_quadrature():
    counts = np.array([30, 1, 20])
    data = {"y": np.repeat([1, 2, 3], counts), "a": np.arange(51) % 2}
    found = bm.GLM("y ~ a", data, family="ordinal").compare().evidences["null"]
    low, gap = np.arange(-3, 3, 0.02)[:, None], np.exp(np.arange(-12, 2, 0.05))
    chances = special.expit(low), special.expit(low + gap) - special.expit(low)
    likelihood = chances[0] ** 30 * chances[1] * special.expit(-low - gap) ** 20
    prior = 2 * stats.norm.pdf(low, 0, 2 * S) * stats.norm.pdf(low + gap, 0, 2 * S)
    expected = math.log((likelihood * prior * gap).sum() * 0.02 * 0.05)
    assert found.log == pytest.approx(expected, abs=4 * found.se)


def test_a_gaussian_model_without_random_terms_is_the_anova():
    data = load("toothgrowth")[3:]
    ours = bm.GLM("len ~ supp * dose", data, factors="dose").compare().summary()
    theirs = bm.ANOVA("len ~ supp * dose", data).compare().summary()
    pd.testing.assert_frame_equal(ours[["log_evidence", "bic"]], theirs[["log_evidence", "bic"]])


@pytest.mark.parametrize("scales", [None, {"fixed": 0.5, "random": 1}])
def test_an_anova_of_trials_is_the_gaussian_model_with_independent_slopes(scales):
    data = trials()
    anova = bm.ANOVA("y ~ a", data, subject="id", random="item", scales=scales).compare()
    ours = bm.GLM("y ~ a + (a || id) + (a || item)", data, scales=scales).compare()
    agree(ours, anova, "a")
    assert ours.evidences["a"].log == pytest.approx(anova.evidences["a"].log, abs=0.02)
    assert ours.bics["a"].value == pytest.approx(anova.bics["a"].value, abs=0.01)
    sds = [r.posterior("a", random_seed=0).posterior["sd_id:a"].median() for r in (ours, anova)]
    assert float(sds[0]) == pytest.approx(float(sds[1]), rel=0.1)


def test_two_categories_and_counts_of_trials_are_the_binomial_model():
    data, formula = trials().assign(x=lambda d: (d["item"] > 1) * 1.0), "hit ~ a + x + (1 | id)"
    rows = bm.GLM(formula, data, keep="x").compare()
    agree(bm.GLM(formula, data, family="ordinal", keep="x").compare(), rows, "a + x", "x")
    counts = data.groupby(["id", "a", "x"]).hit.agg(hit="sum", n="size").reset_index()
    counted = bm.GLM(formula, counts, trials="n", keep="x").compare()
    agree(counted, rows, "a + x", "x")
    assert counted.bic_log_bayes_factor("a", "x") == pytest.approx(
        rows.bic_log_bayes_factor("a", "x"), abs=1e-4
    )
    assert "a success is hit = 1" in str(rows)
    assert bm.GLM(formula, data, keep="x").compare().evidences == rows.evidences


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(1e-3, 1e3))
def test_units_order_and_logs_change_no_bayes_factor(seed, unit):
    data, formula = trials(seed), "y ~ a + (1 + a | id)"
    other = data.assign(y=unit * np.exp(data.y), a=data.a.map({"p": "z", "q": "b"}))[::-1]
    agree(
        bm.GLM(formula, data).compare(), bm.GLM(formula, other, family="lognormal").compare(), "a"
    )


def test_maximum_likelihood_matches_statsmodels():
    data = trials(3, subjects=20)
    peers = {
        ("hit ~ a", "binomial", "probit"): smf.probit("hit ~ a", data).fit(disp=0),
        ("count ~ a + offset(y)", "poisson", None): smf.poisson(
            "count ~ a", data, offset=data.y
        ).fit(disp=0),
        ("count ~ a", "negative_binomial", None): smf.negativebinomial("count ~ a", data).fit(
            disp=0
        ),
        ("y ~ a + (a | id)", "gaussian", None): smf.mixedlm(
            "y ~ a", data, groups="id", re_formula="~a"
        ).fit(reml=False),
    }
    for (formula, family, link), fit in peers.items():
        ours = bm.GLM(formula, data, family=family, link=link).bic("a")
        assert ours.log_likelihood == pytest.approx(fit.llf, abs=0.005), formula


def test_the_covariance_prior_is_a_rescaled_wishart():
    block, rng = Block((1, 2), (None, None), True), np.random.default_rng(0)
    # Each score is drawn from its own stated density, by inverting that on a grid.
    grid = np.linspace(-12, 12, 4801)
    shares = np.exp(block.log_prior(np.tile(grid, (block.size, 1)))).cumsum(axis=1) * 0.005
    assert shares[:, -1] == pytest.approx(1, abs=1e-6)
    scores = np.array([np.interp(rng.random(4000), own, grid) for own in shares])
    (factor,) = Hyperprior((Grouping(2, (block,)),)).factors(scores)
    ours = np.einsum("abn,cbn->nac", factor, factor)
    wishart = stats.wishart.rvs(6, np.eye(3), 4000, rng)
    diagonal = np.einsum("nii->ni", wishart)
    means = np.column_stack([diagonal[:, 0], *[diagonal[:, 1:].mean(axis=1)] * 2])
    sds = abs(rng.standard_t(3, (4000, 2)))[:, [0, 1, 1]] / np.sqrt(means)
    theirs = wishart * sds[:, :, None] * sds[:, None]
    for i, j in zip(*np.tril_indices(3), strict=True):
        assert stats.ks_2samp(ours[:, i, j], theirs[:, i, j]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("rating ~ a", "ordinal"),
        ("count ~ a + offset(y)", "negative_binomial"),
    ],
)
def test_smc_integrates_the_same_model(formula, family):
    test = bm.GLM(formula, trials(subjects=4), family=family)
    ours = test.compare()
    theirs = bm.evidence(test.to_pymc("a"), random_seed=0, shared=test.models["a"].shared)
    assert ours.evidences["a"].log == pytest.approx(
        theirs.log, abs=4 * math.hypot(theirs.se, ours.evidences["a"].se)
    )
    tree = ours.posterior("a", draws=50, random_seed=0)
    assert tree.attrs["sampler"] == "exact"
    assert np.isfinite(tree.log_likelihood["y"]).all()


def test_draws_of_correlated_effects_are_the_pymc_models_posterior():
    # Under its own posterior, the gradient of a log density has mean zero.
    test = bm.GLM("hit ~ a + (a | id) + (1 | item)", trials(subjects=5))
    model, draws = test.to_pymc("a"), test.models["a"].draws(1500, np.random.default_rng(0))
    points = {}
    for rv in model.free_RVs:
        transform, values = model.rvs_to_transforms[rv], draws[rv.name].values
        forward = {None: np.asarray, "log": np.log, "logodds": special.logit}
        points[model.rvs_to_values[rv].name] = forward[transform and transform.name](values)
    gradient = model.compile_dlogp(mode="FAST_COMPILE")
    scores = [gradient({name: v[i] for name, v in points.items()}) for i in range(0, 1500, 3)]
    assert abs(stats.ttest_1samp(scores, 0).statistic).max() < 4


def test_means_are_on_the_responses_scale():
    data = {"k": [200, 700], "n": [1000, 1000], "a": ["p", "q"]}
    means = bm.GLM("k ~ a", data, trials="n").compare().means()
    assert means["mean"].values == pytest.approx([0.2, 0.7], abs=0.003)
    assert means["sd"].values == pytest.approx(np.sqrt([0.16e-3, 0.21e-3]), rel=0.05)
    data = trials(subjects=60)
    ratings = bm.GLM("rating ~ a", data, family="ordinal").compare().means(model="a", draws=2000)
    assert ratings["mean"].values == pytest.approx(data.groupby("a").rating.mean(), abs=0.04)


def test_levels_order_the_categories_and_name_the_success():
    data = trials()
    data["word"] = data.rating.map({1: "never", 2: "rarely", 3: "often", 4: "always"})
    order = {"word": ["never", "rarely", "often", "always"]}
    by_word = bm.GLM("word ~ a", data, family="ordinal", levels=order).compare()
    assert by_word.evidences == bm.GLM("rating ~ a", data, family="ordinal").compare().evidences
    misses = bm.GLM("hit ~ a", data, levels={"hit": [1, 0], "a": ["q", "p"]})
    rates = 1 - data.groupby("a").hit.mean()[["q", "p"]]
    assert misses.descriptives()["mean"].to_dict() == pytest.approx(rates.to_dict())
    assert misses.compare().means(model="a")["mean"].tolist() == pytest.approx(
        rates.tolist(), abs=0.04
    )


def test_formulas_expand_as_in_lme4():
    found = parse_mixed("y ~ (a + b)^2 + (a | s/c) + offset(t) + (0 + x || s)")
    assert str(found) == "y ~ a + b + a:b + offset(t) + (1 + a | s) + (1 + a | s:c) + (0 + x || s)"


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ a + (1 | id) + (a | id)", {}, "twice"),
        ("y ~ a + (0 + a | id)", {}, "needs the intercept"),
        ("y ~ a + (a | id:a)", {}, "does not vary"),
        ("y ~ a + (1 | a)", {}, "both a fixed term"),
        ("y ~ a - (1 | id)", {}, "intercept"),
        ("y ~ stray", {}, "among numbers"),
        ("y ~ a", {"family": "poisson"}, "whole"),
        ("y ~ a", {"family": "lognormal"}, "above 0"),
        ("y ~ a", {"link": "logit"}, "identity"),
        ("rating ~ a", {"family": "binomial"}, "trials="),
        ("words ~ a", {"family": "ordinal"}, "no order"),
        ("alphabetical ~ a", {"family": "ordinal"}, "no order"),
        ("coded ~ a", {}, "mostly 0 or 1, but also has 9"),
        ("skipped ~ a", {"family": "ordinal"}, "jump from 4 to 99"),
        ("cbind(hit, 1 - hit) ~ a", {}, "totals in trials="),
        ("log(y) ~ a", {}, "lognormal"),
    ],
)
def test_refusals_name_their_cause(formula, options, cause):
    data = trials().assign(words=lambda d: "r" + d.rating.astype(str))
    data["stray"] = ["n/a", *data.index[1:] % 12]
    data["alphabetical"] = data.words.astype("category")
    data["coded"] = (1 * data.hit).mask(data.index == 4, 9)
    data["skipped"] = data.rating.mask(data.index == 4, 99)
    with pytest.raises(bm.InputError, match=cause):
        bm.GLM(formula, data, **options)


def test_a_slip_in_a_groups_label_or_a_gap_in_a_scale_stops_and_its_remedy_works():
    data = trials(subjects=12).eval("group = id < 6")
    data.loc[3, ["group", "rating"]] = False, 99
    with pytest.raises(bm.InputError, match="a single row of 0"):
        bm.GLM("hit ~ group + (1 | id)", data)
    assert "group" in bm.GLM("y ~ group + (group || id)", data).models
    scale = {"rating": [1, 2, 3, 4, 99]}
    assert "4 < 99" in str(bm.GLM("rating ~ a", data, family="ordinal", levels=scale).compare())


def test_groups_that_reuse_ids_are_not_taken_for_the_same_people():
    data = trials(subjects=14).query("a == 'p' or id < 8")
    with pytest.raises(bm.InputError, match="group by a:id"):
        bm.GLM("hit ~ a + (1 | id)", data)
    assert "22 levels" in bm.GLM("hit ~ a + (1 | a:id)", data).describe().facts["Groupings"]
    assert "14 levels" in bm.GLM("hit ~ a + (a | id)", data).describe().facts["Groupings"]


def test_descriptives_are_in_the_datas_units():
    data = {"k": [2, 4, 7, 9], "n": [10, 10, 10, 20], "a": list("ppqq")}
    shares = bm.GLM("k ~ a", data, trials="n").descriptives()
    assert shares["mean"].tolist() == pytest.approx([0.3, 0.575])
    for family in ("lognormal", "ordinal"):
        assert bm.GLM("k ~ a", data, family=family).descriptives()["mean"].tolist() == [3, 8]


def test_studies_and_reports_follow_a_glm():
    test = bm.GLM("y ~ a + (1 | id)", trials())
    own = test.compare()
    expected = own.log_bayes_factor("a", "null")
    wide = bm.GLM("y ~ a + (1 | id)", trials(), scales={"fixed": 1}).compare()
    found = bm.robustness(test, scales=[1]).log_bf.values.ravel()[-1]
    assert found == pytest.approx(wide.log_bayes_factor("a", "null"))
    assert bm.sequential(test, looks=[4, 8]).log_bf.values.ravel()[-1] == pytest.approx(expected)
    assert "half Student-t" in own.report()
    with pytest.raises(bm.InputError, match="no scale to vary"):
        bm.robustness(test, vary="random")


def test_incomplete_rows_are_counted():
    data = trials().assign(y=lambda d: d.y.mask(d.index < 3))
    rows = bm.GLM("y ~ a + (1 | id)", data).describe().rows
    assert (rows.given, rows.dropped) == (len(data), {"without y": 3})
