"""The parts of the mixed-model engine, against dense linear algebra and against each other."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

import bayesmodels as bm
from bayesmodels.mixed import adaptation
from bayesmodels.mixed.cross_products import Coding
from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.levels import level_rules, over_levels
from bayesmodels.mixed.shortcut import Shortcut
from bayesmodels.mixed.skew import skewed
from bayesmodels.mixed.subsets import Subsets
from bayesmodels.models.linear.design import Effort
from bayesmodels.numerics.ascent import Differences, ascend
from tests.designs import repeated, trials

CROSSED = "y ~ a + (a | id) + (a | item)"


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_subsets_are_principal_submatrices(seed, width):
    rng = np.random.default_rng(seed)
    columns, data = rng.random((6, width)) < 0.7, rng.normal(size=(3, width + 5, width + 1))
    grams = data.mT @ data
    determinants, residuals = Subsets(columns)(grams.transpose(1, 2, 0))
    for (model, own), draw in itertools.product(enumerate(columns), range(3)):
        x, y = data[draw, :, :-1][:, own], data[draw, :, -1]
        assert determinants[model, draw] == pytest.approx(np.linalg.slogdet(x.T @ x)[1], abs=1e-8)
        assert residuals[model, draw] == pytest.approx(((y - x @ np.linalg.pinv(x) @ y) ** 2).sum())


@pytest.mark.parametrize("random", ["(a | id)", "(a || id) + (1 | item)", "(a | id) + (a | item)"])
def test_elimination_is_generalised_least_squares(random):
    data = trials(subjects=7, items=4).drop([0, 5, 9, 10])
    design = bm.GLM(f"y ~ a + {random}", data).models.design
    scores = np.random.default_rng(0).normal(size=(design.hyperprior.dimensions, 3))
    factors = design.hyperprior.factors(scores)
    found = design.linear.reduced(factors, 3)
    columns = np.c_[design.predictors.fixed_columns(slice(None)), design.matrices.response.z]
    for draw in range(3):
        covariance = np.eye(len(data))
        for coding, factor in zip(
            design.matrices.codings(slice(None), len(data)), factors, strict=True
        ):
            scaled = coding.columns @ factor[..., draw]
            covariance += (coding.codes[:, None] == coding.codes) * (scaled @ scaled.T)
        expected = columns.T @ np.linalg.solve(covariance, columns)
        assert found.products[..., draw] == pytest.approx(expected, abs=1e-8)
        assert found.log_determinant[draw] == pytest.approx(np.linalg.slogdet(covariance)[1])


def random_curvature(rng, widths, draws):
    """With three levels in each grouping, over 30 rows."""
    codings = [Coding(rng.integers(3, size=30), 3, rng.normal(size=(30, w))) for w in widths]
    factors = [np.tril(rng.normal(size=(draws, w, w))).transpose(1, 2, 0) for w in widths]
    return Curvature(ScaledDesign(codings, factors), rng.exponential(size=(30, draws)))


@given(st.integers(0, 10**6), st.lists(st.integers(1, 3), min_size=1, max_size=3))
def test_the_curvature_is_that_of_dense_matrices(seed, widths):
    rng = np.random.default_rng(seed)
    curvature, right = random_curvature(rng, widths, 2), rng.normal(size=(3 * sum(widths), 4, 2))
    design, solved = curvature.design, curvature.solve(right)
    variances = curvature.variances(curvature.row_solutions())
    for draw in range(2):
        scaling = linalg.block_diag(*(np.kron(np.eye(3), f[..., draw]) for f in design.factors))
        rows = np.hstack([coding.matrix.toarray() for coding in design.codings]) @ scaling
        dense = np.eye(len(scaling)) + rows.T @ (curvature.weights[:, [draw]] * rows)
        assert curvature.log_determinant[draw] == pytest.approx(np.linalg.slogdet(dense)[1])
        assert solved[..., draw] == pytest.approx(np.linalg.solve(dense, right[..., draw]))
        assert variances[:, draw] == pytest.approx(np.diag(rows @ np.linalg.solve(dense, rows.T)))
        own, block = rows[:, last := design.spans[-1]], dense[last, last]
        expected = np.diag(own @ np.linalg.solve(block, own.T))
        assert curvature.own_variances(len(widths) - 1)[:, draw] == pytest.approx(expected)


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_the_skewing_map_has_the_jacobian_that_it_states(seed, width):
    rng = np.random.default_rng(seed)
    curvature, rates = random_curvature(rng, [1, width], 1), rng.uniform(-2, 2, 30)
    point, size = 3 * rng.normal(size=(width, 3, 1, 1)), 3 * width
    steps = 1e-5 * np.eye(size).reshape(width, 3, size, 1)
    (above, _), (below, _) = (skewed(curvature, 1, rates, point + s) for s in (steps, -steps))
    slopes = (above - below)[:, :, :size].reshape(size, size) / 2e-5
    shifts, logs = skewed(curvature, 1, rates, point)
    sign, expected = np.linalg.slogdet(np.eye(size) + slopes)
    assert (sign, logs[0, 0]) == pytest.approx((1, expected), abs=1e-5)
    for mirrored, own in zip(skewed(curvature, 1, rates, -point), (shifts, logs), strict=True):
        assert mirrored == pytest.approx(own[..., ::-1, :])


def test_the_shortcut_is_exact_for_a_balanced_crossing():
    linear = bm.GLM(CROSSED, trials(subjects=12, items=9)).models.design.linear
    scores = np.random.default_rng(0).normal(size=(linear.hyperprior.dimensions, 5))
    factors = linear.hyperprior.factors(scores)
    exact, quick = (each.reduced(factors, 5) for each in (linear, Shortcut(linear, scores[:, 0])))
    assert quick.products == pytest.approx(exact.products, rel=1e-7, abs=1e-7)
    assert quick.log_determinant == pytest.approx(exact.log_determinant)


@pytest.mark.parametrize("response", ["y", "hit"])
def test_a_shortcut_that_is_not_exact_brings_no_bias(monkeypatch, response):
    data, results = trials(2, subjects=40, items=24).sample(frac=0.4, random_state=0), []
    for costly in (0, np.inf):
        monkeypatch.setattr(adaptation, "_COSTLY", costly)
        models = bm.GLM(f"{response} ~ a + (a || id) + (a || item)", data).models
        assert bool(models.submodel(1).sampler.shortcut) == (costly == 0)
        results.append(models.submodel(1).evidence(Effort()))
    first, second = results
    assert first.log == pytest.approx(second.log, abs=4 * np.hypot(first.se, second.se))


@pytest.mark.parametrize("width", [1, 3])
def test_each_rule_for_the_levels_is_unbiased(width):
    # Each level sees one probit success, whose probability is 1/2 under any centred normal.
    shape, rng = (width, 20_000), np.random.default_rng(0)
    roots = np.broadcast_to(0.9 * np.eye(width)[:, :, None], (width, *shape))
    for rule in level_rules(width)[:4]:
        centre, on_rows = np.full(shape, 0.3), lambda effects: effects.sum(axis=0)
        logs = over_levels(
            rule, roots, centre, np.zeros(shape[1]), on_rows, stats.norm.logcdf, rng
        )[0]
        values = np.exp(logs) * 0.9**width
        assert values.mean() == pytest.approx(0.5, abs=4 * stats.sem(values))


def test_a_large_space_shares_its_draws_and_states_honest_errors():
    models = bm.ANOVA(*repeated(16, (2, 2, 2), effect=1, groups=2), subject="id").models
    every = np.arange(len(models))
    found = models.design.evidences([models.submodel(i).target for i in every.tolist()], Effort())
    logs, errors = np.transpose([(e.log - models.design.log_baseline, e.se) for e in found])
    gaps = (logs - models.log_bayes_factors(every)[0]) / errors
    assert len(gaps) == 167
    assert errors.max() <= 0.014
    assert np.abs(gaps).max() < 4
    assert (gaps**2).mean() < 2


def test_many_searches_each_find_their_own_peak():
    peaks = np.random.default_rng(0).normal(size=(5, 3)) * 4

    def heights(points, which):
        gaps = points - peaks[which]
        return -np.cosh(gaps).sum(axis=1) - 3 * (gaps[:, 0] - gaps[:, 1]) ** 2

    function = Differences(heights)
    points, values, converged = ascend(
        function.objective, np.zeros((5, 3)), function.scaling, 1e-12
    )
    assert converged.all()
    assert points == pytest.approx(peaks, abs=1e-4)
    assert values == pytest.approx(-3)
