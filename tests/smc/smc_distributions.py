"""Legal ways to declare each distribution that PyMC exports, plain and awkward.

Run this file to integrate every one by SMC, which takes a few minutes.
"""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
from pymc.distributions import transforms

import bayesmodels as bm

PATH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
COVARIANCE = np.array([[2.0, 0.6], [0.6, 1.0]])
ABSTRACT = {"Continuous", "Discrete", "Distribution", "SymbolicRandomVariable"}


@dataclass
class Case:
    """`refused` is part of the message, if a prior like this has no evidence."""

    family: str
    args: tuple
    options: dict = field(default_factory=dict)
    refused: str = ""

    def model(self, **more):
        module, _, name = self.family.rpartition(".")
        coords = {"k": range(3), "i": range(2), "j": range(2)}
        with pm.Model(coords=coords) as model, warnings.catch_warnings(action="ignore"):
            getattr(pmd if module else pm, name)("x", *self.args, **self.options | more)
        return model


def case(family, *args, refused="", **options):
    return Case(family, args, options, refused)


def named(values, *dims):
    return pmd.as_xtensor(np.array(values), dims=dims)


def lkj(sd_dist, n=2, **options):
    return case("LKJCholeskyCov", 1.5, n, sd_dist, compute_corr=False, **options)


def kernel(value):
    return -(value**2) / 2


normal, surface, points = pm.Normal.dist, "bound together", "point masses"
pair, shares = pm.MvNormal.dist(np.ones(2), COVARIANCE), pm.Dirichlet.dist([2, 3])
others = pm.Dirichlet.dist([4, 2])
# These take the same arguments in pymc and in pymc.dims.
IN_BOTH = {
    "Bernoulli": (0.3,), "Beta": (2, 3), "BetaBinomial": (2, 3, 7), "Binomial": (7, 0.3),
    "Cauchy": (1, 2), "Exponential": (2,), "Gamma": (3, 2), "Geometric": (0.3,), "Gumbel": (1, 2),
    "HalfCauchy": (2,), "HalfNormal": (2,), "HalfStudentT": (4, 2), "HyperGeometric": (12, 5, 9),
    "InverseGamma": (3, 2), "Kumaraswamy": (2, 3), "Laplace": (1, 2), "LogNormal": (1, 0.5),
    "Logistic": (1, 2), "NegativeBinomial": (3, 2), "Normal": (1, 2), "Pareto": (3, 2),
    "Poisson": (3,), "StudentT": (4,), "Triangular": (-1, 3, 0.5), "Uniform": (-1, 3),
    "VonMises": (3, 2), "Wald": (2, 3), "Weibull": (2, 3),
}  # fmt: skip
CASES = [
    *(case(prefix + name, *args) for name, args in IN_BOTH.items() for prefix in ("", "dims.")),
    case("AsymmetricLaplace", 2, 1, 0.5),
    case("Categorical", [0.2, 0.0, 0.8]),
    case("ChiSquared", 3),
    case("DiracDelta", 3),
    case("DiscreteUniform", -1.5, 4.5),
    case("DiscreteWeibull", 0.8, 1.3),
    case("ExGaussian", 1, 2, nu=3),
    case("ExGaussian", 1, 2, nu=0.01),
    case("HurdleNegativeBinomial", 0.6, 3, 2),
    case("HurdlePoisson", 0.6, 0.4),
    case("Interpolated", np.array([-1.0, 0, 3]), np.array([5.0, 7, 1])),
    case("LogitNormal", 0.5, 0.8),
    case("Lognormal", 1, 0.5),
    case("Moyal", 1, 2),
    case("NormalMixture", [0.3, 0.7], [-1, 2], [1, 0.5]),
    case("OrderedLogistic", 0.3, np.array([-1.0, 1]), compute_p=False),
    case("OrderedProbit", 0.3, np.array([-1.0, 1]), sigma=2, compute_p=False),
    case("Rice", 2, 1.5),
    case("SkewNormal", 3, 1, 2),
    case("SkewStudentT", 3, 5, mu=1, sigma=2),
    case("TruncatedNormal", 1, 2, lower=-1, upper=2),
    case("TruncatedNormal", 0, 1, lower=12),
    case("Wald", 2, 3, alpha=1.5),
    case("ZeroInflatedBinomial", 0.6, 7, 0.3),
    case("ZeroInflatedNegativeBinomial", 0.6, 3, 2),
    case("ZeroInflatedPoisson", 0.6, 3),
    case("Normal", transform=transforms.log),
    case("Normal", transform=transforms.circular),
    case("Normal", transform=transforms.ordered, shape=2),
    case("Gamma", 3, 2, default_transform=transforms.log_exp_m1),
    case("Gamma", 3, 2, default_transform=transforms.logodds),
    case("Uniform", -1, 3, default_transform=transforms.Interval(0, 1)),
    case("Truncated", pm.Gamma.dist(3, 2), 1, 2),
    case("Truncated", pm.Gamma.dist(2, 1), lower=36),
    case("Truncated", pm.Exponential.dist(1), -1, 2),
    case("Truncated", pm.Poisson.dist(3), 2, 6),
    case("Truncated", pm.Poisson.dist(3), 1.5, 6.5),
    case("Truncated", pm.HalfFlat.dist(), 1, 2, refused="pm.Flat"),
    case("Truncated", pm.VonMises.dist(), 0, 1, refused="can't be evaluated"),
    case("Censored", pm.Poisson.dist(3), 1, 4),
    case("Censored", pm.Poisson.dist(3), 1.5, 4.5, refused=points),
    case("Censored", normal(), 0, 1, refused=points),
    case("DiracDelta", 0.5, refused=points),
    case("HurdleGamma", 0.6, 3, 2, refused=points),
    case("HurdleLogNormal", 0.6, 0, 1, refused=points),
    case("Mixture", [0.3, 0.7], [normal(), pm.Gamma.dist(3, 2)]),
    case("Mixture", [0.3, 0.7], [pm.Uniform.dist(0, 2), pm.Uniform.dist(1, 4)]),
    case("Mixture", [0.3, 0.7], pm.Uniform.dist([0, 1], [2, 4]), refused="default_transform=None"),
    case("Mixture", [0.3, 0.7], [pm.Poisson.dist(1), pm.Geometric.dist(0.3)]),
    case("Mixture", [0.3, 0.7], [shares, pm.Dirichlet.dist([4, 2])]),
    case("Mixture", [0.3, 0.7], pm.ZeroSumNormal.dist(shape=(2, 3)), refused=surface),
    case("Mixture", [0.3, 0.7], pm.CAR.dist(np.zeros((2, 3)), PATH, 0.5, 2), refused="pm.CAR"),
    case("CustomDist", logp=kernel),
    case("DensityDist", logp=kernel, random=lambda rng, size: rng.normal(size=size)),
    case("CustomDist", dist=lambda size: pt.exp(normal(size=size))),
    case("CustomDist", dist=lambda size: abs(normal(1, size=size))),
    case("CustomDist", dist=lambda size: pt.clip(normal(size=size), 0, 1), refused=points),
    case("CustomDist", dist=lambda size: pt.round(normal(size=size)), refused=points),
    case("CustomDist", dist=lambda size: pm.Flat.dist(size=size) + 1, refused="pm.Flat"),
    case("Flat", refused="improper"),
    case("HalfFlat", refused="improper"),
    case("ICAR", PATH, refused="normalising"),
    case("PolyaGamma", 1, 0, refused="polyagamma"),
    case("Simulator", lambda rng, size: rng.normal(size=size), refused="Simulator"),
    case("CAR", np.zeros(3), PATH, 0.5, 2),
    case("CAR", np.zeros((2, 3)), 2.5 * PATH, -0.5, 2),
    case("Dirichlet", [2, 3, 0.5]),
    case("Dirichlet", [2, 3, 4], default_transform=None, refused=surface),
    case("Dirichlet", [2, 3, 4], default_transform=transforms.log, refused=surface),
    case("KroneckerNormal", np.zeros(4), covs=[COVARIANCE, COVARIANCE], sigma=0.5),
    case("MatrixNormal", np.zeros((2, 2)), rowcov=COVARIANCE, colcov=2 * COVARIANCE),
    case("MvNormal", np.zeros(2), tau=COVARIANCE),
    case("MvStudentT", 4, mu=np.zeros(2), scale=COVARIANCE),
    case("Multinomial", 3, [0.2, 0.3, 0.5]),
    case("DirichletMultinomial", 3, [2, 3, 1]),
    case("OrderedMultinomial", 0.3, np.array([-1.0, 1]), 3, compute_p=False),
    lkj(pm.Gamma.dist(9, 6), n=3),
    lkj(pm.LogNormal.dist(0, 0.2), n=4),
    lkj(normal()),
    lkj(pair),
    lkj(pm.Poisson.dist(3), refused=points),
    case("LKJCorr", 2, 1.5),
    case("LKJCorr", 4, 2),
    case("LKJCorr", 3, 2, default_transform=None, refused=surface),
    case("StickBreakingWeights", 2, 2),
    case("Wishart", 4, COVARIANCE),
    case("Wishart", 4, COVARIANCE, default_transform=None, refused=surface),
    case("WishartBartlett", COVARIANCE, 4),
    case("ZeroSumNormal", 2, shape=(2, 3), n_zerosum_axes=2),
    case("ZeroSumNormal", 2, shape=3, default_transform=None, refused=surface),
    case("AR", [0.3, 0.5], 2, constant=True, init_dist=normal(), steps=2),
    case("AR", [0.3, 0.5], init_dist=pair, steps=1),
    case("EulerMaruyama", 0.5, lambda x, a: (-a * x, 2.0), (0.7,), init_dist=normal(), steps=2),
    case("GARCH11", 1, 0.3, 0.2, 1.5, steps=2),
    case("GaussianRandomWalk", 1, 2, init_dist=normal(), steps=2),
    case("GaussianRandomWalk", 1, 2, init_dist=pm.Gamma.dist(3, 2), steps=1),
    case("GaussianRandomWalk", init_dist=pm.Poisson.dist(3), steps=2, refused=points),
    case("MvGaussianRandomWalk", mu=np.zeros(2), cov=COVARIANCE, init_dist=pair, steps=1),
    case("MvStudentTRandomWalk", nu=5, mu=np.zeros(2), scale=COVARIANCE, init_dist=pair, steps=1),
    case("RandomWalk", init_dist=normal(), innovation_dist=pm.Laplace.dist(0, 2), steps=2),
    case("RandomWalk", init_dist=shares, innovation_dist=others, steps=1, refused=surface),
    case("dims.Categorical", named([0.2, 0.3, 0.5], "k"), core_dims="k"),
    case("dims.Censored", pmd.Normal.dist(), lower=0, upper=1, refused=points),
    case("dims.CustomDist", logp=kernel),
    case("dims.CustomDist", dist=lambda sizes: pmd.math.exp(pmd.Normal.dist(dim_lengths=sizes))),
    case("dims.DiracDelta", 0.5, refused=points),
    case("dims.Dirichlet", named([2.0, 3, 4], "k"), core_dims="k"),
    case("dims.Flat", refused="improper"),
    case("dims.HalfFlat", refused="improper"),
    case("dims.LKJCorr", 2.0, core_dims=("i", "j")),
    case("dims.LKJCorr", 2.0, core_dims=("i", "j"), default_transform=None, refused=surface),
    case("dims.Multinomial", 3, named([0.2, 0.3, 0.5], "k"), core_dims="k"),
    case("dims.MvNormal", named([0.0, 1], "i"), named(COVARIANCE, "i", "j"), core_dims=("i", "j")),
    case("dims.TruncatedNormal", 1, 2, lower=-1, upper=2),
    case("dims.ZeroSumNormal", 2.0, core_dims="k", dims="k"),
    case("dims.ZeroSumNormal", core_dims="k", dims="k", default_transform=None, refused=surface),
]  # fmt: skip


def outcome(model):
    try:
        evidence = bm.evidence(model, random_seed=1, progress=False)
    except (bm.InputError, bm.EvidenceError) as error:
        return f"{type(error).__name__}: {error}"
    verdict = "right" if abs(evidence.log) <= 4 * evidence.se + 1e-9 else "WRONG"
    return f"{verdict}: {evidence.log:+.4f} ± {evidence.se:.4f}"


if __name__ == "__main__":
    for each in CASES:
        print(f"{each.family:30} {outcome(each.model())}", flush=True)
