"""The full Bayes factor of one reported F."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesmodels as bm
from tests.designs import between, repeated


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


@given(st.floats(0, 8), st.integers(3, 200))
def test_two_levels_are_the_t_test(t, n):
    groups = bm.ANOVA.from_statistic(t * t, 1, 2 * n - 2, 2 * n)
    assert log_bf(groups) == pytest.approx(log_bf(bm.TTest.from_statistic(t, n, n)), abs=1e-6)
    pairs = bm.TTest.from_statistic(t, n, prior=bm.Cauchy(0, 0.5))
    within = bm.ANOVA.from_statistic(t * t, 1, n - 1, subjects=n)
    assert log_bf(within) == pytest.approx(log_bf(pairs), abs=1e-6)


@pytest.mark.parametrize(
    ("df", "design", "per_cell"),
    [
        ((2, 54), {"n": 60, "cells": 6}, 10),
        ((2, 54), {"n": 60, "cells": 3}, 20),
        ((3, 66), {"subjects": 24, "groups": 2, "cells": 2}, 12),
        ((3, 66), {"subjects": 24, "groups": 2, "cells": 1}, 24),
    ],
)
def test_against_the_density_of_f(df, design, per_cell):
    def density(g):
        inflation = 1 + per_cell * g
        return stats.f.pdf(4 / inflation, *df) / inflation * stats.invgamma.pdf(g, 0.5, scale=1 / 8)

    expected = integrate.quad(density, 0, math.inf)[0] / stats.f.pdf(4, *df)
    assert log_bf(bm.ANOVA.from_statistic(4, *df, **design)) == pytest.approx(math.log(expected))


def test_against_the_raw_data():
    within = bm.ANOVA(*repeated(40, (4,)), subject="id")
    for raw, size, gap in ((bm.ANOVA(*between((4,), 9)), "n", 1e-7), (within, "subjects", 0.05)):
        classical, result = raw.classical()["a"], raw.compare()
        count = {size: result.bics["a"].n}
        printed = bm.ANOVA.from_statistic(classical.statistic, *classical.df, **count).compare()
        expected = result.log_bayes_factor("a", "null")
        assert printed.log_bayes_factor("H1", "H0") == pytest.approx(expected, abs=gap)
        expected = result.bic_log_bayes_factor("a", "null")
        assert printed.bic_log_bayes_factor("H1", "H0") == pytest.approx(expected)
    assert "sphericity" in str(printed)
    assert "sphericity" in printed.report()


@pytest.mark.parametrize(
    ("statistic", "design", "message"),
    [
        ((5, 2, 38), {}, "either n"),
        ((5, 1, 36), {"n": 40}, "cells"),
        ((5, 1, 36), {"n": 40, "cells": 3}, "does not fit"),
        ((5, 2, 38), {"n": 40}, "at least 41"),
        ((5, 2, 36), {"subjects": 20, "groups": 2}, "purely within"),
        ((5, 1.6, 30.4), {"subjects": 20}, "uncorrected"),
    ],
)
def test_a_design_that_is_left_open_is_refused(statistic, design, message):
    with pytest.raises(bm.InputError, match=message):
        bm.ANOVA.from_statistic(*statistic, **design)
