"""How the ranks of pairs depend on Kendall's τ or Spearman's ρ."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.analytic.rank_correlation import KendallLikelihood, RankLink, SpearmanLikelihood
from bayesmodels.core.tabulated import TabulatedData
from bayesmodels.data.samples import Samples
from bayesmodels.numerics.tails import t_p_value, z_test
from bayesmodels.priors import Beta, Mixture, Prior, Restricted, StretchedBeta
from bayesmodels.priors.parts import Part
from bayesmodels.records import Alternative, Classical


@dataclass(frozen=True, repr=False)
class LatentStretchedBeta(StretchedBeta):
    """The prior on a rank correlation under which that of the latent pairs is `StretchedBeta`."""

    link: RankLink

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(Beta(1 / self.kappa, 1 / self.kappa), link=self.link),)

    def widened(self, factor: float) -> LatentStretchedBeta:
        return replace(self, kappa=self.kappa * factor)

    def __repr__(self) -> str:
        return repr(StretchedBeta(self.kappa))


def on_latent_scale(prior: Prior, link: RankLink) -> Prior:
    """With every `StretchedBeta` in it moved to the latent correlation."""
    if isinstance(prior, StretchedBeta):
        return LatentStretchedBeta(prior.kappa, link)
    if isinstance(prior, Restricted):
        return replace(prior, prior=on_latent_scale(prior.prior, link))
    if isinstance(prior, Mixture):
        return Mixture({on_latent_scale(each, link): weight for each, weight in prior.components})
    return prior


@dataclass(frozen=True)
class KendallSummary:
    tau: float
    n: int


@dataclass(frozen=True, eq=False)
class KendallData(TabulatedData):
    """Without `samples`, the data are τ-b alone."""

    summary: KendallSummary
    samples: Samples | None

    @classmethod
    def of(cls, samples: Samples) -> KendallData:
        from scipy.stats import kendalltau

        tau = kendalltau(*samples.given, method="asymptotic").statistic
        return cls(KendallSummary(float(tau), len(samples.x)), samples)

    @property
    def n(self) -> int:
        return self.summary.n

    @property
    def r(self) -> float:
        return self.summary.tau

    @cached_property
    def integrated_likelihood(self) -> KendallLikelihood:
        return KendallLikelihood(self.summary.tau, self.n)

    @property
    def log_baseline(self) -> float:
        return self.integrated_likelihood.log_baseline

    def test(self, null: float, side: Alternative) -> tuple[str, Classical] | None:
        """On raw data against zero, with the variance corrected for ties."""
        from scipy.stats import kendalltau

        if self.samples and not null:
            p = kendalltau(*self.samples.given, alternative=side).pvalue
            return "Kendall's test", Classical("τ", self.r, (), float(p))
        likelihood = self.integrated_likelihood
        return "Kendall's z-test", z_test(likelihood.statistic - likelihood.slope * null, side)


@dataclass(frozen=True, eq=False)
class SpearmanData(TabulatedData):
    samples: Samples

    @property
    def n(self) -> int:
        return len(self.samples.x)

    @property
    def summary(self) -> Samples:
        """No statistic is sufficient."""
        return self.samples

    @cached_property
    def r(self) -> float:
        from scipy.stats import spearmanr

        return float(spearmanr(*self.samples.given).statistic)

    @cached_property
    def integrated_likelihood(self) -> SpearmanLikelihood:
        return SpearmanLikelihood(*self.samples.given)

    @property
    def log_baseline(self) -> float:
        ties = (np.unique(values, return_counts=True)[1] for values in self.samples.given)
        return sum(special.gammaln(each + 1).sum() - math.lgamma(self.n + 1) for each in ties)

    def test(self, null: float, side: Alternative) -> tuple[str, Classical] | None:
        if null:
            return None
        df = self.n - 2
        t = self.r * math.sqrt(df / max(1 - self.r**2, 1e-300))
        return "Spearman's test", Classical("ρ", self.r, (df,), t_p_value(t, df, side))
