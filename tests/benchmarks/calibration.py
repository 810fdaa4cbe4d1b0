"""Calibration on data simulated from each built-in test's own priors.

    python -m tests.benchmarks.calibration [studies] [part of a name]

A hypothesis is drawn, then its parameters, then data. If the evidence is right, a hypothesis
given probability p is true a share p of the time; if the posterior is right, the true
parameter's rank among its draws is uniform. The improper priors are invariant under location
and scale, so the mean and σ can stay at 0 and 1.
"""

import math
import sys

import numpy as np
from scipy import stats

import bayesmodels as bm
from tests import dense
from tests.designs import between, predictors, repeated

SCALE = 0.5**0.5


def binomial(rng, h1):
    rate = rng.random() if h1 else 0.5
    return bm.BinomialTest(rng.binomial(30, rate), 30), lambda d: d["theta"], rate


def t_test(two=False, one_sided=False, **options):
    def simulate(rng, h1):
        delta = h1 * SCALE * rng.standard_cauchy()
        delta = abs(delta) if one_sided else delta
        robust = options.get("likelihood")
        noise = rng.standard_t(4, 24) * SCALE if robust else rng.normal(size=24)
        share = 0.5 if options.get("equal_var", True) else rng.random()
        x, y = delta + noise[:10] * (2 * share) ** 0.5, noise[10:] * (2 - 2 * share) ** 0.5
        side = "greater" if one_sided else "two-sided"
        test = bm.TTest(x, y if two else None, alternative=side, **options)
        return test, lambda d: d["delta"], delta

    return simulate


def cauchy(rng, columns, scale):
    return columns @ rng.normal(size=columns.shape[1]) * scale / abs(rng.normal())


def anova(data, within=False):
    """The interaction, with the main effects in both models."""

    def simulate(rng, h1):
        terms = [(dense.fixed(data.a), 0.5), (dense.fixed(data.b), 0.5)]
        if within:
            terms += [(dense.random(data.id, *by), 1) for by in ([], [data.a], [data.b])]
        effect = h1 * cauchy(rng, dense.fixed(data.a, data.b), 0.5)
        y = effect + sum(cauchy(rng, *term) for term in terms) + rng.normal(size=len(data))
        subject = "id" if within else None
        test = bm.ANOVA("y ~ a * b", data.assign(y=y), subject=subject, keep="a + b")
        return test, lambda d: d["effect_a:b"][..., data.a[0], data.b[0]] / d["sigma"], effect[0]

    return simulate


def ordered(rng, h1):
    data = between((3,), 6)[1]
    means = h1 * np.sort(cauchy(rng, dense.fixed(np.arange(3)), 0.5))
    data["y"] = means[data.a] + rng.normal(size=len(data))
    test = bm.ANOVA("y ~ a", data, hypotheses={"h": bm.Order("a", [0, 1, 2])})
    return test, lambda d: d["effect_a"][..., 2] / d["sigma"], means[2]


def mixed_model(family, link=None, bars="(a | id)"):
    """A count's log mean is uniform far beyond the data sets that are kept, as a flat prior is."""

    def simulate(rng, h1):
        person, item, a = np.indices((10, 4, 2)).reshape(3, -1)
        unit = math.pi / 3**0.5 if link == "logit" else 1
        column, theta = (1 - 2 * a) / 2**0.5, h1 * 0.25 * rng.standard_cauchy()
        sds, rho = abs(rng.standard_t(3, 3)), ("||" not in bars) * (2 * rng.beta(2, 2) - 1)
        first, second = rng.normal(size=(2, 10))[:, person]
        slopes = theta + sds[1] * (rho * first + (1 - rho**2) ** 0.5 * second)
        eta = (
            sds[0] * first + slopes * column + ("item" in bars) * sds[2] * rng.normal(size=4)[item]
        )
        noise = rng.logistic(size=80) if link == "logit" else rng.normal(size=80)
        if link:
            cuts = np.sort(rng.normal(0, 2 * unit, 1 if family == "binomial" else 2))
            y = np.digitize(unit * eta + noise, cuts)
        elif family in ("gaussian", "lognormal"):
            y = eta + noise if family == "gaussian" else np.exp((eta + noise) / 20)
        else:
            shape = rng.standard_t(3) ** -2
            rate = np.exp(eta + rng.uniform(-4, 10)) * (
                family == "poisson" or rng.gamma(shape, 1 / shape, 80)
            )
            y = rng.poisson(np.minimum(rate, 1e9))
        # Selection on the data alone leaves a posterior as it is.
        if (link and len(set(y)) <= len(cuts)) or not (
            link or y.dtype.kind == "f" or 1 < np.median(y) <= y.max() / 2 < 500
        ):
            return None
        data = {"y": y, "id": person, "item": item, "a": np.array(["p", "q"])[a]}
        test = bm.GLM(f"y ~ a + {bars}", data, family=family, link=link)
        return test, lambda d: d["theta_a"][..., 0], theta

    return simulate


def regression(rng, h1):
    formula, data = predictors(2, 25)
    x = data[["x0", "x1"][: 1 + h1]].to_numpy()
    signal = cauchy(rng, dense.covariates(x), 2**0.5 / 4)
    slope = np.linalg.lstsq(x - x.mean(axis=0), signal)[0][-1]
    test = bm.Regression(formula, data.assign(y=signal + rng.normal(size=25)), keep="x0")
    return test, lambda d: d["slope_x1"] / d["sigma"], slope


def correlation(rng, h1):
    rho = h1 * rng.uniform(-1, 1)
    x, noise = rng.normal(size=(2, 20))
    return bm.Correlation(x, rho * x + (1 - rho**2) ** 0.5 * noise), lambda d: d["rho"], rho


def contingency(rng, h1):
    rates = rng.dirichlet(np.ones(3), 2)[[0, h1]]
    test = bm.ContingencyTest(rng.multinomial(40, rates))
    return test, lambda d: d["rates"][..., 0, 0], rates[0, 0]


def multinomial(rng, h1):
    rates = rng.dirichlet(np.ones(3)) if h1 else np.full(3, 1 / 3)
    return bm.MultinomialTest(rng.multinomial(30, rates)), lambda d: d["theta"][..., 0], rates[0]


def ranks(two, levels):
    """Rounding the latent values would make the ties depend on δ, so ranks are tied instead."""

    def simulate(rng, h1):
        delta = h1 * SCALE * rng.standard_cauchy()
        latent = rng.normal(size=24) + delta * (np.arange(24) < 10 if two else 1)
        tied = (stats.rankdata(latent if two else abs(latent)) - 1) * levels // 24 + 1
        samples = (tied[:10], tied[10:]) if two else (tied * np.sign(latent),)
        return bm.RankTest(*samples), lambda d: d["delta"], delta

    return simulate


def rank_correlation(method, angle, levels=20):
    def simulate(rng, h1):
        rho, (x, noise) = h1 * rng.uniform(-1, 1), rng.normal(size=(2, 20))
        ranks = stats.rankdata([x, rho * x + (1 - rho**2) ** 0.5 * noise], axis=1)
        test = bm.Correlation(*(ranks - 1) * levels // 20, method=method)
        name = "tau" if method == "kendall" else "rho"
        return test, lambda d: d[name], np.arcsin(rho * np.sin(angle)) / angle

    return simulate


def partial_correlation(rng, h1):
    rho, (x, noise, *controls) = h1 * rng.uniform(-1, 1), rng.normal(size=(5, 15))
    y = rho * x + (1 - rho**2) ** 0.5 * noise + controls[0]
    test = bm.Correlation(x + sum(controls), y, controls=np.transpose(controls))
    return test, lambda d: d["rho"], rho


def two_rates(rng, h1):
    psi = h1 * rng.normal()
    rates = stats.logistic.cdf(rng.normal() + np.array([0.5, -0.5]) * psi)
    return (
        bm.ProportionTest(rng.binomial([60, 90], rates), [60, 90]),
        lambda d: d["log_odds_ratio"],
        psi,
    )


def variances(rng, h1):
    sds = rng.dirichlet([0.5] * 3) ** -0.5 if h1 else np.ones(3)
    test = bm.VarianceTest(*(rng.normal(0, sd, n) for sd, n in zip(sds, (6, 9, 14), strict=True)))
    return test, lambda d: d["sigma"][..., 0] / d["sigma"][..., 1], sds[0] / sds[1]


def ordered_variances(rng, h1):
    sds = np.sort(rng.dirichlet([0.5] * 3) ** -0.5) if h1 else np.ones(3)
    samples = (rng.normal(0, sd, n) for sd, n in zip(sds, (6, 9, 14), strict=True))
    test = bm.VarianceTest(*samples, hypotheses={"h": bm.Order("group", [1, 2, 3])})
    return test, lambda d: d["sigma"][..., 0] / d["sigma"][..., 2], sds[0] / sds[2]


def reported_f(rng, h1):
    effects = h1 * cauchy(rng, dense.fixed(np.arange(3)), 0.5)
    y = effects + rng.normal(size=(12, 1)) * 3 + rng.normal(size=(12, 3))
    y -= y.mean(axis=1, keepdims=True)
    f = 12 * (y.mean(axis=0) ** 2).sum() / 2 / (((y - y.mean(axis=0)) ** 2).sum() / 22)
    test = bm.ANOVA.from_statistic(f, 2, 22, subjects=12)
    # f is that of partial η², which divides by the degrees of freedom within subjects.
    return test, lambda d: d["cohens_f_effect"], effects.std(ddof=1)


def effects_with_errors(rng, h1):
    delta, tau = h1 * SCALE * rng.standard_cauchy(), rng.integers(2) * 0.15 / rng.exponential()
    errors = np.array([0.1, 0.2, 0.2, 0.35])
    test = bm.MetaAnalysis(
        rng.normal(delta, np.hypot(errors, tau)), errors, prior=bm.Cauchy(0, SCALE)
    )
    return test, lambda d: d["delta"], delta


def meta_analysis(rng, h1):
    delta, n = h1 * SCALE * rng.standard_cauchy(), np.array([8, 15, 30])
    tau = rng.integers(2) * 0.15 / rng.exponential()
    t = (rng.normal(delta, tau, 3) * n**0.5 + rng.normal(size=3)) / np.sqrt(
        rng.chisquare(n - 1) / (n - 1)
    )
    return bm.MetaTTest(t, n), lambda d: d["delta"], delta


# Each with its share of the studies, since SMC is slow.
SIMULATORS = {
    "binomial": (binomial, 1),
    "t-test, one sample, one-sided": (t_test(one_sided=True), 1),
    "t-test, two samples": (t_test(two=True, equal_var=True), 1),
    "ANOVA, balanced": (anova(between((2, 3), 5)[1]), 1),
    "ANOVA, unbalanced": (anova(between((2, 3), 6, missing=0.3)[1]), 1),
    "repeated measures": (anova(repeated(10)[1], within=True), 0.5),
    "repeated measures, missing cells": (anova(repeated(10, missing=0.1)[1], within=True), 0.5),
    "order constraint": (ordered, 0.5),
    "regression": (regression, 1),
    "correlation": (correlation, 1),
    "contingency table": (contingency, 1),
    "multinomial": (multinomial, 0.15),
    "meta-analysis of t": (meta_analysis, 0.15),
    "meta-analysis of effects": (effects_with_errors, 0.15),
    "two rates": (two_rates, 0.15),
    "variances": (variances, 0.15),
    "partial correlation": (partial_correlation, 0.15),
    "Mann–Whitney, with ties": (ranks(True, 6), 0.15),
    "signed ranks": (ranks(False, 24), 0.15),
    "Spearman": (rank_correlation("spearman", np.pi / 6), 0.15),
    "Kendall": (rank_correlation("kendall", np.pi / 2), 0.15),
    "GLM, Gaussian, crossed": (mixed_model("gaussian", bars="(a | id) + (1 | item)"), 0.15),
    "GLM, lognormal": (mixed_model("lognormal", bars="(a || id)"), 0.1),
    "GLM, logit": (mixed_model("binomial", "logit"), 0.075),
    "GLM, ordinal probit": (mixed_model("ordinal", "probit", "(a || id)"), 0.05),
    "GLM, Poisson": (mixed_model("poisson"), 0.075),
    "GLM, negative binomial": (mixed_model("negative_binomial", bars="(a || id)"), 0.05),
    "t-test, unequal variances": (t_test(two=True, equal_var=False), 0.15),
    "t-test, Student-t errors (SMC)": (t_test(likelihood="student_t"), 0.05),
    "ordered variances": (ordered_variances, 0.15),
    "one F, within subjects": (reported_f, 0.15),
    "Spearman, with ties": (rank_correlation("spearman", np.pi / 6, levels=4), 0.05),
}


def study(simulate, seed):
    """Whether H1 was true, the probability that it was given, and the true parameter's rank."""
    rng = np.random.default_rng(seed)
    try:
        while not (simulated := simulate(rng, h1 := int(rng.integers(2)))):
            pass
        test, parameter, truth = simulated
        result = test.compare(random_seed=seed, progress=False)
    except (bm.InputError, bm.EvidenceError) as error:
        print(f"seed {seed}: {error}", file=sys.stderr)
        return np.nan, np.nan, np.nan
    first, *_, last = result.names
    probability = stats.logistic.cdf(result.log_bayes_factor(last, first))
    if not h1:
        return h1, probability, np.nan
    if isinstance(test, bm.GLM):  # The draws of its posterior, without compiling each PyMC model.
        draws = parameter(test.models[last].draws(400, rng)).values
    else:
        draws = parameter(result.posterior(last, draws=100, random_seed=rng).posterior).values
    return h1, probability, ((draws < truth).sum() + rng.random()) / (draws.size + 1)


def main(studies=2000, only=""):
    print("| Test | Studies | Refused | Mean P(H1) | Share true | p, calibration | p, ranks |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for index, (name, (simulate, share)) in enumerate(SIMULATORS.items()):
        if only not in name:
            continue
        count = round(int(studies) * share)
        rows = np.array([study(simulate, index * 10**6 + seed) for seed in range(count)])
        true, probability, rank = rows[~np.isnan(rows[:, 0])].T
        bins = np.digitize(probability, [0.15, 0.25, 0.5, 0.8])
        surplus = np.bincount(bins, true - probability)
        variance = np.bincount(bins, probability * (1 - probability))
        filled = variance > 0
        misfit = stats.chi2.sf((surplus[filled] ** 2 / variance[filled]).sum(), filled.sum())
        uniformity = stats.kstest(rank[~np.isnan(rank)], "uniform").pvalue
        print(
            f"| {name} | {count:,} | {count - len(true)} | {probability.mean():.3f} "
            f"| {true.mean():.3f} | {misfit:.2f} | {uniformity:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
