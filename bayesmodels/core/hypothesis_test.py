"""The base class of every test, built in or a user's own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.declared import DeclaredModel, DeclaredModels, snapshot
from bayesmodels.core.scores import Scores
from bayesmodels.data.counts import Counts
from bayesmodels.data.observations import Observations
from bayesmodels.errors import Argument, EvidenceError, InputError, NotApplicable, if_applicable
from bayesmodels.model import Model, Models
from bayesmodels.records import (
    METHODS,
    Bic,
    Classical,
    Description,
    Evidence,
    Method,
    PriorProbs,
    Seed,
)
from bayesmodels.reporting.digest import Digest
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas as pd
    import pymc as pm
    import typing_extensions
    from matplotlib.figure import Figure

    from bayesmodels.smc import Run

    # Python 3.12 has no defaults for type variables, and only a type checker needs this one.
    Result = typing_extensions.TypeVar(
        "Result", bound=Comparison, default=Comparison, covariant=True
    )
else:
    Result = TypeVar("Result", bound=Comparison, covariant=True)


class HypothesisTest(Generic[Result]):  # noqa: UP046
    """An immutable declaration of data, named hypotheses and options.

    In its simple form, a subclass is a frozen dataclass with `hypotheses` and `build`. That alone
    brings SMC, BIC, posteriors, diagnostics, plots and reports. For more, give it `model_of` in
    place of the hooks below, or `models` to share work among the hypotheses.

    Attributes
    ----------
    hypotheses : mapping
        From names to whatever `build` understands, usually priors. The first is the reference.
    build : method
        ``build(hypothesis)`` adds the variables to the fresh ``pm.Model`` on the context stack.
    shared : tuple of str, optional
        Variables with an improper prior that all the hypotheses have in common.
    potentials : mapping, optional
        For each ``pm.Potential``, whether it belongs to the "prior" or the "likelihood".
    bic_n, bic_k : float or mapping, optional
        BIC's numbers of observations and of parameters, for all hypotheses or by name.
    exact_draws, densities, predictive, describe_hypothesis : method, optional
        `Model.draws`, `densities`, `predictive` and `meaning`, with the hypothesis as the first
        argument. None means that there is no exact route.
    observation_groups, fit_can_be_checked : optional
        As on `Model`.

    Examples
    --------
    >>> @dataclass(frozen=True)
    ... class RateTest(bm.HypothesisTest):
    ...     counts: list[int]
    ...     hypotheses = {"one": bm.Point(1), "two": bm.Point(2)}
    ...
    ...     def build(self, hypothesis):
    ...         pm.Poisson("counts", hypothesis.to_pymc("rate"), observed=self.counts)
    >>> round(RateTest([2, 3, 1]).compare().bayes_factor("two", "one"), 2)
    3.19
    """

    hypotheses: Mapping[str, Any] | None
    result_type: ClassVar[type[Comparison]] = Comparison

    def model_of(self, hypothesis: Any) -> Model:
        """One of the values of `hypotheses`, bound to the data."""
        return DeclaredModel(self, hypothesis)

    @property
    def models(self) -> Models:
        """Each hypothesis's `Model`, by name."""
        checks.hypothesis_names(hypotheses := getattr(self, "hypotheses", None))
        hypotheses = cast(Mapping[str, object], hypotheses)
        is_simple = isinstance(self.model_of(next(iter(hypotheses.values()))), DeclaredModel)
        return DeclaredModels(self) if is_simple else Models(hypotheses, self.model_of)

    def describe(self) -> Description:
        """The title and facts that head a printed result."""
        return Description(type(self).__name__)

    def classical(self) -> Mapping[str, Classical]:
        """Classical tests of the same data and the same null, by what they test; perhaps none."""
        return {}

    def descriptives(self) -> pd.DataFrame:
        """The observed n, mean, sd, min and max, by group or cell."""
        if not isinstance(data := if_applicable(self.shown_data), Observations):
            raise NotApplicable("Descriptives need a test of raw measurements.")
        return data.descriptives().to_frame()

    def shown_data(self) -> Observations | Counts:
        """The data that tables and figures show."""
        raise NotApplicable("This needs raw measurements or counts, which this test does not hold.")

    def digest_of(self, scores: Scores) -> Digest:
        """What a result says besides its Bayes factors."""
        return Digest()

    def plot_of(self, style: Style, title: str) -> Figure:
        """The data, under a title that gives the result."""
        from bayesmodels.reporting.plots import cells, shares

        if isinstance(data := self.shown_data(), Counts):
            return shares.plot_shares(data, style, title)
        return cells.plot_cells(data, None, style, title)

    def to_pymc(self, name: str) -> pm.Model:
        """A new PyMC model of one hypothesis."""
        return self.models[name].to_pymc()

    def bic(self, name: str) -> Bic:
        """One hypothesis's BIC, as the result has it."""
        return self.models[name].bic()

    def analytic_evidence(self, hypothesis: Any) -> float | Evidence | None:
        """The log marginal likelihood of one of the values of `hypotheses`; None means SMC."""
        model = self.model_of(hypothesis)
        return None if isinstance(model, DeclaredModel) else if_applicable(model.evidence)

    def snapshot(self) -> Self:
        """The test as it is now, out of the reach of later edits."""
        return snapshot(self)

    def compare(
        self,
        *,
        method: Method = "auto",
        prior_probs: PriorProbs = None,
        random_seed: Seed = None,
        target_error: float | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
        time_limit: float | None = None,
    ) -> Result:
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
            The largest error to accept in each log evidence. SMC works until it is reached.
        executor : concurrent.futures.Executor, optional
            Runs SMC's work in parallel, with the same result.
        progress : bool, optional
            Whether SMC reports on stderr. By default it does once a run has lasted a while.
        time_limit : float, optional
            Seconds after which SMC stops, with its result if that is precise enough.
        """
        checks.choice("method", method, METHODS)
        test, seed = self.snapshot(), checks.seed(random_seed)
        models = test.models
        weights = None if prior_probs is None else Scores.weights_of(models, prior_probs)
        if target_error is not None:
            checks.positive("target_error", target_error)
        if time_limit is not None:
            checks.positive("time_limit", time_limit)
        found = (
            [None] * len(models)
            if method == "smc"
            else models.evidences_within(target_error, progress)
        )
        evidences = {name: e for name, e in zip(models, found, strict=True) if e is not None}
        check_analytic(evidences, target_error)
        runs: dict[str, Run] = {}
        if len(evidences) < len(models):
            pending = {name: models[name] for name in models if name not in evidences}
            if method == "analytic":
                raise InputError(
                    f"There is no analytic route for {checks.listed(pending)}. Use ",
                    Argument("method", "auto"),
                    ".",
                )
            runs = _sampled(pending, seed, target_error, executor, progress, time_limit)
            evidences = {n: runs[n].evidence if n in runs else evidences[n] for n in models}
        scores = Scores(test, models, evidences, weights, runs, seed)
        return cast(Result, self.result_type(scores))

    def __repr__(self) -> str:
        return f"<{self.describe().title}: {checks.listed(self.models, 5)}>"


class BuiltInTest(HypothesisTest[Result]):
    """A test that copies its data as it is made, and so is its own snapshot."""

    def snapshot(self) -> Self:
        return self


def normalise(test: object, **fields: object) -> None:
    """Replace a frozen dataclass's arguments by their checked forms, from ``__post_init__``."""
    for name, value in fields.items():
        object.__setattr__(test, name, value)


def check_analytic(evidences: Mapping[str, Evidence], largest_error: float | None) -> None:
    for name, evidence in evidences.items():
        if not evidence.log < math.inf:
            raise EvidenceError(f"The log evidence of {name!r} came out as {evidence.log}.")
        if evidence.se > (largest_error or math.inf):
            raise EvidenceError(
                f"The analytic route leaves an error of {evidence.se:.2g} in {name!r}, above ",
                Argument("target_error", largest_error),
                ". Accept that, or try ",
                Argument("method", "smc"),
                ".",
            )


def _sampled(
    models: Mapping[str, Model],
    seed: int | None,
    target_error: float | None,
    executor: Executor | None,
    progress: bool | None,
    time_limit: float | None,
) -> dict[str, Run]:
    from bayesmodels import smc

    return smc.integrate_all(
        {name: model.to_pymc() for name, model in models.items()},
        random_seed=seed,
        target_error=target_error,
        potentials={k: v for model in models.values() for k, v in model.potentials.items()},
        shared=list(dict.fromkeys(name for model in models.values() for name in model.shared)),
        executor=executor,
        progress=progress,
        time_limit=time_limit,
        fraction=next(iter(models.values())).fraction,
        draws={name: model.given_draws for name, model in models.items()},
    )
