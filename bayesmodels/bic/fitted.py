"""BIC from fitted statsmodels results, whose own `bic` counts k and n in several ways."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.bic.printed import PrintedModel, PrintedOutput, by_model
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import InputError
from bayesmodels.numerics.special import binomial_log_pmf
from bayesmodels.records import Bic, PriorProbs


@dataclass(frozen=True)
class _Fit:
    log_likelihood: float
    k: int
    n: float
    discrete: bool
    subjects: int | None = None


def _ancestry(value: Any) -> set[str]:
    """Class names stand in for `isinstance`, since statsmodels is not a dependency."""
    return {kind.__name__ for kind in type(value).__mro__}


def _binomial(name: str, result: Any, k: int) -> _Fit:
    """`llf` is not used: it goes wrong when one family object has served two models."""
    model = result.model
    trials = model.n_trials * model.var_weights
    successes = model.endog * trials
    if not np.allclose(successes, np.rint(successes), rtol=1e-9):
        raise InputError(
            f"{name!r} is a quasi-likelihood fit to proportions, which has no BIC. Give the "
            "numbers of successes and failures as its outcome."
        )
    log_likelihood = model.freq_weights @ binomial_log_pmf(np.rint(successes), trials, result.mu)
    return _Fit(log_likelihood, k, float(model.freq_weights @ trials), discrete=True)


def _glm(name: str, result: Any) -> _Fit:
    from scipy import optimize

    model, family = result.model, type(result.family).__name__
    k, n = int(np.linalg.matrix_rank(model.exog)), float(model.freq_weights.sum())
    if family == "Binomial" and result.scale == 1:
        return _binomial(name, result, k)
    if family in ("Poisson", "NegativeBinomial") and result.scale == 1:
        return _Fit(result.llf, k, n, discrete=True)
    if family not in ("Gaussian", "Gamma", "InverseGaussian"):
        raise InputError(
            f"{name!r} is a quasi-likelihood fit ({family}, scale {result.scale:.4g}), "
            "which has no BIC."
        )
    if isinstance(model.scaletype, float):
        return _Fit(model.loglike(result.params, scale=result.scale), k, n, discrete=False)
    # statsmodels evaluates `llf` at a moment estimate of the scale, below the maximum.
    start = math.log(result.scale)
    best = optimize.minimize_scalar(
        lambda log_scale: -model.loglike(result.params, scale=math.exp(log_scale)),
        bracket=(start - 0.1, start),
    )
    return _Fit(-best.fun, k + 1, n, discrete=False)


def _read(name: str, result: Any) -> _Fit:
    model: Any = getattr(result, "model", None)
    kind, ancestry = type(model).__name__, _ancestry(getattr(result, "_results", result))
    penalised = any(ancestor.startswith(("Regularized", "L1")) for ancestor in ancestry)
    if penalised or hasattr(result, "regularized") or hasattr(result, "constraints"):
        raise InputError(f"{name!r} is a penalised or constrained fit. BIC needs a plain maximum.")
    outcome = getattr(result, "mle_retvals", None) or {}
    if not (getattr(result, "converged", True) and outcome.get("converged", True)):
        raise InputError(f"The fit of {name!r} did not converge, so its BIC would be wrong.")
    if kind in ("OLS", "WLS", "GLS"):
        if result.ssr <= 1e-28 * result.uncentered_tss:
            raise InputError(f"{name!r} fits exactly, up to rounding, so it has no finite BIC.")
        return _Fit(result.llf, int(model.rank) + 1, result.nobs, discrete=False)
    if kind == "GLM":
        return _glm(name, result)
    if kind == "MixedLM":
        if result.reml:
            raise InputError(
                f"{name!r} was fitted by REML, whose likelihood depends on the fixed effects' "
                "coding. Refit it with .fit(reml=False)."
            )
        free = getattr(model, "_freepat", None)
        k = result.params.size if free is None else free.get_packed(False, True).sum()
        return _Fit(result.llf, int(k) + 1, result.nobs, False, model.n_groups)
    if _ancestry(model) & {"DiscreteModel", "OrderedModel"} or kind == "BetaModel":
        return _Fit(result.llf, result.params.size, result.nobs, kind != "BetaModel")
    raise InputError(
        f"{name!r} must be a fitted OLS, WLS, GLS, GLM, MixedLM, discrete, ordered or beta model, "
        f"not {type(result).__name__}. For any other, use bm.bic.from_log_likelihoods."
    )


def _same_data(first: Any, second: Any) -> bool:
    rows = [model.data.row_labels for model in (first, second)]
    same_rows = any(labels is None for labels in rows) or rows[0].equals(rows[1])
    return same_rows and np.array_equal(first.endog, second.endog)


def _check_comparable(results: Mapping[str, Any], fits: Mapping[str, _Fit]) -> None:
    first, *others = results
    for name in others:
        sizes = fits[first].n, fits[name].n
        if sizes[0] != sizes[1] or not _same_data(results[first].model, results[name].model):
            raise InputError(
                f"{first!r} and {name!r} were fitted to different data (n = {sizes[0]:g} and "
                f"{sizes[1]:g}). BIC compares models of the same outcome, on the same scale and "
                "the same rows: drop incomplete rows before fitting any of them."
            )
        if fits[first].discrete != fits[name].discrete:
            raise InputError(
                f"Of {first!r} and {name!r}, one gives the data a probability and the other a "
                "density. Their likelihoods cannot be compared."
            )


def from_statsmodels(
    results: Mapping[str, Any] | Sequence[Any],
    *,
    n: float | None = None,
    prior_probs: PriorProbs = None,
) -> Comparison:
    """Compare models that statsmodels fitted to the same data by maximum likelihood.

    k counts every estimated parameter, the error variance included, so that models of
    different classes can be compared.

    Parameters
    ----------
    results : mapping or sequence
        Fitted OLS, WLS, GLS, GLM, MixedLM, discrete, ordered or beta models.
    n : float, optional
        By default the number of observations; of trials for binomial counts; and of subjects
        if any model is a MixedLM.
    prior_probs : mapping or sequence, optional

    Examples
    --------
    >>> from statsmodels.formula.api import ols
    >>> fits = {"H0": ols("len ~ 1", teeth).fit(), "H1": ols("len ~ supp", teeth).fit()}
    >>> result = bm.bic.from_statsmodels(fits)
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    0.81

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    named = by_model("results", results)
    fits = {name: _read(name, result) for name, result in named.items()}
    _check_comparable(named, fits)
    subjects = {fit.subjects for fit in fits.values() if fit.subjects}
    if n is not None:
        n, unit = checks.between("n", n, 1, 1e12), "as given"
    elif len(subjects) > 1:
        raise InputError(
            f"The mixed models have {checks.listed(sorted(subjects))} groups. Say which is n."
        )
    elif subjects:
        n, unit = subjects.pop(), "the number of subjects"
    else:
        n, unit = next(iter(fits.values())).n, "the number of observations"
    models = {}
    for name, fit in fits.items():
        log_likelihood = checks.finite(f"The log likelihood of {name!r}", fit.log_likelihood)
        score = Bic.from_fit(log_likelihood, fit.k, n)
        models[name] = PrintedModel(score, _described(named[name].model))
    return PrintedOutput("statsmodels fits", models, f"n = {n:,.10g}, {unit}").by_bic(prior_probs)


def _described(model: Any) -> str:
    formula = getattr(model, "formula", None)
    return type(model).__name__ + (f": {formula}" if isinstance(formula, str) else "")
