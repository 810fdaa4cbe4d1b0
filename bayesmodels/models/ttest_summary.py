"""The sufficient statistics of a t-test, and the checks that its data can bear one."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.design.columns import centred, root_mean_square
from bayesmodels.design.samples import Samples
from bayesmodels.errors import InputError
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats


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

    def log_likelihood(self, delta: float | Floats | None) -> Any:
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

    def log_null_evidence(self) -> float:
        """Under flat priors on log σ and, for two samples, on the mean in units of `sd`."""
        k = self.df + 1
        log_evidence = math.lgamma(k / 2) - k / 2 * math.log(math.pi * (self.df + self.t**2))
        log_evidence -= self.n * math.log(self.sd) + math.log(2)
        return log_evidence - (math.log(self.n) / 2 if self.n2 else 0)


def groups_of(samples: Samples) -> tuple[Floats, ...]:
    """The one or two sets of values that the likelihood describes."""
    if samples.y is None:
        return (samples.x,)
    return (samples.x - samples.y,) if samples.paired else (samples.x, samples.y)


def group_sds(samples: Samples) -> list[float]:
    return [
        root_mean_square(centred(group)) * math.sqrt(len(group) / max(len(group) - 1, 1))
        for group in groups_of(samples)
    ]


def welch(samples: Samples, summary: TSummary) -> tuple[float, float]:
    """Welch's t and its degrees of freedom."""
    sizes = np.array([summary.n1, summary.n2])
    variances = (np.array(group_sds(samples)) / summary.sd) ** 2 / sizes
    df = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return summary.t / math.sqrt(summary.effective_size * variances.sum()), float(df)


def _noise(samples: Samples) -> float:
    return rounding_noise(samples.x) if samples.y is None else rounding_noise(samples.x, samples.y)


def summarise(samples: Samples, mu: float) -> TSummary:
    """The summary of x - y - mu, refusing samples that are too small or do not vary."""
    groups = groups_of(samples)
    sizes = [len(group) for group in groups]
    if min(sizes) < 1 or sum(sizes) <= len(sizes):
        unit = "complete pairs" if samples.paired else "values"
        needed = f"at least 2 {unit}" if len(sizes) == 1 else "a value in each group, and 3 in all"
        found = " and ".join(map(str, sizes))
        raise InputError(f"Too few values: a t-test needs {needed}, but there are {found}.")
    n = sum(sizes)
    spread = root_mean_square(np.concatenate([centred(group) for group in groups]))
    if spread <= _noise(samples):
        what = "the differences x - y are" if samples.paired else "the values are"
        where = " within each group" if len(groups) == 2 else ""
        raise InputError(f"There is no variation: {what} all the same{where}, up to rounding.")
    sd, origin = spread * math.sqrt(n / (n - len(groups))), groups[0][0]
    offsets = [float((group - origin).mean()) for group in groups]
    if len(groups) == 1:
        return TSummary((origin - mu + offsets[0]) / sd * math.sqrt(n), n, None, sd)
    t = (offsets[0] - offsets[1] - mu) / sd * math.sqrt(sizes[0] * sizes[1] / n)
    mean = origin + (sizes[0] * offsets[0] + sizes[1] * offsets[1]) / n
    return TSummary(t, sizes[0], sizes[1], sd, float(mean))


def check_each_varies(samples: Samples) -> None:
    """With a variance of its own, a constant group would have infinite evidence."""
    for name, group in zip(samples.names, groups_of(samples), strict=False):
        if root_mean_square(centred(group)) <= rounding_noise(group):
            raise InputError(
                f"There is no variation in {name}: equal_var=False needs two or more different "
                "values in each group."
            )


def check_ties(samples: Samples, df: float, pooled: bool) -> None:
    """Under a Student-t likelihood, enough tied values let σ collapse onto them."""
    tied, sizes = [], []
    for group in groups_of(samples):
        distinct = np.diff(np.sort(group)) > 3 * _noise(samples)
        tied.append(int(np.bincount(np.append(0, np.cumsum(distinct))).max()))
        sizes.append(len(group))
    for ties, n in [(sum(tied), sum(sizes))] if pooled else zip(tied, sizes, strict=True):
        if ties >= df * (n - ties):
            raise InputError(
                f"{ties} of {n} values are tied, which makes the evidence infinite or unstable "
                f"under a Student-t likelihood with df={df:g}. Raise df, or use the normal one."
            )
