"""The sufficient statistics of a t-test, and the checks that its data can bear one."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.sample_statistics import Moments
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.data.samples import Samples
from bayesmodels.errors import InputError
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.numerics.tails import noncentral_t_cdf, sided_p_value, t_p_value
from bayesmodels.records import Alternative, Classical, Floats


@dataclass(frozen=True)
class TSummary:
    """t with its sample sizes. The pooled `sd` and the grand `mean` are in the data's units."""

    t: float
    n1: int
    n2: int | None
    sd: float = 1.0
    mean: float = 0.0

    @property
    def n(self) -> int:
        return self.n1 + (self.n2 or 0)

    @property
    def df(self) -> int:
        return self.n - (2 if self.n2 else 1)

    @property
    def effective_size(self) -> float:
        return self.n1 * self.n2 / self.n if self.n2 else self.n1

    @property
    def difference(self) -> float:
        """The observed mean, or difference of means, less its value at δ = 0."""
        return self.t * self.sd / math.sqrt(self.effective_size)

    def resized(self, n: int) -> TSummary:
        """With n values in the same proportions, and the same estimate of the effect size."""
        n = checks.count("n", n, 3 if self.n2 else 2)
        n1 = min(max(round(n * self.n1 / self.n), 1), n - 1) if self.n2 else n
        new = TSummary(0.0, n1, n - n1 or None)
        before, after = (each.effective_size * each.df / each.n for each in (self, new))
        return replace(new, t=self.t * math.sqrt(after / before))

    def likelihood(self, t: Floats) -> TLikelihood:
        """The likelihood of the effect size at each of some values of t, in this design."""
        return TLikelihood(t, *(np.full(len(t), float(n)) for n in (self.n1, self.n2) if n))

    def log_likelihood(self, delta: float | Floats | None) -> Floats:
        """The normal likelihood's maximum, with the effect size fixed at each value, or free."""
        if delta is None:
            precision_root, misfit = math.sqrt(self.n / self.df), float(self.n)
        else:
            shift = np.clip(delta, -1e100, 1e100) * math.sqrt(self.effective_size)
            total = self.df + self.t**2
            growth = np.arcsinh(shift * self.t / (2 * math.sqrt(self.n * total)))
            precision_root = math.sqrt(self.n / total) * np.exp(growth)
            misfit = self.df * precision_root**2 + (self.t * precision_root - shift) ** 2
        log_sigma = math.log(self.sd) - np.log(precision_root)
        return -self.n * (log_sigma + LOG_2PI / 2) - misfit / 2

    def test(self, delta: float, alternative: Alternative) -> Classical:
        """The classical test that the effect size is δ, under which t is noncentral."""
        t, df, shift = self.t, float(self.df), delta * math.sqrt(self.effective_size)
        if not delta:
            return Classical("t", t, (df,), t_p_value(t, df, alternative))
        below, above = (noncentral_t_cdf(df, np.array([s * shift]), s * t)[0] for s in (1, -1))
        return Classical("t", t, (df,), sided_p_value(below, above, alternative))

    def log_null_evidence(self) -> float:
        """Under flat priors on log σ and, for two samples, on the mean in units of `sd`."""
        k = self.df + 1
        log_evidence = math.lgamma(k / 2) - k / 2 * math.log(math.pi * (self.df + self.t**2))
        log_evidence -= self.n * math.log(self.sd) + math.log(2)
        return log_evidence - (math.log(self.n) / 2 if self.n2 else 0)


def welch_test(moments: Moments, summary: TSummary, alternative: Alternative) -> Classical:
    variances = (moments.sds / summary.sd) ** 2 / moments.sizes
    df = variances.sum() ** 2 / (variances**2 / (moments.sizes - 1)).sum()
    t = summary.t / math.sqrt(summary.effective_size * variances.sum())
    return Classical("t", t, (float(df),), t_p_value(t, df, alternative))


def summarise(samples: Samples, mu: float) -> TSummary:
    """The summary of x - y - mu, refusing samples that are too small or do not vary."""
    moments, sizes = samples.moments, [len(group) for group in samples.groups]
    if not moments.are_enough:
        unit = "complete pairs" if samples.paired else "values"
        needed = f"at least 2 {unit}" if len(sizes) == 1 else "a value in each group, and 3 in all"
        found = " and ".join(map(str, sizes))
        raise InputError(f"Too few values: a t-test needs {needed}, but there are {found}.")
    if moments.are_constant(rounding_noise(*samples.given)):
        what = "the differences x - y are" if samples.paired else "the values are"
        where = " within each group" if len(sizes) == 2 else ""
        raise InputError(f"There is no variation: {what} all the same{where}, up to rounding.")
    t, sd = float(moments.t(mu)), float(moments.pooled_spread / math.sqrt(moments.df))
    if len(sizes) == 1:
        return TSummary(t, sizes[0], None, sd)
    mean = moments.origin + moments.sizes @ moments.offsets / sum(sizes)
    return TSummary(t, sizes[0], sizes[1], sd, float(mean))


def constant_groups(samples: Samples) -> list[str]:
    """With a variance of its own, a constant group would have infinite evidence."""
    groups = zip(samples.names, samples.groups, samples.moments.spreads, strict=True)
    return [name for name, x, spread in groups if spread <= rounding_noise(x) * len(x) ** 0.5]


def check_ties(samples: Samples, df: float, pooled: bool) -> None:
    """Under a Student-t likelihood, enough tied values let σ collapse onto them."""
    tied, sizes = [], []
    for group in samples.groups:
        distinct = np.diff(np.sort(group)) > 3 * rounding_noise(*samples.given)
        tied.append(int(np.bincount(np.append(0, np.cumsum(distinct))).max()))
        sizes.append(len(group))
    for ties, n in [(sum(tied), sum(sizes))] if pooled else zip(tied, sizes, strict=True):
        if ties >= df * (n - ties):
            raise InputError(
                f"{ties} of {n} values are tied, which makes the evidence infinite or unstable "
                f"under a Student-t likelihood with df={df:g}. Raise df, or use the normal one."
            )
