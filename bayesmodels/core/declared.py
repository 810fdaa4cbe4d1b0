"""The models of a test in its simple form, which declares `hypotheses` and a few hooks."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError, NotApplicable
from bayesmodels.model import Model, Models
from bayesmodels.priors import Point, Prior, as_prior, is_pymc_distribution
from bayesmodels.records import Bic, Densities, Evidence, Potentials, Predictive

if TYPE_CHECKING:
    import xarray as xr

# These belong to `Models`. On a test they would be passed over, and change its numbers unseen.
_OF_MODELS = {
    "analytic_evidences": "evidences",
    "bics": "bics",
    "default_prior_probs": "prior_weights",
    "term_comparisons": "terms",
    "unit_information_evidences": "unit_information_evidences",
}


@dataclass(frozen=True, eq=False)
class DeclaredModel(Model):
    """Answers through the test's hooks, each of which may be absent or return None."""

    test: Any
    hypothesis: object

    def _hook(self, name: str, *arguments: object) -> Any:
        hook = getattr(self.test, name, None)
        if hook is None or (found := hook(*arguments)) is None:
            raise NotApplicable(f"{type(self.test).__name__} gives no {name} here.")
        return found

    @property
    def meaning(self) -> str:
        return getattr(self.test, "describe_hypothesis", str)(self.hypothesis)

    @property
    def shared(self) -> Sequence[str]:
        return getattr(self.test, "shared", ())

    @property
    def potentials(self) -> Potentials:
        return getattr(self.test, "potentials", {})

    @property
    def has_estimate(self) -> bool:
        return not isinstance(self.hypothesis, Point)

    @property
    def fit_can_be_checked(self) -> bool:
        return getattr(self.test, "fit_can_be_checked", True)

    def build(self) -> None:
        if not hasattr(self.test, "build"):
            raise NotImplementedError(f"{type(self.test).__name__} must define build(hypothesis).")
        self.test.build(self.hypothesis)

    def evidence(self) -> Evidence:
        found = self._hook("analytic_evidence", self.hypothesis)
        return found if isinstance(found, Evidence) else Evidence(float(found), 0.0, "analytic")

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        return self._hook("exact_draws", self.hypothesis, size, rng)

    def densities(self) -> Densities:
        return self._hook("densities", self.hypothesis)

    def predictive(self) -> Predictive:
        return self._hook("predictive", self.hypothesis)

    def observation_groups(self) -> np.ndarray:
        return self._hook("observation_groups")


@dataclass(frozen=True, eq=False)
class _NamedModel(DeclaredModel):
    """`bic_n` and `bic_k` may be given by the hypothesis's name."""

    name: str

    def bic(self) -> Bic:
        counts = (getattr(self.test, count, None) for count in ("bic_n", "bic_k"))
        n, k = (value.get(self.name) if isinstance(value, Mapping) else value for value in counts)
        if k is None and isinstance(self.hypothesis, Prior) and self.hypothesis.bic_obstacle:
            return Bic.withheld(self.hypothesis.bic_obstacle)
        return self.numerical_bic(n, k)


class DeclaredModels(Models):
    """PyMC distributions among the hypotheses reach the hooks wrapped as priors."""

    def __init__(self, test: Any) -> None:
        checks.hypothesis_names(getattr(test, "hypotheses", None))
        for hook in filter(lambda name: hasattr(test, name), _OF_MODELS):
            raise InputError(
                f"{type(test).__name__}.{hook} would have no effect. Make it the method "
                f"{_OF_MODELS[hook]} of a bm.Models, and return that from the property models."
            )
        self._test = test
        self._hypotheses = {
            name: as_prior(hypothesis) if is_pymc_distribution(hypothesis) else hypothesis
            for name, hypothesis in test.hypotheses.items()
        }

    def __getitem__(self, name: str) -> Model:
        return _NamedModel(self._test, self._hypotheses[self.resolve(name)], name)

    def bics(self) -> Sequence[Bic]:
        """Through the test, which may have a `bic` of its own."""
        return [self._test.bic(name) for name in self]


def snapshot[T](test: T) -> T:
    """A copy whose data later edits of the test, or of the arrays in it, cannot reach."""
    twin, attributes = copy.copy(test), dict[str, object]()
    for owner in (*reversed(type(test).__mro__), test):
        attributes.update(getattr(owner, "__dict__", {}))
    slots = [name for owner in type(test).__mro__ for name in getattr(owner, "__slots__", ())]
    attributes |= {name: getattr(test, name) for name in slots if hasattr(test, name)}
    # PyTensor's graphs are immutable, and priors too.
    hypotheses = getattr(test, "hypotheses", None)
    values = hypotheses.values() if isinstance(hypotheses, Mapping) else ()
    kept = {id(h): h for h in values if is_pymc_distribution(h) or isinstance(h, Prior)}
    for name, value in attributes.items():
        if not (name.startswith("__") or callable(value) or hasattr(value, "__get__")):
            # What cannot be copied, such as an open file, holds no data of its own.
            with suppress(TypeError, AttributeError):
                object.__setattr__(twin, name, copy.deepcopy(value, kept))
    return twin
