import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayesmodels as bm
from tests.designs import between, load, repeated

TEETH = load("toothgrowth")


def close(result, a, b, expected, slack=0.0):
    error = 4 * result.log_bayes_factor_error(a, b) + slack
    return result.log_bayes_factor(a, b) == pytest.approx(expected, abs=error)


@pytest.mark.parametrize("effect", [0.3, 30])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_two_ordered_groups_are_a_one_sided_t_test(effect, order):
    """Against an effect of 30 SDs, the order's probability is near exp(-1000)."""
    formula, data = between((2,), 150, effect=effect, missing=0.1)
    result = bm.ANOVA(formula, data, hypotheses={"up": bm.Order("a", order)}).compare()
    t_test = bm.TTest.from_data(data, "y", group="a", levels=order, alternative="less").compare()
    assert close(result, "up", "null", t_test.log_bayes_factor("H1", "H0"))
    assert result.summary().se.max() <= 2e-3
    assert "order" in result.bics["up"].reason


def test_all_orders_average_to_the_unconstrained_model():
    formula, data = repeated(8, (3,), effect=0.5)
    orders = {str(order): bm.Order("a", order) for order in itertools.permutations(range(3))}
    result = bm.ANOVA(formula, data, subject="id", hypotheses=orders).compare()
    log_bfs = [result.log_bayes_factor(name, "a") for name in orders]
    assert special.logsumexp(log_bfs) == pytest.approx(
        math.log(6), abs=4 * result.summary().se.max()
    )


def test_a_constraint_finds_a_tiny_prior_probability():
    formula, data = between((9,), 4, effect=0.1)
    hypotheses = {"order": bm.Order("a", range(9)), "same": bm.Constraint(lambda m: m.diff("a"))}
    assert close(bm.ANOVA(formula, data, hypotheses=hypotheses).compare(), "same", "order", 0)


def test_cones_with_extra_faces_add_up_against_the_data():
    """With b's rise fixed at both levels of a, a's two simple effects have four sign patterns."""
    formula, data = between((2, 2), 30, effect=-2)

    def pattern(signs):
        return bm.Constraint(lambda m: [m.diff("b"), m.diff("a") * np.array(signs)])

    hypotheses = {str(signs): pattern(signs) for signs in itertools.product((1, -1), repeat=2)}
    test = bm.ANOVA(
        formula, data, hypotheses=hypotheses | {"all": bm.Constraint(lambda m: m.diff("b"))}
    )
    models = test.models
    log_masses = [
        models[name].evidence().log + models.submodel(models.places[name]).log_prior_probability[0]
        for name in list(models)[2:]
    ]
    assert special.logsumexp(log_masses[:4]) == pytest.approx(log_masses[4], abs=5e-3)


def test_tied_levels_are_merged():
    tied = bm.ANOVA("len ~ supp * dose", TEETH, hypotheses={"h": bm.Order("dose", [(1, 2)])})
    merged = bm.ANOVA("len ~ supp * dose", TEETH.assign(dose=TEETH.dose > 0.5)).compare()
    result = tied.compare()
    assert close(result, "h", "null", merged.log_bayes_factor("supp * dose", "null"))
    assert result.bics["h"].value == pytest.approx(merged.bics["supp + dose + supp:dose"].value)
    means = result.means("dose", model="h")["mean"]
    assert means[1] == means[2] > means[0.5]


@pytest.mark.parametrize(
    ("function", "prior_probability"),
    [
        (lambda m: (m.sel(a=1) - m.sel(a=0)).diff("b"), 1 / 2),
        (lambda m: [m[1, i] - m[0, j] for i in (0, 1) for j in (0, 1)], None),
        (lambda m: m.diff("b"), None),
    ],
)
def test_constraints_against_counting_draws(function, prior_probability):
    formula, data = between((2, 2), 6, seed=3)
    result = bm.ANOVA(formula, data, hypotheses={"h": bm.Constraint(function)}).compare()
    draws = result.posterior("a * b", draws=25_000, random_seed=0).posterior.dataset
    means = (draws["effect_a"] + draws["effect_b"] + draws["effect_a:b"]).stack(s=("chain", "draw"))

    def share(cells):
        values = np.array(function(cells.transpose("a", "b", "s"))).reshape(-1, cells.sizes["s"])
        return (values > 0).all(axis=0).mean()

    if prior_probability is None:
        a, b, both = np.random.default_rng(0).standard_cauchy((3, means.sizes["s"]))
        sign = np.array([-1, 1])[:, None] / 2**0.5
        cells = (a * sign)[:, None] + b * sign + both * sign[:, None] * sign
        prior_probability = share(means.transpose("a", "b", "s").copy(data=cells))
    assert close(result, "h", "a * b", math.log(share(means) / prior_probability), slack=0.035)
    inside = result.posterior("h", draws=200, random_seed=0).posterior.dataset
    cells = inside["effect_a"] + inside["effect_b"] + inside["effect_a:b"]
    assert share(cells.stack(s=("chain", "draw"))) == 1


@pytest.mark.parametrize(
    ("hypothesis", "cause"),
    [
        (bm.Order("dose", [0.5, 3]), "no level"),
        (bm.Order("dose", [1, 2, 1]), "twice"),
        (bm.Order("dose", [(0.5, 1, 2)]), "every level"),
        (bm.Order("does", [1, 2]), "Did you mean"),
        (bm.Constraint(lambda m: m.sel(dose=2)), "sum to zero"),
        (bm.Constraint(lambda m: m.diff("dose") - 1), "linear"),
        (bm.Constraint(lambda m: abs(m.diff("dose"))), "linear"),
        (bm.Constraint(lambda m: m.diff("dose") > 0), "not a > b"),
        (bm.Constraint(lambda m: m.sel(dose=7)), "failed on the cell means"),
        (bm.Constraint(lambda m: [m.diff("supp"), -m.diff("supp")]), "contradict"),
        (bm.Constraint(lambda m: m.diff("dose").diff("supp")), "always zero"),
        (bm.Point(0), "must be a bm.Order"),
    ],
)
def test_bad_hypotheses(hypothesis, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.ANOVA("len ~ supp + dose", TEETH, hypotheses={"h": hypothesis})


def test_levels_need_not_be_sorted_or_numeric():
    data = pd.DataFrame(
        {"g": ["z", "m", "a"] * 5, "y": np.tile([0, 2, 4], 5) + np.sin(np.arange(15))}
    )
    result = bm.ANOVA("y ~ g", data, hypotheses={"h": bm.Order("g", ["z", "m", "a"])}).compare()
    assert close(result, "h", "g", math.log(6), slack=0.01)
