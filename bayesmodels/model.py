"""Hypotheses bound to their data. Results, reports and studies ask nothing else of a test."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import Argument, NotApplicable, if_applicable
from bayesmodels.records import (
    Bic,
    Densities,
    Discrepancy,
    EffectRow,
    Evidence,
    Fact,
    Floats,
    Inclusion,
    Potentials,
    Predictive,
    TermModels,
)

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


class Model:
    """One hypothesis, bound to its data.

    A subclass must give `build`. Each other method adds a quicker or an exact route, and raises
    `NotApplicable` where there is none, so that the PyMC model is used in its place.

    Examples
    --------
    >>> model = bm.BinomialTest(9, 12).models["H1"]
    >>> model.meaning, round(model.evidence().log, 3)
    ('θ ~ Beta(1, 1)', -2.565)
    >>> model.to_pymc().free_RVs
    [theta]
    """

    @property
    def meaning(self) -> str:
        """The hypothesis in words; empty where its name says it all."""
        return ""

    @property
    def shared(self) -> Sequence[str]:
        """The variables with an improper prior, which all the test's models have in common."""
        return ()

    @property
    def potentials(self) -> Potentials:
        """For each ``pm.Potential``, whether it belongs to the prior or to the likelihood."""
        return {}

    @property
    def fraction(self) -> float | None:
        """The power of the likelihood that trains the prior, for a fractional Bayes factor."""
        return None

    @property
    def given_draws(self) -> xr.DataTree | None:
        """Posterior draws that the user already has, from which SMC can start."""
        return None

    @property
    def has_estimate(self) -> bool:
        """Whether the hypothesis leaves the tested effect free."""
        return True

    @property
    def fit_can_be_checked(self) -> bool:
        """False where the observed values only stand in for sums of squares."""
        return True

    def build(self) -> None:
        """Add the variables to the fresh ``pm.Model`` on the context stack."""
        raise NotImplementedError(f"{type(self).__name__} must define build().")

    def to_pymc(self) -> pm.Model:
        """A new PyMC model."""
        import pymc as pm

        with pm.Model(model=None) as model:
            self.build()
        return model

    def evidence(self) -> Evidence:
        """The marginal likelihood of the PyMC model, with all its constants, without sampling."""
        raise NotApplicable("This hypothesis has no analytic route.")

    def bic(self) -> Bic:
        """By default, from a numerical maximum of the PyMC model's likelihood."""
        return self.numerical_bic(None, None)

    def numerical_bic(self, n: float | None, k: float | None) -> Bic:
        """The default `bic`, with counts in place of those read off the PyMC model."""
        from bayesmodels.maximum_likelihood import model_bic

        return model_bic(self.to_pymc(), n=n, k=k, potentials=self.potentials)

    def unit_information_evidence(self) -> float:
        """The log evidence under the prior that BIC approximates, up to a shared constant."""
        raise NotApplicable("This hypothesis has no unit-information prior.")

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        """Independent posterior draws along a dimension "draw".

        Variables are named as in the PyMC model, and may be free or deterministic there.
        Together they must fix the distribution of the data.
        """
        raise NotApplicable("This hypothesis has no exact draws.")

    def saved_posterior(self) -> xr.DataTree | None:
        """The whole tree, for a result that was loaded."""
        return None

    def densities(self) -> Densities:
        """The exact prior and posterior, where one continuous parameter is tested."""
        raise NotApplicable("This hypothesis has no exact densities.")

    def predictive(self) -> Predictive:
        """The exact prior predictive distribution of one statistic."""
        raise NotApplicable("This hypothesis has no exact predictions.")

    def observation_groups(self) -> np.ndarray:
        """Each observation's group label, for a check of equal variances."""
        raise NotApplicable("These observations have no groups.")

    def discrepancies(self) -> Mapping[str, Discrepancy]:
        """Predictive checks that suit the model, by name, beside the general ones."""
        return {}

    def held_out(self, grouping: str, size: int, rng: np.random.Generator) -> Floats:
        """(draws, levels): each level's log likelihood, with its own effects integrated out."""
        raise NotApplicable(Argument("leave_out"), " needs an ANOVA or a GLM with random terms.")


class Models(Mapping[str, Model]):
    """A test's models by name, each made when it is asked for. The first is the reference.

    A subclass can share work among the models by overriding `evidences` and `bics`.

    Parameters
    ----------
    hypotheses : mapping
    bind : callable
        From one of the hypotheses to its `Model`.

    Examples
    --------
    >>> models = bm.ANOVA("len ~ supp * dose", teeth).models
    >>> len(models), models.resolve("dose*supp")
    (5, 'supp + dose + supp:dose')
    """

    def __init__(self, hypotheses: Mapping[str, object], bind: Callable[[Any], Model]) -> None:
        self._hypotheses, self._bind = hypotheses, bind

    def __getitem__(self, name: str) -> Model:
        return self._bind(self._hypotheses[self.resolve(name)])

    def __iter__(self) -> Iterator[str]:
        return iter(self._hypotheses)

    def __len__(self) -> int:
        return len(self._hypotheses)

    def __contains__(self, name: object) -> bool:
        return name in self._hypotheses

    def resolve(self, name: str) -> str:
        """A model's own name, given any accepted spelling of it."""
        if not isinstance(name, str) or name not in self:
            raise checks.unknown("hypothesis", name, self)
        return name

    def meaning(self, name: str) -> str:
        return self[name].meaning

    def evidences(self) -> Sequence[Evidence | None]:
        """Each model's analytic evidence, or None where it needs SMC."""
        return [if_applicable(model.evidence) for model in self.values()]

    def evidences_within(
        self, target_error: float | None, progress: bool | None
    ) -> Sequence[Evidence | None]:
        """`evidences`, for models whose route can work on to a smaller error and report on it."""
        return self.evidences()

    def some_evidences(
        self, names: Sequence[str], target_error: float | None
    ) -> Sequence[Evidence] | None:
        """For a study that follows a few models; None if they come no quicker than all do."""
        return None

    def some_bics(self, names: Sequence[str]) -> Sequence[Bic]:
        return [self[name].bic() for name in names]

    def bics(self) -> Sequence[Bic]:
        """Each model's BIC."""
        return [model.bic() for model in self.values()]

    def unit_information_evidences(self) -> Floats:
        logs = (if_applicable(model.unit_information_evidence) for model in self.values())
        return np.array([math.nan if log is None else log for log in logs])

    def prior_weights(self) -> Floats:
        """The models' prior weights where the user gives none."""
        return np.ones(len(self))

    def describe_weights(self) -> list[Fact]:
        """What a reader must know of `prior_weights`."""
        return []

    def terms(self, models: Inclusion) -> Mapping[str, TermModels]:
        """For each term that is tested, the models with it and those without."""
        raise NotApplicable(
            "Effects need a space of models, as in an ANOVA, a regression or a meta-analysis."
        )

    def further_effects(self, prior_probs: Floats) -> Mapping[str, EffectRow]:
        """Rows of `Comparison.effects` for terms that every model averages over."""
        return {}

    def resolve_term(self, term: str) -> str:
        """A term's name in `Comparison.effects`, given any accepted spelling of it."""
        return checks.choice("term", term, list(self.terms("matched")))

    @property
    def is_space(self) -> bool:
        """Whether these are all the subsets of some terms, which matter more than the models."""
        return False
