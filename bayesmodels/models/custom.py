"""Evidence and comparisons for ready-made PyMC models."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Unpack

from bayesmodels import checks
from bayesmodels.core import posteriors
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.scores import Scores
from bayesmodels.core.whole_models import ModelComparison, PerModel
from bayesmodels.errors import InputError
from bayesmodels.model import Models
from bayesmodels.records import Evidence, Potentials, PriorProbs, Seed

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from bayesmodels.core.options import DrawOptions


@dataclass(frozen=True, slots=True)
class ModelEvidence(Evidence):
    """What `evidence` returns: an `Evidence`, with the posterior from the same run.

    Attributes
    ----------
    diagnostics : mapping of str to float
        How the sampler fared.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     _ = pm.Binomial("correct", 12, pm.Beta("rate", 1, 1), observed=9)
    >>> tree = bm.evidence(model, random_seed=1).posterior()
    >>> round(float(tree.posterior["rate"].mean()), 1)
    0.7
    """

    diagnostics: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)
    _scores: Scores | None = field(default=None, repr=False, compare=False)

    def posterior(self, **options: Unpack[DrawOptions]) -> xr.DataTree:
        """As `Comparison.posterior` gives it."""
        if self._scores is None:
            raise InputError("The data are impossible under this model, so it has no posterior.")
        return posteriors.tree(self._scores, "model", **options)


def evidence(
    model: pm.Model,
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Potentials | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
    time_limit: float | None = None,
    draws: xr.DataTree | None = None,
    fraction: float | None = None,
) -> ModelEvidence:
    """The log marginal likelihood of a PyMC model, by sequential Monte Carlo.

    Parameters
    ----------
    model : pm.Model or bambi.Model
        It's read, never changed.
    random_seed : int or Generator, optional
        The same seed gives the same result, with or without an executor.
    target_error : float, optional
        The largest standard error to accept. By default that is 0.02, and the sampler goes on
        to 0.004 or less where that takes only seconds.
    potentials : mapping of str to {"prior", "likelihood"}, optional
        The role of each ``pm.Potential``. The prior is renormalised to include its own.
    shared : collection of str
        Variables with an improper prior. The result then means something only beside that of
        another model with the same ones.
    executor : concurrent.futures.Executor, optional
        Runs the replicates in parallel.
    progress : bool, optional
        Whether to report on stderr. By default it does once a run has lasted a few seconds.
    time_limit : float, optional
        Seconds after which to stop. If the error is still too large, the `EvidenceError` has
        any `estimate` so far.
    draws : DataTree, optional
        This model's posterior, as from ``pm.sample`` or Bambi's ``fit``, in place of the
        exploration from the prior.
    fraction : float, optional
        Gives O'Hagan's fractional evidence, in which this power of the likelihood trains the
        prior. Improper priors then need not be shared.

    Raises
    ------
    InputError
        If the model has no evidence, or an argument is invalid.
    EvidenceError
        If the sampler's checks fail, even with more effort.

    Examples
    --------
    >>> with pm.Model() as model:
    ...     _ = pm.Binomial("correct", 12, pm.Beta("rate", 1, 1), observed=9)
    >>> round(bm.evidence(model, random_seed=1).log, 1)
    -2.6

    References
    ----------
    Del Moral, Doucet and Jasra (2006), Sequential Monte Carlo samplers. O'Hagan (1995),
    Fractional Bayes factors for model comparison.
    """
    from bayesmodels import smc
    from bayesmodels.graph.bambi_models import as_pymc

    model, draws = as_pymc(model, draws)
    given, seed = None if draws is None else {"model": draws}, checks.seed(random_seed)
    test = ModelComparison.of(
        {"model": model}, potentials=potentials, shared=shared, draws=given, fraction=fraction
    )
    stored = test.hypotheses["model"]
    run = smc.integrate(
        model,
        random_seed=seed,
        target_error=target_error,
        potentials=potentials,
        shared=stored.shared,
        executor=executor,
        progress=progress,
        time_limit=time_limit,
        fraction=stored.fraction,
        draws=draws,
    )
    models, found = Models(test.hypotheses, test.model_of), run.evidence
    if found.log == -math.inf:
        return ModelEvidence(found.log, found.se, found.method, diagnostics=run.diagnostics)
    scores = Scores(test, models, {"model": found}, None, {"model": run}, seed)
    return ModelEvidence(found.log, found.se, found.method, 0.0, run.diagnostics, scores)


def compare(
    models: Mapping[str, pm.Model],
    *,
    prior_probs: PriorProbs = None,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Potentials | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
    bic_n: PerModel = None,
    bic_k: PerModel = None,
    time_limit: float | None = None,
    draws: Mapping[str, xr.DataTree] | None = None,
    fraction: float | None = None,
) -> Comparison:
    """Compare PyMC models of the same data, by full Bayes and by BIC.

    Parameters
    ----------
    models : mapping of str to pm.Model or bambi.Model
        Two or more, nested or not. The first is the reference.
    prior_probs : mapping or sequence, optional
        Prior weights of the models, by name or in order.
    shared : collection of str
        Variables whose improper prior is the same in every model.
    bic_n, bic_k : float or mapping of str to float, optional
        BIC's numbers of observations and of parameters, for all models or by name, in place of
        those read off each model.
    draws : mapping of str to DataTree, optional
        Posteriors that you already have, for any of the models.
    random_seed, target_error, potentials, executor, progress, time_limit, fraction
        As for `evidence`. An executor runs whole models.

    Raises
    ------
    InputError
        If the models have different data or improper priors, or one has no evidence.
    EvidenceError
        If the sampler's checks fail for one of them.

    Examples
    --------
    >>> with pm.Model() as chance:
    ...     _ = pm.Binomial("correct", 12, 0.5, observed=9)
    >>> with pm.Model() as skill:
    ...     _ = pm.Binomial("correct", 12, pm.Beta("rate", 1, 1), observed=9)
    >>> result = bm.compare({"chance": chance, "skill": skill}, random_seed=1)
    >>> round(result.bayes_factor("skill", "chance"), 1)
    1.4
    """
    if not (isinstance(models, Mapping) and len(models) >= 2):
        raise InputError(
            "models must map two or more names to PyMC models, such as "
            f"{{'simple': model_a, 'complex': model_b}}, not {checks.shown(models)}."
        )
    test = ModelComparison.of(
        models,
        potentials=potentials,
        shared=shared,
        bic_n=bic_n,
        bic_k=bic_k,
        draws=draws,
        fraction=fraction,
    )
    return test.compare(
        prior_probs=prior_probs,
        random_seed=random_seed,
        target_error=target_error,
        executor=executor,
        progress=progress,
        time_limit=time_limit,
    )
