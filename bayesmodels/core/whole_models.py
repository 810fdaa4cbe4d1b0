"""The test whose hypotheses are whole PyMC models."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bayesmodels import checks
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest
from bayesmodels.core.protocols import Focus, ScaleAxis
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.model import Model
from bayesmodels.records import Bic, Description, Fact, Potentials

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


type PerModel = float | Mapping[str, float] | None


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
        from bayesmodels.graph.bambi_models import as_pymc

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
        pairs = {name: as_pymc(model, draws.get(name)) for name, model in models.items()}
        models = {name: model for name, (model, _) in pairs.items()}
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
                pairs[name][1],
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
            raise NotApplicable(
                "To vary a prior's scale, hold it in a pm.Data as a float, or pass a function "
                "that builds the models."
            )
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
