"""Evidence and comparisons for ready-made PyMC models."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest
from bayesmodels.errors import InputError
from bayesmodels.model import Model
from bayesmodels.records import Bic, Description, Evidence, Fact, Potentials, PriorProbs, Seed

if TYPE_CHECKING:
    import pymc as pm

type PerModel = float | Mapping[str, float] | None


def evidence(
    model: pm.Model,
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Potentials | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Evidence:
    """The log marginal likelihood of a PyMC model, by sequential Monte Carlo.

    Parameters
    ----------
    model : pm.Model
        It's read, never changed.
    random_seed : int or Generator, optional
        The same seed gives the same result, with or without an executor.
    target_error : float, optional
        The largest standard error to accept. By default the sampler aims for 0.004, and accepts
        0.01 where more would take very long.
    potentials : mapping of str to {"prior", "likelihood"}, optional
        The role of each ``pm.Potential``. The prior is renormalised to include its own.
    shared : collection of str
        Variables with an improper prior. The result then means something only beside that of
        another model with the same ones.
    executor : concurrent.futures.Executor, optional
        Runs the replicates in parallel.
    progress : bool, optional
        Whether to report on stderr. By default it does once a run has lasted a few seconds.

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
    Del Moral, Doucet and Jasra (2006), Sequential Monte Carlo samplers.
    """
    from bayesmodels import smc
    from bayesmodels.graph.roles import check_declarations

    check_declarations({"model": model}, potentials, shared)
    return smc.integrate(
        model,
        random_seed=random_seed,
        target_error=target_error,
        potentials=potentials,
        shared=shared,
        executor=executor,
        progress=progress,
    ).evidence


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
    random_seed, target_error, potentials, executor, progress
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
    test = ModelComparison.of(
        models, potentials=potentials, shared=shared, bic_n=bic_n, bic_k=bic_k
    )
    return test.compare(
        prior_probs=prior_probs,
        random_seed=random_seed,
        target_error=target_error,
        executor=executor,
        progress=progress,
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
    ) -> ModelComparison:
        """`compare` describes the arguments."""
        import cloudpickle

        from bayesmodels.graph import observations, roles

        if not (isinstance(models, Mapping) and len(models) >= 2):
            raise InputError(
                "models must map two or more names to PyMC models, such as "
                f"{{'simple': model_a, 'complex': model_b}}, not {checks.shown(models)}."
            )
        assigned = roles.check_declarations(models, potentials, shared)
        observations.check_same_data(models, assigned)
        observations.check_same_improper_priors(models, assigned)
        ns, ks = _per_model("bic_n", bic_n, 1, models), _per_model("bic_k", bic_k, 0, models)
        common = tuple(shared), dict(potentials or {})
        stored = {
            name: StoredModel(
                cloudpickle.dumps(model), _summary(model), *common, ns[name], ks[name]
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
        size, shared = self.observations, next(iter(self.hypotheses.values())).shared
        data = f"{size:,} observed value{'s' * (size > 1)}" if size else ""
        improper = Fact("Shared priors", f"improper, on {checks.listed(shared)}" if shared else "")
        return Description.of("Bayesian comparison of PyMC models", data, [improper])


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
