"""The keywords that one call passes on to another, for type checkers."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Literal, TypedDict

from bayesmodels.priors import Prior, PriorLike
from bayesmodels.records import Alternative, Method, PriorProbs, Seed


class RouteOptions(TypedDict, total=False):
    """How `HypothesisTest.compare` computes the evidence."""

    method: Method
    random_seed: Seed
    target_error: float | None
    executor: Executor | None
    progress: bool | None
    time_limit: float | None


class CompareOptions(RouteOptions, total=False):
    """The arguments of `HypothesisTest.compare`."""

    prior_probs: PriorProbs


class HypothesisOptions(TypedDict, total=False):
    """The hypotheses of a test of one parameter."""

    prior: PriorLike | None
    alternative: Alternative | None
    hypotheses: Mapping[str, PriorLike] | None
    equivalence: tuple[float, float] | None


class MetaOptions(HypothesisOptions, total=False):
    """The keywords of `MetaAnalysis`."""

    heterogeneity: Prior | None
    labels: Sequence[str] | None


class DrawOptions(TypedDict, total=False):
    """The arguments of `Comparison.posterior`, and the commonest of NUTS's."""

    draws: int
    chains: int
    sampler: Literal["auto", "nuts"]
    random_seed: Seed
    tune: int
    target_accept: float
    nuts_sampler: str
