"""What follows a GLM, or an ANOVA with items, against quadrature and against identities."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesmodels as bm
from tests.designs import trials

S = math.pi / 3**0.5
HITS = np.array([5, 9, 19])
ARMS = {"k": HITS, "n": [25] * 3, "arm": ["p", "q", "r"]}


def near(result, a, b, expected, more=0.0):
    error = math.hypot(result.log_bayes_factor_error(a, b), more)
    assert result.log_bayes_factor(a, b) == pytest.approx(expected, abs=4 * error + 1e-3)


def arms_likelihood(effects):
    """With the intercept integrated out. The last axis of `effects` is the arms, in latent SDs."""
    mu = np.arange(-3, 3, 0.1)
    eta = mu[:, None] + S * effects[..., None, :]
    logs = (HITS * special.log_expit(eta) + (25 - HITS) * special.log_expit(-eta)).sum(axis=-1)
    return np.exp(logs) @ stats.norm.pdf(mu, 0, 2 * S)


@pytest.mark.parametrize("levels", ["pqr", "rqp", "qpr"])
def test_an_order_against_quadrature_even_where_the_data_oppose_it(levels):
    # Polar coordinates in the plane of effects, over the sixth of it that has this order.
    radius = np.exp(np.arange(-8, 1.5, 0.1))[:, None]
    angle = (np.arange(720) + 0.5) * np.pi / 360
    effects = np.sqrt(2 / 3) * np.cos(angle[:, None] - np.arange(3) * 2 * np.pi / 3)
    rises = (np.diff(effects[:, ["pqr".index(level) for level in levels]]) > 0).all(axis=1)
    density = 0.5 * radius**2 / (0.25 + radius**2) ** 1.5 * 0.1
    evidence = (density * arms_likelihood(radius[..., None] * effects[rises])).mean(axis=1).sum()
    order = {"h": bm.Order("arm", list(levels))}
    result = bm.GLM("k ~ arm", ARMS, trials="n", hypotheses=order).compare()
    near(result, "h", "null", math.log(evidence / arms_likelihood(np.zeros(3))))


def test_a_constraint_and_its_opposite_average_to_the_full_model():
    sides = {
        f"side {sign}": bm.Constraint(lambda m, sign=sign: sign * (m.sel(a="q") - m.sel(a="p")))
        for sign in (1, -1)
    }
    result = bm.GLM("rating ~ a + (1 | id)", trials(), family="ordinal", hypotheses=sides).compare()
    total = sum(result.bayes_factor(name, "a") for name in sides)
    assert total == pytest.approx(2, rel=4 * result.log_bayes_factor_error("side 1", "a"))
    assert np.diff(result.means(model="side -1", draws=1000)["mean"]) < 0


@pytest.mark.parametrize("side", ["two-sided", "greater", "less"])
def test_a_contrast_against_quadrature(side):
    steps = np.arange(-2.5, 2.5, 0.01) + 0.005
    delta, rest = steps[:, None, None], np.arange(-2.5, 2.5, 0.1)[:, None]
    others = stats.cauchy.pdf(rest[:, 0], 0, 0.5)

    def given(delta):
        return arms_likelihood(delta * [-0.5, 0.5, 0] + rest * [1, 1, -2] / 6**0.5) @ others

    prior = stats.cauchy.pdf(steps, 0, 0.5**0.5) * 0.01
    prior *= {"two-sided": 1, "greater": 2 * (steps > 0), "less": 2 * (steps < 0)}[side]
    test = bm.GLM("k ~ arm", ARMS, trials="n")
    result = test.contrast("arm", {"q": 3, "p": -3}, alternative=side)
    near(result, "H1", "H0", math.log(given(delta) @ prior / given(np.zeros(1))))
    assert "k was greater for arm q than for" in str(result)


def test_the_pair_of_two_levels_is_their_main_effect():
    test = bm.GLM("hit ~ a + (a | id) + (1 | item)", trials())
    whole, (row,) = test.compare(), test.post_hoc("a").itertuples()
    near(whole, "a", "null", row.log_bf, row.se)
    assert row.bic_log_bf == pytest.approx(whole.bic_log_bayes_factor("a", "null"), abs=1e-3)
    assert row.difference == pytest.approx(
        whole.differences("a", model="a")["mean"].item(), abs=0.02
    )


def test_an_anova_with_items_has_the_contrasts_of_the_gaussian_model():
    data = trials(subjects=10).assign(b=lambda d: d["item"] % 3)
    anova = bm.ANOVA("y ~ a * b", data, subject="id", random="item")
    glm = bm.GLM("y ~ a * b + (a * b || id) + (a || item)", data, factors="b")
    weights = {("p", 0): 1, ("q", 0): -1}
    ours, theirs = (test.contrast(["a", "b"], weights) for test in (anova, glm))
    near(ours, "H1", "H0", theirs.log_bayes_factor("H1", "H0"), 0.02)
    assert list(anova.post_hoc("b").index) == list(itertools.combinations(range(3), 2))
    with pytest.raises(bm.InputError, match="needs its single rows"):
        anova.post_hoc("b", equal_var=False)


def test_simple_effects_are_the_models_of_each_slice():
    data = trials().assign(b=lambda d: np.where(d["item"] < 3, "u", "v"))
    test = bm.GLM("count ~ a * b + (a * b || id) + (1 | b:item)", data, family="poisson")
    found = test.simple_effects("a", "b")
    for level, rows in data.groupby("b"):
        own = bm.GLM("count ~ a + (a || id) + (1 | item)", rows, family="poisson").compare()
        near(own, "a", "null", found.log_bf[level], found.se[level])


def test_differences_come_as_probabilities_odds_ratios_and_ratios():
    data = {"k": [2000, 7000], "n": [10_000] * 2, "a": ["p", "q"]}
    result = bm.GLM("k ~ a", data, trials="n").compare()
    row = result.differences("a").iloc[0]
    spread = 1.96 * math.sqrt(1 / 2000 + 1 / 8000 + 1 / 7000 + 1 / 3000)
    expected = np.exp(math.log(0.25 * 3 / 7) + np.array([0, -spread, spread]))
    assert row["mean"] == pytest.approx(-0.5, abs=0.001)
    assert row.iloc[-3:].tolist() == pytest.approx(expected, rel=0.004)
    assert "OR = 0.107" in result.report(follow_ups=[result.differences("a")])
    times = pd.DataFrame(
        {"a": ["p", "q"] * 500, "z": np.repeat(stats.norm.ppf(np.linspace(0.01, 0.99, 500)), 2)}
    )
    times["rt"] = np.where(times.a == "p", 600, 500) * np.exp(0.05 * times.z)
    for rows in (times, times[::-1]):
        row = bm.GLM("rt ~ a", rows, family="lognormal").compare().differences("a").iloc[0]
        assert (row["mean"], row["ratio"]) == pytest.approx((100, 1.2), rel=0.002)


def test_coefficients_and_effect_sizes_suit_the_family():
    data = trials(subjects=40)
    ratings = bm.GLM("rating ~ a", data, family="ordinal", link="probit").compare()
    assert list(ratings.coefficients(draws=1000).index) == ["a[p]", "a[q]"]
    sizes = ratings.effect_sizes("cohens_f", draws=1000)["mean"].item()
    assert sizes == pytest.approx(abs(ratings.coefficients(draws=1000)["mean"].iloc[0]), rel=0.01)
    with pytest.raises(bm.NotApplicable, match="differences"):
        bm.GLM("count ~ a", data, family="poisson").compare().effect_sizes()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + (a | id) + (1 | item)", {}),
        ("k ~ a + (1 | id) + (1 | item)", {"trials": "n"}),
        ("rating ~ a + (a || id)", {"family": "ordinal"}),
    ],
)
def test_a_left_out_subject_is_predicted_by_the_ratio_of_two_evidences(formula, options):
    data = trials(subjects=14, items=4).assign(n=3, k=lambda d: d.rating - 1)
    whole, others = (bm.GLM(formula, rows, **options).models for rows in (data, data[data.id > 0]))
    values = whole["a"].held_out("id", 3000, np.random.default_rng(0))[:, 0]
    predicted = math.log(len(values)) - special.logsumexp(-values)
    assert predicted == pytest.approx(
        whole["a"].evidence().log - others["a"].evidence().log, abs=0.1
    )


def test_criteria_can_leave_out_subjects():
    result = bm.GLM("y ~ a + (1 | id)", trials(subjects=12)).compare()
    table = result.criteria("a", leave_out="id")
    values = result.scores.models["a"].held_out("id", 2000, np.random.default_rng(1))
    expected = (math.log(2000) - special.logsumexp(-values, axis=0)).sum()
    assert table.elpd_loo.item() == pytest.approx(expected, abs=0.5)
    with pytest.raises(bm.InputError, match="id"):
        result.criteria(leave_out="item")


def test_diagnostics_name_overdispersion_and_missing_slopes():
    data, rng = trials(subjects=12, items=10), np.random.default_rng(0)
    slopes = np.exp(rng.normal(0, 0.8, 12)[data.id] * np.where(data.a == "p", 1, -1))
    verdicts = {}
    for name, rate in {"right": 4, "wrong": 4 * slopes}.items():
        test = bm.GLM(
            "k ~ a + (1 | id)", data.assign(k=rng.poisson(rate, len(data))), family="poisson"
        )
        verdicts[name] = test.compare().diagnostics("a", draws=250).verdict.item()
    assert "dispersion, zeros, slopes of id) find no misfit" in verdicts["right"]
    assert (
        'overdispersed, which overstates the evidence. Use family="negative_binomial"'
        in verdicts["wrong"]
    )
    assert "Add random slopes" in verdicts["wrong"]
