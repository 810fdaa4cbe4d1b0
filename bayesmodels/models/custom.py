"""Evidence and comparisons for ready-made PyMC models."""

from __future__ import annotations

import math
import pickle
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Unpack

from bayesmodels import checks
from bayesmodels.core import posteriors
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest
from bayesmodels.core.protocols import Focus, ScaleAxis
from bayesmodels.core.scores import Scores
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.model import Model, Models
from bayesmodels.records import Bic, Description, Evidence, Fact, Potentials, PriorProbs, Seed

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from bayesmodels.core.options import DrawOptions

type PerModel = float | Mapping[str, float] | None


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
    model : pm.Model
        It's read, never changed.
    random_seed : int or Generator, optional
        The same seed gives the same result, with or without an executor.
    target_error : float, optional
        The largest standard error to accept. By default the sampler aims for 0.004, and accepts
        0.02 where more would take very long.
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
        This model's posterior, as from ``pm.sample``, in place of the exploration from the prior.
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
    models : mapping of str to pm.Model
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


@dataclass(frozen=True, eq=False)
class StoredModel(Model):
    """A PyMC model as it was declared. BIC and posteriors come later, perhaps after set_data."""

    pickled: bytes
    free_variables: str
    improper: Sequence[str]
    roles: Potentials
    bic_n: float | None
    bic_k: float | None
    power: float | None
    tree: xr.DataTree | None

    @property
    def fraction(self) -> float | None:
        return self.power

    @property
    def given_draws(self) -> xr.DataTree | None:
        return self.tree

    def with_data(self, name: str, value: float) -> StoredModel:
        """With another value of a `pm.Data`, if the model has it."""
        import cloudpickle

        if name not in (model := self.to_pymc()).named_vars:
            return self
        model[name].set_value(value)
        return replace(self, pickled=cloudpickle.dumps(model), tree=None)

    @property
    def meaning(self) -> str:
        return self.free_variables or "no free parameters"

    @property
    def shared(self) -> Sequence[str]:
        return self.improper

    @property
    def potentials(self) -> Potentials:
        return self.roles

    @property
    def has_estimate(self) -> bool:
        return bool(self.free_variables)

    def to_pymc(self) -> pm.Model:
        return pickle.loads(self.pickled)

    def bic(self) -> Bic:
        return self.numerical_bic(self.bic_n, self.bic_k)


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(BuiltInTest):
    """A test whose hypotheses are whole PyMC models."""

    hypotheses: Mapping[str, StoredModel]
    observations: int

    @classmethod
    def of(
        cls,
        models: Mapping[str, pm.Model],
        *,
        potentials: Potentials | None = None,
        shared: Collection[str] = (),
        bic_n: PerModel = None,
        bic_k: PerModel = None,
        draws: Mapping[str, xr.DataTree] | None = None,
        fraction: float | None = None,
    ) -> ModelComparison:
        """`compare` describes the arguments."""
        import cloudpickle

        from bayesmodels.graph import observations, roles

        if fraction is not None:
            fraction = checks.inside_unit("fraction", fraction)
            if shared:
                raise InputError(
                    Argument("shared"), " has no use beside ", keyword("fraction"), "."
                )
        if not isinstance(draws := draws or {}, Mapping) or hasattr(draws, "children"):
            raise InputError(Argument("draws"), " must map the models' names to DataTrees.")
        for name in draws.keys() - models.keys():
            raise checks.unknown("model for draws named", name, models)
        assigned = roles.check_declarations(models, potentials, None if fraction else shared or ())
        observations.check_same_data(models, assigned)
        if fraction is None:
            observations.check_same_improper_priors(models, assigned)
        ns, ks = _per_model("bic_n", bic_n, 1, models), _per_model("bic_k", bic_k, 0, models)
        stored = {
            name: StoredModel(
                cloudpickle.dumps(model),
                _summary(model),
                tuple(variable.name for variable in assigned[name].flat),
                dict(potentials or {}),
                ns[name],
                ks[name],
                fraction,
                draws.get(name),
            )
            for name, model in models.items()
        }
        size = max(
            sum(observations.observed_values(model, each).size for each in model.observed_RVs)
            for model in models.values()
        )
        return cls(ReadOnly(stored), size)

    def model_of(self, hypothesis: StoredModel) -> Model:
        return hypothesis

    def describe(self) -> Description:
        size, first = self.observations, next(iter(self.hypotheses.values()))
        data = f"{size:,} observed value{'s' * (size > 1)}" if size else ""
        shared = f"improper, on {checks.listed(first.shared)}" if first.shared else ""
        fact = Fact("Shared priors", shared)
        if first.fraction:
            fact = Fact("Bayes factors", f"fractional, with b = {first.fraction:.4g}")
        return Description.of("Bayesian comparison of PyMC models", data, [fact])

    def scale_axis(self, focus: Focus, vary: str | None) -> ScaleAxis:
        """Over the values of a `pm.Data` that holds one positive number."""
        found: dict[str, set[float]] = {}
        for model in (stored.to_pymc() for stored in self.hypotheses.values()):
            observed = {model.rvs_to_values[variable] for variable in model.observed_RVs}
            for data in set(model.data_vars) - observed:
                if not data.ndim and data.dtype.startswith("float") and data.get_value() > 0:
                    found.setdefault(data.name, set()).add(float(data.get_value()))
        if not found:
            raise NotApplicable("To vary a prior's scale, hold it in a pm.Data, as a float.")
        name = checks.choice("vary", vary or "", sorted(found))
        if len(found[name]) > 1:
            raise InputError(f"The models give {name!r} different values. Name theirs apart.")

        def at(scale: float) -> ModelComparison:
            stored = {key: each.with_data(name, scale) for key, each in self.hypotheses.items()}
            return replace(self, hypotheses=ReadOnly(stored))

        return ScaleAxis(name, found[name].pop(), at)


def _summary(model: pm.Model) -> str:
    shown = [each.str_repr() if hasattr(each, "str_repr") else each.name for each in model.free_RVs]
    rest = f" and {len(shown) - 6} more" if len(shown) > 6 else ""
    return ", ".join(shown[:6]) + rest


def _per_model(
    name: str, given: PerModel, lowest: int, models: Collection[str]
) -> dict[str, float | None]:
    values = given if isinstance(given, Mapping) else dict.fromkeys(models, given)
    for key in values:
        if key not in models:
            raise checks.unknown(f"model for {name} named", key, models)
    return {
        key: None if values.get(key) is None else checks.between(name, values[key], lowest, 1e15)
        for key in models
    }
