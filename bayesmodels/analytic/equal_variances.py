"""Whether data overturn a test's assumption of equal variances."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from bayesmodels.analytic.marginal import Likelihood, log_marginal
from bayesmodels.analytic.sample_statistics import Moments
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.analytic.unequal_variances import UnequalVarianceLikelihood
from bayesmodels.errors import Argument, InputError
from bayesmodels.labels import BayesFactor
from bayesmodels.priors import Prior
from bayesmodels.records import Floats

# Variances clearly differ below the first p; the second will do where pooling makes a strong claim.
_CLEAR_P, SUSPECT_P = 0.01, 0.05
# Two groups of very unequal size can't show much, so less will do if pooling alone passes 10.
_DOUBTFUL_P, _UNEQUAL_SIZES, _LOG_STRONG = 0.2, 2.0, math.log(10)
# A handful of values beside many can't show it at all, and lean hardest on the other's variance.
_HANDFUL, _MANY_TIMES = 7, 5.0
# Raftery's grades, and the Bayes factor of 10 at which studies are commonly stopped.
_LOG_VERDICTS = np.log([1 / 150, 1 / 20, 1 / 10, 1 / 3, 3, 10, 20, 150])
# Two Bayes factors closer than this say the same, even with a boundary between them.
_LEAST_GAP = math.log(1.5)
# A group without variation, as at a ceiling, counts as one with this share of the other's SD.
_LEAST_SD = 1e-3


def bartlett_statistic(variances: Floats, df: Floats) -> Floats:
    """Of the groups along the first axis."""
    total = df.sum(axis=0)
    pooled = (df * variances).sum(axis=0) / total
    correction = 1 + ((1 / df).sum(axis=0) - 1 / total) / np.float64(3 * (len(df) - 1))
    return (df * np.log(pooled / variances)).sum(axis=0) / correction


@np.errstate(divide="ignore", invalid="ignore")
def bartlett_p(sds: Floats, df: Floats) -> Floats:
    """The p value of equal variances among the groups along the first axis, or NaN."""
    variances = np.maximum(sds / sds.max(axis=0, initial=0), _LEAST_SD) ** 2
    return special.chdtrc(len(df) - 1, bartlett_statistic(variances, df))


def pooling_misleads(p: float, pooled: float, unequal: float) -> bool:
    """From Bartlett's p, and a log Bayes factor with the variances pooled and without."""
    first, second = np.searchsorted(_LOG_VERDICTS, [pooled, unequal])
    is_overstated = abs(pooled) > max(abs(unequal), _LOG_STRONG)
    is_clear = p < (SUSPECT_P if is_overstated else _CLEAR_P)
    return bool(is_clear and first != second and abs(pooled - unequal) > _LEAST_GAP)


def check_pooling(moments: Moments, mu: float, priors: Sequence[Prior]) -> None:
    """Stop a two-sample t-test whose verdict rests on variances that seem unequal."""
    p = float(bartlett_p(moments.sds, moments.sizes - 1))
    fewer, more = sorted(moments.sizes)
    is_blind = 1 < fewer <= _HANDFUL and more >= _MANY_TIMES * fewer
    is_lopsided = is_blind or (p < _DOUBTFUL_P and more >= _UNEQUAL_SIZES * fewer)
    if not (p < SUSPECT_P or is_lopsided):
        return

    def log_evidences(likelihood: Likelihood) -> Floats:
        return np.array([log_marginal(likelihood, prior)[0][0] for prior in priors])

    floored = replace(
        moments, spreads=np.maximum(moments.spreads, _LEAST_SD * moments.spreads.max())
    )
    pooled = log_evidences(TLikelihood(moments.t(mu)[None], *moments.sizes[:, None]))
    if p >= SUSPECT_P and np.ptp(pooled) < _LOG_STRONG:
        return
    unequal = log_evidences(UnequalVarianceLikelihood.of(floored, mu))
    for a, b in itertools.combinations(range(len(priors)), 2):
        log_bfs = pooled[b] - pooled[a], unequal[b] - unequal[a]
        strong, weaker = map(abs, log_bfs)
        rests_on_pooling = strong > _LOG_STRONG > weaker and strong - weaker > _LEAST_GAP
        if pooling_misleads(p, *log_bfs) or (is_lopsided and rests_on_pooling):
            verb = "differ" if p < _DOUBTFUL_P else "may differ more than so few values can show"
            raise InputError(
                "The groups' variances {} (SDs {:.3g} and {:.3g}), and that changes "
                "the verdict: the Bayes factor is {:.3g} if they are pooled, and {:.3g} if not. "
                "Give ".format(verb, *moments.sds, *map(BayesFactor, log_bfs)),
                Argument("equal_var", False),
                " or, to pool them all the same, ",
                Argument("equal_var", True),
                ".",
            )
