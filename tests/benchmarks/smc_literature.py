"""Models from the literature, written as users write them, on which the sampler was tuned.

``LITERATURE[name]`` is ``(build, log_evidence, its standard error)``. The values come from NumPy
alone: latent variables in closed form or by quadrature, and the rest by importance sampling.
Published data are read from R, which needs the packages lme4 and MASS.
"""

import io
import subprocess

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy.special import expit, ndtr


def table(name):
    script = f"write.csv({name}, row.names = FALSE)"
    return pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", script])))


def standardised(values):
    return np.asarray((values - values.mean()) / values.std(), float)


def correlated_slopes():
    d = table("lme4::sleepstudy")
    subject = pd.factorize(d.Subject)[0]
    with pm.Model() as model:
        root, _, _ = pm.LKJCholeskyCov("root", n=2, eta=2, sd_dist=pm.HalfNormal.dist(30, shape=2))
        u = pm.Normal("b", [250, 0], [50, 20]) + pm.Normal("z", shape=(18, 2)) @ root.T
        mean = u[subject, 0] + u[subject, 1] * d.Days.to_numpy()
        pm.Normal("y", mean, pm.HalfNormal("sigma", 50), observed=d.Reaction.to_numpy())
    return model


def horseshoe():
    d = table("MASS::UScrime")
    with pm.Model() as model:
        b = (
            pm.HalfCauchy("tau", 0.1)
            * pm.HalfCauchy("local", 1, shape=15)
            * pm.Normal("z", shape=15)
        )
        mean = pm.Normal("a") + standardised(d.drop(columns="y")) @ b
        pm.Normal("y", mean, pm.HalfNormal("sigma", 1), observed=standardised(np.log(d.y)))
    return model


def latent_groups():
    """Who guessed on a 40-item exam (Lee and Wagenmakers, 2013, section 6.2)."""
    scores = [21, 17, 21, 18, 22, 31, 31, 34, 34, 35, 35, 36, 39, 36, 35]
    with pm.Model() as model:
        studied = pm.Bernoulli("studied", 0.5, shape=15)
        mu, sd = pm.Uniform("mu", 0.5, 1), pm.HalfNormal("sd", 0.2)
        rate = pm.TruncatedNormal("rate", mu, sd, lower=0, upper=1, shape=15)
        pm.Binomial("k", 40, pt.switch(studied, rate, 0.5), observed=scores)
    return model


def processing_tree():
    """Klauer's (2010) latent-trait pair-clustering model, on 21 simulated subjects."""

    def categories(c, r, u):
        return [
            c * r,
            (1 - c) * u**2,
            2 * (1 - c) * u * (1 - u),
            c * (1 - r) + (1 - c) * (1 - u) ** 2,
        ]

    rng = np.random.default_rng(2)
    counts = rng.multinomial(
        20, np.stack(categories(*ndtr(rng.normal([0, 0.3, -0.2], 0.4, (21, 3))).T), -1)
    )
    with pm.Model() as model:
        root, _, _ = pm.LKJCholeskyCov("root", n=3, eta=2, sd_dist=pm.HalfNormal.dist(1, shape=3))
        rates = pm.math.invprobit(pm.Normal("mu", shape=3) + pm.Normal("z", shape=(21, 3)) @ root.T)
        pm.Multinomial(
            "k",
            20,
            pt.stack(categories(rates[:, 0], rates[:, 1], rates[:, 2]), axis=1),
            observed=counts,
        )
    return model


def item_response():
    """316 people answer 24 items."""
    d = table("lme4::VerbAgg")
    x = np.c_[np.ones(len(d)), d.btype == "scold", d.btype == "shout", d.situ == "self"]
    with pm.Model() as model:
        person = pm.HalfNormal("sd_person", 2) * pm.Normal("z_person", shape=316)
        item = pm.HalfNormal("sd_item", 2) * pm.Normal("z_item", shape=24)
        logit = (
            x @ pm.Normal("b", 0, 2, shape=4)
            + person[d.id.to_numpy() - 1]
            + item[pd.factorize(d["item"])[0]]
        )
        pm.Bernoulli("y", logit_p=logit, observed=(d.r2 == "Y").to_numpy())
    return model


def random_walk():
    with pm.Model() as model:
        level = pm.GaussianRandomWalk(
            "level", 0, pm.HalfNormal("step", 1), init_dist=pm.Normal.dist(0, 3), shape=100
        )
        pm.Normal(
            "y",
            level,
            pm.HalfNormal("sigma", 2),
            observed=table("data.frame(y = c(Nile))").y.to_numpy() / 100 - 9,
        )
    return model


def series_data():
    rng, state = np.random.default_rng(13), [0.0]
    for _ in range(149):
        state.append(0.8 * state[-1] + rng.normal(0, 0.7))
    return rng.normal(2 + np.array(state), 0.6)


def noisy_autoregression():
    """A latent AR(1) mood with measurement error (Schuurman, Houtveen and Hamaker, 2015)."""
    with pm.Model() as model:
        inertia, step = pm.Uniform("inertia", -1, 1, shape=1), pm.HalfNormal("step")
        state = pm.AR("state", inertia, step, init_dist=pm.Normal.dist(), shape=150)
        pm.Normal("y", pm.Normal("mean", 0, 3) + state, pm.HalfNormal("sd"), observed=series_data())
    return model


def ordinal_probit():
    """1,681 rows, of which 72 are distinct."""
    d = table("MASS::housing")
    d = d.loc[d.index.repeat(d.Freq)]
    x = pd.get_dummies(d[["Infl", "Type", "Cont"]], drop_first=True).to_numpy(float)
    with pm.Model() as model:
        cuts = pm.Normal(
            "cuts", 0, 2, shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1]
        )
        y = d.Sat.map({"Low": 0, "Medium": 1, "High": 2}).to_numpy()
        pm.OrderedProbit(
            "y", x @ pm.Normal("b", shape=x.shape[1]), cuts, observed=y, compute_p=False
        )
    return model


def choices(subjects):
    """Simulated choices and rewards in 100 trials of a two-armed bandit, by trial and subject."""
    rng = np.random.default_rng(3)
    rate, gain = expit(rng.normal(-1, 0.5, subjects)), np.exp(rng.normal(1.2, 0.3, subjects))
    value, who, trials = np.full((subjects, 2), 0.5), np.arange(subjects), []
    for trial in range(100):
        arm = rng.binomial(1, expit(gain * (value[:, 1] - value[:, 0])))
        reward = rng.binomial(1, np.where(arm == trial // 25 % 2, 0.75, 0.25)) * 1.0
        value[who, arm] += rate * (reward - value[who, arm])
        trials.append((arm, reward))
    return [np.array(column) for column in zip(*trials, strict=True)]


def observe_choices(subjects, logit_rate, log_gain):
    arms, rewards = choices(subjects)

    def learn(arm, reward, value, rate):
        chosen = value[pt.arange(subjects), arm]
        return pt.set_subtensor(chosen, chosen + rate * (reward - chosen))

    start = pt.full((subjects, 2), 0.5, dtype="float64")
    value = pytensor.scan(
        learn,
        [pt.as_tensor(arms), pt.as_tensor(rewards)],
        [start],
        [pm.math.sigmoid(logit_rate)],
        return_updates=False,
    )
    value = pt.concatenate([start[None], value[:-1]])
    pm.Bernoulli("arm", logit_p=pt.exp(log_gain) * (value[..., 1] - value[..., 0]), observed=arms)


def reinforcement_learning():
    with pm.Model() as model:
        observe_choices(
            1, pm.Normal("logit_rate", -1, 1, shape=1), pm.Normal("log_gain", 1, 0.5, shape=1)
        )
    return model


def vague_variance():
    """Half of the prior's draws overflow."""
    with pm.Model() as model:
        y = [0.8, -1.3, 0.2, 1.9, -0.6, 0.4, -1.1, 0.9, 0.1, -0.5]
        pm.Normal("y", 0, pm.math.sqrt(pm.InverseGamma("variance", 0.001, 0.001)), observed=y)
    return model


def u_shaped_hyperprior():
    """Some of the prior's draws round to 1."""
    with pm.Model() as model:
        mu = pm.Beta("mu", 0.1, 0.1)
        pm.Binomial(
            "k", 12, pm.Beta("rate", mu * 30, (1 - mu) * 30, shape=4), observed=[3, 7, 5, 9]
        )
    return model


LITERATURE = {
    build.__name__: (build, log_evidence, se)
    for build, log_evidence, se in [
        (correlated_slopes, -888.081, 0.002),
        (horseshoe, -59.904, 0.007),
        (latent_groups, -47.6184, 0),
        (processing_tree, -148.844, 0.015),
        (item_response, -4094.595, 0.008),
        (random_walk, -182.6247, 0),
        (noisy_autoregression, -228.9627, 0.0006),
        (ordinal_probit, -1764.281, 0.002),
        (reinforcement_learning, -58.2867, 0),
        (vague_variance, -20.3232, 0),
        (u_shaped_hyperprior, -12.1182, 0),
    ]
}
