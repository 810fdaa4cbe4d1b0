"""The plain values that the parts of the library hand to each other."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Seed = int | np.random.Generator | np.random.SeedSequence | None
type Numbers = ArrayLike | Sequence[float | None]
type Alternative = Literal["two-sided", "greater", "less"]
type Method = Literal["auto", "analytic", "smc"]
type Inclusion = Literal["matched", "all"]
type PriorProbs = Mapping[str, float] | Sequence[float] | Floats | None
type Potentials = Mapping[str, Literal["prior", "likelihood"]]

# Of the files that `to_datatree` writes.
FORMAT_VERSION = 1

ALTERNATIVES: tuple[Alternative, ...] = ("two-sided", "greater", "less")
METHODS: tuple[Method, ...] = ("auto", "analytic", "smc")
INCLUSIONS: tuple[Inclusion, ...] = ("matched", "all")


@dataclass(frozen=True, slots=True)
class Evidence:
    """The log marginal likelihood of one hypothesis.

    Attributes
    ----------
    log : float
        Natural log of the marginal likelihood.
    se : float
        Its numerical error: a standard error where points are random or scrambled, and an
        estimated bound for a deterministic rule.
    method : str
        The route that ran: ``"analytic"`` or ``"smc"``.

    Examples
    --------
    >>> evidence = bm.BinomialTest(9, 12).compare().evidences["H1"]
    >>> round(1 / np.exp(evidence.log)), evidence.method
    (13, 'analytic')
    """

    log: float
    se: float
    method: str
    # What `log` is too large to hold. Bayes factors keep their digits when two logs cancel.
    remainder: float = field(default=0.0, repr=False, compare=False)

    @classmethod
    def relative_to(cls, baseline: float, log_ratio: float, se: float = 0.0) -> Evidence:
        """An analytic evidence, given as its log ratio to a baseline that hypotheses share."""
        log = baseline + log_ratio
        remainder = math.fsum((baseline, log_ratio, -log)) if math.isfinite(log) else 0.0
        return cls(float(log), float(se), "analytic", remainder)


@dataclass(frozen=True, slots=True)
class Bic:
    """The BIC of one hypothesis, ``k log n - 2 log L``, or the `reason` why it has none.

    Examples
    --------
    >>> bic = bm.BinomialTest(9, 12).bic("H1")
    >>> round(bic.value, 2), bic.k, bic.n
    (5.19, 1, 12)

    References
    ----------
    Schwarz (1978), Estimating the dimension of a model.
    """

    value: float
    k: float = math.nan
    n: float = math.nan
    log_likelihood: float = math.nan
    reason: str = ""

    @classmethod
    def from_fit(cls, log_likelihood: float, k: float, n: float) -> Bic:
        """From the maximum of the log likelihood, k free parameters and n observations."""
        return cls(float(k * math.log(n) - 2 * log_likelihood), k, n, float(log_likelihood))

    @classmethod
    def withheld(cls, reason: str) -> Bic:
        """No value. The reason completes the sentence "BIC does not apply: ..."."""
        return cls(math.nan, reason=reason)


@dataclass(frozen=True, slots=True)
class Classical:
    """A classical test of the same data: its statistic, degrees of freedom and p value.

    Examples
    --------
    >>> (test,) = bm.TTest.from_statistic(2.1, 19).classical().values()
    >>> test.symbol, test.df, round(test.p_value, 3)
    ('t', (18.0,), 0.05)
    """

    symbol: str
    statistic: float
    df: tuple[float, ...]
    p_value: float


@dataclass(frozen=True, eq=False)
class TermModels:
    """The positions of the models with a term and of those without, and the comparison in words."""

    including: np.ndarray
    excluding: np.ndarray
    comparison: str


@dataclass(frozen=True)
class EffectRow:
    """The evidence for one term: its log inclusion Bayes factor, and the log prior odds of it."""

    comparison: str
    log_bf: float = math.nan
    se: float = math.nan
    bic_log_bf: float = math.nan
    log_prior_odds: float = math.nan


@dataclass(frozen=True)
class Discrepancy:
    """A predictive check: how far some `features` of the data lie from those of replicates.

    `features` maps data sets, one a row, to theirs. `too_far` says what it means if they lie too
    far out, and `too_near`, if given, what it means if they are too regular.
    """

    features: Callable[[Floats], Floats]
    too_far: str
    too_near: str = ""


@dataclass(frozen=True)
class RowCount:
    """How many rows were given, and how many were dropped for each reason."""

    given: int
    dropped: Mapping[str, int] = field(default_factory=dict)

    @property
    def used(self) -> int:
        return self.given - sum(self.dropped.values())

    def dropping(self, reason: str, count: int) -> RowCount:
        """With some more of the rows dropped."""
        return RowCount(self.given, {**self.dropped, reason: int(count)}) if count else self

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())
        counts = f"{self.used:,} rows used; {self.given - self.used:,} dropped"
        return f"{counts} ({reasons})" if reasons else counts


@dataclass(frozen=True)
class Fact:
    """A labelled line of a printed result. `sentence` is its form in prose, around ``{}``."""

    label: str
    text: str
    sentence: str = ""

    @classmethod
    def parameter(cls, text: str) -> Fact:
        return cls("Parameter", text, "The parameter was {}.")

    @classmethod
    def model(cls, text: str) -> Fact:
        return cls("Model", text, "The model assumed {}.")

    def in_prose(self) -> str:
        if self.sentence:
            return self.sentence.format(self.text)
        return f"{self.label}: {self.text.rstrip('.')}."


@dataclass(frozen=True)
class Description:
    """What a reader must know of a test to interpret its numbers.

    Attributes
    ----------
    title : str
        Such as "Bayesian paired t-test".
    facts : mapping of str to str
        Labelled lines, in order: the data used and dropped, the direction, the shared priors.
    parameters : tuple of str
        The variables that answer the research question, the main one first. Empty means all.
    sentences : tuple of str, optional
        The facts as `report` words them. By default it lists them.
    rows : RowCount, optional
        What became of each row of raw data.

    Examples
    --------
    >>> bm.BinomialTest(9, 12).describe().facts["Direction"]
    'two-sided'
    """

    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    parameters: tuple[str, ...] = ()
    sentences: tuple[str, ...] | None = None
    rows: RowCount | None = None

    @classmethod
    def of(
        cls,
        title: str,
        data: str,
        facts: Iterable[Fact] = (),
        parameters: Iterable[str] = (),
        rows: RowCount | None = None,
    ) -> Description:
        """From a phrase about the data and further facts, of which empty ones are left out."""
        data = "; ".join(str(phrase) for phrase in (data, rows) if phrase)
        stated = [fact for fact in (Fact("Data", data, "The data were {}."), *facts) if fact.text]
        lines = {fact.label: fact.text for fact in stated}
        return cls(title, lines, tuple(parameters), tuple(f.in_prose() for f in stated), rows)

    def in_prose(self) -> tuple[str, ...]:
        if self.sentences is None:
            return tuple(Fact(label, text).in_prose() for label, text in self.facts.items())
        return self.sentences


@dataclass(frozen=True)
class Densities:
    """Exact prior and posterior of the tested parameter under one hypothesis.

    The two log densities describe the continuous part alone; `quantile` is the posterior's.

    Examples
    --------
    >>> densities = bm.BinomialTest(9, 12).models["H1"].densities()
    >>> densities.quantile(np.array([0.025, 0.975])).round(3)
    array([0.462, 0.909])
    """

    parameter: str
    symbol: str
    support: tuple[float, float]
    log_prior: Callable[[Floats], Floats]
    log_posterior: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]
    null: float | None


@dataclass(frozen=True)
class Predictive:
    """What one hypothesis predicted for a statistic of the data, before they were seen.

    `density` holds the probability of each of the `values` if they are `discrete`.

    Examples
    --------
    >>> bm.BinomialTest(1, 2).models["H0"].predictive().density.round(2)
    array([0.25, 0.5 , 0.25])
    """

    statistic: str
    observed: float
    values: Floats
    density: Floats
    discrete: bool
