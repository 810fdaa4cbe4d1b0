"""The base class of every test, built in or a user's own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import fields
from typing import Any, ClassVar, Self, cast

from bayesmodels import checks
from bayesmodels.comparison import Comparison
from bayesmodels.comparison.scores import PriorProbs, prior_probabilities
from bayesmodels.declaration import Declaration
from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.priors import Prior
from bayesmodels.records import Bic, Evidence, Seed


class HypothesisTest(Declaration):
    """An immutable declaration of data, a likelihood and named hypotheses.

    Subclass it as a frozen dataclass that has `hypotheses` and `build`. The optional hooks,
    such as `analytic_evidence`, are those of `Declaration`.

    Attributes
    ----------
    bic_n : float, optional
        BIC's number of observations, where the model's own count is not the right one.
    bic_k : float or mapping, optional
        BIC's number of parameters, for all hypotheses or by name.
    """

    bic_n: Any = None
    bic_k: Any = None
    result_type: ClassVar[type[Comparison]] = Comparison

    def compare(
        self,
        *,
        method: str = "auto",
        prior_probs: PriorProbs = None,
        random_seed: Seed = None,
        target_error: float | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Weigh the hypotheses against each other, and return a `Comparison`.

        Parameters
        ----------
        method : {"auto", "analytic", "smc"}
            "auto" takes the analytic route for each hypothesis that has one, and SMC otherwise.
        prior_probs : mapping or sequence, optional
            Prior weights of the hypotheses, by name or in order. They are normalised.
        random_seed : int or Generator, optional
            Makes SMC and posterior draws repeat. The analytic route needs none.
        target_error : float, optional
            The standard error that SMC must reach in each log evidence.
        executor : concurrent.futures.Executor, optional
            Runs SMC's work in parallel, with the same result.
        progress : bool, optional
            Whether SMC reports on stderr. By default it does once a run has lasted a while.
        """
        checks.choice("method", method, ("auto", "analytic", "smc"))
        probabilities = prior_probabilities(self, prior_probs)
        seed = checks.seed(random_seed)
        if target_error is not None:
            checks.positive("target_error", target_error)
        found = [None] * len(self.declared) if method == "smc" else self.analytic_evidences()
        evidences = dict(zip(self.declared, found, strict=True))
        pending = [name for name, evidence in evidences.items() if evidence is None]
        if pending and method == "analytic":
            raise InputError(
                f"There is no analytic route for {checks.listed(pending)}. Use method='auto'."
            )
        runs = {}
        if pending:
            from bayesmodels import smc

            runs = smc.integrate_all(
                {name: self.to_pymc(name) for name in pending},
                random_seed=seed,
                target_error=target_error,
                potentials=self.potentials,
                shared=self.shared,
                executor=executor,
                progress=progress,
            )
            evidences.update({name: run.evidence for name, run in runs.items()})
        records = [_as_record(name, evidence) for name, evidence in evidences.items()]
        return self.result_type(self, records, probabilities, runs, seed)

    def bics(self) -> Sequence[Bic]:
        return [self.bic(name) for name in self.declared]

    def bic(self, name: str) -> Bic:
        """One hypothesis's BIC, from a numerical maximum of its PyMC model's likelihood."""
        n, k = (
            value.get(name) if hasattr(value, "get") else value
            for value in (self.bic_n, self.bic_k)
        )
        hypothesis = self.declared[name]
        if k is None and isinstance(hypothesis, Prior) and hypothesis.bic_obstacle:
            return Bic.withheld(hypothesis.bic_obstacle)
        return self._numerical_bic(name, n, k)

    def _numerical_bic(self, name: str, n: float | None, k: float | None) -> Bic:
        from bayesmodels.bic.maximum_likelihood import model_bic

        return model_bic(self.to_pymc(name), n=n, k=k, potentials=self.potentials)

    def _assign(self, **values: Any) -> None:
        """Set the fields of a frozen dataclass from its own constructor."""
        vars(self).update(values)

    def _replaced(self, **changes: Any) -> Self:
        """A copy of a dataclass with some fields changed, and nothing cached."""
        copy = object.__new__(type(self))
        copy._assign(
            **{field.name: getattr(self, field.name) for field in fields(cast(Any, self))} | changes
        )
        return copy

    def __repr__(self) -> str:
        return f"<{self.describe().title}: {checks.listed(self.declared, 5)}>"


def _as_record(name: str, evidence: Any) -> Evidence:
    if not isinstance(evidence, Evidence):
        evidence = Evidence(float(evidence), 0.0, "analytic")
    if not evidence.log < math.inf:
        raise EvidenceError(f"The log evidence of {name!r} came out as {evidence.log}.")
    return evidence
