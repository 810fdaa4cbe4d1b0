"""Models from the literature that played no part in tuning the sampler, on simulated data.

    python -m tests.benchmarks.smc_literature_held_out

prints their log evidences again, from NumPy alone: the latent variables are integrated out by
linear algebra, sums or grids, and the others by importance sampling.
"""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import optimize, special, stats
from scipy.special import expit, log_expit, log_ndtr, ndtr
from scipy.stats import qmc


def importance(log_f, start, points, df=5):
    """The log integral of ``exp(log_f)`` and its error, by a Student-t that is fitted to it."""
    rng = np.random.default_rng(0)
    peak = optimize.minimize(lambda x: -log_f(x[None])[0], start)
    mean, spread = peak.x, peak.hess_inv
    for repeats in (2, 2, 4, 16):
        uniforms = np.vstack(
            [qmc.Sobol(len(mean) + 1, rng=rng).random(points // 16) for _ in range(repeats)]
        )
        uniforms += 2.0**-31
        stretch = np.sqrt(df / 2 / special.gammaincinv(df / 2, uniforms[:, :1]))
        x = mean + stretch * special.ndtri(uniforms[:, 1:]) @ np.linalg.cholesky(spread).T
        logs = np.concatenate([log_f(part) for part in np.array_split(x, 1 + len(x) // 512)])
        logs = np.nan_to_num(logs - stats.multivariate_t.logpdf(x, mean, spread, df), nan=-np.inf)
        weights = special.softmax(logs)
        mean, spread = weights @ x, np.cov(x.T, aweights=weights)
    shares = weights.reshape(16, -1).sum(axis=1)
    return special.logsumexp(logs) - np.log(points), 16 * stats.sem(shares)


def log_normal(y, covariances):
    factors = np.linalg.cholesky(covariances)
    scores = np.linalg.solve(factors, y[..., None])[..., 0]
    return stats.norm.logpdf(scores).sum(-1) - np.log(np.einsum("...ii->...i", factors)).sum(-1)


def log_of_scale(log_scale, distribution):
    """The prior density of a scale's log."""
    return distribution.logpdf(np.exp(log_scale)) + log_scale


def over_two_effects(log_likelihoods, axes, x):
    """Subjects' likelihoods on a grid, under normal effects with x = two means, two log SDs."""
    first, second = (
        special.softmax(-(((axis - x[:, [i]]) / np.exp(x[:, [2 + i]])) ** 2) / 2, axis=1)
        for i, axis in enumerate(axes)
    )
    tops = log_likelihoods.max(axis=(1, 2), keepdims=True)
    sums = np.einsum("snj,nj->ns", first @ np.exp(log_likelihoods - tops), second)
    return np.log(sums).sum(axis=1) + tops.sum()


def detection_data():
    rng = np.random.default_rng(11)
    d, c = rng.normal([[1.5], [0.1]], [[0.6], [0.4]], (2, 30))
    return rng.binomial(30, ndtr(d / 2 - c)), rng.binomial(30, ndtr(-d / 2 - c))


def signal_detection():
    """Centred, for 30 subjects (Lee and Wagenmakers, 2013, chapter 11)."""
    hits, false_alarms = detection_data()
    with pm.Model() as model:
        d = pm.Normal("d", pm.Normal("mean_d", 0, 2), pm.HalfNormal("sd_d"), shape=30)
        c = pm.Normal("c", pm.Normal("mean_c", 0, 2), pm.HalfNormal("sd_c"), shape=30)
        pm.Binomial("hits", 30, pm.math.invprobit(d / 2 - c), observed=hits)
        pm.Binomial("false_alarms", 30, pm.math.invprobit(-d / 2 - c), observed=false_alarms)
    return model


def signal_detection_evidence():
    d, c = np.linspace(-4, 7, 111), np.linspace(-3.5, 3.5, 111)
    table = sum(
        k * log_ndtr(z) + (30 - k) * log_ndtr(-z) + np.log(special.comb(30, k))
        for k, z in zip(
            np.array(detection_data())[..., None, None],
            (d[:, None] / 2 - c, -d[:, None] / 2 - c),
            strict=True,
        )
    )

    def log_f(x):
        priors = stats.norm.logpdf(x[:, :2], 0, 2) + log_of_scale(x[:, 2:], stats.halfnorm)
        return priors.sum(axis=1) + over_two_effects(table, (d, c), x)

    return importance(log_f, [1.5, 0, -0.5, -1], 2**16)


def class_data():
    rng = np.random.default_rng(12)
    rates = np.array([[0.85, 0.8, 0.9, 0.7], [0.2, 0.3, 0.15, 0.25]])
    return rng.binomial(1, rates[rng.binomial(1, 0.4, 100)])


def latent_classes():
    """An indicator for each of 100 people, and labels that can swap (Goodman, 1974)."""
    with pm.Model() as model:
        member = pm.Bernoulli("member", pm.Beta("share", 2, 2), shape=100)
        pm.Bernoulli("y", pm.Beta("rate", 1, 1, shape=(2, 4))[member], observed=class_data())
    return model


def latent_classes_evidence():
    patterns, counts = np.unique(class_data(), axis=0, return_counts=True)

    def log_f(x):
        yes, no = log_expit(x), log_expit(-x)
        first, second = (
            yes[:, part] @ patterns.T + no[:, part] @ (1 - patterns.T)
            for part in (slice(1, 5), slice(5, 9))
        )
        likelihood = np.logaddexp(no[:, :1] + first, yes[:, :1] + second) @ counts
        prior = (yes + no).sum(axis=1) + np.log(6) + yes[:, 0] + no[:, 0]
        # One of the two labellings, twice.
        ordered = x[:, 1:5].sum(axis=1) > x[:, 5:].sum(axis=1)
        return np.where(ordered, likelihood + prior + np.log(2), -np.inf)

    return importance(log_f, [0, *[1] * 4, *[-1] * 4], 2**20, df=4)


def trend_data():
    rng = np.random.default_rng(17)
    return rng.normal(np.cumsum(rng.normal(rng.normal(0, 0.15, 50).cumsum(), 0.3)), 0.7)


def local_linear_trend():
    """A level whose slope is itself a random walk (Harvey, 1989)."""
    with pm.Model() as model:
        sds, start = pm.HalfNormal("sds", [0.3, 1, 1]), pm.Normal.dist()
        slope = pm.GaussianRandomWalk("slope", 0, sds[0], init_dist=start, shape=50)
        level = pm.GaussianRandomWalk("level", 0, sds[1], init_dist=start, shape=50)
        pm.Normal("y", level + slope.cumsum(), sds[2], observed=trend_data())
    return model


def local_linear_trend_evidence():
    y, steps, sums = trend_data(), np.minimum.outer(np.arange(50), np.arange(50)), np.tri(50)
    parts = np.array([sums @ steps @ sums.T, steps, np.eye(50)])
    fixed = 1 + sums @ np.ones((50, 50)) @ sums.T + 1e-7 * np.eye(50)

    def log_f(x):
        covariances = fixed + np.tensordot(np.exp(2 * np.minimum(x, 3)), parts, 1)
        priors = log_of_scale(x, stats.halfnorm(0, [0.3, 1, 1]))
        return log_normal(y, covariances) + priors.sum(axis=1)

    return importance(log_f, [-2, -1, -0.4], 2**15, df=3)


def curve_data():
    rng = np.random.default_rng(14)
    x = np.sort(rng.uniform(0, 10, 40))
    return x, rng.normal(np.sin(x) + 0.2 * x - 1, 0.4)


def gaussian_process():
    """A latent function with a Matérn kernel (Rasmussen and Williams, 2006)."""
    x, y = curve_data()
    with pm.Model() as model:
        kernel = pm.HalfNormal("height", 2) ** 2 * pm.gp.cov.Matern52(1, pm.Gamma("length", 3, 1))
        f = pm.gp.Latent(cov_func=kernel).prior("f", x[:, None])
        pm.Normal("y", f, pm.HalfNormal("sd"), observed=y)
    return model


def gaussian_process_evidence():
    places, y = curve_data()

    def log_f(x):
        height, length, sd = np.exp(np.clip(x, -8, 8)).T[..., None, None]
        r = np.sqrt(5) * abs(places - places[:, None]) / length
        covariances = height**2 * (1 + r + r**2 / 3) * np.exp(-r) + (sd**2 + 1e-6) * np.eye(40)
        priors = stats.halfnorm(0, 2), stats.gamma(3), stats.halfnorm
        return log_normal(y, covariances) + sum(map(log_of_scale, x.T, priors))

    return importance(log_f, [0, 1, -1], 2**16)


def sparse_data():
    rng = np.random.default_rng(15)
    x = rng.normal(size=(60, 12)) + 0.5 * rng.normal(size=(60, 1))
    return x, rng.normal(x[:, :3] @ [1.5, -0.8, 0.3], 1)


def regularised_horseshoe():
    """Twelve predictors (Piironen and Vehtari, 2017)."""
    x, y = sparse_data()
    with pm.Model() as model:
        sd, slab = pm.HalfNormal("sd", 2), pm.InverseGamma("slab", 2, 8)
        scale = pm.HalfCauchy("tau", 0.05 * sd) * pm.HalfCauchy("local", 1, shape=12)
        b = pm.Normal("z", shape=12) * scale * pt.sqrt(slab / (slab + scale**2))
        pm.Normal("y", x @ b, sd, observed=y)
    return model


def regularised_horseshoe_evidence():
    design, y = sparse_data()
    basis, triangle = np.linalg.qr(design)
    inside = basis.T @ y

    def log_f(x):
        """Over the logs of sd, slab, tau and each tau × local."""
        values = np.exp(np.clip(x, -40, 12))
        variances = 1 / (1 / values[:, [1]] + values[:, 3:] ** -2)
        noise = np.maximum(values[:, 0], 0.01) ** 2
        covariances = (triangle * variances[:, None]) @ triangle.T + noise[:, None, None] * np.eye(
            12
        )
        outside = -(y @ y - inside @ inside) / (2 * noise) - 24 * np.log(2 * np.pi * noise)
        ratios = np.column_stack([x[:, 2] - x[:, 0] - np.log(0.05), x[:, 3:] - x[:, [2]]])
        return (
            log_normal(inside, covariances)
            + outside
            - np.log(np.pi * np.cosh(ratios)).sum(axis=1)
            + log_of_scale(x[:, 0], stats.halfnorm(0, 2))
            + log_of_scale(x[:, 1], stats.invgamma(2, scale=8))
        )

    return importance(log_f, [0, 1, *[-2] * 13], 2**19)


def learning_data():
    """Ten people predict an outcome whose probability reverses every 15 of 60 trials."""
    rng = np.random.default_rng(16)
    outcomes = rng.binomial(1, np.where(np.arange(60) // 15 % 2, 0.8, 0.2)[:, None], (60, 10))
    rate, gain = expit(rng.normal(-0.8, 0.9, 10)), np.exp(rng.normal(1.6, 0.5, 10))
    return outcomes, rng.binomial(1, expit(gain * (expectations(outcomes, rate) - 0.5)))


def expectations(outcomes, rate):
    values = [np.full(np.broadcast_shapes(outcomes[0].shape, rate.shape), 0.5)]
    for outcome in outcomes[:-1]:
        values.append(values[-1] + rate * (outcome - values[-1]))
    return np.array(values)


def hierarchical_learning():
    """Rescorla and Wagner's (1972) rule in a `scan`, with a rate and a gain for each person."""
    outcomes, predictions = learning_data()
    with pm.Model() as model:
        means, sds = pm.Normal("means", [0, 1], 1), pm.Gamma("sds", 4, 6, shape=2)
        own = means + sds * pm.Normal("z", shape=(10, 2))
        start = pt.full(10, 0.5, dtype="float64")
        later = pytensor.scan(
            lambda outcome, value, rate: value + rate * (outcome - value),
            [pt.as_tensor(outcomes[:-1])],
            [start],
            [pm.math.sigmoid(own[:, 0])],
            return_updates=False,
        )
        values = pt.concatenate([start[None], later])
        pm.Bernoulli("y", logit_p=pt.exp(own[:, 1]) * (values - 0.5), observed=predictions)
    return model


def hierarchical_learning_evidence():
    outcomes, predictions = learning_data()
    axes = np.linspace(-9, 8, 171), np.linspace(-4, 7, 161)
    values = expectations(outcomes[..., None], expit(axes[0])) - 0.5
    signed = values * (2 * predictions[..., None] - 1)
    table = sum(log_expit(trial[..., None] * np.exp(axes[1])) for trial in signed)

    def log_f(x):
        priors = stats.norm.logpdf(x[:, :2], [0, 1]) + log_of_scale(
            x[:, 2:], stats.gamma(4, 0, 1 / 6)
        )
        return priors.sum(axis=1) + over_two_effects(table, axes, x)

    return importance(log_f, [-0.8, 1.6, -0.4, -0.7], 2**16)


HELD_OUT_LITERATURE = {
    build.__name__: (build, log_evidence, se)
    for build, log_evidence, se in [
        (signal_detection, -174.8649, 0.0009),
        (latent_classes, -262.6288, 0.0013),
        (local_linear_trend, -79.5125, 0.0013),
        (gaussian_process, -28.0012, 0.0002),
        (regularised_horseshoe, -92.1448, 0.0033),
        (hierarchical_learning, -316.7318, 0.0010),
    ]
}

if __name__ == "__main__":
    for name in HELD_OUT_LITERATURE:
        with np.errstate(all="ignore"):
            print("({}, {:.4f}, {:.4f}),".format(name, *globals()[f"{name}_evidence"]()))
