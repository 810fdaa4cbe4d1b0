"""What a test can say about itself. Results, reports and studies ask nothing else of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.priors import as_prior, is_pymc_distribution
from bayesmodels.records import Bic, Classical, Densities, Description, Evidence, Floats, Predictive

if TYPE_CHECKING:
    import pandas as pd
    import pymc as pm
    import xarray as xr


class Declaration:
    """The hooks of a test. Only `hypotheses` and `build` are needed; the rest are optional.

    Attributes
    ----------
    hypotheses : mapping
        From names to whatever `build` understands, usually priors. The first is the reference.
    shared : tuple of str
        Variables with an improper prior that all the hypotheses have in common.
    potentials : mapping
        For each ``pm.Potential``, whether it belongs to the "prior" or the "likelihood".
    fit_can_be_checked : bool
        False where the observed values only stand in for sums of squares, and show no misfit.
    """

    hypotheses: Mapping[str, Any]
    shared: tuple[str, ...] = ()
    potentials: Mapping[str, str] = MappingProxyType({})
    fit_can_be_checked: bool = True

    def build(self, hypothesis: Any) -> None:
        """Add one hypothesis's variables to the fresh ``pm.Model`` on the context stack."""
        raise NotImplementedError(f"{type(self).__name__} must define build(hypothesis).")

    @cached_property
    def declared(self) -> Mapping[str, Any]:
        """The hypotheses as the hooks receive them, with PyMC distributions wrapped as priors."""
        hypotheses = getattr(self, "hypotheses", None)
        check_names(hypotheses)
        return {
            name: as_prior(hypothesis) if is_pymc_distribution(hypothesis) else hypothesis
            for name, hypothesis in self.hypotheses.items()
        }

    def resolve(self, name: str) -> str:
        """The hypothesis's own name, given any accepted spelling of it."""
        if not isinstance(name, str) or name not in self.declared:
            raise checks.unknown("hypothesis", name, self.declared)
        return name

    def to_pymc(self, name: str) -> pm.Model:
        """A new PyMC model of one hypothesis."""
        import pymc as pm

        hypothesis = self.declared[self.resolve(name)]
        with pm.Model(model=None) as model:
            self.build(hypothesis)
        return model

    def analytic_evidence(self, hypothesis: Any) -> float | Evidence | None:
        """The log marginal likelihood of the model that `build` makes; None means SMC."""
        return None

    def analytic_evidences(self) -> Sequence[float | Evidence | None]:
        """`analytic_evidence` of every hypothesis, for tests that can share work among them."""
        return [self.analytic_evidence(hypothesis) for hypothesis in self.declared.values()]

    def bics(self) -> Sequence[Bic]:
        """The BIC of every hypothesis."""
        raise NotImplementedError

    def unit_information_evidences(self) -> Floats | None:
        """Log evidences under the priors that BIC approximates, up to a constant, or NaN."""
        return None

    def default_prior_probs(self) -> Floats:
        """The hypotheses' prior weights where the user gives none."""
        return np.ones(len(self.declared))

    def exact_draws(
        self, hypothesis: Any, size: int, rng: np.random.Generator
    ) -> xr.Dataset | None:
        """Independent posterior draws along a dimension "draw"; None means SMC.

        Variables are named as in the PyMC model, and may be free or deterministic there.
        Together they must fix the distribution of the data.
        """
        return None

    def densities(self, hypothesis: Any) -> Densities | None:
        """The exact prior and posterior, where one continuous parameter is tested."""
        return None

    def predictive(self, hypothesis: Any) -> Predictive | None:
        """The exact prior predictive distribution of one statistic; None means simulation."""
        return None

    def observation_groups(self) -> np.ndarray | None:
        """Each observation's group label, where a check of equal variances has a meaning."""
        return None

    def term_comparisons(self, models: str) -> pd.DataFrame:
        """For each term, the hypotheses' positions `with` and `without` it, and a `comparison`."""
        raise InputError("effects() needs a space of models, as ANOVA and Regression have.")

    def classical(self) -> Mapping[str, Classical]:
        """Classical tests of the same data, by what they test."""
        return {}

    def describe(self) -> Description:
        """The title and facts that head a printed result."""
        return Description(type(self).__name__)

    def describe_hypothesis(self, hypothesis: Any) -> str:
        """One hypothesis in words; empty where its name says it all."""
        return str(hypothesis)

    @property
    def prior_scale(self) -> float:
        """The width of the prior that a robustness analysis varies."""
        raise InputError(f"{type(self).__name__} has no prior scale to vary.")

    def with_prior_scale(self, scale: float) -> Self:
        """The same test with another `prior_scale`."""
        raise InputError(f"{type(self).__name__} has no prior scale to vary.")

    def at_sample_size(self, n: int) -> Self:
        """The same test and observed effect, with about n observations as BIC counts them."""
        raise InputError(f"{type(self).__name__} cannot be restated at another sample size.")

    def sequence(self) -> tuple[int, str]:
        """How many steps the data came in, and what a step is, such as ``(40, "subjects")``."""
        raise InputError(f"This {type(self).__name__} has no raw data in the order of collection.")

    def after_steps(self, steps: int) -> Self:
        """The same test on the first steps alone. Raises `InputError` where it is undefined."""
        raise InputError(f"This {type(self).__name__} has no raw data in the order of collection.")


def check_names(hypotheses: object) -> None:
    """Refuse anything but two or more hypotheses named by text."""
    if not isinstance(hypotheses, Mapping) or len(hypotheses) < 2:
        raise InputError(
            "hypotheses must map two or more names to hypotheses, such as "
            f"{{'H0': bm.Point(0), 'H1': bm.Cauchy(0, 1)}}, not {checks.shown(hypotheses)}."
        )
    for name in hypotheses:
        if not isinstance(name, str) or not name:
            raise InputError(f"A hypothesis needs a name in text, not {checks.shown(name)}.")
