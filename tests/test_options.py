"""Every option of every public call changes the output, or is refused.

The calls are found by introspection, so a new option fails here until it has a case.
"""

import inspect
import io
from functools import cache, partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from matplotlib.figure import Figure
from statsmodels.formula.api import ols

import bayesmodels as bm
from tests.designs import ROOT, between, load, predictors, repeated

# They say how the work is run, and other tests hold that the result stays the same.
RUNNING = {"executor", "progress", "time_limit"}
# Plain values, hooks for a test's author, and the working parts of priors.
NOT_CALLS = {
    *(
        "Bic",
        "Constraint",
        "ContrastTest",
        "MixedContrast",
        "Description",
        "Evidence",
        "Hypotheses",
        "Section",
    ),
    *("TableTest", "Resizable", "Scalable", "Sequenced", "of", "relative_to", "log_shape"),
    *("direction_fact", "declare", "ModelEvidence", "Tables"),
}

TEETH, SLEEP = load("toothgrowth"), load("sleep")
X, Y = TEETH.len[:12].values, TEETH.len[30:42].values
TRIALS = repeated(8, (3, 2), trials=2, groups=2)[1]
WIDE = pd.DataFrame({"pre": X, "post": Y, "g": [0, 1] * 6, "id": range(12, 0, -1)})
TABLE = pd.DataFrame({"df": [1, 1, 1, 36], "ss": [38, 37, 10, 47]}, ["A", "B", "A:B", "Error"])
CELLS = pd.DataFrame({"r": list("aaabbb"), "c": list("xyyxxy"), "count": range(3, 9)})
PRIOR, POINTS = bm.Uniform(-0.5, 0.5), {"a": bm.Point(0), "b": bm.Point(0.3)}
SIDE, ODDS = {"alternative": "less"}, {"prior_probs": [1, 3]}
CLAIM = {"prior": PRIOR, **SIDE, "hypotheses": POINTS}
REGION = CLAIM | {"equivalence": (-0.1, 0.2)}
GROUPS = {"group": "ID", "levels": [2, 1], "subject": "ID", "paired": True}
STUDIES = REGION | {"heterogeneity": bm.Point(0), "labels": ["a"]}
PARTIAL = REGION | {"method": "kendall"}
NAMES = {"names": {"supp": "supplement"}}
STYLE = {"labels": "jeffreys", "bic": False} | NAMES
ASKED = {"classical": True, "follow_ups": [bm.ANOVA("len ~ supp", TEETH).post_hoc("supp")]}
SPREAD = {"concentration": 2, **CLAIM}
ORDERED = {"hypotheses": {"h": bm.Order("c", ["x", "y"])}}
RATE = {"null": 0.2, "prior": bm.Beta(2, 5), **SIDE, "hypotheses": POINTS}
RATE_REGION = RATE | {"equivalence": (0.4, 0.6)}
SAMPLES = {"mu": 1, "equal_var": False, "likelihood": "student_t", "df": 5}
SAMPLES |= {"equivalence_units": "raw"}
ROUTE = {"target_error": 1e-30}
DRAWS = {"draws": 101, "chains": 5, "random_seed": 7}
ESTIMATES = {"model": "supp", "prob": 0.5, "draws": 1000}
PLAN = {"bounds": 3, "simulations": 300, "random_seed": 2}
FOLLOWED = {"a": "supp", "b": "supp", "term": "supp", "models": "all", "bounds": 1e20}
ARRAYS = [xr.DataArray(values, dims="s") for values in (X, Y)]


@cache
def anova():
    return bm.ANOVA("len ~ supp * dose", TEETH)


@cache
def linear():
    return anova().compare()


@cache
def slopes():
    return bm.Regression("len ~ supp * dose", TEETH).compare()


@cache
def many():
    return bm.each({"supp": bm.TTest.from_statistic(4, 20)})


def rates():
    return bm.GLM("k ~ a", {"k": [4, 9], "n": [12, 12], "a": ["p", "q"]}, trials="n")


@cache
def binomial():
    priors = {"H0": bm.Point(0.5), "H1": bm.Beta(1, 1), "H2": bm.Beta(9, 1)}
    return bm.BinomialTest(9, 12, hypotheses=priors).compare()


@cache
def meta():
    return bm.MetaAnalysis([0.5, 0.1], 0.2).compare()


@cache
def chance_model():
    with pm.Model() as model:
        pm.Binomial("k", 12, 0.5, observed=9)
    return model


@cache
def rate_model():
    with pm.Model() as model:
        pm.Binomial("k", 12, pm.Beta("rate", 1, 1), observed=9)
    return model


def on(make, method, *arguments, **fixed):
    return lambda **options: getattr(make(), method)(*arguments, **fixed | options)


def two_way_plan():
    return bm.planning.anova(0.6, {"A": 2, "B": 2}, "A")


SIMULATED = {"simulations": 200, "random_seed": 1}
CUSTOM = {"random_seed": 2, "target_error": 9, "potentials": {"p": "prior"}, "shared": ["rate"]}
CUSTOM |= {"draws": "none", "fraction": 2}
BROADCAST = {"prior": bm.Uniform(0, 0.5)}
# Each call with its fixed arguments, and another value for each of its options.
CALLS = {
    "ANOVA": (
        partial(bm.ANOVA, "y ~ a * b * group", TRIALS, subject="id", keep=["a * b"]),
        {
            "subject": None,
            "average": False,
            "between": ["a"],
            "within": ["group"],
            "incomplete": ["group"],
            "levels": {"a": [2, 1, 0]},
            "random": ["a"],
            "random_slopes": False,
            "covariates": ["a"],
            "equal_var": False,
            "scales": {"random": 2},
            "keep": ["a"],
            "model_prior": "beta-binomial",
            "hypotheses": {"additive": "group"},
            "bic_n": 50,
            "bic_k": {"group": 9},
        },
    ),
    "FactorialTest.contrast": (on(anova, "contrast", "dose", {1: -1, 2: 1}), CLAIM | ODDS | ROUTE),
    "FactorialTest.pairs": (on(rates, "pairs", "a"), {"prior": bm.Cauchy(0, 2)}),
    "FactorialTest.post_hoc": (
        on(rates, "post_hoc", "a"),
        {"prior": bm.Cauchy(0, 2), "target_error": 0.1},
    ),
    "LinearComparison.differences": (on(linear, "differences", "supp"), ESTIMATES | {"by": "dose"}),
    "ANOVA.from_table": (
        partial(bm.ANOVA.from_table, TABLE),
        {"scales": {"A": 1}, "keep": ["A"], "model_prior": "beta-binomial"},
    ),
    "ANOVA.from_statistic": (
        partial(bm.ANOVA.from_statistic, 5, 1, 18, subjects=20, groups=2, cells=1),
        {"n": 20, "subjects": 19, "groups": 1, "cells": 2, "scale": 1},
    ),
    "ANOVA.from_wide": (
        partial(bm.ANOVA.from_wide, WIDE, {"time": ["pre", "post"]}),
        {
            "columns": ["pre", "id"],
            "between": ["g"],
            "subject": "id",
            "outcome": "score",
            "formula": "y ~ g",
            "bic_n": 99,
        },
    ),
    "ANOVA.pairs": (on(anova, "pairs", "dose"), {"prior": PRIOR, "equal_var": False}),
    "ANOVA.post_hoc": (on(anova, "post_hoc", "supp"), {"prior": PRIOR, "equal_var": False} | ROUTE),
    "FactorialTest.simple_effects": (
        on(lambda: bm.ANOVA(*between((2, 2, 2), 3)), "simple_effects", "a", "b"),
        {"models": "all", "target_error": 1e-30},
    ),
    "BinomialTest": (partial(bm.BinomialTest, 9, 12), RATE_REGION),
    "BinomialTest.from_data": (
        partial(bm.BinomialTest.from_data, CELLS[1:], "r", success="a"),
        RATE_REGION | {"success": "b"},
    ),
    "BinomialTest.from_outcomes": (partial(bm.BinomialTest.from_outcomes, [1, 0, 1]), RATE_REGION),
    "Comparison.bic_check": (on(binomial, "bic_check"), {"reference": "H1"}),
    "Comparison.criteria": (
        on(linear, "criteria", names="dose"),
        {"names": "supp", "random_seed": 7, "leave_out": "id"},
    ),
    "Comparison.diagnostics": (
        on(binomial, "diagnostics", names="H1"),
        {"names": "H2", "most_observations": 0} | DRAWS,
    ),
    "Comparison.effects": (on(linear, "effects"), {"models": "all"}),
    "Comparison.plot_bic": (on(linear, "plot_bic"), {"best": 2} | STYLE),
    "Comparison.plot_effects": (on(linear, "plot_effects"), {"models": "all"} | STYLE),
    "Comparison.plot_posterior": (on(binomial, "plot_posterior", name="H1"), {"name": "H2"}),
    "Comparison.plot_ppc": (on(linear, "plot_ppc"), {"name": "null"}),
    "Comparison.plot_predictive": (on(binomial, "plot_predictive"), {"names": "H1"}),
    "Comparison.plot_prior_posterior": (
        on(binomial, "plot_prior_posterior", name="H1"),
        {"name": "H2", "prob": 0.5},
    ),
    "Comparison.plot_probabilities": (
        on(linear, "plot_probabilities"),
        {"best": 2, "bic": False} | NAMES,
    ),
    "Comparison.plot_data": (
        on(cache(lambda: bm.TTest.from_data(TEETH, "len", group="supp").compare()), "plot_data"),
        NAMES,
    ),
    "Comparison.posterior": (
        on(binomial, "posterior", "H1", draws=50, chains=1, random_seed=1),
        DRAWS | {"sampler": "nuts", "tune": 5},
    ),
    "Comparison.posterior_summary": (
        on(binomial, "posterior_summary"),
        {"names": "H1", "var_names": "typo", "prob": 0.5, "kind": "hdi"} | DRAWS,
    ),
    "Comparison.to_datatree": (
        on(binomial, "to_datatree"),
        {"names": "H1", "complete": "yes"} | DRAWS,
    ),
    "Comparison.report": (on(linear, "report"), STYLE | ASKED),
    "Comparison.tables": (on(linear, "tables"), STYLE | ASKED | {"paragraph": True}),
    "Comparison.to_dict": (on(linear, "to_dict"), {"follow_ups": ASKED["follow_ups"]}),
    "Comparison.to_html": (
        on(lambda: bm.bic.from_t(2, 20), "to_html"),
        {
            **STYLE,
            "command": "python analysis.py",
            "follow_ups": ASKED["follow_ups"],
            "sections": [bm.Section("More", paragraphs=["text"])],
            "figures": {"More": Figure()},
        },
    ),
    "Comparison.to_text": (
        on(linear, "to_text"),
        {"best": 2, "width": 60, "details": True} | STYLE | ASKED,
    ),
    "ContingencyTest": (
        partial(bm.ContingencyTest, [[12, 5], [7, 16]]),
        {"sampling": "joint", "concentration": 2} | SIDE,
    ),
    "ContingencyTest.from_data": (
        partial(bm.ContingencyTest.from_data, CELLS, "r", "c"),
        {"counts": "count", "row_levels": ["a", "z"], "column_levels": ["x", "z"]}
        | {"sampling": "joint", "concentration": 2}
        | SIDE,
    ),
    "Correlation": (partial(bm.Correlation, X, y=Y), {"y": -Y, "controls": X**2} | PARTIAL),
    "Correlation.from_data": (
        partial(bm.Correlation.from_data, WIDE, "pre", "post"),
        PARTIAL | {"controls": ["id"]},
    ),
    "Correlation.from_statistic": (
        partial(bm.Correlation.from_statistic, 0.3, 20),
        PARTIAL | {"controls": 2},
    ),
    "GLM": (
        partial(
            bm.GLM,
            "k ~ a + x",
            {
                "k": [0, 1, 1, 0, 1, 0, 1, 1],
                "n": [3] * 8,
                "a": list("pq") * 4,
                "x": [1, 1, 2, 2, 4, 4, 4, 1],
            },
        ),
        {"family": "poisson", "link": "probit", "trials": "n", "factors": "x", "scales": {"a": 1}}
        | {"keep": "x", "model_prior": "beta-binomial", "hypotheses": {"one": "a"}}
        | {"levels": {"k": [1, 0]}},
    ),
    "HypothesisTest.compare": (
        on(lambda: bm.TTest.from_statistic(2, 12), "compare"),
        ROUTE | ODDS | {"method": "smc", "random_seed": 1},
    ),
    "LinearComparison.coefficients": (
        on(linear, "coefficients"),
        ESTIMATES | {"standardised": True},
    ),
    "LinearComparison.simple_slopes": (
        on(
            slopes,
            "simple_slopes",
            "dose",
        ),
        ESTIMATES | {"standardised": True, "by": "dose"},
    ),
    "LinearComparison.effect_sizes": (
        on(linear, "effect_sizes"),
        ESTIMATES | {"measure": "cohens_f"},
    ),
    "LinearComparison.means": (on(linear, "means"), ESTIMATES),
    "LinearComparison.plot_interaction": (
        on(linear, "plot_interaction"),
        {"model": "supp", "prob": 0.5} | NAMES,
    ),
    "LinearComparison.plot_data": (on(linear, "plot_data"), NAMES),
    "LinearComparison.plot_slopes": (
        on(slopes, "plot_slopes"),
        {"model": "dose", "prob": 0.5, "by": "dose"} | NAMES,
    ),
    "MetaComparison.plot_data": (on(meta, "plot_data"), NAMES),
    "MetaTTest": (
        partial(bm.MetaTTest, [2, 1], 20),
        REGION | {"n2": 9, "heterogeneity": bm.Point(0)},
    ),
    "MetaTTest.from_data": (
        partial(bm.MetaTTest.from_data, {"t": [2, 1], "n": [20, 30]}, "t", "n"),
        REGION | {"n2": "n", "heterogeneity": bm.Point(0)},
    ),
    "MultinomialTest": (
        partial(bm.MultinomialTest, [9, 3]),
        {"null": [1, 2], "concentration": 2} | ORDERED,
    ),
    "MultinomialTest.from_data": (
        partial(bm.MultinomialTest.from_data, CELLS[1:], "c"),
        {
            "counts": "count",
            "levels": ["x", "y", "z"],
            "null": {"x": 1, "y": 2},
            **ORDERED,
            "concentration": 2,
        },
    ),
    "Prior.sample": (partial(PRIOR.sample, 3, random_seed=1), {"random_seed": 2}),
    "Regression": (
        partial(bm.Regression, *predictors(3, 20)),
        {"scale": 1, "keep": ["x0"], "model_prior": "uniform"}
        | {"factors": "x0", "levels": {"x0": [1, 2]}, "scales": {"fixed": 1}},
    ),
    "Regression.from_statistic": (partial(bm.Regression.from_statistic, 0.2, 30, 2), {"scale": 1}),
    "TTest": (partial(bm.TTest, X, y=Y), {"y": None, "paired": True} | SAMPLES | REGION),
    "TTest.from_data": (
        partial(bm.TTest.from_data, SLEEP, "extra", group="group", levels=[1, 2]),
        GROUPS | SAMPLES | REGION,
    ),
    "TTest.from_statistic": (partial(bm.TTest.from_statistic, 2, 20), {"n2": 9} | REGION),
    "TTest.from_summary": (
        partial(bm.TTest.from_summary, 1, 2, 9, mean2=0, sd2=2.5, n2=9),
        {"mean2": 3, "sd2": 1, "n2": 5}
        | {k: v for k, v in SAMPLES.items() if k not in ("df", "likelihood")}
        | REGION,
    ),
    "RankTest": (partial(bm.RankTest, X, y=Y), {"y": None, "paired": True, "mu": 1} | REGION),
    "RankTest.from_data": (
        partial(bm.RankTest.from_data, SLEEP, "extra", group="group", levels=[1, 2]),
        GROUPS | {"mu": 1} | REGION,
    ),
    "ProportionTest": (
        partial(bm.ProportionTest, [3, 7], trials=[9, 9]),
        {"trials": [9, 8]} | REGION,
    ),
    "ProportionTest.from_data": (
        partial(bm.ProportionTest.from_data, CELLS, "c", "r", success="x"),
        {"success": "y", "levels": ["b", "a"]} | REGION,
    ),
    "VarianceTest": (partial(bm.VarianceTest, X, Y), SPREAD),
    "VarianceTest.from_statistic": (
        partial(bm.VarianceTest.from_statistic, [1, 2], [9, 9]),
        SPREAD,
    ),
    "VarianceTest.from_data": (
        partial(bm.VarianceTest.from_data, TEETH, "len", "dose"),
        SPREAD | {"levels": [1, 2]},
    ),
    "MetaAnalysis": (partial(bm.MetaAnalysis, [0.5, 0.1], 0.2), STUDIES),
    "MetaAnalysis.from_d": (partial(bm.MetaAnalysis.from_d, [0.5, 0.1], 20), STUDIES | {"n2": 9}),
    "MetaAnalysis.from_r": (partial(bm.MetaAnalysis.from_r, [0.5, 0.1], 20), STUDIES),
    "MetaAnalysis.from_means": (
        partial(bm.MetaAnalysis.from_means, [1, 2], 2, 9, 0, 2, 9),
        STUDIES,
    ),
    "MetaComparison.estimates": (on(meta, "estimates"), {"name": "H0", "prob": 0.5}),
    "MetaComparison.plot_forest": (on(meta, "plot_forest"), {"name": "H0", "prob": 0.5}),
    "ModelEvidence.posterior": (
        on(cache(lambda: bm.evidence(rate_model(), random_seed=1)), "posterior"),
        DRAWS,
    ),
    "each": (partial(bm.each, {"a": bm.TTest(X)}), {"target_error": 1e-30}),
    "correlations": (partial(bm.correlations, WIDE), {"method": "kendall", "prior": PRIOR} | SIDE),
    "Comparisons.to_text": (on(many, "to_text"), {"width": 50} | STYLE),
    "Comparisons.report": (on(many, "report"), STYLE),
    "Comparisons.plot": (on(many, "plot"), STYLE),
    "Comparisons.tables": (on(many, "tables"), {"paragraph": True} | STYLE),
    "Comparisons.to_html": (on(many, "to_html"), {"command": "run"} | STYLE),
    "binomial_log_bf": (partial(bm.analytic.binomial_log_bf, 9, 12), BROADCAST | {"null": 0.2}),
    "correlation_along": (partial(bm.analytic.correlation_along, *ARRAYS, dim="s"), BROADCAST),
    "correlation_log_bf": (partial(bm.analytic.correlation_log_bf, 0.3, 20), BROADCAST),
    "regression_log_bf": (partial(bm.analytic.regression_log_bf, 0.2, 30, 2), {"scale": 1}),
    "ttest_along": (
        partial(bm.analytic.ttest_along, ARRAYS[0], y=ARRAYS[1], dim="s"),
        BROADCAST | {"y": None, "paired": True, "mu": 1, "equal_var": False},
    ),
    "ttest_log_bf": (partial(bm.analytic.ttest_log_bf, 2, 20), BROADCAST | {"n2": 9}),
    "from_f": (
        partial(bm.bic.from_f, 5, 1, 18, n=20),
        {"n": 30, "subjects": 19, "groups": 2} | ODDS,
    ),
    "from_log_likelihoods": (partial(bm.bic.from_log_likelihoods, [-9, -7], [1, 2], 20), ODDS),
    "from_r_squared": (
        partial(bm.bic.from_r_squared, 0.3, 30, 3),
        {"null_r_squared": 0.1, "null_predictors": 1} | ODDS,
    ),
    "from_statsmodels": (
        partial(bm.bic.from_statsmodels, [ols(f"len ~ {x}", TEETH).fit() for x in ("1", "dose")]),
        {"n": 20} | ODDS,
    ),
    "from_sums_of_squares": (partial(bm.bic.from_sums_of_squares, 9, 7, 20, 1), ODDS),
    "from_t": (partial(bm.bic.from_t, 2, 20), {"n2": 9} | ODDS),
    "from_values": (partial(bm.bic.from_values, [9, 7]), ODDS),
    "bic_sweep": (
        lambda **options: bm.bic_sweep(binomial(), **{"sizes": [24]} | options),
        {"sizes": [36], "reference": "H1", "random_seed": -1},
    ),
    "RestrictedDesign": (partial(bm.classical.RestrictedDesign, 0.8), {"alpha": 0.1, "power": 0.9}),
    "RestrictedDesign.rejection_rate": (
        bm.classical.RestrictedDesign(0.8).rejection_rate,
        {"rate": 0.7},
    ),
    "binomial_p": (
        partial(bm.classical.binomial_p, 9, 12),
        SIDE | {"null": 0.2, "fixed": "failures"},
    ),
    "censored_p": (partial(bm.classical.censored_p, [1, 2, 4], 1), SIDE | {"limit": 5}),
    "discrete_p": (partial(bm.classical.discrete_p, 3, {1: 0.5, 2: 0.4, 3: 0.1}), SIDE),
    "false_positive_rate": (partial(bm.classical.false_positive_rate, 3), {"alpha": 0.1}),
    "p_postulate": (
        partial(bm.classical.p_postulate, [100]),
        {"p": 0.01, "null": 0.3, "priors": {"peaked": bm.Beta(5, 5)}},
    ),
    "random_size_p": (
        partial(bm.classical.random_size_p, 9, 12, {12: 0.5, 20: 0.5}),
        SIDE | {"null": 0.2},
    ),
    "z_p": (partial(bm.classical.z_p, 2), SIDE),
    "compare": (
        lambda **options: bm.compare(
            {"a": chance_model(), "b": rate_model()}, **{"random_seed": 1} | options
        ),
        CUSTOM | ODDS | {"bic_n": 5, "bic_k": 3},
    ),
    "evidence": (
        lambda **options: bm.evidence(rate_model(), **{"random_seed": 1} | options),
        CUSTOM,
    ),
    "label": (partial(bm.label, 15), {"scale": "jeffreys"}),
    "Design.fixed": (on(two_way_plan, "fixed", 6, **SIMULATED), PLAN),
    "Design.sample_size": (
        on(two_way_plan, "sample_size", **SIMULATED, bounds=2),
        PLAN | {"target": 0.5, "truth": "H0"},
    ),
    "Design.sequential": (
        on(two_way_plan, "sequential", [4, 8], **SIMULATED),
        PLAN | {"target": 0.1},
    ),
    "anova": (
        lambda **options: bm.planning.anova(0.4, {"A": 2, "B": 2}, **{"term": "A"} | options).fixed(
            6, **SIMULATED
        ),
        {
            "term": "A:B",
            "others": {"A:B": 1},
            "scales": {"A": 2},
            "within": "B",
            "correlation": 0.2,
        },
    ),
    "binomial": (partial(bm.planning.binomial, 0.7), {"null": 0.2, "prior": bm.Beta(2, 2)} | SIDE),
    "correlation": (partial(bm.planning.correlation, 0.3), {"prior": PRIOR} | SIDE),
    "ttest": (partial(bm.planning.ttest, 0.3, groups=1), {"prior": PRIOR} | SIDE),
    "plot_bic_sweep": (
        lambda **options: bm.plot_bic_sweep(bm.bic_sweep(binomial(), [12, 24]), **options),
        {"hypothesis": "H1"},
    ),
    "robustness": (
        lambda **options: bm.robustness(anova(), **{"scales": [1]} | options),
        FOLLOWED | {"vary": "dose", "scales": [2], "target_error": 1e-30},
    ),
    "sequential": (
        lambda **options: bm.sequential(anova(), **{"looks": [60]} | options),
        FOLLOWED | {"looks": [59], "target_error": 1e-30},
    ),
    "posterior_as_prior": (
        lambda **o: (
            bm.BinomialTest(2, 3, prior=bm.weigh.posterior_as_prior(binomial(), **o))
            .compare()
            .report()
        ),
        {"hypothesis": "H2", "study": "Study 1"},
    ),
    "read": (
        partial(bm.read, ROOT / "examples" / "data" / "toothgrowth.csv"),
        {"columns": ["len"], "missing": {"dose": [2]}, "as_written": ["absent"], "skip_rows": [2]}
        | {"header_row": 2, "sheet": 1, "separator": ";", "decimal": "comma", "encoding": "utf-16"}
        | {"negative_brackets": "no", "unweighted": "no"},
    ),
    "posterior_prob": (partial(bm.weigh.posterior_prob, 3), {"prior_prob": 0.2}),
    "summarise": (partial(bm.weigh.summarise, PRIOR), {"prob": 0.5}),
    "update": (
        lambda **options: bm.weigh.update(binomial(), bm.BinomialTest(2, 3), **options),
        ODDS | {"study": "Study 1", "random_seed": 1, "target_error": -1},
    ),
}


def public_calls(module=bm):
    for value in map(partial(getattr, module), module.__all__):
        if inspect.ismodule(value):
            yield from public_calls(value)
        elif inspect.isfunction(value):
            yield value
        elif inspect.isclass(value) and not issubclass(value, Exception):
            yield value
            for name, member in inspect.getmembers(value):
                is_ours = str(getattr(member, "__module__", "")).startswith("bayesmodels")
                is_method = inspect.isfunction(member) or inspect.ismethod(member)
                yield from [member] * (is_ours and is_method and not name.startswith("_"))


def test_every_option_has_a_case():
    for call in public_calls():
        parameters = inspect.signature(call).parameters.values()
        named = {p.name for p in parameters if p.default is not p.empty and p.name[0] != "_"}
        if call.__name__ not in NOT_CALLS and (
            named or any(p.kind is p.VAR_KEYWORD for p in parameters)
        ):
            assert named - RUNNING <= CALLS[call.__qualname__][1].keys(), call.__qualname__


def fingerprint(value):
    if isinstance(value, bm.HypothesisTest):
        is_exact = all(value.models.evidences())
        return fingerprint(value.compare()) if is_exact else value.describe()
    if isinstance(value, bm.Comparison | bm.Comparisons):
        return value.to_dict()
    if isinstance(value, bm.Tables):
        return value.to_markdown()
    if isinstance(value, dict):
        return {key: fingerprint(each) for key, each in value.items()}
    if isinstance(value, pd.DataFrame):
        return value.to_csv()
    if isinstance(value, xr.DataTree):
        return [
            fingerprint(node.to_dataset()) for node in value.subtree if node.name == "posterior"
        ]
    if isinstance(value, xr.Dataset):
        return repr(value.to_dict())
    if hasattr(value, "viz"):
        return fingerprint(value.viz["figure"].item())
    if hasattr(value, "savefig"):
        value.savefig(image := io.BytesIO(), format="raw", dpi=30)
        return image.getvalue()
    return repr(np.asarray(value).tolist())


@pytest.mark.parametrize("name", CALLS)
def test_every_option_acts_or_is_refused(name):
    call, options = CALLS[name]
    usual = fingerprint(call())
    assert fingerprint(call()) == usual
    for option, value in options.items():
        try:
            changed = fingerprint(call(**{option: value}))
        except (bm.InputError, bm.EvidenceError):
            continue
        assert changed != usual, option
