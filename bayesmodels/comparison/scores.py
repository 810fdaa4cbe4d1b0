"""The numbers of a comparison: Bayes factors, probabilities and their tables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.declaration import Declaration
from bayesmodels.errors import InputError
from bayesmodels.labels import BayesFactor
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Bic, Evidence, Floats

if TYPE_CHECKING:
    import pandas as pd

type PriorProbs = Mapping[str, float] | Sequence[float] | Floats | None

NO_EVIDENCE = Evidence(math.nan, math.nan, "none")


def prior_probabilities(test: Declaration, given: PriorProbs) -> Floats:
    """Prior probabilities in the order of the hypotheses, from weights by name or position."""
    names = list(test.declared)
    if given is None:
        weights = test.default_prior_probs()
        return weights / weights.sum()
    if hasattr(given, "items"):
        by_name = {test.resolve(name): weight for name, weight in given.items()}
        if missing := [name for name in names if name not in by_name]:
            raise InputError(f"prior_probs must name every hypothesis: {checks.listed(missing)}.")
        if len(by_name) < len(given):
            raise InputError("prior_probs names one hypothesis twice, in different spellings.")
        given = [by_name[name] for name in names]
    if not hasattr(given, "__len__") or isinstance(given, set) or len(given) != len(names):
        raise InputError(f"prior_probs needs one value for each of the {len(names)} hypotheses.")
    weights = np.array([checks.between("A prior probability", w, 0, 1e300) for w in given])
    if not weights.sum():
        raise InputError("prior_probs must give some hypothesis a probability above 0.")
    return weights / weights.sum()


class Scores:
    """Evidence and BIC for each hypothesis of a test.

    Attributes
    ----------
    test : HypothesisTest
        The declaration that was compared.
    names : tuple of str
        The hypotheses, the reference first.
    evidences : dict of str to Evidence
    prior_probs : ndarray
        In the order of `names`.
    """

    def __init__(
        self,
        test: Declaration,
        evidences: Sequence[Evidence] | None,
        prior_probs: Floats,
        runs: Mapping[str, Any] | None = None,
        random_seed: int | None = None,
    ) -> None:
        """`evidences` is None for BIC alone; `runs` holds the SMC runs behind any of them."""
        self.test, self.names, self.prior_probs = test, tuple(test.declared), prior_probs
        self.has_evidence = evidences is not None
        self.evidences = dict(
            zip(self.names, evidences or [NO_EVIDENCE] * len(self.names), strict=True)
        )
        self.runs, self.random_seed = dict(runs or {}), random_seed
        if not any(
            evidence.log != -math.inf and probability
            for evidence, probability in zip(self.evidences.values(), prior_probs, strict=True)
        ):
            raise InputError("The data are impossible under every hypothesis that can be true.")

    @cached_property
    def bics(self) -> dict[str, Bic]:
        """Each hypothesis's BIC with its n and k, or the reason why it has none."""
        return dict(zip(self.names, self.test.bics(), strict=True))

    def _pair(self, a: str, b: str) -> tuple[Evidence, Evidence]:
        if not self.has_evidence:
            raise InputError("This comparison holds BIC alone. Use bic_log_bayes_factor(a, b).")
        return self.evidences[self.test.resolve(a)], self.evidences[self.test.resolve(b)]

    def log_bayes_factor(self, a: str, b: str) -> float:
        """The natural log of the Bayes factor of hypothesis a over b."""
        first, second = self._pair(a, b)
        return 0.0 if first is second else _log_ratio(first, second)

    def bayes_factor(self, a: str, b: str) -> BayesFactor:
        """How many times more likely the data are under a than under b.

        A float. Beyond 1e±308 it still prints right, but compute with `log_bayes_factor`.
        """
        return BayesFactor(self.log_bayes_factor(a, b))

    def log_bayes_factor_error(self, a: str, b: str) -> float:
        """The numerical error of `log_bayes_factor`; also the Bayes factor's relative error."""
        first, second = self._pair(a, b)
        return 0.0 if first is second else math.hypot(first.se, second.se)

    def bic_log_bayes_factor(self, a: str, b: str) -> float:
        """BIC's approximation to `log_bayes_factor`; NaN where BIC does not apply."""
        first, second = (self.bics[self.test.resolve(name)].value for name in (a, b))
        return (second - first) / 2

    def bic_bayes_factor(self, a: str, b: str) -> BayesFactor:
        """BIC's approximation to `bayes_factor`."""
        return BayesFactor(self.bic_log_bayes_factor(a, b))

    def _log_bfs(self, reference: str) -> Floats:
        base = self.evidences[reference]
        log_bfs = np.array([_log_ratio(evidence, base) for evidence in self.evidences.values()])
        log_bfs[self.names.index(reference)] = 0.0 if self.has_evidence else math.nan
        return log_bfs

    def _bic_log_bfs(self, reference: str) -> Floats:
        base = self.bics[reference].value
        log_bfs = np.array([(base - bic.value) / 2 for bic in self.bics.values()])
        log_bfs[self.names.index(reference)] = math.nan if math.isnan(base) else 0.0
        return log_bfs

    @cached_property
    def _log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.prior_probs)

    @cached_property
    def _log_support(self) -> Floats:
        """Log evidences relative to the largest, which is never impossible."""
        return self._log_bfs(max(self.names, key=lambda name: self.evidences[name].log))

    @cached_property
    def _bic_log_support(self) -> Floats:
        return np.array([-bic.value / 2 for bic in self.bics.values()])

    @property
    def posterior_probs(self) -> Floats:
        """Posterior probabilities, in the order of `names`."""
        return normalised(self._log_support + self._log_priors)

    @property
    def bic_posterior_probs(self) -> Floats:
        """The same by BIC; NaN throughout unless every hypothesis has a BIC."""
        with np.errstate(invalid="ignore"):
            return normalised(self._bic_log_support + self._log_priors)

    def ranked(self) -> list[str]:
        """The hypotheses from the most probable to the least."""
        support = self._log_support if self.has_evidence else self._bic_log_support
        return [self.names[i] for i in np.argsort(-(support + self._log_priors), kind="stable")]

    def columns(self) -> dict[str, Any]:
        """The columns of `summary` as plain sequences, without loading pandas."""
        evidences, bics = self.evidences.values(), self.bics.values()
        return {
            "log_evidence": [evidence.log for evidence in evidences],
            "se": [evidence.se for evidence in evidences],
            "method": [evidence.method for evidence in evidences],
            "log_bf": self._log_bfs(self.names[0]),
            "prior_prob": self.prior_probs,
            "posterior_prob": self.posterior_probs,
            "bic": [bic.value for bic in bics],
            "bic_log_bf": self._bic_log_bfs(self.names[0]),
            "bic_posterior_prob": self.bic_posterior_probs,
            "k": [bic.k for bic in bics],
            "n": [bic.n for bic in bics],
            "bic_note": [bic.reason for bic in bics],
        }

    def summary(self) -> pd.DataFrame:
        """One row a hypothesis. `log_bf` and `bic_log_bf` are over the first hypothesis."""
        import pandas as pd

        return pd.DataFrame(self.columns(), index=pd.Index(self.names, name="hypothesis"))

    def effects(self, models: str = "matched") -> pd.DataFrame:
        """The inclusion Bayes factor of each term, by full Bayes and by BIC.

        Parameters
        ----------
        models : {"matched", "all"}
            "matched" compares models that differ in the term alone, leaving out those with an
            interaction that contains it. "all" compares all models with it to all without.
        """
        from bayesmodels.comparison.effects import inclusion_table

        sides = self.test.term_comparisons(checks.choice("models", models, ("matched", "all")))
        errors = np.array([evidence.se for evidence in self.evidences.values()])
        support = self._log_support, self._bic_log_support
        return inclusion_table(sides, self._log_priors, errors, *support)

    def bic_check(self, reference: str | None = None) -> pd.DataFrame:
        """Where BIC departs from full Bayes, for each hypothesis over the reference.

        `log_ratio`, BIC's log Bayes factor less the full one, is the sum of `prior_gap` (the
        unit-information prior against yours) and `approximation_gap` (BIC against the exact
        unit-information result). The two are NaN where there is no unit-information prior.
        """
        from bayesmodels.comparison.bic_check import bic_check_table

        reference = self.names[0] if reference is None else self.test.resolve(reference)
        self._pair(reference, reference)
        unit = self.test.unit_information_evidences()
        unit = np.full(len(self.names), np.nan) if unit is None else unit
        with np.errstate(invalid="ignore"):
            unit = unit - unit[self.names.index(reference)]
        log_bfs = self._log_bfs(reference), self._bic_log_bfs(reference), unit
        return bic_check_table(self.bics, reference, *log_bfs)


def _log_ratio(first: Evidence, second: Evidence) -> float:
    return (first.log - second.log) + (first.remainder - second.remainder)
