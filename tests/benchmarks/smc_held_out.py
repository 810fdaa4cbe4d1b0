"""Models with known evidence that played no part in tuning the sampler.

Keep it so: after tuning on one of them, move it to ``smc_problems.py`` and write another.
"""

import itertools

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

from tests.benchmarks.smc_problems import log_integral


def retention(seed):
    """Exponential forgetting: recall of 40 items at seven delays, two bounded parameters."""
    delay = np.array([1, 2, 4, 7, 12, 21, 35])
    y = np.random.default_rng(seed).binomial(40, 0.9 * np.exp(-0.1 * delay))
    with pm.Model() as model:
        rate = pm.Beta("start", 2, 1) * pt.exp(-pm.Exponential("decay", 2) * delay)
        pm.Binomial("y", 40, rate, observed=y)

    def log_f(start, decay):
        rates = (start * np.exp(-decay * t) for t in delay)
        terms = (stats.binom.logpmf(count, 40, p) for count, p in zip(y, rates, strict=True))
        return sum(terms) + np.log(4 * start) - 2 * decay

    return model, log_integral(log_f, (0, 1), (0, 3))


def weibull_survival(seed):
    """Sixty lifetimes, right-censored at 12, with lognormal priors on shape and scale."""
    y = np.minimum(10 * np.random.default_rng(seed).weibull(1.5, 60), 12)
    with pm.Model() as model:
        lifetime = pm.Weibull.dist(pm.LogNormal("shape", 0, 1), pm.LogNormal("scale", 2, 2))
        pm.Censored("y", lifetime, lower=None, upper=12, observed=y)

    def log_f(log_shape, log_scale):
        shape, ended = np.exp(log_shape), np.log(y[y < 12])
        return (
            ended.size * (log_shape - shape * log_scale)
            + (shape - 1) * ended.sum()
            - (y**shape).sum(axis=1, keepdims=True) * np.exp(-shape * log_scale)
            + stats.norm.logpdf(log_shape, 0, 1)
            + stats.norm.logpdf(log_scale, 2, 2)
        )

    return model, log_integral(log_f, (-2, 2), (0, 6))


def gamma_poisson(seed):
    """Failures of twelve machines, whose rates share a gamma distribution of unknown shape."""
    rng = np.random.default_rng(seed)
    hours = rng.uniform(2, 30, 12)
    y = rng.poisson(hours * rng.gamma(1.5, 0.5, 12))
    with pm.Model() as model:
        rate = pm.Gamma("rate", pm.Exponential("a", 0.5), pm.Gamma("b", 2, 1), shape=12)
        pm.Poisson("y", rate * hours, observed=y)

    def log_f(log_a, log_b):
        a, b = np.exp(log_a), np.exp(log_b)
        terms = (stats.nbinom.logpmf(k, a, b / (b + t)) for k, t in zip(y, hours, strict=True))
        return sum(terms) + np.log(0.5) - a / 2 + log_a + 2 * log_b - b

    return model, log_integral(log_f, (-6, 5), (-8, 5))


def crossed_effects(seed):
    """Twelve subjects rate eight items; both have centred random effects of unknown spread."""
    rng = np.random.default_rng(seed)
    y = rng.normal(0, 0.8, (12, 1)) + rng.normal(0, 0.3, 8) + rng.normal(size=(12, 8))
    with pm.Model() as model:
        subject = pm.Normal("subject", 0, pm.HalfNormal("subject_sd"), shape=(12, 1))
        item = pm.Normal("item", 0, pm.HalfNormal("item_sd"), shape=8)
        pm.Normal("y", pm.Normal("mean", 0, 2) + subject + item, 1, observed=y)
    grand = y.mean()
    rows, columns = y.mean(axis=1, keepdims=True) - grand, y.mean(axis=0) - grand

    def log_f(subject_sd, item_sd):
        strata = [
            (1, 96 * grand**2, 1 + 96 * 4 + 8 * subject_sd**2 + 12 * item_sd**2),
            (11, 8 * (rows**2).sum(), 1 + 8 * subject_sd**2),
            (7, 12 * (columns**2).sum(), 1 + 12 * item_sd**2),
            (77, ((y - grand - rows - columns) ** 2).sum(), 1),
        ]
        likelihood = sum(-(df * np.log(2 * np.pi * v) + ss / v) / 2 for df, ss, v in strata)
        return likelihood + stats.halfnorm.logpdf(subject_sd) + stats.halfnorm.logpdf(item_sd)

    return model, log_integral(log_f, (0, 6), (0, 6))


def markov_chain(seed):
    """The transition matrix of a four-state chain: four simplexes, twelve dimensions."""
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(30, 0.1 + 0.6 * np.eye(4))
    with pm.Model() as model:
        pm.Multinomial("y", 30, pm.Dirichlet("p", np.ones((4, 4))), observed=counts)
    return model, float(stats.dirichlet_multinomial.logpmf(counts, np.ones(4), 30).sum())


def contaminated(seed):
    """Eight values, each of which may be an outlier: eight indicators, their rate and a mean."""
    y = np.random.default_rng(seed).normal(1, [1, 1, 1, 1, 1, 1, 5, 5])
    with pm.Model() as model:
        outlier = pm.Bernoulli("outlier", pm.Beta("rate", 1, 4), shape=8)
        pm.Normal("y", pm.Normal("mean", 0, 3), 1 + 4 * outlier, observed=y)
    terms = [
        stats.multivariate_normal(cov=9 + np.diag((1 + 4 * flags) ** 2)).logpdf(y)
        + special.betaln(1 + flags.sum(), 12 - flags.sum())
        for flags in np.array(list(itertools.product([0, 1], repeat=8)))
    ]
    return model, float(special.logsumexp(terms) + np.log(4))


def lighthouse(seed):
    """Four Cauchy flashes in two clusters, which leave the position with two modes."""
    y = np.random.default_rng(seed).normal([-8, -8, 9, 9], 0.5)
    with pm.Model() as model:
        position = pm.Uniform("position", -30, 30)
        pm.Cauchy("y", position, pm.Uniform("distance", 0.2, 3), observed=y)

    def log_f(position, distance):
        return sum(stats.cauchy.logpdf(v, position, distance) for v in y) - np.log(60 * 2.8)

    return model, log_integral(log_f, (-30, 30), (0.2, 3))


HELD_OUT = {
    problem.__name__: problem
    for problem in (
        retention,
        weibull_survival,
        gamma_poisson,
        crossed_effects,
        markov_chain,
        contaminated,
        lighthouse,
    )
}
