"""Evidence and comparisons for ready-made PyMC models."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesmodels import checks
from bayesmodels.comparison import Comparison
from bayesmodels.comparison.scores import PriorProbs
from bayesmodels.errors import InputError
from bayesmodels.models.base import HypothesisTest
from bayesmodels.records import Description, Evidence, Seed

if TYPE_CHECKING:
    import pymc as pm

type PerModel = float | Mapping[str, float] | None


def evidence(
    model: pm.Model,
    *,
    random_seed: Seed = None,
    target_error: float | None = None,
    potentials: Mapping[str, str] | None = None,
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
    """
    from bayesmodels import smc
    from bayesmodels.smc.roles import check_declarations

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
    potentials: Mapping[str, str] | None = None,
    shared: Collection[str] = (),
    executor: Executor | None = None,
    progress: bool | None = None,
    n: PerModel = None,
    k: PerModel = None,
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
    n, k : float or mapping of str to float, optional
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
    """
    return ModelComparison(models, potentials=potentials, shared=shared, n=n, k=k).compare(
        prior_probs=prior_probs,
        random_seed=random_seed,
        target_error=target_error,
        executor=executor,
        progress=progress,
    )


@dataclass(frozen=True)
class _Snapshot:
    """A model as it was when declared. BIC and posteriors come later, perhaps after set_data."""

    pickled: bytes
    summary: str


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ModelComparison(HypothesisTest):
    """A test whose hypotheses are whole PyMC models; `compare` describes the arguments."""

    hypotheses: Mapping[str, _Snapshot]
    potentials: Mapping[str, str]
    shared: tuple[str, ...]
    bic_n: PerModel
    bic_k: PerModel
    observations: int

    def __init__(
        self,
        models: Mapping[str, pm.Model],
        *,
        potentials: Mapping[str, str] | None = None,
        shared: Collection[str] = (),
        n: PerModel = None,
        k: PerModel = None,
    ) -> None:
        import cloudpickle

        from bayesmodels.smc import observations, roles

        if not (isinstance(models, Mapping) and len(models) >= 2):
            raise InputError(
                "models must map two or more names to PyMC models, such as "
                f"{{'simple': model_a, 'complex': model_b}}, not {checks.shown(models)}."
            )
        assigned = roles.check_declarations(models, potentials, shared)
        observations.check_same_data(models, assigned)
        observations.check_same_improper_priors(models, assigned)
        self._assign(
            hypotheses={
                name: _Snapshot(cloudpickle.dumps(model), _summary(model))
                for name, model in models.items()
            },
            potentials=dict(potentials or {}),
            shared=tuple(shared),
            bic_n=_per_model("n", n, 1, models),
            bic_k=_per_model("k", k, 0, models),
            observations=max(
                sum(observations.observed_values(model, each).size for each in model.observed_RVs)
                for model in models.values()
            ),
        )

    def to_pymc(self, name: str) -> pm.Model:
        """A new copy of one model."""
        import cloudpickle

        return cloudpickle.loads(self.declared[self.resolve(name)].pickled)

    def describe(self) -> Description:
        facts = {}
        if self.observations:
            facts["Data"] = f"{self.observations:,} observed value{'s' * (self.observations > 1)}"
        if self.shared:
            facts["Shared priors"] = f"improper, on {checks.listed(self.shared)}"
        return Description("Bayesian comparison of PyMC models", facts)

    def describe_hypothesis(self, hypothesis: _Snapshot) -> str:
        return hypothesis.summary


def _summary(model: pm.Model) -> str:
    if not model.free_RVs:
        return "no free parameters"
    shown = [each.str_repr() if hasattr(each, "str_repr") else each.name for each in model.free_RVs]
    rest = f" and {len(shown) - 6} more" if len(shown) > 6 else ""
    return ", ".join(shown[:6]) + rest


def _per_model(name: str, value: PerModel, lowest: int, models: Collection[str]) -> PerModel:
    if not isinstance(value, Mapping):
        return None if value is None else checks.between(name, value, lowest, 1e15)
    for key in value:
        if key not in models:
            raise checks.unknown(f"model for {name} named", key, models)
    return {key: checks.between(f"{name}[{key!r}]", v, lowest, 1e15) for key, v in value.items()}
